package dev.hotlane.cpu;

import dev.hotlane.DType;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A matrix product in f32, f16 or bf16. A unit is one column of one block of rows. An element gets
 * the same bits from either kind of task, however many rows are multiplied with it.
 */
final class ProductWork implements Work {
  /** A longer sum is made in slices of this depth, which bounds the scratch memory. */
  private static final int SLICE = 32 * 1024;

  /** A block of rows should stay in the second cache while the weights pass by. */
  private static final int BLOCK_FLOATS = 64 * 1024;

  private static final int MIN_BLOCK_ROWS = 48;
  private static final int MAX_BLOCK_ROWS = 192;

  /** The fewest columns that a thread sweeps; shorter runs defeat the prefetcher. */
  private static final int SWEEP_GRAIN = 256;

  /** Converts part of the left operand to floats, row after row with no gaps. */
  private interface Left {
    void read(int product, int row, int rows, int start, int depth, float[] to, Scratch scratch);
  }

  private final int[] batch;
  private final int rows;
  private final int columns;
  private final int depth;
  private final Left left;
  private final Operand weights;
  private final @Nullable Operand bias;
  private final Operand out;
  private final int blockRows;
  private final int blocks;

  private ProductWork(
      int[] batch,
      int rows,
      int columns,
      int depth,
      Left left,
      Operand weights,
      @Nullable Operand bias,
      Operand out) {
    this.batch = batch;
    this.rows = rows;
    this.columns = columns;
    this.depth = depth;
    this.left = left;
    this.weights = weights;
    this.bias = bias;
    this.out = out;
    int most = Math.clamp(BLOCK_FLOATS / depth, MIN_BLOCK_ROWS, MAX_BLOCK_ROWS);
    blockRows = Dots.padded(Math.ceilDiv(rows, Math.ceilDiv(rows, most)));
    blocks = Math.ceilDiv(rows, blockRows);
  }

  /** The product without its epilogue. Its row always fits in one slice. */
  static Work of(Task.MatVec task) {
    Left left = (product, _, _, _, _, to, scratch) -> prologue(task, product, to, scratch);
    return new ProductWork(
        task.batch(),
        1,
        task.columns(),
        task.depth(),
        left,
        task.weights(),
        task.bias(),
        task.out());
  }

  static Work of(Task.MatMul task) {
    if (task.out().type() == DType.F64) {
      return new DoubleProductWork(task);
    }
    Left left =
        (product, row, rows, start, depth, to, scratch) ->
            Matrix.of(task.x(), task.batch(), product)
                .from(row, start)
                .pack(rows, depth, to, depth, scratch.kernels);
    return new ProductWork(
        task.batch(),
        task.rows(),
        task.columns(),
        task.depth(),
        left,
        task.weights(),
        task.bias(),
        task.out());
  }

  /** How many products a batch of this shape has. */
  static int products(int[] batch) {
    int count = 1;
    for (int size : batch) {
      count *= size;
    }
    return count;
  }

  @Override
  public int units() {
    return products(batch) * blocks * columns;
  }

  @Override
  public int grain() {
    int grain = Work.grainFor((long) depth * Math.ceilDiv(blockRows, 8));
    int multiple =
        Dots.sweeps(rows, Matrix.of(weights, batch, 0))
            ? Math.min(columns, SWEEP_GRAIN)
            : Dots.PANEL;
    return Math.ceilDiv(grain, multiple) * multiple;
  }

  @Override
  public void run(int from, int to, Scratch scratch) {
    for (int unit = from, count; unit < to; unit += count) {
      int column = unit % columns;
      count = Math.min(Math.min(to - unit, columns - column), Dots.MAX_COLUMNS);
      multiply(unit / columns, column, count, scratch);
    }
  }

  private void multiply(int block, int column, int count, Scratch scratch) {
    int product = block / blocks;
    int row = block % blocks * blockRows;
    int height = Math.min(blockRows, rows - row);
    Matrix right = Matrix.of(weights, batch, product);
    float[] sums = scratch.sums.atLeast(height * count);
    Arrays.fill(sums, 0, height * count, 0);
    for (int start = 0, length; start < depth; start += length) {
      length = Math.min(SLICE, depth - start);
      float[] x = scratch.left.atLeast(Dots.padded(height) * length);
      if (scratch.claimLeft(this, (long) block << 32 | start)) {
        left.read(product, row, height, start, length, x, scratch);
      }
      new Dots(x, height, length, scratch).addTo(sums, 0, count, right.from(column, start), count);
    }
    if (bias != null) {
      addBias(bias, sums, height, column, count, scratch.first.floats);
    }
    for (int r = 0; r < height; r++) {
      Memory.write(
          sums, r * count, count, out, (product * (long) rows + row + r) * columns + column, 1);
    }
  }

  private static void addBias(
      Operand bias, float[] sums, int rows, int column, int count, float[] terms) {
    int stride = bias.strides()[0];
    Memory.read(bias, (long) column * stride, stride, terms, 0, count);
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < count; i++) {
        sums[row * count + i] += terms[i];
      }
    }
  }

  private static void prologue(Task.MatVec task, int product, float[] to, Scratch scratch) {
    int depth = task.depth();
    Task.Normalization normalization = task.normalization();
    if (normalization == null) {
      scratch.evaluator.read(task.x(), product * depth, to, 0, depth);
      return;
    }
    var normalizer = new Normalizer(task.x(), 0, depth, normalization, scratch);
    for (int at = 0; at < depth; at += Strip.LENGTH) {
      int count = Math.min(Strip.LENGTH, depth - at);
      System.arraycopy(normalizer.strip(at, count), 0, to, at, count);
    }
  }
}
