package dev.hotlane.plan;

import dev.hotlane.memory.Block;
import dev.hotlane.schedule.Step;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Gives buffers their places: the largest first, each as low as it fits. */
final class Packer {
  /** A buffer, the step that gives it its first contents, and its last use on each stream. */
  private static final class Life {
    final int buffer;
    final long bytes;
    final Step first;
    final List<Step> last = new ArrayList<>();
    long offset;

    Life(int buffer, long bytes, Step first) {
      this.buffer = buffer;
      this.bytes = Math.ceilDiv(bytes, Block.ALIGNMENT) * Block.ALIGNMENT;
      this.first = first;
    }

    boolean endsBefore(Life other) {
      for (Step use : last) {
        if (!other.first.follows(use)) {
          return false;
        }
      }
      return true;
    }
  }

  private Packer() {}

  /** Without {@code reuse}, every buffer has its bytes for the whole job. */
  static Plan pack(Graph graph, Timetable table, boolean reuse) {
    List<Life> lives = lives(graph, table);
    lives.sort(Comparator.comparingLong(life -> -life.bytes));
    var byOffset = new ArrayList<Life>();
    long[] offsets = new long[graph.buffers().size()];
    long peak = 0;
    for (Life life : lives) {
      int at = 0;
      for (; at < byOffset.size() && byOffset.get(at).offset < life.offset + life.bytes; at++) {
        Life other = byOffset.get(at);
        long end = other.offset + other.bytes;
        if (end > life.offset && !(reuse && (other.endsBefore(life) || life.endsBefore(other)))) {
          life.offset = end;
        }
      }
      while (at > 0 && byOffset.get(at - 1).offset > life.offset) {
        at--;
      }
      byOffset.add(at, life);
      offsets[life.buffer] = life.offset;
      peak = Math.max(peak, life.offset + life.bytes);
    }
    List<Long> all = Arrays.stream(offsets).boxed().toList();
    long nanos = Forecast.nanos(graph, table.actions, 1);
    return new Plan(List.copyOf(table.actions), table.streams(), all, peak, nanos);
  }

  private static List<Life> lives(Graph graph, Timetable table) {
    Map<Integer, Life> lives = new LinkedHashMap<>();
    for (int i = 0; i < table.steps.size(); i++) {
      Step step = table.steps.get(i);
      for (int buffer : table.actions.get(i).uses(graph)) {
        long bytes = graph.buffers().get(buffer).bytes();
        Life life = lives.computeIfAbsent(buffer, _ -> new Life(buffer, bytes, step));
        life.last.removeIf(step::follows);
        life.last.add(step);
      }
    }
    return new ArrayList<>(lives.values());
  }
}
