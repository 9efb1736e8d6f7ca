package dev.hotlane.cpu;

import dev.hotlane.DType;
import dev.hotlane.op.Cells;
import dev.hotlane.task.Task;

/** Sorts rows by keys whose unsigned order is the order wanted. A unit is one row. */
record SortWork(Task.Sort task) implements Work {
  /** Up to this length, insertion beats counting. */
  private static final int SHORT_ROW = 48;

  private static final int DIGIT_BITS = 8;
  private static final int DIGITS = 1 << DIGIT_BITS;

  @Override
  public int units() {
    return task.value().count() / task.length();
  }

  @Override
  public int grain() {
    return Work.grainFor(8L * task.length());
  }

  @Override
  public void run(int from, int to, Scratch scratch) {
    int length = task.length();
    long[] keys = new long[length];
    int[] order = new int[length];
    int[] spare = new int[length];
    for (int row = from; row < to; row++) {
      readKeys(row * length, keys, scratch.evaluator);
      int[] sorted = length <= SHORT_ROW ? byInsertion(keys, order) : byDigits(keys, order, spare);
      long address = Memory.address(task.out(), (long) row * task.keep());
      for (int i = 0; i < task.keep(); i++) {
        Memory.setBits(Long.BYTES, address + (long) i * Long.BYTES, sorted[i]);
      }
    }
  }

  private void readKeys(int start, long[] keys, Evaluator evaluator) {
    DType type = task.value().type();
    boolean narrow = Cells.isNarrow(type);
    long flip = task.descending() ? -1 : 0;
    for (int at = 0, count; at < keys.length; at += count) {
      count = Math.min(Strip.LENGTH, keys.length - at);
      Strip values = evaluator.evaluate(task.value(), start + at, count);
      for (int i = 0; i < count; i++) {
        long key;
        // Adding zero makes the two zeros one, and taking the bits makes all NaNs one.
        if (narrow) {
          key = ordered((long) Float.floatToIntBits(values.floats[i] + 0f) << 32) >>> 32;
        } else if (type == DType.F64) {
          key = ordered(Double.doubleToLongBits(Cells.asDouble(values.cells[i]) + 0.0));
        } else {
          key = values.cells[i] ^ Long.MIN_VALUE;
        }
        keys[at + i] = key ^ flip;
      }
    }
  }

  private static long ordered(long signAndMagnitude) {
    return signAndMagnitude < 0 ? ~signAndMagnitude : signAndMagnitude | Long.MIN_VALUE;
  }

  private static int[] byInsertion(long[] keys, int[] order) {
    for (int i = 0; i < keys.length; i++) {
      int at = i;
      for (; at > 0 && Long.compareUnsigned(keys[order[at - 1]], keys[i]) > 0; at--) {
        order[at] = order[at - 1];
      }
      order[at] = i;
    }
    return order;
  }

  /** A radix sort from the lowest digit, less the digits that all keys share. */
  private static int[] byDigits(long[] keys, int[] first, int[] second) {
    int[] from = first;
    int[] to = second;
    long varying = 0;
    for (int i = 0; i < keys.length; i++) {
      from[i] = i;
      varying |= keys[i] ^ keys[0];
    }
    for (int shift = 0; shift < Long.SIZE; shift += DIGIT_BITS) {
      if (digit(varying, shift) != 0) {
        distribute(keys, shift, from, to);
        int[] emptied = from;
        from = to;
        to = emptied;
      }
    }
    return from;
  }

  private static void distribute(long[] keys, int shift, int[] from, int[] to) {
    int[] starts = new int[DIGITS + 1];
    for (long key : keys) {
      starts[digit(key, shift) + 1]++;
    }
    for (int d = 0; d < DIGITS; d++) {
      starts[d + 1] += starts[d];
    }
    for (int position : from) {
      to[starts[digit(keys[position], shift)]++] = position;
    }
  }

  private static int digit(long key, int shift) {
    return (int) (key >>> shift) & (DIGITS - 1);
  }
}
