package dev.hotlane.job;

import dev.hotlane.admit.Resources;
import dev.hotlane.kernel.Arguments;
import dev.hotlane.kernel.Geometry;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.kernel.Source;
import dev.hotlane.memory.MemorySource;
import dev.hotlane.plan.Graph;
import dev.hotlane.plan.Plan;
import dev.hotlane.stream.Command;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntToLongFunction;
import java.util.function.ToLongFunction;

/**
 * A job's graph, with what the card needs beyond it. It names no card and no address.
 *
 * @param calls one for each of the graph's launches
 * @param inputs by buffer, as are {@code outputs}
 */
public record Script(
    Graph graph,
    List<Call> calls,
    Map<Integer, MemorySegment> inputs,
    Map<Integer, MemorySegment> outputs) {

  /** {@code buffers} has the index of each pointer's buffer. */
  public record Call(
      Source kernel, Geometry geometry, Arguments<?> arguments, List<Integer> buffers) {}

  /** What it takes at most. Each stream runs one kernel at a time, so each counts its largest. */
  Resources demand(Plan plan, List<Loaded> kernels) {
    return new Resources(
        MemorySource.whole(plan.peakBytes()),
        plan.streams(),
        most(plan, i -> geometry(i).blockThreads()),
        most(plan, i -> (long) geometry(i).blockThreads() * kernels.get(i).registers()),
        most(plan, i -> (long) geometry(i).sharedBytes() + kernels.get(i).staticShared()));
  }

  /** What a step does, in memory that starts at {@code base}. */
  Command command(Plan plan, Plan.Action action, List<Loaded> kernels, long base) {
    int subject = action.subject();
    IntToLongFunction address = buffer -> base + plan.offsets().get(buffer);
    return switch (action.kind()) {
      case UPLOAD -> new Command.Upload(host(inputs, subject), address.applyAsLong(subject));
      case DOWNLOAD -> new Command.Download(address.applyAsLong(subject), host(outputs, subject));
      case LAUNCH -> {
        Call call = calls.get(subject);
        List<byte[]> bytes = call.arguments.bind(i -> address.applyAsLong(call.buffers.get(i)));
        yield new Command.Launch(kernels.get(subject), call.geometry, bytes);
      }
    };
  }

  private long most(Plan plan, ToLongFunction<Integer> perBlock) {
    long[] onStream = new long[plan.streams()];
    for (Plan.Action action : plan.actions()) {
      if (action.kind() == Plan.Kind.LAUNCH) {
        long all =
            perBlock.applyAsLong(action.subject()) * geometry(action.subject()).concurrentBlocks();
        onStream[action.stream()] = Math.max(onStream[action.stream()], all);
      }
    }
    return Arrays.stream(onStream).sum();
  }

  private Geometry geometry(int launch) {
    return calls.get(launch).geometry;
  }

  private static MemorySegment host(Map<Integer, MemorySegment> segments, int buffer) {
    return Objects.requireNonNull(segments.get(buffer));
  }
}
