package dev.hotlane.window;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.DType;
import dev.hotlane.HotlaneException;
import dev.hotlane.cpu.CpuBackend;
import dev.hotlane.eager.Factories;
import dev.hotlane.eager.Reading;
import dev.hotlane.eager.Rows;
import dev.hotlane.eager.Scalar;
import dev.hotlane.fuse.View;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Task;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** One thread plays two, and holds the engine's lock while their calls pile up. */
class InterleaverTest {
  private static final int PILED = 3 * Window.FULL;

  /** The row length of each running sum so far, which tells whose it was. */
  private final List<Integer> lengths = new CopyOnWriteArrayList<>();

  private final Backend cpu = new CpuBackend(1);
  private volatile boolean broken;
  private final Engine engine = new Engine(noting(), Long.MAX_VALUE).withTimer();
  private final Window first = engine.newWindow();
  private final Window second = engine.newWindow();
  private final View two = Factories.full(first, "ones", DType.I64, Scalar.of(1), new long[] {2});
  private final View three =
      Factories.full(second, "ones", DType.I64, Scalar.of(1), new long[] {3});

  @AfterEach
  void close() {
    engine.close();
  }

  @Test
  void busyWindowsTakeTurnsTaskByTask() {
    View last = engine.inspect((_, _) -> pileUp());
    Pause.until(() -> lengths.size() >= PILED);
    assertThat(IntStream.range(1, PILED).filter(i -> !lengths.get(i).equals(lengths.get(i - 1))))
        .hasSizeGreaterThan(PILED / 2);
    assertThat(new Reading(second, last).asLongs()).containsExactly(1, 2, 3);
  }

  @Test
  void aFailureOnTheInterleaversThreadReachesTheCallers() {
    View last =
        engine.inspect((_, _) -> {
          View view = pileUp();
          broken = true;
          return view;
        });
    assertThatThrownBy(() -> new Reading(second, last).asLongs())
        .isInstanceOf(HotlaneException.class)
        .hasMessageContaining("the card broke");
  }

  @Test
  void afterAReadTheFirstTaskIsNotKeptWaiting() {
    new Reading(first, two).asLongs();
    engine.watch(first, _ -> {}); // Keeps the timer away.
    Rows.cumsum(first, two, 0);
    assertThat(lengths).containsExactly(2);
  }

  /** Calls until both windows are left to the interleaver, and returns the last result. */
  private View pileUp() {
    View last;
    do {
      lengths.clear();
      Rows.cumsum(first, two, 0);
      last = Rows.cumsum(second, three, 0);
    } while (Math.min(waiting(first), waiting(second)) < PILED);
    return last;
  }

  private static long waiting(Window window) {
    return window.tail() - window.backlog.head();
  }

  private Backend noting() {
    return (Backend)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {Backend.class},
            (_, method, arguments) -> {
              if (arguments != null && arguments[0] instanceof Task.Scan scan) {
                if (broken) {
                  throw new HotlaneException("the card broke");
                }
                lengths.add(scan.length());
              }
              return method.invoke(cpu, arguments);
            });
  }
}
