package dev.hotlane.window;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;

/** The engine's lock. It is mostly held for less than parking takes, so a few waiters spin. */
final class BatchLock {
  private static final long SPIN_NANOS = 40_000;
  private static final long GIVE_WAY_NANOS = 200_000;
  private static final int MAX_SPINNERS = Runtime.getRuntime().availableProcessors() / 2;

  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicInteger waiters = new AtomicInteger();

  void lock() {
    if (!lock.tryLock()) {
      contend();
    }
  }

  boolean tryLock() {
    return lock.tryLock();
  }

  void unlock() {
    lock.unlock();
  }

  /** For a thread that would take the lock again at once: lets a waiter have it first. */
  void giveWay() {
    if (waiters.get() > 0) {
      long began = System.nanoTime();
      Pause.until(() ->
          waiters.get() == 0 || lock.isLocked() || System.nanoTime() - began > GIVE_WAY_NANOS);
    }
  }

  @SuppressWarnings("LockNotBeforeTry") // The caller unlocks.
  private void contend() {
    boolean spins = waiters.incrementAndGet() <= MAX_SPINNERS;
    try {
      for (long began = System.nanoTime(); spins && System.nanoTime() - began < SPIN_NANOS; ) {
        if (!lock.isLocked() && lock.tryLock()) {
          return;
        }
        Thread.onSpinWait();
      }
      lock.lock();
    } finally {
      waiters.decrementAndGet();
    }
  }
}
