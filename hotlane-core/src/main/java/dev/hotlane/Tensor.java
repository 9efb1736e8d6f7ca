package dev.hotlane;

import dev.hotlane.eager.Attention;
import dev.hotlane.eager.InPlace;
import dev.hotlane.eager.Indexing;
import dev.hotlane.eager.Joining;
import dev.hotlane.eager.Pointwise;
import dev.hotlane.eager.Products;
import dev.hotlane.eager.Reading;
import dev.hotlane.eager.Scalar;
import dev.hotlane.fuse.Strand;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Cells;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.window.Window;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A handle to an array on a runtime's device. Names, broadcasting, type promotion and views follow
 * PyTorch; a method that ends in an underscore writes in place and returns this handle, and every
 * other returns a new one. A negative {@code dim} counts from the last.
 *
 * <p>A call checks its arguments, throws {@link IllegalArgumentException} if they are wrong, and
 * returns before the device has run it. Only the reads wait, and they throw {@link
 * HotlaneException} if the elements come from an operation that failed. Any thread may use any
 * tensor, with the same need for synchronisation as an array has.
 */
public final class Tensor extends TensorRows implements AutoCloseable {
  Tensor(Hotlane runtime, View view) {
    super(runtime, view, 0);
  }

  Tensor(Hotlane runtime, Strand strand, int step) {
    super(runtime, strand, step);
  }

  /** The type of the elements. */
  public DType dtype() {
    return type();
  }

  /** The size of each dim. */
  public long[] shape() {
    return Shapes.widen(layout().shape());
  }

  /** How many elements apart neighbours along each dim are stored. */
  public long[] strides() {
    return Shapes.widen(layout().strides());
  }

  /** The size of one dim. */
  public long size(int dim) {
    return layout().size(Shapes.realAxis("size", dim, layout()));
  }

  /** The number of dims, from 0 to 8. */
  public int dim() {
    return layout().rank();
  }

  /** The number of elements. */
  public long numel() {
    return layout().count();
  }

  /** Whether the elements are stored in row-major order with no gaps. */
  public boolean isContiguous() {
    return layout().isContiguous();
  }

  /** A view of another shape, in which one size may be -1. Refused if it would need a copy. */
  public Tensor view(long... shape) {
    Layout other = Views.reshape(layout(), Views.resolve("view", layout(), shape));
    if (other == null) {
      throw Shapes.refuse("view", "the strides of " + this + " need a copy; use reshape");
    }
    return alias("view", other);
  }

  /** Like {@link #view}, but copies when it must. */
  public Tensor reshape(long... shape) {
    return reshaped("reshape", Views.resolve("reshape", layout(), shape));
  }

  /** Reshapes to one dim. */
  public Tensor flatten() {
    return flatten(0, -1);
  }

  /** Reshapes so that a run of dims, both ends included, becomes one. */
  public Tensor flatten(int startDim, int endDim) {
    return reshaped("flatten", Views.flattened(layout(), startDim, endDim));
  }

  /** A view with the dims in this order. */
  public Tensor permute(int... dims) {
    return alias("permute", Views.permute(layout(), dims));
  }

  /** A view with two dims exchanged. */
  public Tensor transpose(int dim0, int dim1) {
    return alias("transpose", Views.transpose(layout(), dim0, dim1));
  }

  /** The transposed view of a tensor with at most two dims. */
  public Tensor t() {
    if (dim() > 2) {
      throw Shapes.refuse("t", "needs at most two dims, got " + describe());
    }
    return alias("t", Views.transpose(layout(), 0, -1));
  }

  /** A view of {@code length} positions along a dim, which must all exist. */
  public Tensor narrow(int dim, long start, long length) {
    return alias("narrow", Views.narrow(layout(), dim, start, length));
  }

  /** The view {@code start:end} along a dim, with Python's rules. */
  public Tensor slice(int dim, long start, long end) {
    return slice(dim, start, end, 1);
  }

  /** The view {@code start:end:step} along a dim. The step is positive. */
  public Tensor slice(int dim, long start, long end, long step) {
    return alias("slice", Views.slice(layout(), dim, start, end, step));
  }

