package dev.hotlane.plan;

import dev.hotlane.kernel.Geometry;
import dev.hotlane.plan.Plan.Action;
import dev.hotlane.plan.Plan.Kind;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.Stream;

/**
 * How long steps take by the guessed costs, when streams compete. Copies in one direction take
 * turns on the bus. Kernels take turns on the card, each for the time that it would need with a
 * full grid, so narrow ones overlap and full ones do not.
 */
final class Forecast {
  private Forecast() {}

  /** With each copy at {@code copyShare} of its guessed cost. */
  static long nanos(Graph graph, List<Action> actions, double copyShare) {
    List<List<Integer>> followers =
        Stream.<List<Integer>>generate(ArrayList::new).limit(actions.size()).toList();
    int[] unmet = new int[actions.size()];
    long[] ready = new long[actions.size()];
    var due =
        new PriorityQueue<>(Comparator.<Integer>comparingLong(i -> ready[i]).thenComparing(i -> i));
    var tails = new HashMap<Integer, Integer>();
    for (int i = 0; i < actions.size(); i++) {
      for (long wait : actions.get(i).waits()) {
        followers.get((int) wait - 1).add(i);
        unmet[i]++;
      }
      Integer previous = tails.put(actions.get(i).stream(), i);
      if (previous != null) {
        followers.get(previous).add(i);
        unmet[i]++;
      }
      if (unmet[i] == 0) {
        due.add(i);
      }
    }
    var freeAt = new EnumMap<Kind, Long>(Kind.class);
    long last = 0;
    while (!due.isEmpty()) {
      int step = due.remove();
      Action action = actions.get(step);
      double share = action.kind() == Kind.LAUNCH ? 1 : copyShare;
      long cost = (long) (share * (double) action.cost(graph));
      long start = Math.max(ready[step], freeAt.getOrDefault(action.kind(), 0L));
      freeAt.put(
          action.kind(), start + Math.min(cost, (long) (share * (double) turn(graph, action))));
      last = Math.max(last, start + cost);
      for (int follower : followers.get(step)) {
        ready[follower] = Math.max(ready[follower], start + cost);
        if (--unmet[follower] == 0) {
          due.add(follower);
        }
      }
    }
    return last;
  }

  /** How long a step keeps others of its kind out. */
  private static long turn(Graph graph, Action action) {
    long bytes = action.uses(graph).stream().mapToLong(b -> graph.buffers().get(b).bytes()).sum();
    return action.kind() == Kind.LAUNCH ? Geometry.fullGridCost(bytes) : Hazards.busCost(bytes);
  }
}
