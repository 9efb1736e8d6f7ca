package dev.hotlane;

import static dev.hotlane.SampleKernels.GRID;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.hotlane.host.HostCard;
import dev.hotlane.host.HostStreams.Entry;
import dev.hotlane.ring.Timing;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Launches mean what sequential code means, among themselves and among everything else. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class KernelOrderTest {
  private static final int N = 100;

  @Test
  void randomProgramsOfLaunchesAndSmallOperations() {
    try (Hotlane gpu = TestRuntimes.worker().open(SampleKernels.options())) {
      for (int seed = 0; seed < 40; seed++) {
        assertThat(agrees(gpu, seed, seed % 2 == 0)).as("seed " + seed).isTrue();
        assertThat(gpu.stats().liveBytes()).isZero();
      }
    }
  }

  @Test
  void theStandInShowsMissingEvents() {
    HostCard card = standIn();
    try (Hotlane gpu = SampleKernels.on(card, SampleKernels.options())) {
      card.streams().waitsIgnored = true;
      assertThat(IntStream.range(0, 10).allMatch(seed -> agrees(gpu, seed, false))).isFalse();
    }
  }

  @Test
  void independentLaunchesGetStreamsOfTheirOwnAndNoImpliedWait() {
    HostCard card = standIn();
    try (Hotlane gpu = SampleKernels.on(card, SampleKernels.options());
        var _ = gpu.scope()) {
      var kernels = new SampleKernels(gpu);
      Tensor x = gpu.tensor(new int[N]);
      Tensor[] y = new Tensor[3];
      Arrays.setAll(y, _ -> gpu.empty(DType.I32, N));
      card.streams().hold(true);
      for (Tensor each : y) {
        kernels.mix.launch(GRID, x, x, each, N);
        kernels.bump.launch(GRID, each, 1, N);
      }
      var sum = y[0].add(y[1]).add(y[2]);
      gpu.fuse();
      card.streams().hold(false);
      assertThat(sum.toIntArray()).containsOnly(24);
      List<Entry> log = card.streams().takeLog();
      assertThat(streamsOf(log, "mix")).doesNotHaveDuplicates().isEqualTo(streamsOf(log, "bump"));
      assertThat(streamsOf(log, "wait")).as("two streams fork, and two join").hasSize(4);
    }
  }

  @Test
  void libraryCallsFallBetweenLaunches() {
    int depth = TestRuntimes.worker().isSlow() ? 4096 : 8192;
    try (Hotlane gpu = TestRuntimes.worker().open(SampleKernels.options());
        var _ = gpu.scope()) {
      Kernel scale = new SampleKernels(gpu).scale;
      Tensor ones = gpu.ones(DType.F32, 16, depth);
      Tensor a = gpu.empty(DType.F32, 16, depth);
      Tensor b = gpu.empty(DType.F32, 16, depth);
      Tensor c = gpu.empty(DType.F32, 256);
      for (int round = 1; round <= 4; round++) {
        scale.launch(GRID, ones, a, (float) round, 16 * depth);
        scale.launch(GRID, ones, b, 2f, 16 * depth);
        Tensor product = a.linear(b);
        scale.launch(GRID, ones, a, 0f, 16 * depth);
        scale.launch(GRID, product, c, 0.5f, 256);
        scale.launch(GRID, ones, b, 0f, 16 * depth);
        assertThat(c.toFloatArray()).containsOnly(round * depth);
      }
      if (TestRuntimes.worker().isSlow()) {
        assertThat(gpu.stats().libraryLaunches()).isEqualTo(4);
      }
    }
  }

  @Test
  void aLongRunOfLaunchesUsesItsEventsAgain() {
    try (Hotlane gpu = TestRuntimes.worker().open(SampleKernels.options());
        var _ = gpu.scope()) {
      Kernel bump = new SampleKernels(gpu).bump;
      Tensor x = gpu.zeros(DType.I32, 4, 1);
      List<Tensor> rows = IntStream.range(0, 4).mapToObj(i -> x.select(0, i)).toList();
      int[] expected = new int[4];
      for (int i = 0; i < 5000; i++) {
        bump.launch(Grid.of(1, 1), rows.get(i % 4), i, 1);
        expected[i % 4] = 7 * expected[i % 4] + i;
      }
      assertThat(x.toIntArray()).isEqualTo(expected);
    }
  }

  @Test
  void threadsLaunchOnSharedInputs() throws Exception {
    try (Hotlane gpu = TestRuntimes.worker().open(SampleKernels.options())) {
      var kernels = new SampleKernels(gpu);
      Tensor shared = gpu.ones(DType.I32, N).add(1);
      for (Thread.Builder kind : List.of(Thread.ofPlatform(), Thread.ofVirtual())) {
        Concurrently.run(
            6,
            kind,
            thread -> {
              for (int i = 0; i < 10; i++) {
                try (var _ = gpu.scope()) {
                  Tensor own = gpu.empty(DType.I32, N);
                  kernels.mix.launch(GRID, shared, shared, own, N);
                  kernels.bump.launch(GRID, own, thread, N);
                  assertThat(own.toIntArray()).containsOnly(7 * 17 + thread);
                }
              }
            });
      }
    }
  }

  @Test
  void aKernelThatNeverEndsIsNamed() {
    HostCard card = standIn();
    var timing = new Timing(Duration.ofMillis(5), Duration.ofMillis(100), Duration.ofSeconds(1));
    try (Hotlane gpu = TestRuntimes.on(card, SampleKernels.options(), timing)) {
      Kernel bump = new SampleKernels(gpu).bump;
      Tensor x = gpu.empty(DType.I32, N);
      bump.launch(GRID, x, 1, N);
      TestRuntimes.eventually(() -> !card.streams().takeLog().isEmpty());
      card.streams().hold(true);
      assertThatThrownBy(x::toIntArray).hasMessageContaining("the kernel bump did not finish");
    }
  }

  private static HostCard standIn() {
    assumeFalse(TestRuntimes.device().isCuda(), "skipped: it looks into the stand-in");
    return new HostCard(4);
  }

  private static List<Long> streamsOf(List<Entry> log, String label) {
    return log.stream().filter(entry -> entry.label().equals(label)).map(Entry::stream).toList();
  }

  /** Tensors are freed and made as it goes, in two sizes, so that memory changes hands. */
  private static boolean agrees(Hotlane gpu, int seed, boolean mixed) {
    var random = new Random(seed);
    var kernels = new SampleKernels(gpu);
    var tensors = new ArrayList<Tensor>();
    var values = new ArrayList<int[]>();
    try (var _ = gpu.scope()) {
      for (int i = 0; i < 6; i++) {
        values.add(random.ints(N).toArray());
        tensors.add(gpu.tensor(values.getLast()));
      }
      for (int step = 0; step < 60; step++) {
        int a = random.nextInt(6);
        int b = random.nextInt(6);
        int out = random.nextInt(6);
        Tensor old = tensors.get(out);
        switch (random.nextInt(mixed ? 6 : 4)) {
          case 0 -> {
            kernels.mix.launch(GRID, tensors.get(a), tensors.get(b), old, N);
            values.set(out, SampleKernels.mix(values.get(a), values.get(b)));
          }
          case 1 -> {
            int half = random.nextInt(2) * N / 2;
            kernels.bump.launch(GRID, old.narrow(0, half, N / 2), step, N / 2);
            int[] next = values.get(out).clone();
            System.arraycopy(SampleKernels.bump(next, step), half, next, half, N / 2);
            values.set(out, next);
          }
          case 2, 3 -> {
            try (Tensor room = gpu.empty(DType.I32, random.nextBoolean() ? N : 200_000)) {
              tensors.set(out, room.narrow(0, 0, N));
            }
            Tensor first = a == out ? old : tensors.get(a);
            kernels.mix.launch(GRID, first, old, tensors.get(out), N);
            values.set(out, SampleKernels.mix(values.get(a), values.get(out)));
            old.close();
          }
          case 4 -> {
            tensors.set(out, tensors.get(a).mul(3).add(tensors.get(b).mul(5)).add(1));
            values.set(out, SampleKernels.mix(values.get(a), values.get(b)));
          }
          default -> {
            old.mul_(7).add_(step);
            values.set(out, SampleKernels.bump(values.get(out), step));
          }
        }
      }
      return IntStream.range(0, 6)
          .allMatch(i -> Arrays.equals(tensors.get(i).toIntArray(), values.get(i)));
    }
  }
}
