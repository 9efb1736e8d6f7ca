package dev.hotlane.eager;

import static dev.hotlane.op.Shapes.refuse;
import static dev.hotlane.op.Shapes.splice;

import dev.hotlane.DType;
import dev.hotlane.fuse.Recipe;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.task.Task;
import dev.hotlane.window.Window;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Matrix products. Inside, the right operand is always {@code [batch..., n, k]}. */
public final class Products {
  /**
   * A matrix up to these sizes, times a column, is run as that column times the matrix's transpose.
   * The lanes take a taller one in too many rounds, and a larger one may be better left to cuBLAS,
   * which is as quick whichever way it lies.
   */
  private static final int MOST_TURNED_ROWS = 1 << 15;

  private static final int MOST_TURNED_ELEMENTS = 1 << 24;

  /** A lane takes products of one row one at a time, so a larger batch is left to cuBLAS too. */
  private static final int MOST_LONE_ROWS = 1 << 11;

  /**
   * However small a product of a batch is, it takes a lane for one trip to memory. So from this
   * many on, small ones are composed of {@code mul} and {@code sum}, which gives each element of
   * the result a thread. With more terms in all, cuBLAS is worth its launch.
   */
  private static final int FEWEST_COMPOSED = 256;

  private static final int MOST_COMPOSED_DEPTH = 16;
  private static final int MOST_TERMS_EACH = 1 << 10;
  private static final int MOST_TERMS = 1 << 20;

  private Products() {}

  public static View linear(Window window, View x, View weight, @Nullable View bias) {
    requireOperands("linear", x, weight);
    Layout in = x.layout();
    if (weight.layout().rank() != 2 || weight.layout().size(1) != in.size(-1)) {
      throw refuse(
          "linear", "the weight for %s must be [n, %d], got %s".formatted(x, in.size(-1), weight));
    }
    int columns = weight.layout().size(0);
    if (bias != null
        && (bias.type() != x.type()
            || bias.layout().rank() != 1
            || bias.layout().size(0) != columns)) {
      throw refuse(
          "linear",
          "the bias for weight %s must be %s[%d], got %s"
              .formatted(weight, x.type(), columns, bias));
    }
    Layout out = Shapes.result("linear", splice(in.shape(), in.rank() - 1, 1, columns));
    return product(window, x, weight, bias, out);
  }

  public static View matmul(Window window, View a, View b) {
    requireOperands("matmul", a, b);
    Layout left = a.layout();
    boolean vector = b.layout().rank() == 1;
    Layout right = vector ? Views.unsqueeze(b.layout(), 0) : Views.transpose(b.layout(), -1, -2);
    if (left.size(-1) != right.size(-1)) {
      throw refuse("matmul", "cannot multiply " + a + " by " + b);
    }
    int[] columns = vector ? new int[0] : new int[] {right.size(-2)};
    if (right.rank() == 2) {
      Layout out = Shapes.result("matmul", splice(left.shape(), left.rank() - 1, 1, columns));
      return right.size(0) == 1 && left.rank() <= 2 && left.count() > 0
          ? byColumn(window, a, b, right, out)
          : product(window, a, b.with(right), null, out);
    }
    Layout rows = left.rank() == 1 ? Views.unsqueeze(left, 0) : left;
    int[] batch = batchShape(rows, right, a, b);
    int[] kept = left.rank() == 1 ? columns : new int[] {rows.size(-2), right.size(-2)};
    Layout out = Shapes.result("matmul", splice(batch, batch.length, 0, kept));
    View x = a.with(spread(rows, batch));
    View weights = b.with(spread(right, batch));
    return areManyAndSmall(x.layout(), weights.layout())
        ? composed(window, unsqueezed(x, -2), unsqueezed(weights, -3), out)
        : product(window, x, weights, null, out);
  }

  private static boolean areManyAndSmall(Layout x, Layout weights) {
    int depth = x.size(-1);
    long terms = (long) x.count() * weights.size(-2);
    if (depth > MOST_COMPOSED_DEPTH || terms == 0 || terms > MOST_TERMS) {
      return false;
    }
    int each = x.size(-2) * weights.size(-2) * depth;
    return each <= MOST_TERMS_EACH && terms / each >= FEWEST_COMPOSED && x.rank() < Layout.MAX_RANK;
  }

  private static View unsqueezed(View matrices, int dim) {
    return matrices.with(Views.unsqueeze(matrices.layout(), dim));
  }