  /** A view of one position along a dim, without that dim. */
  public Tensor select(int dim, long index) {
    return alias("select", Views.select(layout(), dim, index));
  }

  /** A view without this dim, if its size is 1. */
  public Tensor squeeze(int dim) {
    return alias("squeeze", Views.squeeze(layout(), dim));
  }

  /** A view with a new dim of size 1. */
  public Tensor unsqueeze(int dim) {
    return alias("unsqueeze", Views.unsqueeze(layout(), dim));
  }

  /** A view broadcast to a shape, in which -1 keeps a size. */
  public Tensor expand(long... shape) {
    return alias("expand", Views.expand(layout(), shape));
  }

  /** Views of {@code size} positions each along a dim; the last may have fewer. */
  public List<Tensor> split(long size, int dim) {
    return aliases("split", Joining.split(layout(), size, dim));
  }

  /** Views of these sizes, which must make up the dim. */
  public List<Tensor> split(long[] sizes, int dim) {
    return aliases("split", Joining.split(layout(), sizes, dim));
  }

  /** A view of the same elements if they are contiguous, else a copy that is. */
  public Tensor contiguous() {
    return isContiguous() ? alias("contiguous", layout()) : converted("contiguous", dtype());
  }

  /** A contiguous copy: PyTorch's {@code clone}. */
  public Tensor copy() {
    return converted("copy", dtype());
  }

  /** A view of the same elements if they have this type, else a converted copy. */
  public Tensor to(DType type) {
    return type == dtype() ? alias("to", layout()) : converted("to", type);
  }

  /** Joins tensors along a dim, in which alone they may differ. Their types are promoted. */
  public static Tensor cat(List<Tensor> tensors, int dim) {
    return join("cat", tensors, (w, pieces) -> Joining.cat(w, "cat", pieces, dim));
  }

  /** Joins tensors of one shape along a new dim. Their types are promoted. */
  public static Tensor stack(List<Tensor> tensors, int dim) {
    return join("stack", tensors, (w, pieces) -> Joining.stack(w, pieces, dim));
  }

  /**
   * Surrounds this with a value. {@code padding} says how many positions to add before and after
   * the last dim, then the one before it, and so on; a negative number cuts positions off.
   */
  public Tensor pad(long[] padding, double value) {
    return make("pad", (w, x) -> Joining.pad(w, x, padding, Scalar.of(value)));
  }

  /** As {@link #pad(long[], double)}, with a whole number, which an integer type holds exactly. */
  public Tensor pad(long[] padding, long value) {
    return make("pad", (w, x) -> Joining.pad(w, x, padding, Scalar.of(value)));
  }

  /** {@code this += other}. */
  public Tensor add_(Tensor other) {
    run("add_", other, (w, x, y) -> InPlace.update(w, "add_", Opcode.ADD, x, y));
    return this;
  }

  /** {@code this += other}. */
  public Tensor add_(long other) {
    run("add_", (w, x) -> InPlace.update(w, "add_", Opcode.ADD, x, Scalar.of(other)));
    return this;
  }

  /** {@code this += other}. */
  public Tensor add_(double other) {
    run("add_", (w, x) -> InPlace.update(w, "add_", Opcode.ADD, x, Scalar.of(other)));
    return this;
  }

  /** {@code this -= other}. */
  public Tensor sub_(Tensor other) {
    run("sub_", other, (w, x, y) -> InPlace.update(w, "sub_", Opcode.SUB, x, y));
    return this;
  }

  /** {@code this -= other}. */
  public Tensor sub_(long other) {
    run("sub_", (w, x) -> InPlace.update(w, "sub_", Opcode.SUB, x, Scalar.of(other)));
    return this;
  }

  /** {@code this -= other}. */
  public Tensor sub_(double other) {
    run("sub_", (w, x) -> InPlace.update(w, "sub_", Opcode.SUB, x, Scalar.of(other)));
    return this;
  }

