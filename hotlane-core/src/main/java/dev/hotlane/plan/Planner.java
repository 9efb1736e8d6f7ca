package dev.hotlane.plan;

import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Trades concurrency for memory. It tries a few orders of the launches on each number of streams:
 * the fewer streams, the more is ordered anyway, and the more buffers can share bytes. The best
 * packing is NP-hard, so "least" means the least of these.
 *
 * <p>Nothing tells how much a kernel computes on its bytes. So a plan must be quick if kernels take
 * what their bytes suggest, and also if they take so much longer that copies matter less, or not at
 * all.
 */
public final class Planner {
  /** Half the hardware queues that a context can have, which leaves some for other jobs. */
  private static final int MOST_STREAMS = 16;

  /** The cases that a plan is judged in: what copies cost beside kernels, against the guess. */
  private static final double[] COPY_SHARES = {1, 1.0 / 8, 0};

  /** Costs are guesses, so a plan that is slower by only this factor is as good. */
  private static final double TOLERANCE = 1.05;

  private static final Comparator<Plan> LEANEST =
      Comparator.comparingLong(Plan::peakBytes).thenComparingInt(Plan::streams);

  private final Graph graph;
  private final List<Candidate> quickestFirst;

  /** {@code slowdown} is against the quickest, in the case that suits this one least. */
  private record Candidate(Timetable table, double slowdown) {}

  public Planner(Graph graph) {
    this.graph = graph;
    var distinct = new LinkedHashMap<List<Plan.Action>, Timetable>();
    for (List<Integer> order : Orders.of(graph)) {
      // Until a stream goes unused.
      for (int streams = 1, used = 0; streams <= MOST_STREAMS && used == streams - 1; streams++) {
        var table = new Timetable(graph, order, streams);
        distinct.putIfAbsent(table.actions, table);
        used = table.streams();
      }
    }
    List<Timetable> tables = List.copyOf(distinct.values());
    double[] slowdowns = new double[tables.size()];
    for (double share : COPY_SHARES) {
      double[] nanos =
          tables.stream().mapToDouble(t -> 1.0 + Forecast.nanos(graph, t.actions, share)).toArray();
      double least = Arrays.stream(nanos).min().orElseThrow();
      Arrays.setAll(slowdowns, i -> Math.max(slowdowns[i], nanos[i] / least));
    }
    quickestFirst =
        IntStream.range(0, tables.size())
            .mapToObj(i -> new Candidate(tables.get(i), slowdowns[i]))
            .sorted(Comparator.comparingDouble(Candidate::slowdown))
            .toList();
  }

  /** The launches as they were written, on one stream, and no memory used twice. */
  public static Plan serial(Graph graph) {
    return Packer.pack(graph, new Timetable(graph, Orders.asWritten(graph), 1), false);
  }

  /** The leanest of the quickest plans within a budget, or null if there is none. */
  public @Nullable Plan within(long budget) {
    Plan best = null;
    double slowest = Double.MAX_VALUE;
    for (Candidate each : quickestFirst) {
      if (each.slowdown > slowest) {
        break;
      }
      Plan plan = Packer.pack(graph, each.table, true);
      if (plan.peakBytes() <= budget && (best == null || LEANEST.compare(plan, best) < 0)) {
        best = plan;
        slowest = Math.min(slowest, each.slowdown * TOLERANCE);
      }
    }
    return best;
  }

  /** The smallest budget that has a plan. */
  public long leastBytes() {
    return quickestFirst.stream()
        .mapToLong(each -> Packer.pack(graph, each.table, true).peakBytes())
        .min()
        .orElseThrow();
  }
}
