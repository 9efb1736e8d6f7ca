package dev.hotlane.stream;

import dev.hotlane.HotlaneException;
import dev.hotlane.task.Observer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Times steps for a trace, by an event before and after each. The card's clock is set against the
 * host's so that no step starts before it was issued.
 */
final class Timings {
  /** Between two reports. The events of more would cost too much, so those count as dropped. */
  private static final int MOST_STEPS = 1 << 14;

  private record Timed(String label, long issued, long before, long after) {}

  private record Slice(String label, long start, long end) {}

  private final Streams card;
  private final Observer observer;
  private final List<Timed> steps = new ArrayList<>();

  Timings(Streams card, Observer observer) {
    this.card = card;
    this.observer = observer;
  }

  /** Issues a step, which is timed if a trace is open. */
  void around(String label, long stream, Runnable work) {
    if (!observer.isTracing()) {
      work.run();
    } else if (steps.size() == MOST_STEPS) {
      observer.dropped(1);
      work.run();
    } else {
      var step =
          new Timed(label, System.nanoTime(), card.createEvent(true), card.createEvent(true));
      steps.add(step);
      card.record(step.before, stream);
      work.run();
      card.record(step.after, stream);
    }
  }

  /** Reports the steps so far. If any has not ended, all count as dropped. */
  void report() {
    if (steps.isEmpty()) {
      return;
    }
    try {
      long first = steps.getFirst().before;
      var slices = new ArrayList<Slice>();
      long origin = Long.MIN_VALUE;
      for (Timed step : steps) {
        long start = card.nanosBetween(first, step.before);
        slices.add(
            new Slice(step.label, start, start + card.nanosBetween(step.before, step.after)));
        origin = Math.max(origin, step.issued - start);
      }
      slices.sort(Comparator.comparingLong(Slice::start));
      for (Slice slice : slices) {
        observer.streamed(slice.label, origin + slice.start, origin + slice.end);
      }
    } catch (HotlaneException _) {
      observer.dropped(steps.size());
    }
    steps.forEach(step -> card.destroy(List.of(), List.of(step.before, step.after)));
    steps.clear();
  }
}
