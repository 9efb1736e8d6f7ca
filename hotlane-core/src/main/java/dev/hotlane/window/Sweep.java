package dev.hotlane.window;

import java.util.ArrayList;
import java.util.List;

/** One look of the timer's at all the windows. It forgets those whose threads have ended. */
final class Sweep {
  /** The windows with calls, or lazy values, that have waited since the last look. */
  final List<Window> overdue = new ArrayList<>();

  /** Whether another look is needed. */
  boolean waiting;

  /** Whether any window is watched, and so was passed over. */
  boolean watched;

  Sweep(Iterable<Window> windows) {
    for (var all = windows.iterator(); all.hasNext(); ) {
      Window window = all.next();
      boolean ended = window.backlog.hasEnded();
      if (window.backlog.watch != null) {
        watched = true;
      } else if (isBusy(window)) {
        waiting = true;
      } else if (ended) {
        all.remove();
        window.retire();
      }
    }
  }

  private boolean isBusy(Window window) {
    Backlog backlog = window.backlog;
    long head = backlog.head();
    long claimed = backlog.claimed();
    boolean moved = head != window.seenHead;
    if (claimed < window.seenTail || (backlog.unflushed && !moved && claimed == head)) {
      overdue.add(window);
    }
    window.seenHead = head;
    window.seenTail = window.tail();
    // Staying awake while batches pass spares their threads the cost of waking the timer.
    return moved || backlog.unflushed || head < window.seenTail;
  }
}
