package dev.hotlane.ring;

import static dev.hotlane.DType.BF16;
import static dev.hotlane.DType.F16;
import static dev.hotlane.DType.F32;
import static dev.hotlane.DType.F64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.AttentionOptions;
import dev.hotlane.DType;
import dev.hotlane.Hotlane;
import dev.hotlane.NativeSamples;
import dev.hotlane.Options;
import dev.hotlane.Tensor;
import dev.hotlane.TestRuntimes;
import dev.hotlane.TestRuntimes.Target;
import dev.hotlane.reference.Array;
import dev.hotlane.replay.Transfer;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * A tour of the worker that is short enough for compute-sanitizer, which {@code dist/sanitize} runs
 * on {@link #main}. The test makes sure that it leaves no operator out.
 */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
public class EveryOperatorTest {
  /** A sanitizer slows the worker down a thousandfold. */
  private static final Timing PATIENT =
      new Timing(Duration.ofMillis(1), Duration.ofMillis(10), Duration.ofMinutes(2));

  private static final Options FEW_LANES =
      Options.defaults().withMaxLanes(3).withQueueCapacity(32).withReplayableLaunches(true);

  @Test
  void theTourRunsEveryOperatorAndAgreesWithTheCpu() {
    tour(TestRuntimes.worker().isSlow() ? 64 : 512, _ -> {});
  }

  /** The argument is a number of threads for each block, or {@code native}. */
  public static void main(String[] arguments) {
    if (arguments[0].equals("native")) {
      tourNativeCode(System.out::println);
    } else {
      tour(Integer.parseInt(arguments[0]), System.out::println);
    }
    System.out.println("the tour is complete");
  }

  private static void tour(int threads, Consumer<String> log) {
    Options options = FEW_LANES.withThreadsPerBlock(threads).withNativeCode(false);
    Set<Operator> left = EnumSet.complementOf(EnumSet.of(Operator.FENCE));
    try (Hotlane gpu = TestRuntimes.on(TestRuntimes.card(), options, PATIENT);
        Hotlane cpu = Target.CPU.open()) {
      stops(threads)
          .forEach((name, call) -> {
            Array expected = read(cpu, call);
            String tasks = gpu.explain(() -> assertClose(name, read(gpu, call), expected));
            left.removeIf(operator -> tasks.matches("(?s).*\n\\d+ +" + operator.label() + " .*"));
            log.accept(name);
          });
      assertThat(gpu.stats().fallbacks()).isZero();
    }
    assertThat(left).as("operators that did not run").isEmpty();
  }

  /** Modules come one at a time and stay: racecheck has crashed when they changed beside work. */
  private static void tourNativeCode(Consumer<String> log) {
    Card card = Cards.neverUnloading(TestRuntimes.card());
    try (Hotlane gpu = TestRuntimes.on(card, FEW_LANES.withThreadsPerBlock(128), PATIENT)) {
      new NativeSamples(gpu)
          .calls.forEach((name, call) -> {
            Array interpreted = readUncut(gpu, call);
            TestRuntimes.awaitCompiler();
            long before = gpu.stats().nativeTasks();
            TestRuntimes.eventually(() -> {
              Transfer.assertSameBits(readUncut(gpu, call), interpreted);
              TestRuntimes.awaitCompiler();
              assertThat(gpu.stats().failedCompilations()).isZero();
              return gpu.stats().nativeTasks() > before;
            });
            log.accept(name);
          });
    }
  }

  /** Inside {@code explain} the timer cuts nothing, so the same calls make the same programs. */
  private static Array readUncut(Hotlane gpu, BiFunction<Hotlane, Integer, Tensor> call) {
    var result = new Array[1];
    String _ = gpu.explain(() -> result[0] = read(gpu, on -> call.apply(on, 70)));
    return result[0];
  }

  /** Sizes are ragged, and just large enough for each way in which an operator shares its work. */
  private static Map<String, Function<Hotlane, Tensor>> stops(int threads) {
    int split = 16 * threads + 5;
    var stops = new LinkedHashMap<String, Function<Hotlane, Tensor>>();
    stops.put("a map", on -> random(on, F32, 1028).mul(2).sigmoid().add(random(on, BF16, 1028)));
    stops.put("a strided map", on -> random(on, F64, 9, 7).t().add(1).to(DType.I64).remainder(3));
    stops.put("a gather", on -> on.tensor(new int[] {2, 0}).embedding(random(on, F16, 3, 37)));
    stops.put(
        "a scatter",
        on -> random(on, F32, 5).scatter(0, on.tensor(new long[] {4, 1}), random(on, F32, 2)));
    for (int length : new int[] {7, 132, split}) {
      stops.put("a sum of " + length, on -> random(on, F32, length).sum());
      stops.put("an argmax of " + length, on -> random(on, F32, length).argmax());
      stops.put("running sums of " + length, on -> random(on, F32, length).cumsum(0));
    }
    stops.put("sums of columns", on -> random(on, F32, 40, 70).sum(0));
    for (int length : new int[] {33, 1028}) {
      stops.put("a softmax of " + length, on -> random(on, F32, 2, length).softmax(-1));
      stops.put(
          "a norm of " + length,
          on -> random(on, BF16, 2, length).layerNorm(random(on, BF16, length), null, 1e-5));
    }
    stops.put("a sort", on -> random(on, F32, 3, 20).argsort(-1, true));
    stops.put("a sort with a merge", on -> random(on, F32, 1100).topk(9).values());
    for (DType type : List.of(F32, BF16)) {
      stops.put(
          "a normed row by weights, in " + type,
          on ->
              random(on, type, 1, 256)
                  .rmsNorm(null, 1e-5)
                  .linear(random(on, type, 40, 256))
                  .silu());
      stops.put(
          "normed rows by weights, in " + type,
          on ->
              random(on, type, 3, 200)
                  .layerNorm(random(on, type, 200), random(on, type, 200), 1e-5)
                  .linear(random(on, type, 40, 200))
                  .silu());
      stops.put(
          "a row by a matrix, in " + type,
          on -> random(on, type, 1, 37).matmul(random(on, type, 37, 21)));
      stops.put(
          "a product, in " + type,
          on -> random(on, type, 17, 200).linear(random(on, type, 19, 200)).relu());
    }
    stops.put("attention", on -> attend(on, F32, 2, 9));
    stops.put("attention with a join", on -> attend(on, BF16, 1, threads + 9));
    stops.put("attention in tiles", on -> attend(on, F16, 17, 35));
    return stops;
  }

  private static Tensor attend(Hotlane on, DType type, int queries, int keys) {
    return random(on, type, 1, queries, 64)
        .scaledDotProductAttention(
            random(on, type, 1, keys, 64),
            random(on, type, 1, keys, 64),
            AttentionOptions.defaults().withCausal(true));
  }

  private static Tensor random(Hotlane on, DType type, int... shape) {
    var random = new SplittableRandom(Arrays.hashCode(shape));
    return Transfer.upload(on, Array.ofDoubles(type, shape, _ -> random.nextInt(-64, 64) / 64.0));
  }

  private static Array read(Hotlane on, Function<Hotlane, Tensor> call) {
    try (var _ = on.scope()) {
      return Transfer.download(call.apply(on).to(F64));
    }
  }

  /** Loosely: other tests are for the last bits. */
  private static void assertClose(String name, Array actual, Array expected) {
    assertThat(actual.shape()).as(name).isEqualTo(expected.shape());
    for (int i = 0; i < actual.count(); i++) {
      double error = Math.abs(actual.real(i) - expected.real(i));
      assertThat(error)
          .as("%s, at %d", name, i)
          .isLessThan(0.02 * Math.max(1, Math.abs(expected.real(i))));
    }
  }
}
