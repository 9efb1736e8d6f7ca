package dev.hotlane.task;

import dev.hotlane.op.Layout;
import dev.hotlane.op.Reduction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One piece of work for a back end. No size is zero. An output is contiguous and overlaps no input
 * unless its task says otherwise.
 *
 * <p>The half types are summed in f32. Which calls were fused into a task depends on timing, so a
 * back end must give the same bits either way: the order of a sum may depend on the sizes and the
 * back end's settings, but not on strides, alignment, or the expression that supplies the values.
 */
@SuppressWarnings("ArrayRecordComponent")
public sealed interface Task {

  /**
   * Stores an expression.
   *
   * @param out has the expression's type, and strides over its shape. It may be the very elements
   *     of an input, each at the same index
   */
  record Map(Expression value, Operand out) implements Task {
    /** An epilogue as a task of its own, which reads the product from where that was stored. */
    public Map reading(Operand product) {
      int[] strides = Layout.dense(value.shape()).strides();
      Operand[] inputs = value.inputs().clone();
      for (int i = 0; i < inputs.length; i++) {
        if (inputs[i].kind().isProduct()) {
          boolean rotated = inputs[i].kind() == Operand.Kind.ROTATED_PRODUCT;
          inputs[i] =
              new Operand(
                  rotated ? Operand.Kind.ROTATED : Operand.Kind.MEMORY,
                  product.type(),
                  product.block(),
                  product.address(),
                  product.bytes(),
                  strides);
        }
      }
      return new Map(
          new Expression(value.shape(), value.count(), value.type(), inputs, value.program()), out);
    }
  }

  /**
   * Folds each run of {@code length} values, of any type, into one element. Bool is never summed or
   * multiplied, and only floating point is averaged.
   *
   * @param out i64 for an index, else the expression's type
   */
  record Reduce(Reduction reduction, Expression value, int length, Operand out) implements Task {}

  /** The running sums of each run of {@code length} values, which are floating point or i64. */
  record Scan(Expression value, int length, Operand out) implements Task {}

  /**
   * Sorts each run of {@code length} values, of any type. NaN is the largest, and equals keep their
   * order in either direction.
   *
   * @param work two areas of {@link #ENTRY_BYTES} for each value, for the back end to use as it
   *     likes; none if {@code length} is at most {@link #RUN}
   * @param out i64: for each run, the positions of the first {@code keep} values in order
   */
  record Sort(
      Expression value, int length, int keep, boolean descending, List<Operand> work, Operand out)
      implements Task {
    public static final int RUN = 1024;
    public static final int ENTRY_BYTES = 16;
  }

  /** The softmax of each run of {@code length} values. The expression is not wide. */
  record Softmax(Expression value, int length, Operand out) implements Task {}

  /** Normalises each run of {@code length} values. The expression is not wide. */
  record Norm(Expression value, int length, Normalization normalization, Operand out)
      implements Task {}

  /**
   * {@code out[b, n] = sum over k of x[b, k] * weights[b, n, k], plus bias[n]}, rounded once. All
   * have one type: f32, f16 or bf16. No expression is wide.
   *
   * @param batch the shape of {@code b}; empty for one product
   * @param normalization applied to {@code x} first, exactly as {@link Norm} would; only where
   *     {@code batch} is empty
   * @param weights strides over {@code batch}, then n, then k
   * @param epilogue runs for each index of {@code out}, which is stored as well
   */
  record MatVec(
      int[] batch,
      int columns,
      int depth,
      Expression x,
      @Nullable Normalization normalization,
      Operand weights,
      @Nullable Operand bias,
      Operand out,
      @Nullable Map epilogue)
      implements Task {
    public static final int MAX_ROW_BYTES = 38 * 1024;
  }

  /**
   * The same sum as {@link MatVec}, for any number of rows {@code m} and for f64 too.
   *
   * @param x strides over {@code batch}, then m, then k
   * @param normalization applied to each row of {@code x} first, exactly as {@link Norm} would.
   *     Only where {@link Backend#normalizesRows} says so, and where every row of {@code x} and of
   *     the weights, and both of its vectors, are whole runs of 16 aligned bytes
   */
  record MatMul(
      int[] batch,
      int rows,
      int columns,
      int depth,
      Operand x,
      @Nullable Normalization normalization,
      Operand weights,
      @Nullable Operand bias,
      Operand out,
      @Nullable Map epilogue)
      implements Task {}

  /**
   * {@code softmax(q k^T * scale + mask) v} in f32, f16 or bf16, rounded once. Every operand has
   * four strides.
   *
   * @param groups query head {@code h} uses key and value head {@code h / groups}
   * @param causal query {@code i} sees key {@code j} only if {@code j <= i + keys - queries}
   * @param unseen what a query gives throughout if all its scores are minus infinity
   * @param q {@code [batch, heads, queries, width]}
   * @param k {@code [batch, heads / groups, keys, width]}, as is {@code v}
   * @param mask {@code [batch, heads, queries, keys]}: bool (false hides), or a narrow type to add
   * @param out has the shape of {@code q}, and is contiguous as it is or with heads and queries
   *     swapped
   */
  record Attention(
      int batch,
      int heads,
      int groups,
      int queries,
      int keys,
      int width,
      float scale,
      boolean causal,
      float unseen,
      Operand q,
      Operand k,
      Operand v,
      @Nullable Operand mask,
      Operand out)
      implements Task {
    public static final int MAX_WIDTH = 256;
  }

  /**
   * For each position {@code p} in {@code shape}, copies one element of any type between {@code
   * flat[p]} and {@code table[p]} moved on by {@code index[p] * stride} elements. All three have
   * strides over {@code shape}, whose rank is 1 to 8.
   *
   * @param scatter whether the table is written, rather than read
   * @param index i64 or i32
   * @param bound an index below 0 or from this up copies nothing, and is stored at {@code fault}
   * @param fault the address of a long in {@link Backend#sharedMemory}
   */
  record Index(
      int[] shape,
      int count,
      boolean scatter,
      Operand table,
      int stride,
      int bound,
      Operand index,
      Operand flat,
      long fault)
      implements Task {}

  /**
   * How a row is normalised, in f32. Without {@code centered} it is an RMS norm: {@code x /
   * sqrt(mean(x^2) + epsilon)} is rounded to the row's type, multiplied by the weight, and rounded
   * again. With it, a layer norm: {@code (x - mean) / sqrt(variance + epsilon) * weight + bias},
   * rounded once. Weight and bias have the row's type and one stride.
   */
  record Normalization(
      boolean centered, float epsilon, @Nullable Operand weight, @Nullable Operand bias) {}
}