  /** {@code this *= other}. */
  public Tensor mul_(Tensor other) {
    run("mul_", other, (w, x, y) -> InPlace.update(w, "mul_", Opcode.MUL, x, y));
    return this;
  }

  /** {@code this *= other}. */
  public Tensor mul_(long other) {
    run("mul_", (w, x) -> InPlace.update(w, "mul_", Opcode.MUL, x, Scalar.of(other)));
    return this;
  }

  /** {@code this *= other}. */
  public Tensor mul_(double other) {
    run("mul_", (w, x) -> InPlace.update(w, "mul_", Opcode.MUL, x, Scalar.of(other)));
    return this;
  }

  /** {@code this /= other}. */
  public Tensor div_(Tensor other) {
    run("div_", other, (w, x, y) -> InPlace.update(w, "div_", Opcode.DIV, x, y));
    return this;
  }

  /** {@code this /= other}. */
  public Tensor div_(long other) {
    run("div_", (w, x) -> InPlace.update(w, "div_", Opcode.DIV, x, Scalar.of(other)));
    return this;
  }

  /** {@code this /= other}. */
  public Tensor div_(double other) {
    run("div_", (w, x) -> InPlace.update(w, "div_", Opcode.DIV, x, Scalar.of(other)));
    return this;
  }

  /** Overwrites this with a source, broadcast and converted. On a view, it updates a cache. */
  public Tensor copy_(Tensor source) {
    run("copy_", source, InPlace::copy);
    return this;
  }

  /** Overwrites every element. */
  public Tensor fill_(long value) {
    run("fill_", (w, x) -> InPlace.fill(w, x, Scalar.of(value)));
    return this;
  }

  /** Overwrites every element. */
  public Tensor fill_(double value) {
    run("fill_", (w, x) -> InPlace.fill(w, x, Scalar.of(value)));
    return this;
  }

  /** Writes slice {@code i} of the source to position {@code index[i]} along a dim. */
  public Tensor indexCopy_(int dim, Tensor index, Tensor source) {
    run("indexCopy_", index, source, (w, x, i, s) -> Indexing.indexCopy(w, x, dim, i, s));
    return this;
  }

  /**
   * The matrix product, with PyTorch's rules for vectors and batches. Floating point only.
   *
   * <p>In a scope, a product of up to 8 rows with transposed keys, an optional scale and mask, a
   * softmax and this product run as one attention, which rounds only its result.
   */
  public Tensor matmul(Tensor other) {
    Caller caller = caller();
    // A match holds on to its operands, and only the end of a scope is sure to end that.
    return make("matmul", other, (_, a, b) -> caller.attention.matmul(a, b, caller.scope != null));
  }

  /** {@code this @ weight.T}, for a weight of {@code [out, in]}. */
  public Tensor linear(Tensor weight) {
    return make("linear", weight, (w, x, m) -> Products.linear(w, x, m, null));
  }

  /** {@code this @ weight.T + bias}, rounded once. */
  public Tensor linear(Tensor weight, @Nullable Tensor bias) {
    return bias == null ? linear(weight) : make("linear", weight, bias, Products::linear);
  }

  /**
   * The rotary embedding {@code this * cos + rotated * sin}, where the halves (a, b) of the last
   * dim give rotated = (-b, a).
   */
  public Tensor rotary(Tensor cos, Tensor sin) {
    return make("rotary", cos, sin, Pointwise::rotary);
  }

  /** Attention of these queries over all keys, with the default scale. */
  public Tensor scaledDotProductAttention(Tensor key, Tensor value) {
    return scaledDotProductAttention(key, value, AttentionOptions.defaults());
  }

  /**
   * {@code softmax(this @ key.T * scale + mask) @ value}, on {@code [batch, heads, length, width]}
   * or its last two or three dims. With fewer key heads, consecutive query heads share one. A query
   * that sees no key gives zeros.
   */
  public Tensor scaledDotProductAttention(Tensor key, Tensor value, AttentionOptions options) {
    String op = "scaledDotProductAttention";
    try {
      return make(
          op,
          key,
          value,
          (w, q, k, v) ->
              Attention.of(
                  w, q, k, v, useIfPresent(op, options.mask, w), options.scale, options.causal));
    } finally {
      Reference.reachabilityFence(options);
    }
  }

