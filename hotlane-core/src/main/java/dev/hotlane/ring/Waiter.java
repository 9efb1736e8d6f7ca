package dev.hotlane.ring;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** How a thread waits for the worker: it spins briefly, then sleeps, and never past a deadline. */
final class Waiter {
  private static final long YIELD_AFTER_NANOS = 50_000;

  /**
   * No more of one nap counts against the deadline. A longer one means that the process was
   * suspended, as by Ctrl-Z or a debugger, and then nothing could launch the worker.
   */
  private static final long COUNTED_NAP_NANOS = 100_000_000;

  private static final int MAX_SPINNERS =
      Math.max(1, Runtime.getRuntime().availableProcessors() / 2);

  private final Ring ring;
  private final Launcher launcher;
  private final long spinNanos;
  private final long patienceNanos;
  private final AtomicInteger spinners = new AtomicInteger();

  Waiter(Ring ring, Launcher launcher, Timing timing) {
    this.ring = ring;
    this.launcher = launcher;
    spinNanos = timing.spin().toNanos();
    patienceNanos = timing.patience().toNanos();
  }

  /** Waits until the ring has retired up to a committed position. Interrupts are kept for later. */
  void await(long position) {
    await(position, () -> false);
  }

  /** The same, or only until something else has happened. */
  void await(long position, BooleanSupplier sooner) {
    await(position, sooner, MAX_SPINNERS);
  }

  private void await(long position, BooleanSupplier sooner, int mostSpinners) {
    if (ring.retired() < position && !spin(position, sooner, mostSpinners)) {
      sleepUntil(position, false);
    }
    launcher.requireSound(); // A stay behind one that failed retires its own slots all the same.
  }

  /** For the producer. Every thread waits for that, so it spins however many others do. */
  void awaitRoom(long position) {
    await(position, () -> false, Integer.MAX_VALUE);
  }

  /** The same, until the worker has also parked there or later. */
  void awaitPark(long position) {
    sleepUntil(position, true);
  }

  private void sleepUntil(long position, boolean parked) {
    boolean interrupted = false;
    long began = System.nanoTime();
    long looked = began;
    long stalled = 0;
    long kernelEnded = launcher.kernelEndedAt();
    try {
      for (long retired = ring.retired(); (parked ? launcher.parkedAt() : retired) < position; ) {
        launcher.throwIfFailed();
        interrupted |= Thread.interrupted();
        LockSupport.parkNanos(Math.clamp((looked - began) / 16, Launcher.POLL_NANOS, 1_000_000));
        long now = System.nanoTime();
        long before = retired;
        long kernelBefore = kernelEnded;
        retired = ring.retired();
        kernelEnded = launcher.kernelEndedAt();
        if (retired != before || kernelEnded != kernelBefore || launcher.isHeldUp()) {
          stalled = 0;
        } else {
          stalled += Math.min(now - looked, COUNTED_NAP_NANOS);
          if (stalled > patienceNanos) {
            launcher.giveUp();
          }
        }
        looked = now;
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @SuppressWarnings("ThreadPriorityCheck") // A long spin offers its core to threads with work.
  private boolean spin(long position, BooleanSupplier sooner, int mostSpinners) {
    if (Thread.currentThread().isVirtual()) {
      return false;
    }
    try {
      long began = System.nanoTime();
      long limit = spinners.incrementAndGet() <= mostSpinners ? spinNanos : 0;
      for (long spent = 0; spent < limit; spent = System.nanoTime() - began) {
        if (sooner.getAsBoolean() || ring.retired() >= position) {
          return true;
        }
        launcher.poke();
        if (spent > YIELD_AFTER_NANOS) {
          Thread.yield();
        } else {
          Thread.onSpinWait();
        }
      }
      return false;
    } finally {
      spinners.decrementAndGet();
    }
  }
}
