package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.programs.Checker;
import dev.hotlane.programs.Generator;
import dev.hotlane.ring.Cards;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker that lacks some operators: the CPU runs those tasks, in order with the rest. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class FallbackTest {
  @Test
  void randomProgramsMatchTheReferenceWithOnlyTransfersOnTheDevice() {
    String[] all = "map vec_mat attention index rows reduce mat_vec mat_mul scan sort".split(" ");
    try (Hotlane gpu = without(TestRuntimes.options(), all)) {
      LongStream.range(0, 4)
          .forEach(seed -> Checker.inStep(gpu, Generator.program(seed, 2000)).withCuts(0));
      assertThat(gpu.stats().fallbacks()).isGreaterThan(100);
      OnEveryTarget.assertIdleAndEmpty(gpu);
    }
  }

  /** A long sort is one task of several descriptors, which a commit may fall between. */
  @ParameterizedTest
  @ValueSource(strings = {"sort", "merge"})
  void aTaskOfSeveralDescriptorsRunsOnceWhicheverIsRefused(String operator) {
    int length = 20_000;
    try (Hotlane gpu = without(TestRuntimes.options().withQueueCapacity(32), operator);
        var _ = gpu.scope()) {
      Tensor x = gpu.arange(DType.I64, 0, length).mul(7).remainder(length);
      Tensor counter = gpu.zeros(DType.I32, 1);
      for (int round = 1; round <= 16; round++) {
        for (int i = 0; i < round; i++) { // Moves the sort to another place in its batch.
          counter.add_(1).view(1).sum();
        }
        Tensor sorted = x.sort(0, false).values();
        x.add_(1);
        assertThat(sorted.toLongArray())
            .isEqualTo(LongStream.range(round - 1, length + round - 1).toArray());
        assertThat(gpu.stats().fallbacks()).isEqualTo(round);
      }
      assertThat(counter.toInt()).isEqualTo(16 * 17 / 2);
    }
  }

  @Test
  void aProductTakesItsNormAlong() {
    try (Hotlane gpu = without(TestRuntimes.options(), "mat_mul");
        var _ = gpu.scope()) {
      Tensor x = gpu.tensor(new float[] {1, 1, 3, 3, 8, 0, 8, 0}, 2, 4);
      Tensor scale = gpu.tensor(new float[] {1, 2, 3, 4});
      Tensor weight = gpu.tensor(new float[] {1, 10, 100, 1000}, 1, 4);
      String tasks =
          gpu.explain(() ->
              assertThat(x.layerNorm(scale, null, 0).linear(weight).add(1).toFloatArray())
                  .containsExactly(4280, -3718));
      assertThat(tasks).contains("layerNorm, matmul, add");
      assertThat(gpu.stats().fallbacks()).isEqualTo(1);
    }
  }

  @Test
  void aBadIndexStillFailsItsResult() {
    try (Hotlane gpu = without(TestRuntimes.options(), "index");
        var _ = gpu.scope()) {
      Tensor x = gpu.tensor(new float[] {1, 2, 3});
      assertThat(x.indexSelect(0, gpu.tensor(new long[] {2, 0})).toFloatArray())
          .containsExactly(3, 1);
      assertThatThrownBy(() -> x.indexSelect(0, gpu.tensor(new long[] {2}).add(5)).toFloat())
          .hasMessageContainingAll("indexSelect", "7");
    }
  }

  @Test
  void whatTheCpuCannotRunEitherIsNamedAtOnce() {
    try (Hotlane gpu = without(TestRuntimes.options(), "transfer");
        var _ = gpu.scope()) {
      assertThatThrownBy(() -> gpu.tensor(new float[] {1}).toFloat())
          .isInstanceOf(HotlaneException.class)
          .hasMessageContaining("the worker cannot run task 0 (transfer)");
    }
  }

  private static Hotlane without(Options options, String... operators) {
    return TestRuntimes.on(
        Cards.without(TestRuntimes.card(), Set.of(operators)),
        options.withNativeCode(false),
        TestRuntimes.timing());
  }
}
