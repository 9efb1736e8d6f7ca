package dev.hotlane.plan;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Trades concurrency for memory. It tries a few orders of the launches on each number of streams:
 * the fewer streams, the more is ordered anyway, and the more buffers can share bytes. The best
 * packing is NP-hard, so "least" means the least of these.
 *
 * <p>Nothing tells how much a kernel computes on its bytes. So a plan must be quick both if kernels
 * take what their bytes suggest, and if they take so long that copies do not matter.
 */
public final class Planner {
  /** As many as a context has hardware queues by default. */
  private static final int MOST_STREAMS = 8;

  /** Costs are guesses, so a plan that is slower by only this factor is as good. */
  private static final double TOLERANCE = 1.05;

  private static final Comparator<Plan> LEANEST =
      Comparator.comparingLong(Plan::peakBytes).thenComparingInt(Plan::streams);

  private final Graph graph;
  private final List<Timetable> quickestFirst = new ArrayList<>();
  private final long leastNanos;
  private final long leastKernelNanos;

  public Planner(Graph graph) {
    this.graph = graph;
    var seen = new HashSet<List<Plan.Action>>();
    for (List<Integer> order : Orders.of(graph)) {
      for (int streams = 1; streams <= MOST_STREAMS; streams++) {
        var table = new Timetable(graph, order, streams);
        if (seen.add(table.actions)) {
          quickestFirst.add(table);
        }
      }
    }
    leastNanos = quickestFirst.stream().mapToLong(t -> t.nanos).min().orElseThrow();
    leastKernelNanos = quickestFirst.stream().mapToLong(t -> t.kernelNanos).min().orElseThrow();
    quickestFirst.sort(Comparator.comparingDouble(this::slowdown));
  }

  /** The launches as they were written, on one stream, and no memory used twice. */
  public static Plan serial(Graph graph) {
    return Packer.pack(graph, new Timetable(graph, Orders.asWritten(graph), 1), false);
  }

  /** The leanest of the quickest plans within a budget, or null if there is none. */
  public @Nullable Plan within(long budget) {
    Plan best = null;
    double slowest = Double.MAX_VALUE;
    for (Timetable table : quickestFirst) {
      if (slowdown(table) > slowest) {
        break;
      }
      Plan plan = Packer.pack(graph, table, true);
      if (plan.peakBytes() <= budget && (best == null || LEANEST.compare(plan, best) < 0)) {
        best = plan;
        slowest = Math.min(slowest, slowdown(table) * TOLERANCE);
      }
    }
    return best;
  }

  /** The smallest budget that has a plan. */
  public long leastBytes() {
    return quickestFirst.stream()
        .mapToLong(table -> Packer.pack(graph, table, true).peakBytes())
        .min()
        .orElseThrow();
  }

  /** Against the quickest plan, in the case that suits this one less. */
  private double slowdown(Timetable table) {
    return Math.max(
        (table.nanos + 1.0) / (leastNanos + 1.0),
        (table.kernelNanos + 1.0) / (leastKernelNanos + 1.0));
  }
}
