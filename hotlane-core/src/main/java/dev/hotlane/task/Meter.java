package dev.hotlane.task;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A back end's counters and its observer. Each counter has one writer at a time, and any readers.
 */
@SuppressWarnings("EnumOrdinal") // Never stored.
public final class Meter {
  private final AtomicLongArray counts = new AtomicLongArray(Counter.values().length);
  private volatile Observer observer = Observer.NONE;

  public Observer observer() {
    return observer;
  }

  public void setObserver(Observer observer) {
    this.observer = observer;
  }

  public long get(Counter counter) {
    return counts.getAcquire(counter.ordinal());
  }

  public void add(Counter counter, long amount) {
    counts.setRelease(counter.ordinal(), get(counter) + amount);
  }

  public void raiseTo(Counter counter, long value) {
    if (value > get(counter)) {
      counts.setRelease(counter.ordinal(), value);
    }
  }
}
