package dev.hotlane;

import static dev.hotlane.op.Shapes.refuse;

import dev.hotlane.admit.Demand;
import dev.hotlane.job.Script;
import dev.hotlane.plan.Drawing;
import dev.hotlane.plan.Plan;
import dev.hotlane.plan.Planner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/**
 * A program of kernel launches, recorded whole and planned before it runs: its streams, its copies
 * and its peak of device memory. Immutable: each {@code with} method gives a copy. A {@link
 * JobQueue} runs it, any number of times.
 *
 * {@snippet :
 * JobBuilder b = Job.builder();
 * JobBuffer x = b.input(in, DType.F32), y = b.buffer(DType.F32, n);
 * b.launch(square, Grid.of(8, 256), x, y, n);
 * b.output(y, out);
 * Job job = b.build();
 * }
 */
public final class Job {
  final Script script;
  final Plan plan;
  final int priority;
  final boolean replayed;

  Job(Script script) {
    this(
        script,
        Objects.requireNonNull(new Planner(script.graph()).within(Long.MAX_VALUE)),
        0,
        false);
  }

  private Job(Script script, Plan plan, int priority, boolean replayed) {
    this.script = script;
    this.plan = plan;
    this.priority = priority;
    this.replayed = replayed;
  }

  /** Begins to record a job. */
  public static JobBuilder builder() {
    return new JobBuilder();
  }

  /** The device memory that it takes while it runs. A card gives that in steps of 2 MiB. */
  public long peakBytes() {
    return plan.peakBytes();
  }

  /** The smallest budget that {@link #withBudget} accepts. */
  public long leastBytes() {
    return new Planner(script.graph()).leastBytes();
  }

  /**
   * Planned anew, with as much concurrency as a peak of at most this allows.
   *
   * @throws OutOfDeviceMemoryException if no plan fits; it gives the least that would do
   */
  public Job withBudget(long bytes) {
    var planner = new Planner(script.graph());
    Plan lean = planner.within(bytes);
    if (lean == null) {
      throw new OutOfDeviceMemoryException(
          "withBudget: the job needs at least %d bytes, got %d"
              .formatted(planner.leastBytes(), bytes));
    }
    return new Job(script, lean, priority, replayed);
  }

  /**
   * Planned anew with the launches as written, on one stream, and every buffer in memory of its own
   * throughout. If that changes a result, a kernel touches more than its signature says.
   */
  public Job withSerialPlan() {
    return new Job(script, Planner.serial(script.graph()), priority, replayed);
  }

  /** From -1,000 to 1,000, and 0 by default. Higher goes first, but waiting makes up for it. */
  public Job withPriority(int priority) {
    if (priority < -Demand.TOP_PRIORITY || priority > Demand.TOP_PRIORITY) {
      throw refuse(
          "withPriority",
          "needs %d to %d, got %d".formatted(-Demand.TOP_PRIORITY, Demand.TOP_PRIORITY, priority));
    }
    return new Job(script, plan, priority, replayed);
  }

  /**
   * Whether it runs as one CUDA graph, which it does not by default. This is for a job that is
   * submitted again and again: after each run the queue keeps its graph and its memory for a short
   * while, or until another of its jobs needs the room. A run cannot be cancelled once it starts.
   */
  public Job withReplay(boolean replayed) {
    return new Job(script, plan, priority, replayed);
  }

  /**
   * Draws the steps, their streams and waits, and the buffers' lifetimes. The drawing is for
   * people, and its form may change.
   *
   * @param file ends in {@code .svg} or {@code .dot}, and is replaced if it exists
   * @throws HotlaneException if it cannot be written
   */
  public void explain(Path file) {
    boolean svg = file.toString().endsWith(".svg");
    if (!svg && !file.toString().endsWith(".dot")) {
      throw refuse("explain", "needs a file that ends in .svg or .dot, got " + file);
    }
    try {
      Files.writeString(
          file, svg ? Drawing.svg(script.graph(), plan) : Drawing.dot(script.graph(), plan));
    } catch (IOException e) {
      throw new HotlaneException("explain: cannot write " + file + " (" + e + ")", e);
    }
  }

  @Override
  public String toString() {
    return "Job[launches=%d, streams=%d, peakBytes=%d]"
        .formatted(script.calls().size(), plan.streams(), plan.peakBytes());
  }
}
