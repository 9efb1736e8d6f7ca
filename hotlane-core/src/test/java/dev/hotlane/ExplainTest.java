package dev.hotlane;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

class ExplainTest extends OnEveryTarget {
  private record Row(
      String task, String operator, String lanes, String code, String waits, String work) {}

  @Test
  void showsWhatWasFusedIntoEachTask() {
    Tensor x = gpu.randn(DType.BF16, 1, 64);
    Tensor w = gpu.randn(DType.BF16, 64, 64);
    String text =
        gpu.explain(() ->
            x.rmsNorm(null, 1e-5).linear(w).silu().add(x).mul(2).softmax(-1).argmax().toInt());

    assertThat(text).startsWith("3 tasks and 1 copy on " + device() + "; ");
    assertThat(rows(text))
        .map(Row::work)
        .containsExactly(
            "rmsNorm, matmul, silu, add, mul (1x64 by 64x64 bf16)",
            "softmax (1x64 bf16)",
            "argmax (1x64 bf16)",
            "read (8 bytes)");
    assertThat(rows(text).getFirst().code()).isIn("bytecode", "native");
    assertThat(rows(text).get(1).code()).isEqualTo("built-in");
    assertThat(rows(text).get(1).operator()).isEqualTo("rows");
  }

  @Test
  void manySmallProductsAreOneSum() {
    Tensor turns = gpu.randn(DType.F32, 300, 4, 4);
    assertThat(rows(gpu.explain(() -> turns.matmul(turns))))
        .map(Row::work)
        .singleElement()
        .asString()
        .startsWith("mul, sum (");
  }

  @Test
  void namesEveryKindOfWork() {
    Tensor q = gpu.randn(DType.F32, 1, 2, 3, 8);
    Tensor tall = gpu.randn(DType.F32, 16, 8);
    Tensor bias = gpu.randn(DType.F32, 16);
    Operator halve = gpu.define("halve", "x / 2", "x");
    String text =
        gpu.explain(() -> {
          tall.indexSelect(0, gpu.tensor(new long[] {1, 0}));
          q.scaledDotProductAttention(q, q);
          tall.linear(tall, bias);
          tall.abs().cumsum(-1);
          gpu.fuse();
          tall.layerNorm(null, null, 1e-5);
          halve.apply(tall).to(DType.F16);
          gpu.zeros(DType.I32, 5);
          tall.transpose(0, 1).contiguous();
        });

    assertThat(rows(text))
        .map(Row::work)
        .containsExactly(
            "upload (16 bytes)",
            "gather (16 f32)",
            "scaledDotProductAttention (1x2x3x8 over 3 keys, f32)",
            "abs, cumsum (16x8 f32)",
            "matmul with bias (16x8 by 8x16 f32)",
            "layerNorm (16x8 f32)",
            "div, to f16 (128 f16; holds a defined operator)",
            "fill (5 i32)",
            "copy (128 f32)");
  }

  @Test
  void agreesWithTheCountersOnWaits() {
    assumeTrue(target.hasWorker(), "skipped: on the CPU no task waits");
    Tensor x = gpu.randn(DType.F32, 64, 512).softmax(-1);
    Stats before = gpu.stats();
    String text = gpu.explain(() -> x.softmax(-1).cumsum(-1).sum());
    Stats after = gpu.stats();

    long kept = after.waitsKept() - before.waitsKept();
    assertThat(text.lines().findFirst().orElseThrow())
        .contains("; " + kept + " wait")
        .endsWith(" kept, " + (after.waitsRemoved() - before.waitsRemoved()) + " removed");
    List<Row> rows = allRows(text);
    assertThat(rows.getFirst().lanes()).matches("\\d+ from \\d+");
    assertThat(rows.get(1).waits().split(" ")).contains(rows.getFirst().task());
    assertThat(rows.stream().flatMap(row -> List.of(row.waits().split(" ")).stream()))
        .filteredOn(wait -> !wait.equals("-"))
        .hasSize((int) kept);
  }

