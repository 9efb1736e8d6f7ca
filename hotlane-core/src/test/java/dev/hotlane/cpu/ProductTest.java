package dev.hotlane.cpu;

import static dev.hotlane.DType.BF16;
import static dev.hotlane.DType.F16;
import static dev.hotlane.DType.F32;
import static dev.hotlane.DType.F64;
import static dev.hotlane.cpu.Rig.apply;
import static dev.hotlane.cpu.Rig.assertClose;
import static dev.hotlane.cpu.Rig.cells;
import static dev.hotlane.cpu.Rig.doubles;
import static dev.hotlane.cpu.Rig.epsilon;
import static dev.hotlane.cpu.Rig.expression;
import static dev.hotlane.cpu.Rig.plain;
import static dev.hotlane.cpu.Rig.view;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.DType;
import dev.hotlane.op.Opcode;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ProductTest {
  private static final int[] NO_BATCH = {};

  @AutoClose private final Rig rig = new Rig();

  @ParameterizedTest
  @CsvSource({
    "1, 1, 1",
    "1, 3, 7",
    "1, 67, 33",
    "2, 1030, 65",
    "1, 2100, 17",
    "3, 17, 16",
    "4, 5, 129",
    "8, 300, 47",
    "9, 33, 70",
    "200, 19, 9",
    "50, 5, 1400",
    "4, 3, 33001"
  })
  void everyLayoutGivesTheSameBits(int rows, int columns, int depth) {
    for (DType type : List.of(F32, BF16, F16, F64)) {
      Operand x = rig.random(type, rows * depth, depth, 1);
      Operand w = rig.random(type, columns * depth, depth, 1);
      Operand bias = rig.random(type, columns);
      Operand first =
          rig.run(
              type,
              rows * columns,
              out -> new Task.MatMul(NO_BATCH, rows, columns, depth, x, null, w, bias, out, null));
      double slack = 4 * depth * Math.min(epsilon(type), epsilon(F32));
      assertClose(
          first, product(doubles(x), doubles(w), doubles(bias), depth), epsilon(type), slack);

      Operand xByColumns = rig.relaid(x, new int[] {rows, depth}, 1, rows);
      for (int[] strides : new int[][] {{depth + 3, 1}, {1, columns + 1}, {2 * depth, 2}}) {
        Operand other = rig.relaid(w, new int[] {columns, depth}, strides);
        Operand out =
            rig.run(
                type,
                rows * columns,
                o ->
                    new Task.MatMul(
                        NO_BATCH, rows, columns, depth, xByColumns, null, other, bias, o, null));
        assertThat(cells(out))
            .as("%s, strides %s", type, Arrays.toString(strides))
            .isEqualTo(cells(first));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"F32", "BF16", "F16"})
  void aRowGetsTheSameBitsAloneAsAmongOthers(DType type) {
    int columns = 70;
    int depth = 203;
    Operand x = rig.random(type, 20 * depth, depth, 1);
    Operand w = rig.random(type, columns * depth, depth, 1);
    long[] all =
        cells(
            rig.run(
                type,
                20 * columns,
                out -> new Task.MatMul(NO_BATCH, 20, columns, depth, x, null, w, null, out, null)));

    Expression first = expression(type, new int[] {depth}, List.of(view(x, 1)), new long[0]);
    Operand alone =
        rig.run(
            type,
            columns,
            o -> new Task.MatVec(NO_BATCH, columns, depth, first, null, w, null, o, null));
    assertThat(cells(alone)).isEqualTo(Arrays.copyOf(all, columns));
    for (int rows : new int[] {1, 2, 3, 8}) {
      Operand out =
          rig.run(
              type,
              rows * columns,
              o -> new Task.MatMul(NO_BATCH, rows, columns, depth, x, null, w, null, o, null));
      assertThat(cells(out)).isEqualTo(Arrays.copyOf(all, rows * columns));
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"F32", "BF16", "F64"})
  void batchesMayShareWeights(DType type) {
    int[] batch = {3, 5};
    int rows = 2;
    int columns = 90;
    int depth = 41;
    int perProduct = rows * depth;
    Operand x = rig.random(type, 15 * perProduct, 5 * perProduct, perProduct, depth, 1);
    Operand w = rig.random(type, 3 * columns * depth, columns * depth, 0, depth, 1);
    double[] expected =
        IntStream.range(0, 3)
            .mapToObj(i -> product(third(x, i), third(w, i), new double[columns], depth))
            .flatMapToDouble(Arrays::stream)
            .toArray();

    Operand out =
        rig.run(
            type,
            expected.length,
            o -> new Task.MatMul(batch, rows, columns, depth, x, null, w, null, o, null));

    assertClose(out, expected, epsilon(type), 1e-5);
    if (type != F64) {
      int[] eachRow = {3, 5, rows};
      Operand shared = view(w, columns * depth, 0, 0, depth, 1);
      Operand few =
          rig.run(
              type,
              expected.length,
              o -> new Task.MatVec(eachRow, columns, depth, plain(x), null, shared, null, o, null));
      assertThat(cells(few)).isEqualTo(cells(out));
    }
  }

  @ParameterizedTest
  @CsvSource({"F32, false", "F32, true", "BF16, true", "F16, false"})
  void aPrologueAndAnEpilogueChangeNoBits(DType type, boolean centered) {
    int size = 1031;
    Operand x = rig.random(type, size);
    Operand w = rig.random(type, size * size, size, 1);
    var norm =
        new Task.Normalization(
            centered, 1e-5f, rig.random(type, size), centered ? rig.random(type, size) : null);
    Expression gated = apply(Opcode.SILU, type, x);
    Operand stored = rig.store(gated);
    Operand normal = rig.run(type, size, o -> new Task.Norm(plain(stored), size, norm, o));
    Operand product =
        rig.run(
            type,
            size,
            o -> new Task.MatVec(NO_BATCH, size, size, plain(normal), null, w, null, o, null));
    Operand sum = rig.store(apply(Opcode.ADD, type, x, product));

    // The epilogue overwrites what the prologue reads, as a residual connection does.
    var own = new Operand(Operand.Kind.PRODUCT, type, null, 0, 0, new int[] {0});
    var epilogue = new Task.Map(apply(Opcode.ADD, type, x, own), x);
    Operand out = rig.empty(type, size);
    rig.fastest.submit(new Task.MatVec(NO_BATCH, size, size, gated, norm, w, null, out, epilogue));

    assertThat(cells(out)).isEqualTo(cells(product));
    assertThat(cells(x)).isEqualTo(cells(sum));
  }

  @ParameterizedTest
  @EnumSource(names = {"BF16", "F16"})
  void everyHalfIsReadExactly(DType type) {
    int count = 1 << 16;
    Operand halves = rig.empty(type, count);
    for (int bits = 0; bits < count; bits++) {
      Memory.setBits(Short.BYTES, Memory.address(halves, bits), bits);
    }
    float[] widened = new float[count];
    Kernels.fastest().widen(type, halves.address(), widened, 0, count);
    assertThat(IntStream.range(0, count).mapToDouble(i -> widened[i]).toArray())
        .isEqualTo(doubles(halves));

    // Overlapping rows put each value in every lane; the rig compares with the plain kernel.
    int depth = 16;
    Operand x = rig.random(type, depth);
    Operand w = view(halves, 1, 1);
    Operand out =
        rig.run(
            type,
            count - depth,
            o -> new Task.MatVec(NO_BATCH, count - depth, depth, plain(x), null, w, null, o, null));
    assertThat(doubles(out)[count / 2 - 1]).isNaN();
  }

  private static double[] third(Operand operand, int index) {
    int length = Rig.size(operand) / 3;
    return Arrays.copyOfRange(doubles(operand), index * length, (index + 1) * length);
  }

  private static double[] product(double[] x, double[] w, double[] bias, int depth) {
    int columns = bias.length;
    double[] out = new double[x.length / depth * columns];
    for (int i = 0; i < out.length; i++) {
      for (int k = 0; k < depth; k++) {
        out[i] += x[i / columns * depth + k] * w[i % columns * depth + k];
      }
      out[i] += bias[i % columns];
    }
    return out;
  }
}
