package dev.hotlane.cli.bench.programs;

import dev.hotlane.Hotlane;
import dev.hotlane.JobQueue;
import dev.hotlane.Options;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The programs' host memory and references, which take longer to make than to use, and so serve all
 * the cases of a run. They belong to a runtime that has no device memory, and gets no job.
 */
public final class Stock implements AutoCloseable {
  private record Key(Program program, double scale) {}

  private final Options options;
  private final Map<Key, List<Instance>> made = new HashMap<>();
  private @Nullable Hotlane keeper;

  /** Opens nothing until it is used. */
  public Stock(Options options) {
    this.options = options.withKernelsAllowed(true).withMemoryLimit(1);
  }

  /** With narrow grids. Copies of different numbers can run at the same time. */
  public Instance get(Program program, double scale, int copy) {
    List<Instance> copies = made.computeIfAbsent(new Key(program, scale), _ -> new ArrayList<>());
    while (copies.size() <= copy) {
      copies.add(
          copies.isEmpty()
              ? Instance.of(keeper(), program.sketch(scale, true))
              : copies.getFirst().twin());
    }
    return copies.get(copy);
  }

  /** A queue that runs this stock's jobs on a runtime. */
  public JobQueue queue(Hotlane gpu) {
    return JobQueue.open(gpu, keeper());
  }

  @Override
  public void close() {
    made.clear();
    if (keeper != null) {
      keeper.close();
      keeper = null;
    }
  }

  private Hotlane keeper() {
    keeper = Objects.requireNonNullElseGet(keeper, () -> Hotlane.open(options));
    return keeper;
  }
}
