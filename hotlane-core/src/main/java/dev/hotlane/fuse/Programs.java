package dev.hotlane.fuse;

import dev.hotlane.op.Program;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Remembers recent programs, so that one which comes again shares their arrays. */
final class Programs {
  private static final int BITS = 8;
  private static final int SHORT = 8;
  private static final long[] NO_CONSTANTS = {};

  private final @Nullable Program[] recent = new Program[1 << BITS];

  /** The program of the first {@code length} instructions and {@code count} constants. */
  Program of(
      long[] code,
      int length,
      long[] constants,
      int count,
      int registers,
      boolean wide,
      boolean defined) {
    long sample = length == 0 ? 0 : (code[0] * 31 + code[length / 2]) * 31 + code[length - 1];
    int slot = (int) (((sample + length) * 0x9e3779b97f4a7c15L) >>> (Long.SIZE - BITS));
    Program known = recent[slot];
    long[] instructions;
    if (known == null || !begins(code, length, known.code())) {
      instructions = Arrays.copyOf(code, length);
    } else if (begins(constants, count, known.constants())
        && known.registers() == registers
        && known.wide() == wide
        && known.defined() == defined) {
      return known;
    } else {
      instructions = known.code();
    }
    long[] cells = count == 0 ? NO_CONSTANTS : Arrays.copyOf(constants, count);
    var program = new Program(instructions, cells, registers, wide, defined);
    recent[slot] = program;
    return program;
  }

  /** Most are so short that a plain loop is quicker than {@link Arrays#equals}. */
  private static boolean begins(long[] buffer, int length, long[] with) {
    if (with.length != length) {
      return false;
    }
    if (length > SHORT) {
      return Arrays.equals(buffer, 0, length, with, 0, length);
    }
    for (int i = 0; i < length; i++) {
      if (buffer[i] != with[i]) {
        return false;
      }
    }
    return true;
  }
}
