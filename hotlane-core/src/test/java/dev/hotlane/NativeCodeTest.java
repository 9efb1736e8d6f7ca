package dev.hotlane;

import static dev.hotlane.TestRuntimes.awaitCompiler;
import static dev.hotlane.TestRuntimes.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.programs.Checker;
import dev.hotlane.programs.Generator;
import dev.hotlane.reference.Array;
import dev.hotlane.replay.Transfer;
import dev.hotlane.ring.Card;
import dev.hotlane.ring.Cards;
import dev.hotlane.ring.Timing;
import dev.hotlane.tier.Toolchain;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tier 1, on the card or on the host build. */
@Timeout(value = 600, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class NativeCodeTest {
  private static final int SEEDS =
      (TestRuntimes.worker().isSlow() ? 1 : 8) * Integer.getInteger("hotlane.test.seeds", 1);

  @Test
  void everyKindOfTaskGivesTheBitsOfBytecodeForAnySize() {
    try (Hotlane gpu = open(TestRuntimes.card());
        Hotlane plain =
            TestRuntimes.on(
                TestRuntimes.card(),
                TestRuntimes.options().withNativeCode(false),
                TestRuntimes.timing())) {
      var expected = new NativeSamples(plain).calls;
      new NativeSamples(gpu)
          .calls.forEach((name, call) -> {
            for (int length : new int[] {1000, 6, 2, 64, 4098}) {
              Array bits = read(plain, () -> expected.get(name).apply(plain, length));
              untilNative(
                  gpu, () -> call.apply(gpu, length), got -> Transfer.assertSameBits(got, bits));
            }
          });
      assertThat(gpu.stats().failedCompilations()).isZero();
      assertThat(plain.stats().compilations()).isZero();
      assertThat(plain.stats().nativeTasks()).isZero();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"F32", "BF16"})
  void aHotProductWithNoEpilogueIsCompiledForItsType(DType type) {
    try (Hotlane gpu = openWhereAllIsHot();
        var _ = gpu.scope()) {
      var random = new SplittableRandom(1);
      Tensor x = Transfer.upload(gpu, Array.random(random, type, 3, 64));
      Tensor weight = Transfer.upload(gpu, Array.random(random, type, 20, 64));
      Array interpreted = read(gpu, () -> x.linear(weight));
      untilNative(gpu, () -> x.linear(weight), got -> Transfer.assertSameBits(got, interpreted));
    }
  }

  @Test
  void aHotProgramIsCompiledOnceForAllShapesAndConstants() {
    try (Hotlane gpu = open(TestRuntimes.card())) {
      read(gpu, () -> steps(gpu, 5, 2));
      assertThat(gpu.stats().nativeTasks()).isZero();
      untilNative(gpu, () -> steps(gpu, 5, 2), _ -> {});
      awaitCompiler();
      Stats before = gpu.stats();
      for (int length = 1; length <= 1000; length++) {
        try (var _ = gpu.scope()) {
          assertThat(steps(gpu, length, length).toFloatArray())
              .hasSize(length)
              .containsOnly(20 * length);
        }
      }
      awaitCompiler();
      assertThat(gpu.stats().compilations()).isEqualTo(before.compilations());
      assertThat(gpu.stats().nativeTasks() - before.nativeTasks()).isGreaterThan(500);
    }
  }

  @Test
  void randomProgramsKeepTheirBitsAsTheirCodeArrives() {
    try (Hotlane gpu = openWhereAllIsHot()) {
      for (long seed = 9_000_000; seed < 9_000_000 + SEEDS; seed++) {
        Checker checker = Checker.inStep(gpu, Generator.program(seed, 3000)).withCuts(0);
        awaitCompiler();
        checker.withCuts(0);
      }
      assertThat(gpu.stats().failedCompilations()).isZero();
      assertThat(gpu.stats().nativeTasks()).isPositive();
    }
  }

  /** The versions have two structures, so modules are swapped under tasks that are in flight. */
  @Test
  void noResultMixesVersionsWhileCodeIsSwappedIn() throws Exception {
    List<String> sources = List.of("x * %1$d * 1000 + %1$d", "(x + 1000) * %1$d");
    try (Hotlane gpu = open(TestRuntimes.card())) {
      Operator live = gpu.define("live", sources.getFirst().formatted(1), "x");
      Tensor x = gpu.tensor(new long[] {1, 1, 1, 1, 1});
      var done = new AtomicBoolean();
      Concurrently.run(
          3,
          Thread.ofPlatform(),
          thread -> {
            try {
              for (int natively = 0; !done.get(); ) {
                if (thread == 0) {
                  int next = live.version() + 1;
                  live.replace(sources.get(next % 2).formatted(next));
                }
                try (var _ = gpu.scope()) {
                  int before = live.version();
                  Tensor y = live.apply(x);
                  int after = live.version();
                  long[] values = y.toLongArray();
                  assertThat(values[0] / 1001).isBetween((long) before, (long) after);
                  assertThat(values).containsOnly(values[0] / 1001 * 1001);
                }
                natively += gpu.stats().compilations() >= 2 ? 1 : 0;
                done.compareAndSet(false, natively == 50);
              }
            } finally {
              done.set(true);
            }
          });
      assertThat(gpu.stats().nativeTasks()).isPositive();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"compile", "link", "load"})
  void aFailureLeavesBytecodeServingAndIsNotRepeated(String step) {
    var broken = new AtomicBoolean(true);
    var attempts = new AtomicInteger();
    Consumer<String> hook =
        name -> {
          if (name.equals(step) && broken.get()) {
            attempts.incrementAndGet();
            throw new HotlaneException(name + " went wrong");
          }
        };
    Card card = Cards.watched(withHook(TestRuntimes.card(), hook), (name, _) -> hook.accept(name));
    try (Hotlane gpu = open(card);
        var _ = gpu.scope()) {
      Tensor x = gpu.tensor(new float[] {1, -2});
      Operator first = gpu.define("first", "abs(x)", "x");
      assertThat(first.apply(x).toFloatArray()).containsExactly(1, 2);
      eventually(() -> gpu.stats().failedCompilations() == 1);
      for (int i = 0; i < 20; i++) {
        assertThat(first.apply(x).toFloatArray()).containsExactly(1, 2);
      }
      awaitCompiler();
      assertThat(attempts).hasValue(1);
      assertThat(gpu.stats().nativeTasks()).isZero();
      assertThat(gpu.stats().tableVersion()).isZero();

      broken.set(false);
      Operator second = gpu.define("second", "-x", "x");
      untilNative(gpu, () -> second.apply(x), _ -> {});
      assertThat(second.apply(x).toFloatArray()).containsExactly(-1, 2);
      assertThat(gpu.stats().tableVersion()).isEqualTo(1);
    }
  }

  /** As when an entry is evicted under a queued task: its place holds other code, or none. */
  @Test
  void aTaskWhoseIdIsNotInTheTableIsInterpreted() {
    Card card =
        Cards.withToolchain(
            TestRuntimes.card(),
            real ->
                new Toolchain() {
                  @Override
                  public byte[] compile(String source) {
                    return real.compile(source.replaceAll("run_map<.*", "(void)tile;"));
                  }

                  @Override
                  public byte[] link(List<byte[]> objects, String table) {
                    assertThat(table).contains(", 64u}");
                    return real.link(objects, table.replace(", 64u}", ", 128u}"));
                  }
                });
    try (Hotlane gpu = open(card);
        var _ = gpu.scope()) {
      Operator negate = gpu.define("negate", "-x", "x");
      untilNative(gpu, () -> negate.apply(gpu.tensor(new float[] {5})), _ -> {});
      assertThat(negate.apply(gpu.tensor(new float[] {3})).toFloat()).isEqualTo(-3);
    }
  }

  @Test
  void neitherCallsNorClosingWaitForTheCompiler() {
    var began = new CompletableFuture<Boolean>();
    var mayEnd = new CompletableFuture<Boolean>();
    var loads = new AtomicInteger();
    Card slow =
        withHook(
            TestRuntimes.card(),
            _ -> {
              began.complete(true);
              mayEnd.join();
            });
    try (Hotlane gpu =
        open(Cards.watched(slow, (name, _) -> loads.addAndGet(name.equals("load") ? 1 : 0)))) {
      Operator negate = gpu.define("negate", "-x", "x");
      assertThat(negate.apply(gpu.tensor(new float[] {3})).toFloat()).isEqualTo(-3);
      began.join();
      assertThat(negate.apply(gpu.tensor(new float[] {4})).toFloat()).isEqualTo(-4);
    } finally {
      mayEnd.complete(true);
    }
    awaitCompiler();
    assertThat(loads).hasValue(0);
  }

  private static Hotlane open(Card card) {
    return TestRuntimes.on(card, TestRuntimes.options(), TestRuntimes.timing());
  }

  private static Hotlane openWhereAllIsHot() {
    Timing usual = TestRuntimes.timing();
    var eager =
        new Timing(usual.idle(), usual.stay(), usual.deadline(), usual.spin(), 0, Duration.ZERO);
    return TestRuntimes.on(TestRuntimes.card(), TestRuntimes.options(), eager);
  }

  /** Twenty additions, of which no operator was defined. */
  private static Tensor steps(Hotlane gpu, int length, int step) {
    Tensor x = gpu.tensor(new float[length]);
    for (int i = 0; i < 20; i++) {
      x = x.add(step);
    }
    return x;
  }

  private static Array read(Hotlane gpu, Supplier<Tensor> call) {
    try (var _ = gpu.scope()) {
      return Transfer.download(call.get());
    }
  }

  /** Repeats a call and checks each result, until native code has had a part in one. */
  private static void untilNative(Hotlane gpu, Supplier<Tensor> call, Consumer<Array> check) {
    Stats before = gpu.stats();
    eventually(() -> {
      check.accept(read(gpu, call));
      assertThat(gpu.stats().failedCompilations()).isEqualTo(before.failedCompilations());
      awaitCompiler();
      return gpu.stats().nativeTasks() > before.nativeTasks();
    });
  }

  private static Card withHook(Card card, Consumer<String> before) {
    return Cards.withToolchain(
        card,
        real ->
            new Toolchain() {
              @Override
              public byte[] compile(String source) {
                before.accept("compile");
                return real.compile(source);
              }

              @Override
              public byte[] link(List<byte[]> objects, String table) {
                before.accept("link");
                return real.link(objects, table);
              }
            });
  }
}
