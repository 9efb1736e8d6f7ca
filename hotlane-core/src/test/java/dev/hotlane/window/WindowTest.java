package dev.hotlane.window;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.DType;
import dev.hotlane.cpu.CpuBackend;
import dev.hotlane.eager.Factories;
import dev.hotlane.eager.InPlace;
import dev.hotlane.eager.Pointwise;
import dev.hotlane.eager.Reading;
import dev.hotlane.eager.Scalar;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One thread plays several, each with a window, so that it can stage their races. */
class WindowTest {
  private final Engine engine = new Engine(new CpuBackend(1), Long.MAX_VALUE);
  private final Window home = engine.newWindow();
  private final Window other = engine.newWindow();

  @AfterEach
  void close() {
    engine.close();
  }

  @Test
  void aWriteOfOnePartIsNotHiddenByAnotherThreadsWriteOfTheRest() {
    View whole = Factories.full(home, "zeros", DType.I64, Scalar.of(0), new long[] {2});
    Storage storage = (Storage) whole.value();
    var late = new AtomicBoolean();
    engine.watch(
        other,
        _ -> {
          if (late.getAndSet(false)) { // The home thread had looked before it was shared.
            Guest guest = storage.guest;
            storage.guest = null;
            InPlace.fill(home, element(whole, 0), Scalar.of(1));
            storage.guest = guest;
          }
        });
    other.beforeRead(storage);
    late.set(true);
    engine.flush(other);
    InPlace.fill(other, element(whole, 1), Scalar.of(2));

    other.beforeRead(storage);
    assertThat(new Reading(other, element(whole, 0)).asCell(DType.I64)).isEqualTo(1);
  }

  /** A step reads or writes one of two elements, from any window; a read is looked at last. */
  @ParameterizedTest
  @ValueSource(ints = {2, 3})
  void readsAndWritesFromSeveralWindowsKeepTheirOrder(int windows) {
    List<Window> all = List.of(home, other, engine.newWindow()).subList(0, windows);
    var random = new SplittableRandom(windows);
    for (int round = 0; round < 300; round++) {
      View whole = Factories.full(home, "zeros", DType.I64, Scalar.of(0), new long[] {2});
      long[] held = new long[2];
      var copies = new LinkedHashMap<View, Long>();
      for (int step = 1; step <= 8; step++) {
        Window window = all.get(random.nextInt(windows));
        int index = random.nextInt(2);
        window.beforeRead((Storage) whole.value());
        if (random.nextBoolean()) {
          InPlace.fill(window, element(whole, index), Scalar.of(step));
          held[index] = step;
        } else {
          copies.put(Pointwise.convert(window, element(whole, index), DType.I64), held[index]);
        }
      }
      for (View copy : copies.sequencedKeySet().reversed()) {
        assertThat(new Reading(((Storage) copy.value()).home, copy).asCell(DType.I64))
            .as("round %d", round)
            .isEqualTo(copies.get(copy));
      }
    }
  }

  @Test
  void writesToWhatAnotherThreadMadeWaitInTheirWindowAndLeaveTheOthersAlone() {
    View whole = Factories.full(home, "zeros", DType.I64, Scalar.of(0), new long[] {2});
    Window busy = engine.newWindow();
    Factories.full(busy, "zeros", DType.I64, Scalar.of(0), new long[] {2});
    other.beforeRead((Storage) whole.value());
    InPlace.fill(other, element(whole, 0), Scalar.of(1));
    assertThat(List.of(other, busy)).allMatch(Window::hasCalls);
  }

  private static View element(View vector, int index) {
    return vector.with(new Layout(new int[] {1}, new int[] {1}, index));
  }
}
