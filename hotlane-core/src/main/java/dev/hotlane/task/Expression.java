package dev.hotlane.task;

import dev.hotlane.DType;
import dev.hotlane.op.Program;

/**
 * A value for each linear index from 0 to {@code count}, which is at least 1.
 *
 * @param shape turns an index into coordinates, row-major, for the inputs' strides. Axes are merged
 *     wherever the strides allow, so it says nothing about rows; its rank is 1 to 8
 */
@SuppressWarnings("ArrayRecordComponent")
public record Expression(int[] shape, int count, DType type, Operand[] inputs, Program program) {

  private static final Program COPY = new Program(new long[0], new long[0], 1, false, false);
  private static final Program WIDE_COPY = new Program(new long[0], new long[0], 1, true, false);

  /** The elements of a floating-point matrix, which has two strides. */
  public static Expression ofMatrix(Operand matrix, int rows, int columns) {
    DType type = matrix.type();
    return new Expression(
        new int[] {rows, columns},
        rows * columns,
        type,
        new Operand[] {matrix},
        type == DType.F64 ? WIDE_COPY : COPY);
  }

  /** Whether the values are just those of input 0, one after another in memory. */
  public boolean isPlain() {
    return program.code().length == 0
        && shape.length == 1
        && inputs[0].kind() == Operand.Kind.MEMORY
        && inputs[0].strides()[0] == 1;
  }
}
