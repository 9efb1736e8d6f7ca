package dev.hotlane;

import static java.util.Comparator.comparingLong;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hotlane.observe.Slice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TraceTest extends OnEveryTarget {
  private Path file;

  @BeforeEach
  void chooseFile(@TempDir Path folder) {
    file = folder.resolve("trace.json");
  }

  @Test
  void holdsJustTheTasksCalledWhileItWasOpen() throws IOException {
    Tensor x = gpu.randn(DType.F32, 4, 64).cumsum(-1);
    Trace trace = gpu.trace(file);
    try (trace) {
      x.softmax(-1).cumsum(-1).sum(); // Never read: closing waits for it.
    }
    x.cumsum(-1).sum().toFloat();

    List<Slice> slices = slices();
    assertThat(slices.stream().filter(Slice::isTile).sorted(comparingLong(Slice::task)))
        .map(Slice::name)
        .satisfies(names ->
            assertThat(names.stream().distinct().map(String::valueOf))
                .containsExactly("rows", "scan", "reduce"));
    assertThat(tasks(slices)).isEqualTo(3);
    assertThat(trace.records()).isEqualTo(slices.size());
    assertThat(trace.dropped()).isZero();
    assertThat(Files.readString(file))
        .contains(target.hasWorker() ? gpu.description() : "Lanes of CPU")
        .endsWith("}}\n]\n");
  }

  @Test
  void aLaneRunsOneTileAtATimeInOrder() throws Exception {
    Tensor x = gpu.randn(DType.F32, scaled(512, 24), 512).softmax(-1);
    long began = System.nanoTime();
    try (var _ = gpu.trace(file)) {
      Concurrently.run(
          3,
          Thread.ofPlatform(),
          _ -> {
            for (int i = 0; i < 10; i++) {
              try (var _ = gpu.scope()) {
                x.softmax(-1).cumsum(-1);
              }
            }
          });
    }
    long elapsed = System.nanoTime() - began;

    List<Slice> slices = slices();
    assertThat(tasks(slices)).isEqualTo(60);
    var lanes = slices.stream().filter(Slice::isTile).collect(groupingBy(Slice::track));
    assertThat(lanes).hasSizeGreaterThanOrEqualTo(target.hasWorker() ? 2 : 1);
    for (List<Slice> lane : lanes.values()) {
      long free = 0;
      for (Slice tile : lane.stream().sorted(comparingLong(Slice::task)).toList()) {
        assertThat(tile.start()).as("%s", tile).isBetween(free, tile.end());
        assertThat(tile.enqueued()).as("%s", tile).isBetween(1L, elapsed);
        free = tile.end();
      }
      assertThat(free).isBetween(1L, elapsed);
    }
  }

  @Test
  void showsStaysAndLibraryCalls() throws IOException {
    assumeTrue(target.hasWorker(), "skipped: the CPU has no worker");
    Tensor ones = gpu.ones(DType.F32, 9, 8192);
    long before = gpu.stats().libraryLaunches();
    try (var _ = gpu.trace(file)) {
      assertThat(ones.linear(ones).sum().toFloat()).isEqualTo(81 * 8192);
    }
    assertThat(slices()).map(Slice::track).contains("stay");
    assertThat(slices())
        .filteredOn(slice -> slice.track().equals("library call"))
        .hasSize((int) (gpu.stats().libraryLaunches() - before));
  }

  @Test
  void showsNativeCodeArrivingAsExplainDoes() throws IOException {
    assumeTrue(target.hasWorker(), "skipped: the CPU has no native code");
    try (Hotlane own =
            TestRuntimes.on(TestRuntimes.card(), TestRuntimes.options(), TestRuntimes.timing());
        var _ = own.scope()) {
      Tensor x = own.tensor(new float[] {1, 2});
      Operator cube = own.define("cube", "x * x * x", "x");
      Runnable call = () -> assertThat(cube.apply(x).toFloatArray()).containsExactly(1, 8);
      try (var _ = own.trace(file)) {
        assertThat(own.explain(call)).contains("bytecode").doesNotContain("native");
        TestRuntimes.eventually(
            () -> own.stats().compilations() + own.stats().failedCompilations() > 0);
        TestRuntimes.awaitCompiler();
        assertThat(own.explain(call)).contains("native").doesNotContain("bytecode");
      }
      assertThat(slices())
          .filteredOn(slice -> slice.name().equals("map"))
          .map(slice -> slice.fields().get("native") + " " + slice.fields().get("table"))
          .containsExactly("false 0", "true " + own.stats().tableVersion());
      assertThat(slices()).map(Slice::track).contains("compilation", "swap");
    }
  }

  @Test
  void aBadPathIsRefusedAtOnce() {
    Path absent = file.resolve("t.json");
    assertThatThrownBy(() -> gpu.trace(absent))
        .isInstanceOf(HotlaneException.class)
        .hasMessage("trace: cannot write " + absent + ": its folder does not exist");
    assertThatThrownBy(() -> gpu.trace(file.getParent()))
        .isInstanceOf(HotlaneException.class)
        .hasMessageContaining("directory");
    gpu.trace(file).close();
  }

  @Test
  void oneAtATimeAndARefusalSparesTheFile() throws IOException {
    Path other = Files.writeString(file.resolveSibling("other.json"), "precious");
    Trace first = gpu.trace(other.resolveSibling("first.json"));
    assertThatThrownBy(() -> gpu.trace(other))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageContaining("already being traced");
    assertThat(other).hasContent("precious");
    first.close();

    try (var _ = gpu.trace(file)) {
      first.close(); // It must not end the second.
      gpu.ones(DType.F32, 8).sum();
    }
    assertThat(slices()).filteredOn(Slice::isTile).map(Slice::name).contains("reduce");
  }

  @Test
  void closingTheRuntimeFinishesTheFile() throws IOException {
    Hotlane own = target.open();
    Trace trace = own.trace(file);
    own.ones(DType.F32, 8).sum();
    own.close();

    assertThat(slices()).map(Slice::name).contains("reduce");
    assertThat(Files.readString(file)).endsWith("]\n");
    trace.close();
    assertThatThrownBy(() -> own.trace(file)).hasMessage("the runtime is closed");
    assertThat(slices()).hasSize((int) trace.records());
  }

  private static long tasks(List<Slice> slices) {
    return slices.stream().filter(Slice::isTile).map(Slice::task).distinct().count();
  }

  private List<Slice> slices() throws IOException {
    return Slice.parse(Files.readString(file));
  }
}
