package dev.hotlane;

import static dev.hotlane.replay.Transfer.assertSameBits;
import static dev.hotlane.replay.Transfer.download;
import static dev.hotlane.replay.Transfer.upload;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.reference.Array;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An operation gives the same bits for a view as for a contiguous copy of it. */
class ViewsTest extends OnEveryTarget {
  private final SplittableRandom random = new SplittableRandom(1);

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "F16", "F64"})
  void onPermutedSlicedBroadcastAndEmptyViews(DType type) {
    var views = new LinkedHashMap<String, UnaryOperator<Tensor>>();
    views.put("permuted", x -> x.narrow(0, 0, 48).narrow(1, 0, 2).narrow(2, 0, 3).permute(1, 2, 0));
    views.put("stepped", x -> x.narrow(0, 0, 2).slice(1, 0, 5, 2).slice(2, 1, 97, 2));
    views.put("unaligned", x -> x.narrow(0, 1, 2).narrow(1, 1, 3).narrow(2, 3, 48));
    views.put(
        "repeated rows", x -> x.narrow(0, 0, 2).narrow(1, 2, 1).narrow(2, 0, 48).expand(2, 3, 48));
    views.put(
        "repeated columns",
        x -> x.narrow(0, 0, 2).narrow(1, 0, 3).narrow(2, 5, 1).expand(2, 3, 48));
    views.put("empty", x -> x.narrow(0, 0, 2).narrow(1, 5, 0).narrow(2, 0, 48));
    compare(type, views, shaped());
  }

  @ParameterizedTest
  @ValueSource(strings = {"F32", "BF16", "I32"})
  void onViewsOfRankZero(DType type) {
    compare(type, Map.of("rank 0", x -> x.select(0, 3).select(0, 1).select(0, 7)), anyRank());
  }

  private static Map<String, BinaryOperator<Tensor>> anyRank() {
    var operations = new LinkedHashMap<String, BinaryOperator<Tensor>>();
    operations.put("unary", (x, _) -> x.gelu().neg());
    operations.put("binary", (x, y) -> x.mul(y).maximum(x).sub(0.3));
    operations.put("masks", (x, y) -> x.where(x.gt(y), y).maskedFill(y.lt(0), 2));
    operations.put("to", (x, _) -> x.to(DType.F16));
    operations.put("sum", (x, _) -> x.sum());
    operations.put("sum of a dim", (x, _) -> x.sum(0));
    operations.put("amax", (x, _) -> x.amax(-1));
    operations.put("argmin", (x, _) -> x.argmin(-1, true));
    operations.put("as a source", (x, y) -> y.copy().mul_(x));
    return operations;
  }

  /** For operands of shape [2, n, 48]. */
  private Map<String, BinaryOperator<Tensor>> shaped() {
    Map<String, BinaryOperator<Tensor>> operations = anyRank();
    UnaryOperator<Tensor> row =
        y -> y.numel() == 0 ? gpu.ones(y.dtype(), 48) : y.select(0, 1).select(0, 2);
    operations.put("mean", (x, _) -> x.mean(-1));
    operations.put("softmax", (x, _) -> x.softmax(-1));
    operations.put("softmax across", (x, _) -> x.softmax(0));
    operations.put("rmsNorm", (x, y) -> x.rmsNorm(row.apply(y), 1e-5));
    operations.put("layerNorm", (x, y) -> x.layerNorm(row.apply(y), row.apply(x), 1e-5));
    operations.put("matmul", (x, y) -> x.matmul(y.transpose(1, 2)));
    operations.put("matmul of many rows", (x, y) -> x.transpose(1, 2).matmul(y));
    operations.put("linear", (x, y) -> x.linear(y.select(0, 0), y.select(0, 1).select(1, 0)));
    operations.put("rotary", (x, y) -> x.rotary(y, y.select(0, 1)));
    operations.put("attention", (x, y) -> x.scaledDotProductAttention(y, x));
    operations.put("indexSelect", (x, _) -> x.indexSelect(2, gpu.tensor(new int[] {47, 0, 5})));
    operations.put("embedding", (x, _) -> gpu.tensor(new int[] {1, 0}).embedding(x.select(2, 1)));
    operations.put("reshape", (x, _) -> x.reshape(x.size(1), 96));
    return operations;
  }

  private void compare(
      DType type,
      Map<String, UnaryOperator<Tensor>> views,
      Map<String, BinaryOperator<Tensor>> operations) {
    Tensor first = upload(gpu, Array.random(random, type, 48, 5, 97));
    Tensor second = upload(gpu, Array.random(random, type, 48, 5, 97));
    views.forEach((layout, view) -> {
      Tensor x = view.apply(first);
      Tensor y = view.apply(second);
      Tensor plainX = upload(gpu, download(x));
      Tensor plainY = upload(gpu, download(y));
      operations.forEach((name, operation) -> {
        try (var _ = gpu.scope()) {
          assertSameBits(
              download(operation.apply(x, y)), download(operation.apply(plainX, plainY)));
        } catch (AssertionError | RuntimeException e) {
          throw new AssertionError(name + " on a " + layout + " view: " + e, e);
        }
      });
    });
  }

  /** Each task differs from the one before only in its addresses, and in how they are aligned. */
  @Test
  void likeCallsOnViewsAtAnyOffsetEachGetTheirOwn() {
    Tensor numbers = gpu.arange(DType.F32, 0, 64);
    Tensor ones = gpu.ones(DType.F32, 16);
    gpu.synchronize();
    int[] offsets = {0, 4, 8, 9, 13, 2, 16, 20};
    var sums = Arrays.stream(offsets).mapToObj(at -> numbers.narrow(0, at, 16).add(ones)).toList();
    gpu.synchronize();
    for (int i = 0; i < offsets.length; i++) {
      assertThat(sums.get(i).toIntArray())
          .isEqualTo(IntStream.rangeClosed(offsets[i] + 1, offsets[i] + 16).toArray());
    }
  }
}