  /** A row or a matrix, neither empty, times one column, which {@code turned} shows as a row. */
  private static View byColumn(Window window, View a, View column, Layout turned, Layout shape) {
    boolean fits = fitsAsRow(a.type(), a.layout().size(-1));
    if (shape.count() == 1 && !fits) {
      // As a product with several rows it would have one lane, whatever its length.
      return composed(window, flattened(a), flattened(column), shape);
    }
    if (shape.count() == 1
        || !fits
        || shape.count() > MOST_TURNED_ROWS
        || a.layout().count() > MOST_TURNED_ELEMENTS) {
      return product(window, a, column.with(turned), null, shape);
    }
    View out = window.create(a.type(), shape);
    window.recordMinorTask(new Recipe.Product(column, a, null, true, out));
    return out;
  }

  /** The sums along the last axis of what two operands give when multiplied and broadcast. */
  private static View composed(Window window, View left, View right, Layout shape) {
    try (var t = new Temporaries(window)) {
      View a = Reductions.widened(window, left, t);
      View b = Reductions.widened(window, right, t);
      View terms = t.of(Pointwise.binary(window, Opcode.MUL, a, b));
      View sums = Reductions.rowSums(window, terms, shape);
      return sums.type() == left.type() ? sums : Pointwise.convert(window, t.of(sums), left.type());
    }
  }

  private static View flattened(View line) {
    int[] flat = {line.layout().count()};
    return line.with(Objects.requireNonNull(Views.reshape(line.layout(), flat)));
  }

  private static boolean fitsAsRow(DType type, int depth) {
    return type != DType.F64 && (long) depth * type.byteSize() <= Task.MatVec.MAX_ROW_BYTES;
  }

  /** The lanes gather such weights one by one, and cuBLAS is as quick whichever way they lie. */
  private static boolean isLargeAndStrided(Layout weights) {
    return (long) weights.size(-2) * weights.size(-1) > MOST_TURNED_ELEMENTS
        && weights.strides()[weights.rank() - 1] != 1;
  }

  /** {@code weights} has either no batch, or the same as {@code x}. */
  private static View product(
      Window window, View x, View weights, @Nullable View bias, Layout shape) {
    DType type = x.type();
    int depth = x.layout().size(-1);
    if (depth == 0 || shape.count() == 0) {
      return Factories.full(window, type, bias == null ? Scalar.of(0).as(type) : bias, shape);
    }
    boolean batched = weights.layout().rank() > 2;
    int allRows = x.layout().count() / depth;
    int rows = batched ? x.layout().size(-2) : allRows;
    View out = window.create(type, shape);
    if (rows == 1
        && fitsAsRow(type, depth)
        && allRows <= MOST_LONE_ROWS
        && !isLargeAndStrided(weights.layout())) {
      window.recordMinorTask(new Recipe.Product(x, weights, bias, true, out));
      return out;
    }
    Layout left = batched ? x.layout() : Views.reshape(x.layout(), new int[] {rows, depth});
    Layout right = weights.layout();
    if (left == null) {
      left = x.layout();
      int[] batch = Arrays.copyOf(left.shape(), left.rank() - 2);
      right =
          new Layout(
              splice(right.shape(), 0, 0, batch),
              splice(right.strides(), 0, 0, new int[batch.length]),
              right.offset());
    }
    window.recordMinorTask(new Recipe.Product(x.with(left), weights.with(right), bias, false, out));
    return out;
  }

  private static int[] batchShape(Layout left, Layout right, View a, View b) {
    try {
      return Shapes.broadcast("matmul", leading(left), leading(right)).shape();
    } catch (IllegalArgumentException e) {
      throw refuse("matmul", "the batch dims of " + a + " and " + b + " do not broadcast");
    }
  }

  private static Layout leading(Layout matrices) {
    return Layout.dense(Arrays.copyOf(matrices.shape(), matrices.rank() - 2));
  }

  private static Layout spread(Layout matrices, int[] batch) {
    int[] shape = splice(batch, batch.length, 0, matrices.size(-2), matrices.size(-1));
    return Views.broadcast("matmul", matrices, Shapes.checked("matmul", Shapes.widen(shape)));
  }

  private static void requireOperands(String op, View a, View b) {
    if (a.type() != b.type() || !a.type().isFloatingPoint()) {
      throw refuse(op, "needs two tensors of one floating-point type, got " + a + " and " + b);
    }
    if (a.layout().rank() == 0 || b.layout().rank() == 0) {
      throw refuse(op, "needs at least one dim on each side, got " + a + " and " + b);
    }
  }
}
