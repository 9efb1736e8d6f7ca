package dev.hotlane.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.kernel.Geometry;
import dev.hotlane.plan.Plan.Action;
import dev.hotlane.plan.Plan.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Plans are judged by a closure of their streams and waits that shares nothing with the planner.
 */
class PlannerTest {
  @Test
  void randomGraphsAtEveryBudget() {
    for (int seed = 0; seed < 200; seed++) {
      var random = new Random(seed);
      Graph graph = randomGraph(random);
      var planner = new Planner(graph);
      long least = planner.leastBytes();
      Plan quickest = planner.within(Long.MAX_VALUE);
      Plan serial = Planner.serial(graph);
      assertThat(planner.within(least - 1)).isNull();
      assertThat(quickest.nanos()).isLessThanOrEqualTo(serial.nanos());
      assertThat(least).isLessThanOrEqualTo(serial.peakBytes());
      check(graph, serial);
      check(graph, quickest);
      for (long budget : new long[] {least, random.nextLong(least, quickest.peakBytes() + 1)}) {
        Plan plan = planner.within(budget);
        assertThat(plan.peakBytes()).isLessThanOrEqualTo(budget);
        check(graph, plan);
      }
    }
  }

  @Test
  void aBudgetBuysStreams() {
    var buffers = Collections.nCopies(8, new Graph.Buffer("b", 1024, true, true));
    var launches =
        IntStream.range(0, 8)
            .mapToObj(i -> new Graph.Launch("k", List.of(), List.of(i), 100_000))
            .toList();
    var planner = new Planner(new Graph(buffers, launches));
    for (int streams : new int[] {1, 2, 4, 8}) {
      Plan plan = planner.within(1024L * streams);
      assertThat(plan.streams()).isEqualTo(streams);
      assertThat(plan.actions()).allMatch(action -> action.waits().isEmpty());
    }
    assertThat(planner.within(7 * 1024).peakBytes()).as("7 are no quicker than 4").isEqualTo(4096);
  }

  @Test
  void streamsAreSpentOnlyOnKernelsThatLeaveRoom() {
    long bytes = 100 << 20;
    var buffers = Collections.nCopies(8, new Graph.Buffer("b", bytes, true, false));
    for (int blocks : new int[] {16, 4096}) {
      long cost = new Geometry(blocks, 1, 1, 256, 1, 1, 0).cost(bytes);
      var launches =
          IntStream.range(0, 8)
              .mapToObj(i -> new Graph.Launch("k", List.of(), List.of(i), cost))
              .toList();
      Plan plan = new Planner(new Graph(buffers, launches)).within(Long.MAX_VALUE);
      assertThat(plan.nanos()).as("uploads take turns").isGreaterThan(Hazards.busCost(8 * bytes));
      assertThat(plan.actions().get(2).waits()).as("the second upload").containsExactly(1L);
      // By the guesses two streams keep the bus busy, but a narrow kernel may compute for long.
      assertThat(plan.peakBytes()).isEqualTo((blocks == 16 ? 8 : 2) * bytes);
    }
  }

  @Test
  void aLongChainNeedsTwoBuffersAndOneStream() {
    int length = 2000;
    var buffers =
        new ArrayList<>(Collections.nCopies(length + 1, new Graph.Buffer("b", 256, false, false)));
    buffers.set(0, new Graph.Buffer("in", 256, true, false));
    var launches =
        IntStream.range(0, length)
            .mapToObj(i -> new Graph.Launch("k", List.of(i), List.of(i + 1), 1))
            .toList();
    Plan plan = new Planner(new Graph(buffers, launches)).within(Long.MAX_VALUE);
    assertThat(plan.peakBytes()).isEqualTo(512);
    assertThat(plan.streams()).isOne();
  }

  private static Graph randomGraph(Random random) {
    int count = 1 + random.nextInt(20);
    var uploaded = new BitSet();
    IntStream.range(0, count).forEach(i -> uploaded.set(i, random.nextInt(3) == 0));
    var written = new BitSet();
    var launches = new ArrayList<Graph.Launch>();
    for (int i = random.nextInt(30); i >= 0; i--) {
      List<Integer> reads =
          random
              .ints(random.nextInt(4), 0, count)
              .boxed()
              .filter(b -> uploaded.get(b) || written.get(b))
              .toList();
      List<Integer> writes = random.ints(random.nextInt(3), 0, count).boxed().toList();
      writes.forEach(written::set);
      launches.add(new Graph.Launch("k", reads, writes, 1 + random.nextInt(100_000)));
    }
    var buffers = new ArrayList<Graph.Buffer>();
    for (int i = 0; i < count; i++) {
      boolean downloaded = written.get(i) && random.nextBoolean();
      buffers.add(new Graph.Buffer("b", 1 + random.nextInt(1 << 21), uploaded.get(i), downloaded));
    }
    return new Graph(buffers, launches);
  }

