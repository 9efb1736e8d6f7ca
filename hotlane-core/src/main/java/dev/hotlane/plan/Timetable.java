package dev.hotlane.plan;

import dev.hotlane.plan.Plan.Action;
import dev.hotlane.plan.Plan.Kind;
import dev.hotlane.schedule.Scheduler;
import dev.hotlane.schedule.Step;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A job's steps on streams, for one order of its launches. A buffer's upload goes just before the
 * first launch that uses it, and its download just after the last, on those launches' streams.
 *
 * <p>The large uploads that streams begin with go one after another. Sharing the bus, they would
 * all end late, and no kernel could start meanwhile.
 */
final class Timetable {
  /** A shorter upload takes hardly longer than the wait that would order it. */
  private static final long LARGE_BYTES = 1 << 20;

  final List<Action> actions = new ArrayList<>();
  final List<Step> steps = new ArrayList<>();

  private final Graph graph;
  private final Hazards hazards;

  /** From the scheduler's queues to streams, which are numbered as they are first used. */
  private final Map<Integer, Integer> streams = new HashMap<>();

  /** The streams that have had a launch. */
  private final BitSet begun = new BitSet();

  Timetable(Graph graph, List<Integer> order, int mostStreams) {
    this.graph = graph;
    hazards = new Hazards(graph, mostStreams);
    int[] first = new int[graph.buffers().size()];
    int[] last = new int[first.length];
    Arrays.fill(first, -1);
    for (int index : order) {
      for (int buffer : graph.launches().get(index).uses()) {
        first[buffer] = first[buffer] < 0 ? index : first[buffer];
        last[buffer] = index;
      }
    }
    // A launch and its copies get their stream as one. They are then separate steps, so that
    // another reader of an upload waits for that alone.
    var whole = new Hazards(graph, mostStreams);
    for (int index : order) {
      Graph.Launch launch = graph.launches().get(index);
      List<Integer> uploads =
          launch.uses().stream().filter(b -> first[b] == index && buffer(b).uploaded()).toList();
      List<Integer> downloads =
          launch.uses().stream().filter(b -> last[b] == index && buffer(b).downloaded()).toList();
      long cost = launch.cost() + copyCost(uploads) + copyCost(downloads);
      int queue = whole.next(launch.reads(), launch.writes()).place(1, cost).first();
      uploads.forEach(b -> add(Kind.UPLOAD, b, queue, List.of(), List.of(b)));
      add(Kind.LAUNCH, index, queue, launch.reads(), launch.writes());
      downloads.forEach(b -> add(Kind.DOWNLOAD, b, queue, List.of(b), List.of()));
    }
  }

  int streams() {
    return streams.size();
  }

  private void add(Kind kind, int subject, int queue, List<Integer> reads, List<Integer> writes) {
    streams.putIfAbsent(queue, streams.size());
    int stream = streams.getOrDefault(queue, 0);
    long cost =
        kind == Kind.LAUNCH ? graph.launches().get(subject).cost() : copyCost(List.of(subject));
    Scheduler scheduler = hazards.next(reads, writes);
    if (kind == Kind.LAUNCH) {
      begun.set(stream);
    } else if (!begun.get(stream) && buffer(subject).bytes() >= LARGE_BYTES) {
      hazards.takeBus();
    }
    Step step = scheduler.placeOn(stream, cost);
    steps.add(step);
    actions.add(
        new Action(kind, subject, stream, scheduler.waits().stream().map(Step::number).toList()));
  }

  private long copyCost(List<Integer> buffers) {
    return buffers.stream().map(this::buffer).mapToLong(Hazards::copyCost).sum();
  }

  private Graph.Buffer buffer(int index) {
    return graph.buffers().get(index);
  }
}
