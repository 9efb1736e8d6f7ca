package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

/** What one thread or scope lets go of must become available to the others. */
class HandOverTest extends OnEveryTarget {
  @Test
  void memoryThatAnotherThreadFreedCanBeUsedAtOnce() throws Exception {
    try (Hotlane small = target.open(Options.defaults().withMemoryLimit(1 << 20));
        ExecutorService other = Executors.newSingleThreadExecutor()) {
      float[] values = new float[200_000];
      for (int i = 0; i < scaled(50, 5); i++) {
        try (var _ = small.scope()) {
          Tensor large = small.tensor(values);
          other.submit(large::close).get();
          assertThat(small.ones(DType.F32, values.length).select(0, 0).toFloat()).isEqualTo(1);
        }
      }
    }
  }

  @Test
  void tensorsThatWereKeptAndThenDroppedAreCollectedInTime() {
    try (Hotlane small = target.open(Options.defaults().withMemoryLimit(2 << 20))) {
      for (int i = 0; i < 200; i++) {
        try (Scope scope = small.scope()) {
          assertThat(scope.keep(small.ones(DType.F32, 8192)).select(0, 0).toFloat()).isEqualTo(1);
        }
      }
    }
  }

  @Test
  void memoryThatIsShortForGoodDoesNotCauseACollectionAtEveryCall() {
    try (Hotlane small = target.open(Options.defaults().withMemoryLimit(1 << 20));
        var _ = small.tensor(new float[250_000])) {
      long before = collections();
      for (int i = 0; i < 1000; i++) {
        small.ones(DType.F32, 4096).close();
      }
      assertThat(collections() - before).isLessThan(500);
    }
  }

  @Test
  void threadsThatOnlyReadDoNotPileUp() throws InterruptedException {
    Tensor x = gpu.ones(DType.F32, 1);
    gpu.synchronize();
    Thread.sleep(50); // The timer goes to sleep.
    WeakReference<Thread> reader = readOnAnotherThread(x);
    for (int i = 0; i < 100 && !reader.refersTo(null); i++) {
      readOnAnotherThread(x);
      Thread.sleep(20);
      System.gc();
    }
    assertThat(reader.refersTo(null)).isTrue();
  }

  @Test
  void aResultDoesNotKeepThoseOfAllTheThreadsBeforeIt() throws Exception {
    Tensor x = gpu.ones(DType.F32, 1);
    var earlier = new ArrayList<WeakReference<Object>>();
    for (int i = 0; i < 2000; i++) {
      Tensor before = x;
      x = CompletableFuture.supplyAsync(() -> before.add(1), Thread::startVirtualThread).get();
      earlier.add(new WeakReference<>(x.storage()));
      before.close();
    }
    // Buffers of a fixed size may still name some of them.
    for (int i = 0; i < 100 && kept(earlier) > 1000; i++) {
      Thread.sleep(20);
      System.gc();
    }
    assertThat(kept(earlier)).isLessThanOrEqualTo(1000);
    assertThat(x.toInt()).isEqualTo(2001);
    x.close();
  }

  private static long kept(List<WeakReference<Object>> references) {
    return references.stream().filter(reference -> !reference.refersTo(null)).count();
  }

  private static long collections() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionCount)
        .sum();
  }

  private static WeakReference<Thread> readOnAnotherThread(Tensor x) throws InterruptedException {
    Thread thread = Thread.startVirtualThread(x::toFloat);
    thread.join();
    return new WeakReference<>(thread);
  }
}
