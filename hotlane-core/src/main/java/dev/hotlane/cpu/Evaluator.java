package dev.hotlane.cpu;

import dev.hotlane.DType;
import dev.hotlane.op.Cells;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import org.jspecify.annotations.Nullable;

/** Interprets an expression's bytecode, one instruction at a time over a whole strip of indices. */
final class Evaluator {
  private static final int UNNAMED = Program.MAX_REGISTERS;
  private static final int FIRST_CONSTANT = UNNAMED + 1;

  /** The registers, the outcome that no register keeps, and a constant for each source. */
  private final @Nullable Strip[] strips = new Strip[FIRST_CONSTANT + 3];

  private final FloatOps floatOps;

  /** The outcome of the latest instruction. */
  private Strip previous = new Strip();

  Evaluator(Kernels kernels) {
    floatOps = new FloatOps(kernels);
    strips[0] = previous;
  }

  /** The values at up to {@link Strip#LENGTH} indices, which last until the next call. */
  Strip evaluate(Expression expression, int from, int count) {
    Operand[] inputs = expression.inputs();
    for (int i = 0; i < inputs.length; i++) {
      strip(i).load(inputs[i], expression.shape(), from, count);
    }
    previous = strip(0);
    Program program = expression.program();
    for (long instruction : program.code()) {
      execute(instruction, program.constants(), count);
    }
    return previous;
  }

  /** Puts any number of values of a narrow expression into an array. */
  void read(Expression expression, int from, float[] to, int at, int count) {
    if (expression.isPlain()) {
      Memory.read(expression.inputs()[0], from, 1, to, at, count);
      return;
    }
    for (int done = 0; done < count; done += Strip.LENGTH) {
      int length = Math.min(Strip.LENGTH, count - done);
      Strip values = evaluate(expression, from + done, length);
      System.arraycopy(values.floats, 0, to, at + done, length);
    }
  }

  private void execute(long instruction, long[] constants, int count) {
    Opcode opcode = Program.opcode(instruction);
    DType type = Program.type(instruction);
    DType gives = Program.gives(instruction);
    Strip a = source(instruction, 0, type, constants, count);
    Strip b = source(instruction, 1, type, constants, count);
    Strip c = source(instruction, 2, DType.BOOL, constants, count);
    int target = Program.target(instruction);
    Strip out = strip(target == Program.PREVIOUS ? UNNAMED : target);
    DType outcome = type;
    if (Cells.isNarrow(type)) {
      floatOps.apply(opcode, a.floats, b.floats, c.floats, out.floats, count);
    } else {
      outcome = WideOps.apply(opcode, type, a.cells, b.cells, c.floats, out, count);
    }
    convert(out, outcome, gives, count);
    previous = out;
  }

  private Strip source(long instruction, int which, DType type, long[] constants, int count) {
    int source = Program.source(instruction, which);
    if (source == Program.PREVIOUS) {
      return previous;
    }
    if (source < Program.FIRST_CONSTANT) {
      return strip(source);
    }
    Strip constant = strip(FIRST_CONSTANT + which);
    constant.fill(type, constants[source - Program.FIRST_CONSTANT], count);
    return constant;
  }

  private static void convert(Strip strip, DType from, DType to, int count) {
    boolean fromNarrow = Cells.isNarrow(from);
    boolean toNarrow = Cells.isNarrow(to);
    if (fromNarrow && toNarrow) {
      FloatOps.round(strip.floats, count, to);
    } else if (from != to || (to != DType.F64 && to != DType.I64)) {
      for (int i = 0; i < count; i++) {
        long cell = Cells.cast(fromNarrow ? Cells.of(strip.floats[i]) : strip.cells[i], from, to);
        if (toNarrow) {
          strip.floats[i] = Cells.asFloat(cell);
        } else {
          strip.cells[i] = cell;
        }
      }
    }
  }

  private Strip strip(int index) {
    Strip strip = strips[index];
    if (strip == null) {
      strip = new Strip();
      strips[index] = strip;
    }
    return strip;
  }
}