  private static void check(Graph graph, Plan plan) {
    List<Action> actions = plan.actions();
    List<BitSet> before = closureWithNoImpliedWait(actions);
    assertThat(actions.stream().filter(a -> a.kind() == Kind.LAUNCH).map(Action::subject).sorted())
        .containsExactlyElementsOf(Orders.asWritten(graph));
    List<List<Integer>> uses = new ArrayList<>();
    for (int b = 0; b < graph.buffers().size(); b++) {
      int buffer = b;
      uses.add(
          IntStream.range(0, actions.size())
              .filter(i -> actions.get(i).uses(graph).contains(buffer))
              .boxed()
              .toList());
      if (!uses.get(b).isEmpty()) {
        checkHazards(graph, actions, before, b, uses.get(b));
        assertThat(plan.offsets().get(b) % 256).isZero();
        assertThat(end(graph, plan, b)).isLessThanOrEqualTo(plan.peakBytes());
      }
      for (int a = 0; a < b; a++) {
        if (plan.offsets().get(a) < end(graph, plan, b)
            && plan.offsets().get(b) < end(graph, plan, a)) {
          assertThat(
                  precede(uses.get(a), uses.get(b), before)
                      || precede(uses.get(b), uses.get(a), before))
              .as("buffers that share bytes are never live together")
              .isTrue();
        }
      }
    }
  }

  private static List<BitSet> closureWithNoImpliedWait(List<Action> actions) {
    var before = new ArrayList<BitSet>();
    var tails = new HashMap<Integer, Integer>();
    for (Action action : actions) {
      var direct = new ArrayList<>(action.waits().stream().map(n -> n.intValue() - 1).toList());
      Integer previous = tails.put(action.stream(), before.size());
      if (previous != null) {
        direct.add(previous);
      }
      var known = new BitSet();
      direct.forEach(step -> known.or(before.get(step)));
      assertThat(direct).doesNotHaveDuplicates();
      assertThat(action.waits()).noneMatch(wait -> known.get(wait.intValue() - 1));
      direct.forEach(known::set);
      before.add(known);
    }
    return before;
  }

  private static void checkHazards(
      Graph graph, List<Action> actions, List<BitSet> before, int buffer, List<Integer> uses) {
    Graph.Buffer it = graph.buffers().get(buffer);
    assertThat(actions.get(uses.getFirst()).kind() == Kind.UPLOAD).isEqualTo(it.uploaded());
    assertThat(actions.get(uses.getLast()).kind() == Kind.DOWNLOAD).isEqualTo(it.downloaded());
    if (it.uploaded()) {
      assertThat(actions.subList(uses.get(0), uses.get(1)))
          .as("only uploads lie between an upload and its first use")
          .allMatch(action -> action.kind() == Kind.UPLOAD);
    }
    if (it.downloaded()) {
      assertThat(actions.subList(uses.get(uses.size() - 2) + 1, uses.getLast() + 1))
          .allMatch(action -> action.kind() == Kind.DOWNLOAD);
    }
    for (int i : uses) {
      for (int j : uses) {
        Action a = actions.get(i);
        Action b = actions.get(j);
        if (asWritten(a) < asWritten(b) && (writes(graph, a, buffer) || writes(graph, b, buffer))) {
          assertThat(before.get(j).get(i)).as("every hazard is ordered").isTrue();
        }
      }
    }
  }

  private static int asWritten(Action action) {
    return switch (action.kind()) {
      case UPLOAD -> -1;
      case LAUNCH -> action.subject();
      case DOWNLOAD -> Integer.MAX_VALUE;
    };
  }

  private static boolean writes(Graph graph, Action action, int buffer) {
    return action.kind() == Kind.LAUNCH
        ? graph.launches().get(action.subject()).writes().contains(buffer)
        : action.kind() == Kind.UPLOAD;
  }

  private static boolean precede(List<Integer> these, List<Integer> those, List<BitSet> before) {
    return those.stream().allMatch(later -> these.stream().allMatch(before.get(later)::get));
  }

  private static long end(Graph graph, Plan plan, int buffer) {
    return plan.offsets().get(buffer) + graph.buffers().get(buffer).bytes();
  }
}
