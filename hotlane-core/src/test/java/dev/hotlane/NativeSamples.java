package dev.hotlane;

import dev.hotlane.reference.Array;
import dev.hotlane.replay.Transfer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BiFunction;

/** Calls that between them put a defined operator into every kind of task that can hold one. */
public final class NativeSamples {
  /** From a runtime and a length, a result. Lengths are even. */
  public final Map<String, BiFunction<Hotlane, Integer, Tensor>> calls = new LinkedHashMap<>();

  public NativeSamples(Hotlane runtime) {
    Operator swish = runtime.define("swish", "x * sigmoid(beta * x)", "x", "beta");
    Operator gate = runtime.define("gate", "a > 0 ? tanh(a) * b : b - a", "a", "b");
    Operator turn = runtime.define("turn", "x * c + rotateHalf(x) * s", "x", "c", "s");
    Operator hash = runtime.define("hash", "f64(remainder(i * 7, 5)) + sin(x)", "i", "x");
    calls.put("map", (gpu, n) -> swish.apply(random(gpu, DType.F32, n), 1.5 + n));
    calls.put(
        "map of mixed types, broadcast and strided",
        (gpu, n) -> gate.apply(random(gpu, DType.BF16, n, 4).t(), random(gpu, DType.F16, 4, 1)));
    calls.put(
        "rotary map",
        (gpu, n) ->
            turn.apply(
                random(gpu, DType.BF16, 3, n),
                random(gpu, DType.BF16, n),
                random(gpu, DType.BF16, n)));
    calls.put(
        "wide map", (gpu, n) -> hash.apply(gpu.arange(DType.I64, 0, n), random(gpu, DType.F32, n)));
    calls.put(
        "long map with many inputs",
        (gpu, n) -> {
          Tensor[] inputs = new Tensor[7];
          for (int i = 0; i < inputs.length; i++) {
            inputs[i] = random(gpu, DType.F32, i == 3 ? 1 : n);
          }
          Tensor x = inputs[0];
          for (int i = 0; i < 12; i++) {
            x = swish.apply(x.add(inputs[i % inputs.length]), 0.5).sub(x.abs());
          }
          return x;
        });
    calls.put("reduction", (gpu, n) -> swish.apply(random(gpu, DType.BF16, 2, n), 2).sum(-1));
    calls.put(
        "mean of one row, with an input that repeats",
        (gpu, n) -> gate.apply(random(gpu, DType.F32, 9 * n), random(gpu, DType.F32, 1)).mean());
    calls.put(
        "place of the largest in one row",
        (gpu, n) -> swish.apply(random(gpu, DType.F32, 9 * n), 0.25).argmax());
    calls.put("softmax", (gpu, n) -> swish.apply(random(gpu, DType.F32, 2, n), 2).softmax(-1));
    calls.put("scan", (gpu, n) -> swish.apply(random(gpu, DType.F32, 2, n), 2).cumsum(-1));
    calls.put("sort", (gpu, n) -> swish.apply(random(gpu, DType.F16, n), 2).argsort(-1, true));
    for (int rows : new int[] {1, 3}) {
      calls.put(
          "product of " + rows + " rows, with prologue and epilogue",
          (gpu, n) -> {
            int depth = Math.min(8 * n, rows == 1 ? 8200 : 512);
            Tensor w = random(gpu, DType.BF16, 20, depth);
            Tensor residual = random(gpu, DType.BF16, rows, 20);
            Tensor x = random(gpu, DType.BF16, rows, depth);
            return gate.apply(residual, swish.apply(x, 0.5).linear(w));
          });
    }
    calls.put(
        "product of normed rows, with an epilogue",
        (gpu, n) -> {
          int depth = Math.min(4 * n, 128);
          Tensor w = random(gpu, DType.F32, 20, depth);
          Tensor scale = random(gpu, DType.F32, depth);
          Tensor x = random(gpu, DType.F32, 3, depth);
          return swish.apply(x.layerNorm(scale, scale, 1e-5).linear(w), 0.5);
        });
    calls.put(
        "product of one row with weights that lie the other way",
        (gpu, n) ->
            swish.apply(random(gpu, DType.F32, 1, n), 0.5).matmul(random(gpu, DType.F32, n, 20)));
  }

  /** Uploaded, so that it fuses with nothing. The same sizes give the same values. */
  private static Tensor random(Hotlane gpu, DType type, int... shape) {
    var random = new SplittableRandom(Arrays.hashCode(shape));
    return Transfer.upload(gpu, Array.random(random, type, shape));
  }
}
