package dev.hotlane.observe;

import dev.hotlane.task.Log;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Placement;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Passes a back end's reports on to whoever is listening, which is usually nobody. */
final class Dispatcher implements Observer {
  private static final int MAX_WARNINGS = 64;

  /** The open trace, or {@link #NONE}. */
  volatile Observer timeline = NONE;

  /** The explanation that the work in hand belongs to. The engine's lock guards it. */
  @Nullable Explanation explanation;

  private final Observer profiler;
  private final Set<String> warned = ConcurrentHashMap.newKeySet();

  Dispatcher(Observer profiler) {
    this.profiler = profiler;
  }

  @Override
  public Span begin(Activity activity, String detail) {
    if (activity == Activity.FALLBACK && warned.size() < MAX_WARNINGS && warned.add(detail)) {
      Log.warn(
          "A task ran on the CPU, because the GPU could not run it ("
              + detail
              + "). Stats.fallbacks() counts any more.");
    }
    Span recorded = Flight.isUp() ? FlightEvents.begin(activity, detail) : Span.NONE;
    return both(both(timeline.begin(activity, detail), profiler.begin(activity, detail)), recorded);
  }

  @Override
  public void placed(Placement placement) {
    if (explanation != null) {
      explanation.placed(placement);
    }
  }

  @Override
  public void ran(
      long task,
      String operator,
      int lane,
      long enqueued,
      long started,
      long ended,
      int version,
      boolean compiled) {
    timeline.ran(task, operator, lane, enqueued, started, ended, version, compiled);
  }

  @Override
  public boolean isTracing() {
    return timeline.isTracing();
  }

  @Override
  public void streamed(String label, long started, long ended) {
    timeline.streamed(label, started, ended);
  }

  @Override
  public void dropped(long records) {
    timeline.dropped(records);
  }

  private static Span both(Span first, Span second) {
    if (first.equals(Span.NONE)) {
      return second;
    }
    if (second.equals(Span.NONE)) {
      return first;
    }
    return () -> {
      second.end();
      first.end();
    };
  }
}
