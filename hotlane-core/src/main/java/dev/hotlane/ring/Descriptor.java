package dev.hotlane.ring;

import dev.hotlane.ring.Struct.Field;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A buffer in which records are laid out one after another. A record is known by its offset. */
final class Descriptor {
  private static final VarHandle SHORTS = view(short[].class);
  private static final VarHandle INTS = view(int[].class);
  private static final VarHandle LONGS = view(long[].class);

  private final byte[] bytes = new byte[Control.MAX_TASK_SLOTS * Control.SLOT_BYTES];
  private int size;

  byte[] bytes() {
    return bytes;
  }

  /** The eight bytes from {@code at} on. */
  long word(int at) {
    return (long) LONGS.get(bytes, at);
  }

  void setWord(int at, long value) {
    LONGS.set(bytes, at, value);
  }

  int size() {
    return size;
  }

  void clear() {
    truncate(0);
  }

  /** Keeps only the first bytes. */
  void truncate(int length) {
    if (size > length) {
      Arrays.fill(bytes, length, size, (byte) 0);
      size = length;
    }
  }

  /** Appends that many zeroed bytes, and returns where. */
  int append(int length) {
    int at = size;
    size += (length + 7) & ~7;
    return at;
  }

  int append(Struct struct) {
    return append(struct.size());
  }

  int append(long[] values) {
    int at = append(values.length * Long.BYTES);
    for (int i = 0; i < values.length; i++) {
      LONGS.set(bytes, at + i * Long.BYTES, values[i]);
    }
    return at;
  }

  /** Stores the low bytes of a value. */
  void put(int record, Field field, long value) {
    int at = record + field.offset();
    switch (field.size()) {
      case 1 -> bytes[at] = (byte) value;
      case 2 -> SHORTS.set(bytes, at, (short) value);
      case 4 -> INTS.set(bytes, at, (int) value);
      default -> LONGS.set(bytes, at, value);
    }
  }

  void putFlag(int record, Field field, boolean value) {
    put(record, field, value ? 1 : 0);
  }

  void putFloat(int record, Field field, float value) {
    put(record, field, Float.floatToRawIntBits(value));
  }

  /** Points a field at a later record; a target of 0 stands for none. */
  void link(int record, Field field, int target) {
    put(record, field, target == 0 ? 0 : target - record);
  }

  private static VarHandle view(Class<?> array) {
    return MethodHandles.byteArrayViewVarHandle(array, ByteOrder.LITTLE_ENDIAN);
  }
}
