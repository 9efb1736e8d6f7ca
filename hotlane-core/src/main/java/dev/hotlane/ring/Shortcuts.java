package dev.hotlane.ring;

import dev.hotlane.DType;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;

/**
 * Marks where the device's interpreter may go straight on to the next instruction: an f32 outcome
 * is that one's first operand, and is needed for nothing else. The last two bytes of the first
 * instruction then say where the second operand of the next one is, so that it is fetched ahead.
 */
final class Shortcuts {
  static final int REGISTER = 1;
  static final int CONSTANT = 2;

  private static final int SHIFT = 48;

  private Shortcuts() {}

  /** The instruction, marked if it may be. */
  static long between(long instruction, long next) {
    Opcode following = Program.opcode(next);
    int second = following.arity() == 1 ? 0 : Program.source(next, 1);
    if (Program.target(instruction) != Program.PREVIOUS
        || Program.gives(instruction) != DType.F32
        || Program.opcode(instruction) == Opcode.WHERE
        || following == Opcode.WHERE
        || Program.source(next, 0) != Program.PREVIOUS
        || second == Program.PREVIOUS) {
      return instruction;
    }
    long link =
        second < Program.FIRST_CONSTANT
            ? REGISTER << 8 | second
            : CONSTANT << 8 | (second - Program.FIRST_CONSTANT);
    return (instruction & ((1L << SHIFT) - 1)) | link << SHIFT;
  }
}
