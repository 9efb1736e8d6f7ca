package dev.hotlane.eager;

import static dev.hotlane.op.Shapes.refuse;

import dev.hotlane.DType;
import dev.hotlane.fuse.Call;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Reduction;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.window.Window;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reductions over any set of axes. Null for the dims means all of them. */
public final class Reductions {
  /**
   * A tensor seen as runs to fold.
   *
   * @param x has the reduced axes last
   * @param result has one element for each run
   * @param column the same elements, shaped to broadcast against {@code x}
   */
  private record Runs(View x, int length, Layout result, Layout column) {
    Runs of(View other) {
      return new Runs(other, length, result, column);
    }
  }

  private Reductions() {}

  public static View reduce(
      Window window, Reduction reduction, View x, int @Nullable [] dims, boolean keepDim) {
    if (reduction == Reduction.MEAN) {
      Rows.requireFloatingPoint("mean", x);
    }
    if (reduction.givesIndex() && x.type() == DType.BOOL) {
      throw refuse(reduction.label(), "is not defined for " + x);
    }
    Runs runs = runs(reduction.label(), x, dims, keepDim);
    if (runs.length == 0 && !reduction.accumulates()) {
      throw refuse(reduction.label(), "there is no element to choose from in " + x);
    }
    return fold(window, reduction, runs);
  }

  static View along(Window window, Reduction reduction, View x, int dim, boolean keepDim) {
    return reduce(window, reduction, x, new int[] {dim}, keepDim);
  }

  /** The sums along the last axis, in any shape that has one element for each. */
  static View rowSums(Window window, View x, Layout result) {
    return fold(window, Reduction.SUM, new Runs(x, x.layout().size(-1), result, result));
  }

  /** Whether all the elements are non-zero, or else whether any is. */
  public static View truth(
      Window window, boolean all, View x, int @Nullable [] dims, boolean keepDim) {
    Runs runs = runs(all ? "all" : "any", x, dims, keepDim);
    if (runs.length == 0) {
      return Factories.full(window, DType.BOOL, Scalar.of(all ? 1 : 0).as(DType.BOOL), runs.result);
    }
    try (var t = new Temporaries(window)) {
      View flags = t.of(Pointwise.convert(window, runs.x, DType.BOOL));
      return fold(window, all ? Reduction.AMIN : Reduction.AMAX, runs.of(flags));
    }
  }

  /** The variance or its root, in two passes, so that a large mean costs no digits. */
  public static View spread(
      Window window, boolean root, View x, int @Nullable [] dims, int correction, boolean keepDim) {
    String op = root ? "std" : "var";
    Rows.requireFloatingPoint(op, x);
    Runs runs = runs(op, x, dims, keepDim);
    try (var t = new Temporaries(window)) {
      View wide = widened(window, runs.x, t);
      View mean = t.of(fold(window, Reduction.MEAN, runs.of(wide))).with(runs.column);
      View y = t.of(Pointwise.binary(window, Opcode.SUB, wide, mean));
      y = t.of(Pointwise.binary(window, Opcode.MUL, y, y));
      y = t.of(fold(window, Reduction.SUM, runs.of(y)));
      Scalar freedom = Scalar.of(Math.max(0, (long) runs.length - correction));
      y = t.of(Pointwise.binary(window, Opcode.DIV, y, freedom));
      y = root ? t.of(Pointwise.unary(window, Opcode.SQRT, y)) : y;
      return Pointwise.convert(window, y, x.type());
    }
  }

  public static View logsumexp(Window window, View x, int @Nullable [] dims, boolean keepDim) {
    Runs runs = runs("logsumexp", x, dims, keepDim);
    DType type = x.type().isFloatingPoint() ? x.type() : DType.F32;
    if (runs.length == 0) {
      return Factories.full(
          window, type, Scalar.of(Double.NEGATIVE_INFINITY).as(type), runs.result);
    }
    try (var t = new Temporaries(window)) {
      View wide = widened(window, runs.x, t);
      View shift = t.of(fold(window, Reduction.AMAX, runs.of(wide)));
      // An infinite shift would make NaN of the very elements that decide the result.
      View infinite = t.of(Functions.isInf(window, shift));
      shift = t.of(Pointwise.maskedFill(window, shift, infinite, Scalar.of(0)));
      View y = t.of(Pointwise.binary(window, Opcode.SUB, wide, shift.with(runs.column)));
      y = t.of(Pointwise.unary(window, Opcode.EXP, y));
      y = t.of(fold(window, Reduction.SUM, runs.of(y)));
      y = t.of(Pointwise.unary(window, Opcode.LOG, y));
      return Pointwise.convert(window, t.of(Pointwise.binary(window, Opcode.ADD, y, shift)), type);
    }
  }

  /** The same values in f32, unless they are in f64. */
  static View widened(Window window, View x, Temporaries temporary) {
    return x.type() == DType.F64 || x.type() == DType.F32
        ? x
        : temporary.of(Pointwise.convert(window, x, DType.F32));
  }

  private static View fold(Window window, Reduction reduction, Runs runs) {
    View x = runs.x;
    DType folded = reduction.accumulates() && !x.type().isFloatingPoint() ? DType.I64 : x.type();
    if (runs.length == 0) {
      double nothing =
          switch (reduction) {
            case SUM -> 0;
            case PROD -> 1;
            default -> Double.NaN;
          };
      return Factories.full(window, folded, Scalar.of(nothing).as(folded), runs.result);
    }
    try (var temporary = new Temporaries(window)) {
      View in = folded == x.type() ? x : temporary.of(Pointwise.convert(window, x, folded));
      View out = window.create(reduction.givesIndex() ? DType.I64 : folded, runs.result);
      if (runs.result.count() > 0) {
        window.recordTask(new Call.Reduce(reduction, in, runs.length, out.value()));
      }
      return out;
    }
  }

  private static Runs runs(String op, View x, int @Nullable [] dims, boolean keepDim) {
    Layout in = x.layout();
    int rank = in.rank();
    int reduced = (dims == null ? -1 : axisBits(op, dims, in)) & ((1 << rank) - 1);
    int others = rank - Integer.bitCount(reduced);
    int[] order = new int[rank];
    int[] kept = new int[rank];
    int[] column = new int[rank];
    Arrays.fill(column, 1);
    int length = 1;
    for (int d = 0, front = 0, back = others; d < rank; d++) {
      if ((reduced >> d & 1) != 0) {
        order[back++] = d;
        kept[d] = 1;
        length *= in.size(d);
      } else {
        kept[d] = in.size(d);
        column[front] = in.size(d);
        order[front++] = d;
      }
    }
    Layout result = Layout.dense(keepDim ? kept : Arrays.copyOf(column, others));
    return new Runs(x.with(Views.permute(in, order)), length, result, Layout.dense(column));
  }

  private static int axisBits(String op, int[] dims, Layout in) {
    int bits = 0;
    for (int dim : dims) {
      bits |= 1 << Shapes.axis(op, dim, in);
    }
    if (dims.length == 0 || Integer.bitCount(bits) != dims.length) {
      throw refuse(
          op, "needs one or more distinct dims of shape " + in + ", got " + Arrays.toString(dims));
    }
    return bits;
  }
}
