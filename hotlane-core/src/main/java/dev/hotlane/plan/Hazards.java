package dev.hotlane.plan;

import dev.hotlane.schedule.History;
import dev.hotlane.schedule.Scheduler;
import java.util.List;
import java.util.stream.Stream;

/** One pass of the scheduler over steps that use whole buffers, none of which has run. */
final class Hazards {
  // Guesses, in nanoseconds and bytes. No result depends on them.
  private static final long COPY_COST = 4000;
  private static final long COPIED_PER_NANO = 25;

  private final Scheduler scheduler;

  private final List<History> histories;
  private final History bus = new History();
  private long number;

  Hazards(Graph graph, int streams) {
    scheduler = new Scheduler(streams);
    histories = Stream.generate(History::new).limit(graph.buffers().size()).toList();
  }

  static long copyCost(Graph.Buffer buffer) {
    return COPY_COST + busCost(buffer.bytes());
  }

  static long busCost(long bytes) {
    return bytes / COPIED_PER_NANO;
  }

  /** Starts on the next step, for the caller to place. */
  Scheduler next(List<Integer> reads, List<Integer> writes) {
    scheduler.begin(++number, 0);
    reads.forEach(buffer -> scheduler.read(histories.get(buffer), 0, 1));
    writes.forEach(buffer -> scheduler.write(histories.get(buffer), 0, 1));
    return scheduler;
  }

  /** Makes the step in hand follow the last one that did this. */
  void takeBus() {
    scheduler.write(bus, 0, 1);
  }
}
