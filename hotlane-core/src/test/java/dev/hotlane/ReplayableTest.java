package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.programs.Checker;
import dev.hotlane.programs.Generator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Under a profiler a launch returns only once the kernel has left, so it must need nothing more.
 */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ReplayableTest {
  private final Options options =
      TestRuntimes.options().withReplayableLaunches(true).withNativeCode(false);

  @Test
  void aBatchIsOneLaunchThatHasEndedWhenTheCallReturns() {
    try (Hotlane gpu = TestRuntimes.on(TestRuntimes.card(), options, TestRuntimes.timing());
        var _ = gpu.scope()) {
      Tensor x = gpu.tensor(new float[] {1, 1});
      gpu.synchronize();
      for (int batch = 1; batch <= 3; batch++) {
        Stats before = gpu.stats();
        x = x.cumsum(0);
        gpu.fuse();
        assertThat(gpu.peekQueue().head()).isEqualTo(gpu.peekQueue().tail());
        Stats after = gpu.stats();
        assertThat(after.workerLaunches()).isEqualTo(before.workerLaunches() + 1);
        assertThat(after.parks()).isEqualTo(after.workerLaunches());
      }
      assertThat(x.toFloatArray()).containsExactly(1, 4);
    }
  }

  @Test
  void programsAndLibraryCallsRunOnASmallRing() {
    try (Hotlane gpu =
            TestRuntimes.on(
                TestRuntimes.card(), options.withQueueCapacity(32), TestRuntimes.timing());
        var _ = gpu.scope()) {
      Checker.inStep(gpu, Generator.program(1, 2000)).withCuts(0);
      Tensor ones = gpu.ones(DType.F32, 9, 8192);
      assertThat(ones.linear(ones).add(ones.linear(ones)).toFloatArray()).containsOnly(16_384);
      assertThat(gpu.stats().libraryLaunches()).isEqualTo(2);
    }
  }
}
