package dev.hotlane.window;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waiting by polling, so that the busy thread that is waited for need not wake anyone. */
final class Pause {
  private static final long SPIN_NANOS = 50_000;
  private static final long LONGEST_NAP_NANOS = 2_000_000;

  private Pause() {}

  /** Interrupts are kept for later. */
  static void until(BooleanSupplier over) {
    boolean interrupted = false;
    for (long began = System.nanoTime(); !over.getAsBoolean(); ) {
      interrupted |= Thread.interrupted();
      after(System.nanoTime() - began);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** One pause of a wait that has lasted this long. */
  @SuppressWarnings("ThreadPriorityCheck") // The thread that is waited for may need this core.
  static void after(long nanos) {
    if (nanos < SPIN_NANOS && !Thread.currentThread().isVirtual()) {
      Thread.yield();
    } else {
      LockSupport.parkNanos(Math.clamp(nanos / 8, SPIN_NANOS, LONGEST_NAP_NANOS));
    }
  }
}
