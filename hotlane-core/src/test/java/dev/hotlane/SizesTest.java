package dev.hotlane;

import static dev.hotlane.DType.BF16;
import static dev.hotlane.DType.BOOL;
import static dev.hotlane.DType.F32;
import static dev.hotlane.DType.F64;
import static dev.hotlane.DType.I32;
import static dev.hotlane.DType.I64;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.hotlane.programs.Checker;
import dev.hotlane.programs.Script;
import dev.hotlane.programs.Value;
import dev.hotlane.reference.Array;
import dev.hotlane.reference.Attending;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each kind of kernel at sizes on both sides of every vector, warp, block and tile width, unfused
 * and fused. Sums are over whole numbers, so that one term dropped or doubled always shows.
 */
class SizesTest extends OnEveryTarget {
  private static final int[] EDGES =
      IntStream.of(2, 8, 16, 32, 64, 128, 512, 2048)
          .flatMap(n -> IntStream.of(n - 1, n, n + 1))
          .toArray();

  private static final String ATTENTION = "scaledDotProductAttention";

  @ParameterizedTest
  @EnumSource
  void elementwiseTouchesEveryElementAndNoOther(DType type) {
    for (int size : with(EDGES, 8193, scaled(70_001, 12_289))) {
      check(s -> {
        Value x = s.input(type, size + 3);
        Value y = s.call(s.call(x, "narrow", 0, size % 3, size), "mul", s.input(type, size));
        s.call(s.call(x, "narrow", 0, 1, size), "add_", y);
        s.read(x);
        s.read(s.call(y, "to", type == F32 ? BF16 : F32));
      });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "I64"})
  void broadcastsAndTransposesCrossTiles(DType type) {
    for (int[] shape : new int[][] {{3, 2049}, {2049, 3}, {65, 127}, {8, 512}, {33, 16}}) {
      check(s -> {
        Value x = s.call(s.input(type, shape[1], shape[0]), "transpose", 0, 1);
        Value y =
            s.call(s.call(x, "add", s.input(type, shape[1])), "mul", s.input(type, shape[0], 1));
        s.read(s.call(x, "copy_", y));
      });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F64", "I32", "U8"})
  void reductionsOfEveryLength(DType type) {
    for (int length : EDGES) {
      check(s -> reduce(s, s.whole(type, length % 5 + 1, length), -1));
    }
    check(s -> reduce(s, s.whole(type, scaled(3000, 70), 5), -1));
    check(s -> reduce(s, s.whole(type, 513, 7), 0));
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "F16", "I64"})
  void longReductions(DType type) {
    check(s -> reduce(s, s.whole(type, scaled(300_007, 100_003)), 0));
    check(s -> reduce(s, s.whole(type, 2, scaled(131_072, 20_000)), 1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16"})
  void theFirstOfSeveralExtremesWinsWhereverItIs(DType type) {
    int length = 100_003;
    for (int at : new int[] {0, 511, 512, 49_151, length - 1}) {
      double peak = at % 2 == 0 ? 9 : Double.NaN;
      check(s -> {
        Value x =
            s.upload(
                Array.ofDoubles(
                    type, new int[] {length}, i -> i >= at && (i - at) % 4099 == 0 ? peak : i % 7));
        s.read(s.call(x, "argmax"));
        s.read(s.call(s.call(x, "neg"), "argmin"));
        s.read(s.call(x, "amax"));
      });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16", "F64"})
  void softmaxAndNormsOfEveryLength(DType type) {
    for (int length : with(EDGES, 576, 12_289, scaled(100_003, 24_577))) {
      check(s -> {
        Value x = s.call(s.input(type, length > 3000 ? 1 : length % 4 + 1, length), "mul", 3L);
        Value weight = s.input(type, length);
        s.read(s.call(x, "softmax", -1));
        s.read(s.call(x, "rmsNorm", weight, 1e-5));
        s.read(s.call(x, "layerNorm", weight, s.input(type, length), 1e-5));
      });
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 128, 129})
  void moreRowsThanLanes(int length) {
    check(s -> {
      Value x = s.call(s.input(BF16, scaled(1100, 40), length), "neg");
      s.read(s.call(x, "softmax", -1));
      s.read(s.call(x, "layerNorm", s.input(BF16, length), s.input(BF16, length), 1e-5));
      reduce(s, s.whole(F32, scaled(1100, 40), length), 1);
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16", "F64"})
  void productsOfFewAndManyRows(DType type) {
    int[][] sizes = {{1, 1}, {7, 33}, {8, 16}, {17, 65}, {64, 64}, {255, 9}, {513, 31}, {2048, 5}};
    for (int rows : new int[] {1, 2, 8, 9, 100}) {
      for (int[] size : sizes) {
        if (!target.isSlow() || rows * size[0] < 2500) {
          check(s -> multiply(s, type, rows, size[0], size[1]));
        }
      }
    }
  }

  /** Wide enough for every lane, too deep for shared memory, or large enough for the library. */
  @ParameterizedTest
  @CsvSource({
    "BF16, 1, 576, 1537", "F32, 3, 40, 4099", "F32, 1, 12289, 5", "BF16, 8, 3073, 9",
    "BF16, 2, 24577, 3", "BF16, 130, 256, 264", "F32, 129, 255, 257", "F16, 64, 576, 192"
  })
  void largeProducts(DType type, int rows, int depth, int columns) {
    check(s ->
        multiply(s, type, rows, depth, columns > 100 ? scaled(columns, columns / 8) : columns));
  }

  /** On both sides of the longest row that a lane holds, and of the most rows that it turns. */
  @ParameterizedTest
  @CsvSource({
    "F32, 2, 1", "F32, 257, 64", "BF16, 130, 33", "F16, 17, 520", "F64, 9, 40", "F32, 3, 9728",
    "F32, 3, 9729", "F32, 32768, 2", "F32, 32769, 2", "F32, 1, 9728", "F32, 1, 9729", "F64, 1, 5",
    "BF16, 1, 19457", "F16, 1, 19457"
  })
  void aMatrixOrARowTimesAVector(DType type, int rows, int depth) {
    check(s -> {
      Value matrix = s.whole(type, rows, depth);
      Value column = s.call(s.whole(type, depth, 2), "narrow", 1, 1, 1);
      s.read(s.call(matrix, "matmul", s.call(s.whole(type, depth), "neg")));
      s.read(s.call(s.call(s.whole(type, depth, rows), "transpose", 0, 1), "matmul", column));
      s.read(s.call(s.call(matrix, "select", 0, 0), "matmul", s.whole(type, depth)));
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16"})
  void batchedProductsBroadcast(DType type) {
    for (int rows : new int[] {1, 8, 9, 70}) {
      check(s -> {
        Value x = s.whole(type, 2, 1, rows, 40);
        s.read(s.call(x, "matmul", s.whole(type, 3, 40, 33)));
        s.read(s.call(x, "matmul", s.call(s.whole(type, 2, 2, 17, 40), "transpose", 2, 3)));
      });
    }
  }

  /** On both sides of the fewest, the deepest and the largest that are composed. */
  @ParameterizedTest
  @CsvSource({
    "F32, 255, 2, 2, 2", "F32, 256, 4, 4, 4", "BF16, 257, 3, 3, 3", "F16, 256, 1, 5, 2",
    "F64, 256, 3, 4, 1", "F32, 256, 1, 16, 1", "F32, 256, 1, 17, 1", "BF16, 256, 8, 16, 8",
    "BF16, 256, 8, 16, 9"
  })
  void manySmallProducts(DType type, int products, int rows, int depth, int columns) {
    check(s -> {
      Value x = s.call(s.whole(type, products, rows, depth), "neg");
      s.read(s.call(s.call(x, "matmul", s.whole(type, products, depth, columns)), "relu"));
      Value turned = s.call(s.whole(type, 1, 1, columns, depth), "transpose", 2, 3);
      s.read(s.call(x, "matmul", turned));
      s.read(s.call(s.whole(type, depth), "matmul", s.whole(type, products, depth, columns)));
      s.read(s.call(s.input(type, products, rows, depth), "matmul", turned));
    });
  }

  @Test
  void manySmallProductsOfRankEight() {
    check(s -> {
      Value x = s.whole(F32, 4, 4, 2, 2, 2, 2, 3, 2);
      s.read(s.call(x, "matmul", s.whole(F32, 2, 2, 3)));
    });
  }

  /** On both sides of the largest that the lanes gather. */
  @ParameterizedTest
  @ValueSource(ints = {4096, 4097})
  void aVectorTimesALargeMatrix(int columns) {
    assumeFalse(target.isSlow(), "skipped: too large for the host build");
    Tensor row = gpu.arange(F32, 0, 4096).remainder(3);
    Tensor matrix = row.view(4096, 1).add(gpu.arange(F32, 0, columns).remainder(7));
    float[] expected = new float[columns];
    for (int i = 0; i < 4096; i++) {
      for (int j = 0; j < columns; j++) {
        expected[j] += i % 3 * (i % 3 + j % 7);
      }
    }
    assertThat(row.matmul(matrix).toFloatArray()).isEqualTo(expected);
  }

  /** Real values show a product that is summed in less than f32, as whole numbers would not. */
  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16"})
  void largeBatchedProductsKeepTheirPlaceAmongSmallWork(DType type) {
    int rows = scaled(130, 20);
    int columns = scaled(200, 20);
    check(s -> {
      Value x = s.call(s.input(type, 3, rows, 256), "tanh");
      Value weights = s.input(type, 3, columns, 256);
      Value y = s.call(x, "matmul", s.call(weights, "transpose", 1, 2));
      s.call(s.call(x, "narrow", 2, 1, columns), "add_", y);
      s.read(s.call(x, "linear", s.call(weights, "select", 0, 1), s.input(type, columns)));
    });
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16"})
  void aFusedLayerAtEveryDepth(DType type) {
    for (int depth : new int[] {7, 8, 63, 64, 65, 511, 576, 2049}) {
      int columns = Math.min(depth, scaled(600, 70));
      check(s -> {
        Value x = s.call(s.input(type, depth % 3 + 1, depth), "add", s.input(type, depth));
        Value h = s.call(x, "rmsNorm", s.input(type, depth), 1e-5);
        Value gate = s.call(s.call(h, "linear", s.input(type, columns, depth)), "silu");
        Value y = s.call(gate, "mul", s.call(h, "linear", s.input(type, columns, depth)));
        s.read(s.call(y, "add", s.call(x, "narrow", 1, 0, columns)));
      });
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 64, 80, 128, 256, 300})
  void attentionOfEveryWidth(int width) {
    for (DType type : new DType[] {F32, BF16}) {
      check(s -> attend(s, type, 1, 70, width));
      check(s -> attend(s, type, 5, 33, width));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16"})
  void attentionOverEveryNumberOfKeys(DType type) {
    for (int keys : new int[] {1, 7, 31, 32, 33, 65, 511, 512, 1024, 1025, scaled(4099, 2049)}) {
      check(s -> attend(s, type, keys % 2 + 1, keys, keys > 500 ? scaled(64, 8) : 64));
    }
    check(s -> attend(s, type, scaled(130, 20), scaled(130, 20), 16));
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "I64", "U8"})
  void indexingRowsOfEveryLength(DType type) {
    for (int length : new int[] {1, 7, 8, 65, 576, 2049}) {
      check(s -> {
        Value table = s.input(type, 11, length);
        Value ids = s.upload(Array.ofLongs(I64, new int[] {5}, i -> (10L + 3L * i) % 11));
        Value rows = s.call(ids, "embedding", table);
        s.read(s.call(table, "indexCopy_", 0, ids, s.call(rows, "add", 1L)));
        Value many = s.upload(Array.ofLongs(I32, new int[] {700}, i -> 7L * i % length));
        s.read(s.call(table, "indexSelect", 1, many));
      });
    }
  }

  @Test
  void rankEight() {
    check(s -> {
      Value x =
          s.call(
              s.input(F32, 2, 3, 2, 3, 2, 3, 2, 3), "permute", new int[] {7, 5, 3, 1, 6, 4, 2, 0});
      Value y = s.call(x, "mul", s.input(BF16, 3, 1, 3, 1, 2, 1, 2, 1));
      s.read(s.call(y, "sum", 3));
      s.read(s.call(y, "softmax", 2));
      s.read(s.call(x, "indexSelect", 4, s.upload(Array.ofLongs(I64, new int[] {3}, i -> i % 2))));
      s.read(s.call(x, "matmul", y));
      s.read(s.call(s.call(x, "to", F64), "argmax"));
      s.read(s.call(x, "copy_", y));
    });
  }

  private static void reduce(Script s, Value whole, int dim) {
    DType type = whole.array().type();
    Value x = s.call(whole, "add", 1L);
    s.read(s.call(x, "sum", dim));
    s.read(s.call(x, type.isFloatingPoint() ? "mean" : "amin", dim));
    s.read(s.call(s.input(type, whole.array().shape()), "argmax", dim));
  }

  /** With weights that are contiguous, transposed, and at an odd address and pitch. */
  private static void multiply(Script s, DType type, int rows, int depth, int columns) {
    Value x = s.whole(type, rows, depth);
    s.read(s.call(x, "linear", s.whole(type, columns, depth), s.whole(type, columns)));
    Value turned = s.call(s.whole(type, depth, rows), "transpose", 0, 1);
    s.read(s.call(turned, "matmul", s.whole(type, depth, columns)));
    s.read(s.call(x, "linear", s.call(s.whole(type, columns, depth + 1), "narrow", 1, 1, depth)));
  }

  /** Over a part of a cache, with grouped queries. The last key scores highly for one query. */
  private static void attend(Script s, DType type, int queries, int keys, int width) {
    Value q = s.input(type, 1, 4, queries, width);
    Value k = s.call(s.input(type, 1, 2, keys + 3, width), "narrow", 2, 0, keys);
    Value v = s.call(s.input(type, 1, 2, keys + 3, width), "narrow", 2, 1, keys);
    Value last = s.call(s.call(q, "slice", 1, 0, 4, 2), "select", 2, queries - 1);
    s.call(s.call(k, "select", 2, keys - 1), "copy_", last);
    s.read(s.call(q, ATTENTION, k, v, new Attending(true, null, null)));
    s.read(s.call(q, ATTENTION, k, v, new Attending(false, s.input(BOOL, queries, keys), 0.05)));
    s.read(s.call(q, ATTENTION, k, v, new Attending(false, s.input(type, 4, 1, keys), null)));
  }

  private void check(Consumer<Script> author) {
    var script = new Script("this program", new SplittableRandom(1));
    author.accept(script);
    Checker.inStep(gpu, script).withCuts(0);
  }

  private static int[] with(int[] sizes, int... more) {
    return IntStream.concat(Arrays.stream(sizes), Arrays.stream(more)).toArray();
  }
}
