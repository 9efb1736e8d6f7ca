package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.host.HostCard;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Products of a few rows. A norm rides with one, and gives the bits that it gives alone. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FewRowsTest {
  @AutoClose
  private final Hotlane gpu =
      TestRuntimes.worker().isSlow()
          ? TestRuntimes.on(
              new HostCard(9), Options.defaults().withThreadsPerBlock(256), TestRuntimes.timing())
          : TestRuntimes.worker().open();

  @ParameterizedTest
  @CsvSource({"F32, 8, 200, 17", "F32, 9, 200, 32", "F32, 29, 131, 16", "F64, 16, 70, 5"})
  void tilesOfEightRowsCoverThemAll(DType type, int rows, int depth, int columns) {
    int[] x = new SplittableRandom(1).ints((long) rows * depth, -9, 10).toArray();
    int[] w = new SplittableRandom(2).ints((long) columns * depth, -9, 10).toArray();
    var expected = new double[rows * columns];
    for (int i = 0; i < expected.length * depth; i++) {
      int at = i / depth;
      expected[at] += 2 * x[at / columns * depth + i % depth] * w[at % columns * depth + i % depth];
    }
    try (var _ = gpu.scope()) {
      Tensor weight = gpu.tensor(w, columns, depth).to(type);
      assertThat(gpu.tensor(x, rows, depth).to(type).linear(weight).mul(2).toDoubleArray())
          .isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "F32, 2, 4, 5",
    "F32, 16, 128, 16",
    "F32, 3, 132, 40",
    "F32, 13, 120, 16",
    "F32, 5, 1024, 16",
    "BF16, 15, 120, 9",
    "BF16, 6, 576, 33",
    "F16, 2, 1016, 48"
  })
  void aNormAndAProductAreOneTask(DType type, int rows, int depth, int columns) {
    try (var _ = gpu.scope()) {
      Tensor x = gpu.randn(type, 1, rows, depth).add(3);
      Tensor scale = gpu.randn(type, depth);
      Tensor shift = gpu.randn(type, depth);
      Tensor weight = gpu.randn(type, columns, depth);
      Tensor residual = gpu.randn(type, rows, columns);
      List<Supplier<Tensor>> norms =
          List.of(
              () -> x.layerNorm(scale, shift, 1e-5),
              () -> x.layerNorm(null, shift, 1e-5),
              () -> x.rmsNorm(scale, 1e-5));
      for (Supplier<Tensor> norm : norms) {
        assertThat(tasks(norm, h -> h.linear(weight).add(residual).gelu())).isEqualTo(1);
      }
    }
  }

  @Test
  void whatIsOutOfLineIsNormalisedFirst() {
    try (var _ = gpu.scope()) {
      Tensor x = gpu.randn(DType.F32, 3, 64);
      Tensor shifted = gpu.randn(DType.F32, 193).narrow(0, 1, 192).view(3, 64);
      Tensor gapped = gpu.randn(DType.F32, 3, 68).narrow(1, 0, 64);
      Tensor scale = gpu.randn(DType.F32, 65).narrow(0, 1, 64);
      Tensor weight = gpu.randn(DType.F32, 20, 64);
      Tensor turned = gpu.randn(DType.F32, 64, 20);
      Tensor ragged = gpu.randn(DType.F32, 20, 65).narrow(1, 0, 64);
      assertThat(
              List.of(
                  tasks(() -> shifted.rmsNorm(null, 1e-5), h -> h.linear(weight)),
                  tasks(() -> gapped.rmsNorm(null, 1e-5), h -> h.linear(weight)),
                  tasks(() -> x.rmsNorm(scale, 1e-5), h -> h.linear(weight)),
                  tasks(() -> x.layerNorm(null, scale, 1e-5), h -> h.linear(weight)),
                  tasks(() -> x.rmsNorm(null, 1e-5), h -> h.matmul(turned)),
                  tasks(() -> x.rmsNorm(null, 1e-5), h -> h.linear(ragged)),
                  tasks(() -> x.rmsNorm(null, 1e-5), h -> h.linear(h)),
                  tasks(() -> x.rmsNorm(null, 1e-5), h -> h.narrow(0, 1, 2).linear(weight)),
                  tasks(
                      () -> x.rmsNorm(null, 1e-5),
                      h -> h.view(6, 32).linear(weight.narrow(1, 0, 32)))))
          .containsOnly(2L);
    }
  }

  @Test
  void theResultMayOverwriteTheRowsOrJoinTheirNorm() {
    try (var _ = gpu.scope()) {
      Tensor weight = gpu.randn(DType.F32, 48, 48);
      Tensor x = gpu.randn(DType.F32, 3, 48);
      assertThat(tasks(() -> x.layerNorm(null, null, 1e-5), h -> h.linear(weight).add(h)))
          .isEqualTo(2);
      Tensor normed = x.rmsNorm(null, 1e-5);
      gpu.synchronize();
      float[] expected = x.add(normed.linear(weight)).toFloatArray();
      String _ = gpu.explain(() -> x.add_(x.rmsNorm(null, 1e-5).linear(weight)));
      assertThat(x.toFloatArray()).isEqualTo(expected);
    }
  }

  /** Checks a use of a norm against the same use of it once stored, and counts the tasks. */
  private long tasks(Supplier<Tensor> norm, UnaryOperator<Tensor> use) {
    gpu.synchronize();
    Tensor stored = norm.get();
    gpu.synchronize();
    float[] expected = use.apply(stored).toFloatArray();
    long before = gpu.stats().tasks();
    String _ = // In here the timer cuts nothing.
        gpu.explain(() -> assertThat(use.apply(norm.get()).toFloatArray()).isEqualTo(expected));
    return gpu.stats().tasks() - before;
  }
}
