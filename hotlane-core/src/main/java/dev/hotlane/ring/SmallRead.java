package dev.hotlane.ring;

import dev.hotlane.HotlaneException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/**
 * A read of a few bytes that shows its own arrival. The lane stores each word in the low half of a
 * long, with a flag in the high half, where the host has left zeros. A long arrives whole, so no
 * fence is needed, and the reader waits neither for the relay nor for earlier tasks of others.
 *
 * @param skew how far into the first word the bytes begin
 */
record SmallRead(MemorySegment longs, int skew) {
  /** With any skew, a block of the fewest threads has one for each word. */
  static final int MAX_BYTES = 128;

  private static final VarHandle LONG = ValueLayout.JAVA_LONG.varHandle();

  /** The stores are on their way once the task is retired, and need about a microsecond more. */
  private static final long DEADLINE_NANOS = 10_000_000_000L;

  static int room(int skew, int bytes) {
    return Math.ceilDiv(skew + bytes, Integer.BYTES) * Long.BYTES;
  }

  boolean hasArrived() {
    try {
      for (long at = 0; at < longs.byteSize(); at += Long.BYTES) {
        if ((long) LONG.getAcquire(longs, at) == 0) {
          return false;
        }
      }
    } catch (IllegalStateException closedMeanwhile) {
      // Closing delivers every read first.
    }
    return true;
  }

  /** For a read that has arrived, or whose task has been retired. */
  void copyTo(MemorySegment to) {
    if (!hasArrived()) {
      for (long began = System.nanoTime(); !hasArrived(); Thread.onSpinWait()) {
        if (System.nanoTime() - began > DEADLINE_NANOS && !hasArrived()) {
          throw new HotlaneException("the GPU finished a read, but its result did not arrive");
        }
      }
    }
    for (int i = 0; i < to.byteSize(); i++) {
      int at = skew + i;
      long place = (long) at / Integer.BYTES * Long.BYTES + at % Integer.BYTES;
      to.set(ValueLayout.JAVA_BYTE, i, longs.get(ValueLayout.JAVA_BYTE, place));
    }
  }
}
