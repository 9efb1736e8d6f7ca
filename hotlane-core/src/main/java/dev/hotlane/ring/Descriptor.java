package dev.hotlane.ring;

import dev.hotlane.ring.Struct.Field;
import java.util.Arrays;

/**
 * A buffer in which records are laid out one after another. A record is known by its offset in
 * bytes. It is kept as little-endian words: an encoder has so many stores that the JIT compiler
 * would give up inlining them if each were a var handle's.
 */
final class Descriptor {
  private final long[] words = new long[Control.MAX_TASK_SLOTS * Control.SLOT_BYTES / Long.BYTES];
  private int size;

  long[] words() {
    return words;
  }

  /** The eight bytes from a multiple of eight on. */
  long word(int at) {
    return words[at >> 3];
  }

  void setWord(int at, long value) {
    words[at >> 3] = value;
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
      Arrays.fill(words, length >> 3, size >> 3, 0);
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
      words[(at >> 3) + i] = values[i];
    }
    return at;
  }

  /** Stores the low bytes of a value. */
  void put(int record, Field field, long value) {
    int word = (record >> 3) + (field.offset() >> 3);
    int shift = 8 * (field.offset() & 7);
    long mask = -1L >>> (Long.SIZE - 8 * field.size()) << shift;
    words[word] = (words[word] & ~mask) | (value << shift & mask);
  }

  /** Fills a field of trailing ints, which are still zero. */
  void putAll(int record, Field field, int[] values) {
    for (int i = 0, at = record + field.offset(); i < values.length; i++, at += Integer.BYTES) {
      words[at >> 3] |= Integer.toUnsignedLong(values[i]) << (8 * (at & 7));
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
}
