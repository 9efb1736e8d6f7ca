package dev.hotlane;

import static dev.hotlane.TestRuntimes.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.TestRuntimes.Target;
import dev.hotlane.ring.Card;
import dev.hotlane.ring.Cards;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The ring, parking and waking, on the card or on the host build. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class WorkerTest {
  private final Target target = TestRuntimes.worker();

  @Test
  void theQueueCountsSlotsAndTasks() {
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      assertThat(gpu.peekQueue()).isEqualTo(new QueueState(0, 0, 0));
      assertThat(gpu.stats().workerLaunches()).isZero();
      count(gpu, gpu.zeros(DType.I32, 8), 10);
      gpu.synchronize();
      QueueState queue = gpu.peekQueue();
      assertThat(queue.processed()).isEqualTo(gpu.stats().tasks()).isBetween(10L, 11L);
      assertThat(queue.head()).isEqualTo(queue.tail()).isGreaterThanOrEqualTo(10);
    }
  }

  @Test
  void callsReachTheDeviceWithoutAReadOrAFuse() {
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      gpu.ones(DType.F32, 8).add(1);
      eventually(() -> gpu.peekQueue().processed() > 0);
    }
  }

  @Test
  void aFullRingHoldsCallersBackAndPositionsWrap() {
    int steps = 70_000; // Past the point where the device's 32-bit positions wrap.
    try (Hotlane gpu = target.open(Options.defaults().withQueueCapacity(32));
        var _ = gpu.scope()) {
      Tensor counter = gpu.zeros(DType.I32, 2);
      for (int i = 0; i < steps; i += 100) {
        count(gpu, counter, 100);
        QueueState queue = gpu.peekQueue();
        assertThat(queue.tail() - queue.head()).isBetween(0L, 32L);
      }
      assertThat(counter.toIntArray()).containsOnly(steps);
    }
  }

  @Test
  void yieldingMakesOneStayOfEverySoManyTasks() {
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      gpu.setYieldEvery(5);
      Tensor counter = gpu.zeros(DType.I32, 8);
      count(gpu, counter, 100);
      assertThat(counter.toIntArray()).containsOnly(100);
      assertThat(gpu.stats().workerLaunches()).isGreaterThanOrEqualTo(20);
      assertThatThrownBy(() -> gpu.setYieldEvery(-1)).hasMessageStartingWith("setYieldEvery");
    }
  }

  @Test
  void anIdleRuntimeRunsNothingAndWakesAgain() throws InterruptedException {
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      Tensor x = gpu.ones(DType.F32, 8);
      assertThat(x.sum().toFloat()).isEqualTo(8);
      eventually(WorkerTest::runtimeThreadsSleep);
      long launches = gpu.stats().workerLaunches();
      Thread.sleep(Duration.ofMillis(50));
      assertThat(gpu.workerAlive()).isTrue();
      assertThat(x.mul(2).sum().toFloat()).isEqualTo(16);
      assertThat(gpu.stats().workerLaunches()).isGreaterThan(launches);
    }
  }

  /** Forbidden: work that was committed as the worker parked is left until somebody waits. */
  @Test
  void noCommitIsLostToAPark() {
    long idleNanos = target.isSlow() ? 5_000_000 : 500_000;
    var random = new Random(1);
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      Tensor counter = gpu.zeros(DType.I32, 1);
      int rounds = target.isSlow() ? 300 : 4000;
      for (int i = 0; i < rounds; i++) {
        count(gpu, counter, 1);
        long tail = gpu.peekQueue().tail();
        while (gpu.peekQueue().head() < tail) { // This neither launches nor wakes anything.
          Thread.onSpinWait();
        }
        long until = System.nanoTime() + (long) (idleNanos * random.nextDouble(0.95, 1.05));
        while (System.nanoTime() < until) {
          Thread.onSpinWait();
        }
      }
      assertThat(counter.toInt()).isEqualTo(rounds);
    }
  }

  @Test
  void aLongBatchOfTinyProductsGoesToTheLibrary() {
    int products = 3000;
    int depth = 17; // Shallower ones would be composed.
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      Tensor right = gpu.arange(DType.F32, 0, 2L * depth * products).view(products, depth, 2);
      for (int rows = 1; rows <= 2; rows++) {
        long before = gpu.stats().libraryLaunches();
        Tensor sums = gpu.ones(DType.F32, products, rows, depth).matmul(right).select(1, rows - 1);
        assertThat(sums.toFloatArray()).isEqualTo(right.sum(1).toFloatArray());
        assertThat(gpu.stats().libraryLaunches() - before).isOne();
      }
    }
  }

  @Test
  void largeProductsGoToTheLibraryInOrderWithTheRest() {
    int depth = target.isSlow() ? 4096 : 32_768; // A card has more warps to share it out among.
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      for (DType type : new DType[] {DType.F32, DType.F64, DType.BF16, DType.F16}) {
        long before = gpu.stats().libraryLaunches();
        // Each line has a single one, so every sum is exact and says which elements met.
        Tensor places = gpu.arange(DType.I32, 0, depth);
        Tensor x = places.eq(gpu.arange(DType.I32, 0, 18).view(2, 9, 1)).to(type);
        Tensor w = gpu.arange(DType.F32, 0, 5).view(5, 1).add(places.mul(places.lt(18))).to(type);
        Tensor bias = gpu.full(type, 100, 5);
        Tensor plain = x.linear(w, bias);
        Tensor turned =
            x.transpose(1, 2)
                .contiguous()
                .transpose(1, 2)
                .matmul(w.t().contiguous().expand(2, -1, -1));
        w.fill_(0);
        x.fill_(0);
        float[] expected = new float[18 * 5];
        for (int i = 0; i < expected.length; i++) {
          expected[i] = Math.floorDiv(i, 5) + i % 5;
        }
        assertThat(plain.sub(100).toFloatArray()).isEqualTo(expected);
        assertThat(turned.toFloatArray()).isEqualTo(expected);
        assertThat(gpu.stats().libraryLaunches() - before).isEqualTo(2);
      }
    }
  }

  @Test
  void aLongRunOfLibraryCallsShowsProgress() {
    try (Hotlane gpu = target.open();
        var _ = gpu.scope()) {
      Tensor x = gpu.ones(DType.F32, 9, 2048);
      Tensor w = gpu.full(DType.F32, 1.0 / 2048, 2, 2048);
      gpu.synchronize();
      long before = gpu.peekQueue().tail();
      Tensor last = x;
      for (int i = 0; i < 40; i++) {
        last = x.linear(w);
      }
      gpu.synchronize();
      assertThat(gpu.peekQueue().tail() - before).as("fences").isGreaterThan(2);
      assertThat(last.toFloatArray()).containsOnly(1);
    }
  }

  /** Waiting for any lock can use up a thread's wake-up call. */
  @Test
  void noCommitIsLostWhileTheLauncherWaitsInsideACall() throws Exception {
    var entered = new CompletableFuture<Boolean>();
    var committed = new CompletableFuture<Boolean>();
    Card card =
        Cards.watched(
            TestRuntimes.card(),
            (method, _) -> {
              if (method.equals("launchLibrary")) {
                entered.complete(true);
                committed.join();
                LockSupport.parkNanos(1);
              }
            });
    Options options = TestRuntimes.options().withNativeCode(false);
    try (Hotlane gpu = TestRuntimes.on(card, options, TestRuntimes.timing())) {
      // A virtual thread leaves every launch to the launcher's own.
      Concurrently.run(
          1,
          Thread.ofVirtual(),
          _ -> {
            try (var _ = gpu.scope()) {
              Tensor product = gpu.ones(DType.F32, 9, 8192).linear(gpu.ones(DType.F32, 2, 8192));
              gpu.fuse();
              entered.join();
              Tensor total = product.sum();
              gpu.fuse();
              long tail = gpu.peekQueue().tail();
              committed.complete(true);
              eventually(() -> gpu.peekQueue().head() >= tail);
              assertThat(total.toFloat()).isEqualTo(9 * 2 * 8192);
            }
          });
    }
  }

  @Test
  void twoRuntimesTakeTurnsOnOneCard() {
    try (Hotlane first = target.open();
        Hotlane second = target.open(Options.defaults().withMaxLanes(2))) {
      Tensor a = first.zeros(DType.I32, 4);
      Tensor b = second.zeros(DType.I32, 4);
      for (int i = 1; i <= 20; i++) {
        assertThat(a.add_(1).toIntArray()).containsOnly(i);
        assertThat(b.add_(2).toIntArray()).containsOnly(2 * i);
      }
    }
  }

  /** Adds one that many times, each in a task of its own. */
  private static void count(Hotlane gpu, Tensor counter, int times) {
    for (int i = 0; i < times; i++) {
      counter.add_(1);
      gpu.fuse();
    }
  }

  /** The launcher sleeps without a timeout only once the worker has left. */
  private static boolean runtimeThreadsSleep() {
    return Arrays.stream(ManagementFactory.getThreadMXBean().dumpAllThreads(false, false, 0))
        .filter(thread -> thread.getThreadName().matches("hotlane-(launcher|timer)"))
        .allMatch(thread -> thread.getThreadState() == Thread.State.WAITING);
  }
}
