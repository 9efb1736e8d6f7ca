package dev.hotlane.ring;

import dev.hotlane.DType;
import dev.hotlane.memory.Block;
import dev.hotlane.op.Program;
import dev.hotlane.ring.Wire.Axis;
import dev.hotlane.schedule.Scheduler;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Appends the records that a descriptor's body links to. Operands are reported to the scheduler as
 * they are written, so none can be forgotten.
 */
@SuppressWarnings("EnumOrdinal") // Never stored: the device's numbering is generated to match.
final class Links {
  private static final long[] NO_CODE = {};

  private static final Expression[] TYPES =
      Stream.of(DType.values())
          .map(type -> {
            var nothing = new Program(NO_CODE, NO_CODE, 0, false, false);
            return new Expression(new int[] {1}, 1, type, new Operand[0], nothing);
          })
          .toArray(Expression[]::new);

  private final Descriptor out;
  private final Scheduler scheduler;
  private long touched;
  private boolean lastReadIsFinal;
  private @Nullable Expression first;
  private @Nullable Expression second;
  private int firstInputsAt;
  private int firstCodeAt;

  Links(Descriptor out, Scheduler scheduler) {
    this.out = out;
    this.scheduler = scheduler;
  }

  /** Starts on another descriptor. */
  void clear() {
    touched = 0;
    first = null;
    second = null;
  }

  /** The bytes that it reads and writes. */
  long touched() {
    return touched;
  }

  @Nullable Expression firstExpression() {
    return first;
  }

  @Nullable Expression secondExpression() {
    return second;
  }

  /** Makes the first expression, which is the only one that can be long, quicker to interpret. */
  void addShortcuts() {
    long[] code = first == null ? NO_CODE : first.program().code();
    for (int i = 0; i + 1 < code.length; i++) {
      out.setWord(firstCodeAt + i * Long.BYTES, Shortcuts.between(code[i], code[i + 1]));
    }
  }

  void reads(Block block, long address, long bytes) {
    touched += bytes;
    lastReadIsFinal = !scheduler.read(block.history(), address, bytes);
  }

  void writes(Block block, long address, long bytes) {
    touched += bytes;
    scheduler.write(block.history(), address, bytes);
  }

  /** Whether no unfinished task writes the operand that was last read. */
  boolean lastReadIsFinal() {
    return lastReadIsFinal;
  }

  /** Appends an operand that the task reads; 0 if there is none. */
  int input(@Nullable Operand operand) {
    if (operand == null) {
      return 0;
    }
    noteInput(operand);
    return operand(operand);
  }

  int output(Operand operand) {
    noteOutput(operand);
    return operand(operand);
  }

  int axes(int[] shape) {
    int first = out.size();
    for (int size : shape) {
      int at = out.append(Axis.STRUCT);
      // For i below 2^31, i / size is (multiplyHigh(i, magic) + i) >> shift.
      int shift = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
      out.put(at, Axis.SIZE, size);
      out.put(at, Axis.MAGIC, (((1L << shift) - size) << 32) / size + 1);
      out.put(at, Axis.SHIFT, shift);
    }
    return first;
  }

  int expression(Expression expression, boolean packed) {
    if (first == null) {
      first = expression;
    } else {
      second = expression;
    }
    int at = out.append(Wire.Expression.STRUCT);
    Program program = expression.program();
    int rank = expression.shape().length;
    out.put(at, Wire.Expression.COUNT, expression.count());
    out.put(at, Wire.Expression.TYPE, expression.type().ordinal());
    out.put(at, Wire.Expression.RANK, rank);
    out.putFlag(at, Wire.Expression.WIDE, program.wide());
    out.putFlag(at, Wire.Expression.PLAIN, expression.isPlain());
    out.putFlag(at, Wire.Expression.PACKED, packed);
    out.putFlag(at, Wire.Expression.FLAT, packed && Packing.isFlat(expression));
    out.put(at, Wire.Expression.INPUT_COUNT, expression.inputs().length);
    out.put(at, Wire.Expression.INPUT_PITCH, inputPitch(rank));
    out.put(at, Wire.Expression.LENGTH, program.code().length);
    out.link(at, Wire.Expression.AXES, axes(expression.shape()));
    int inputsAt = out.size();
    out.link(at, Wire.Expression.INPUTS, inputsAt);
    for (Operand input : expression.inputs()) {
      input(input);
    }
    if (second == null) {
      firstInputsAt = inputsAt;
      firstCodeAt = out.size();
    }
    out.link(at, Wire.Expression.CODE, out.append(program.code()));
    out.link(at, Wire.Expression.CONSTANTS, out.append(program.constants()));
    return at;
  }

  /** For a descriptor with no expression: lets native code know its type. */
  void noteType(DType type) {
    first = TYPES[type.ordinal()];
  }

  /** Puts other addresses into the one expression, and the output, of the descriptor before. */
  void readdress(Expression expression, Operand output, int outputAt) {
    first = expression;
    int at = firstInputsAt;
    for (Operand input : expression.inputs()) {
      noteInput(input);
      out.put(at, Wire.Operand.ADDRESS, input.address());
      at += inputPitch(expression.shape().length);
    }
    noteOutput(output);
    out.put(outputAt, Wire.Operand.ADDRESS, output.address());
  }

  int normalization(Task.@Nullable Normalization normalization) {
    if (normalization == null) {
      return 0;
    }
    int at = out.append(Wire.Normalization.STRUCT);
    out.putFloat(at, Wire.Normalization.EPSILON, normalization.epsilon());
    out.putFlag(at, Wire.Normalization.CENTERED, normalization.centered());
    out.link(at, Wire.Normalization.WEIGHT, input(normalization.weight()));
    out.link(at, Wire.Normalization.BIAS, input(normalization.bias()));
    return at;
  }

  private void noteInput(Operand operand) {
    if (operand.block() != null) {
      reads(operand.block(), operand.address(), operand.bytes());
    }
  }

  private void noteOutput(Operand operand) {
    if (operand.block() != null) {
      writes(operand.block(), operand.address(), operand.bytes());
    }
  }

  private int operand(Operand operand) {
    int[] strides = operand.strides();
    int at = out.append(operandBytes(strides.length));
    out.put(at, Wire.Operand.ADDRESS, operand.address());
    out.put(at, Wire.Operand.TYPE, operand.type().ordinal());
    out.put(at, Wire.Operand.KIND, operand.kind().ordinal());
    out.putAll(at, Wire.Operand.STRIDES, strides);
    return at;
  }

  private static int inputPitch(int rank) {
    return (operandBytes(rank) + 7) & ~7;
  }

  private static int operandBytes(int rank) {
    return Wire.Operand.STRIDES.offset() + rank * Integer.BYTES;
  }
}