  /** The rows of a table that these i64 or i32 ids name. A bad id fails the result. */
  public Tensor embedding(Tensor table) {
    return make("embedding", table, Indexing::embedding);
  }

  /** The positions along a dim that an i64 or i32 vector names. A bad one fails the result. */
  public Tensor indexSelect(int dim, Tensor index) {
    return make("indexSelect", index, (w, x, i) -> Indexing.indexSelect(w, x, dim, i));
  }

  /** For dim 0, {@code out[i][j] = this[index[i][j]][j]}. A bad index fails the result. */
  public Tensor gather(int dim, Tensor index) {
    return make("gather", index, (w, x, i) -> Indexing.gather(w, "gather", x, dim, i));
  }

  /** A copy after {@link #scatter_}. */
  public Tensor scatter(int dim, Tensor index, Tensor source) {
    return make("scatter", index, source, (w, x, i, s) -> Indexing.scattered(w, x, dim, i, s));
  }

  /** For dim 0, {@code this[index[i][j]][j] = source[i][j]}. Of equal indices, any one wins. */
  public Tensor scatter_(int dim, Tensor index, Tensor source) {
    run("scatter_", index, source, (w, x, i, s) -> Indexing.scatter(w, "scatter_", x, dim, i, s));
    return this;
  }

  /** Waits for the only element, converted to f32. */
  public float toFloat() {
    return Cells.asFloat(single("toFloat", DType.F32));
  }

  /** Waits for the only element, converted to f64. */
  public double toDouble() {
    return Cells.asDouble(single("toDouble", DType.F64));
  }

  /** Waits for the only element, converted to i32. */
  public int toInt() {
    return (int) single("toInt", DType.I32);
  }

  /** Waits for the only element, converted to i64. */
  public long toLong() {
    return single("toLong", DType.I64);
  }

  /** Waits for the only element, converted to bool. */
  public boolean toBoolean() {
    return single("toBoolean", DType.BOOL) != 0;
  }

  /** Waits for the elements, converted, in row-major order. */
  public float[] toFloatArray() {
    return read("toFloatArray").asFloats();
  }

  /** Waits for the elements, converted, in row-major order. */
  public double[] toDoubleArray() {
    return read("toDoubleArray").asDoubles();
  }

  /** Waits for the elements, converted, in row-major order. */
  public int[] toIntArray() {
    return read("toIntArray").asInts();
  }

  /** Waits for the elements, converted, in row-major order. */
  public long[] toLongArray() {
    return read("toLongArray").asLongs();
  }

  /** Waits for the elements, converted, in row-major order. */
  public boolean[] toBooleanArray() {
    return read("toBooleanArray").asBooleans();
  }

  /** {@link #toFloatArray} without the wait. Later writes and closing do not affect it. */
  public CompletableFuture<float[]> toFloatArrayAsync() {
    return read("toFloatArrayAsync").later(Reading::asFloats);
  }

  /** {@link #toDoubleArray} without the wait. Later writes and closing do not affect it. */
  public CompletableFuture<double[]> toDoubleArrayAsync() {
    return read("toDoubleArrayAsync").later(Reading::asDoubles);
  }

  /** {@link #toLongArray} without the wait. Later writes and closing do not affect it. */
  public CompletableFuture<long[]> toLongArrayAsync() {
    return read("toLongArrayAsync").later(Reading::asLongs);
  }

  /** Waits for the elements, and copies them unconverted into a segment of just their size. */
  public void copyTo(MemorySegment target) {
    Window window = caller().window;
    try {
      Reading.copy(window, use("copyTo", this, window), target);
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  /** Gives up this handle; the memory goes with the last view of it. Closing again does nothing. */
  @Override
  public void close() {
    closeAlone();
  }

  /** The type and shape. This neither waits nor throws. */
  @Override
  public String toString() {
    return "Tensor " + describe() + (isClosed() ? " (closed)" : "");
  }
}