  @Test
  void saysWhenAProductGoesToTheLibrary() {
    Tensor ones = gpu.ones(DType.F32, 9, 8192);
    Tensor bias = gpu.ones(DType.F32, 9);
    long before = gpu.stats().libraryLaunches();
    List<Row> rows = rows(gpu.explain(() -> ones.linear(ones, bias).sum().toFloat()));
    boolean library = gpu.stats().libraryLaunches() > before;

    assertThat(rows)
        .filteredOn(row -> row.work.equals("matmul with bias (9x8192 by 8192x9 f32)"))
        .map(Row::operator)
        .containsExactly(library ? "cuBLAS" : "mat_mul");
  }

  @Test
  void neitherAPauseNorAnotherThreadCutsTheRunOrIsMixedIn() {
    Tensor x = gpu.ones(DType.F32, 8);
    gpu.synchronize();
    String text =
        gpu.explain(() -> {
          Tensor y = x.neg();
          LockSupport.parkNanos(20_000_000);
          assertThat(CompletableFuture.supplyAsync(this::otherWork).join()).isEqualTo(36);
          y.abs().sum();
        });
    assertThat(rows(text)).map(Row::work).containsExactly("neg, abs, sum (1x8 f32)");
  }

  @Test
  void threadsMayExplainAtOnce() throws Exception {
    Concurrently.run(
        4,
        Thread.ofVirtual(),
        thread -> {
          for (int round = 0; round < 20; round++) {
            try (var _ = gpu.scope()) {
              int size = thread + 2;
              String text =
                  gpu.explain(() ->
                      assertThat(gpu.ones(DType.F32, size).neg().sum().toFloat()).isEqualTo(-size));
              assertThat(rows(text))
                  .map(Row::work)
                  .containsExactly("neg, sum (1x" + size + " f32)", "read (4 bytes)");
            }
          }
        });
  }

  @Test
  void aRunLongerThanAWindowIsListedWhole() {
    Tensor x = gpu.ones(DType.F32, 8);
    String text =
        gpu.explain(() -> {
          Tensor y = x;
          for (int i = 0; i < 500; i++) {
            y = y.neg();
          }
        });
    assertThat(text.split("neg", -1)).hasSize(501);
  }

  @Test
  void aLongListIsCutAndSaysSo() {
    assumeFalse(target.isSlow(), "skipped: too many tasks for the host build");
    Tensor x = gpu.ones(DType.F32, 8).softmax(0);
    String text =
        gpu.explain(() -> {
          for (int i = 0; i < 10_007; i++) {
            x.sum().close();
          }
        });
    assertThat(text).startsWith("10007 tasks").endsWith("\nand 7 more\n").hasLineCount(10_003);
  }

  @Test
  void failingOrNestedCodeLeavesItUsable() {
    assertThatThrownBy(() -> gpu.explain(() -> gpu.ones(DType.F32, 2).add(gpu.ones(DType.F32, 3))))
        .isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> gpu.explain(() -> gpu.explain(() -> {})))
        .isInstanceOf(IllegalStateException.class)
        .hasMessage("explain: this thread is already inside explain");
    assertThat(gpu.explain(() -> {}))
        .isEqualTo("0 tasks and 0 copies on " + device() + "; 0 waits kept, 0 removed\n");
  }

  private String device() {
    return target.hasWorker() ? gpu.description() : "CPU";
  }

  private float otherWork() {
    try (var _ = gpu.scope()) {
      return gpu.ones(DType.F32, 8).cumsum(0).sum().toFloat();
    }
  }

  /** Leaves out the further descriptors of a task, which depend on the card. */
  private static List<Row> rows(String text) {
    return allRows(text).stream().filter(row -> !row.work.equals("(the same, continued)")).toList();
  }

  private static List<Row> allRows(String text) {
    return text.lines()
        .skip(2)
        .map(line -> line.split(" {2,}"))
        .map(cells -> new Row(cells[0], cells[1], cells[2], cells[3], cells[4], cells[5]))
        .toList();
  }
}
