package dev.hotlane.eager;

import static dev.hotlane.op.Shapes.refuse;

import dev.hotlane.DType;
import dev.hotlane.fuse.Call;
import dev.hotlane.fuse.Recipe;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Reduction;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.window.Window;
import org.jspecify.annotations.Nullable;

/** Operations along one axis: running sums, softmax and norms. In f64 the last two are composed. */
public final class Rows {
  private Rows() {}

  public static View softmax(Window window, View x, int dim) {
    requireFloatingPoint("softmax", x);
    Layout in = x.layout();
    int axis = Shapes.axis("softmax", dim, in);
    if (in.count() == 0) {
      return window.create(x.type(), in.dense());
    }
    if (in.rank() == 0) {
      return softmax(window, x.with(Views.unsqueeze(in, 0)), 0).with(Layout.SCALAR);
    }
    if (x.type() != DType.F64 && axis == in.rank() - 1) {
      View out = window.create(x.type(), in.dense());
      window.record(new Recipe.Softmax(x, out));
      return out;
    }
    try (var t = new Temporaries(window)) {
      if (x.type() != DType.F64) {
        return swappedBack(window, softmax(window, swapped(x, axis), -1), axis, t);
      }
      View largest = t.of(Reductions.along(window, Reduction.AMAX, x, axis, true));
      View shifted = t.of(Pointwise.binary(window, Opcode.SUB, x, largest));
      View powers = t.of(Pointwise.unary(window, Opcode.EXP, shifted));
      View total = t.of(Reductions.along(window, Reduction.SUM, powers, axis, true));
      return Pointwise.binary(window, Opcode.DIV, powers, total);
    }
  }

  /** The half types are worked on in f32, and rounded once. */
  public static View logSoftmax(Window window, View x, int dim) {
    requireFloatingPoint("logSoftmax", x);
    Shapes.axis("logSoftmax", dim, x.layout());
    if (x.layout().count() == 0) {
      return window.create(x.type(), x.layout().dense());
    }
    try (var t = new Temporaries(window)) {
      View wide = Reductions.widened(window, x, t);
      View largest = t.of(Reductions.along(window, Reduction.AMAX, wide, dim, true));
      View shifted = t.of(Pointwise.binary(window, Opcode.SUB, wide, largest));
      View powers = t.of(Pointwise.unary(window, Opcode.EXP, shifted));
      View total = t.of(Reductions.along(window, Reduction.SUM, powers, dim, true));
      View offset = t.of(Pointwise.unary(window, Opcode.LOG, total));
      View result = t.of(Pointwise.binary(window, Opcode.SUB, shifted, offset));
      return Pointwise.convert(window, result, x.type());
    }
  }

  public static View cumsum(Window window, View x, int dim) {
    int axis = Shapes.axis("cumsum", dim, x.layout());
    DType type = x.type().isFloatingPoint() ? x.type() : DType.I64;
    if (x.layout().rank() == 0 || x.layout().count() == 0) {
      return Pointwise.convert(window, x, type);
    }
    try (var t = new Temporaries(window)) {
      View rows = swapped(x, axis);
      rows = type == x.type() ? rows : t.of(Pointwise.convert(window, rows, type));
      View out = window.create(type, rows.layout().dense());
      window.recordTask(new Call.Scan(rows, out.value()));
      return swappedBack(window, out, axis, t);
    }
  }

  /** A view in which an axis and the last have changed places. */
  static View swapped(View x, int axis) {
    return x.with(Views.transpose(x.layout(), axis, -1));
  }

  /** Undoes {@link #swapped} on a new result, and keeps it contiguous. */
  static View swappedBack(Window window, View result, int axis, Temporaries temporary) {
    return axis == result.layout().rank() - 1
        ? result
        : Pointwise.convert(window, swapped(temporary.of(result), axis), result.type());
  }

  /** A layer norm if {@code centered}, else an RMS norm. */
  public static View norm(
      Window window,
      boolean centered,
      View x,
      @Nullable View weight,
      @Nullable View bias,
      double epsilon) {
    String op = centered ? "layerNorm" : "rmsNorm";
    requireFloatingPoint(op, x);
    Shapes.realAxis(op, -1, x.layout());
    requireRowParameter(op, "weight", weight, x);
    requireRowParameter(op, "bias", bias, x);
    if (x.type() == DType.F64 && x.layout().count() > 0) {
      return composedNorm(window, centered, x, weight, bias, epsilon);
    }
    View out = window.create(x.type(), x.layout().dense());
    if (x.layout().count() > 0) {
      window.record(new Recipe.Norm(x, weight, bias, centered, (float) epsilon, out));
    }
    return out;
  }

  static void requireFloatingPoint(String op, View x) {
    if (!x.type().isFloatingPoint()) {
      throw refuse(op, "needs a floating-point tensor, got " + x);
    }
  }

  private static View composedNorm(
      Window window,
      boolean centered,
      View x,
      @Nullable View weight,
      @Nullable View bias,
      double epsilon) {
    try (var t = new Temporaries(window)) {
      View y = x;
      if (centered) {
        View mean = t.of(Reductions.along(window, Reduction.MEAN, x, -1, true));
        y = t.of(Pointwise.binary(window, Opcode.SUB, x, mean));
      }
      View scale = t.of(Pointwise.binary(window, Opcode.MUL, y, y));
      scale = t.of(Reductions.along(window, Reduction.MEAN, scale, -1, true));
      scale = t.of(Pointwise.binary(window, Opcode.ADD, scale, Scalar.of(epsilon)));
      scale = t.of(Pointwise.unary(window, Opcode.RSQRT, scale));
      y = Pointwise.binary(window, Opcode.MUL, y, scale);
      y = weight == null ? y : Pointwise.binary(window, Opcode.MUL, t.of(y), weight);
      return bias == null ? y : Pointwise.binary(window, Opcode.ADD, t.of(y), bias);
    }
  }

  private static void requireRowParameter(
      String op, String role, @Nullable View parameter, View x) {
    if (parameter != null
        && (parameter.type() != x.type()
            || parameter.layout().rank() != 1
            || parameter.layout().size(0) != x.layout().size(-1))) {
      throw refuse(
          op,
          "the %s for %s must be %s[%d], got %s"
              .formatted(role, x, x.type(), x.layout().size(-1), parameter));
    }
  }
}
