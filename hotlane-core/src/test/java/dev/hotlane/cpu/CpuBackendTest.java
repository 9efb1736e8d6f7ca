package dev.hotlane.cpu;

import static dev.hotlane.DType.F32;
import static dev.hotlane.DType.I32;
import static dev.hotlane.cpu.Rig.apply;
import static dev.hotlane.cpu.Rig.doubles;
import static dev.hotlane.cpu.Rig.plain;
import static dev.hotlane.cpu.Rig.view;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.QueueState;
import dev.hotlane.memory.Block;
import dev.hotlane.memory.MemorySource;
import dev.hotlane.op.Opcode;
import dev.hotlane.schedule.History;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.io.File;
import java.lang.foreign.MemorySegment;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class CpuBackendTest {
  private static final long GRANULE = MemorySource.GRANULE;

  @AutoClose private final Rig rig = new Rig();

  private final CpuBackend backend = rig.fastest;

  @Test
  void aTicketCountsTasksAndIsReachedAtOnce() {
    rig.store(plain(rig.of(F32, 1)));
    rig.store(plain(rig.of(F32, 2)));

    assertThat(backend.ticket()).isEqualTo(2);
    assertThat(backend.finished()).isEqualTo(2);
    assertThat(backend.queueState()).isEqualTo(new QueueState(2, 2, 2));
  }

  @Test
  void reservedMemoryHoldsWhatIsUploaded() {
    long address = backend.reserve(GRANULE);
    assertThat(address).isPositive();
    assertThat(address % Block.ALIGNMENT).isZero();
    long last = address + GRANULE - Block.ALIGNMENT;
    int[] sent = IntStream.range(0, Block.ALIGNMENT / Integer.BYTES).toArray();
    int[] received = new int[sent.length];

    backend.upload(MemorySegment.ofArray(sent), new Block(last, Block.ALIGNMENT, new History()));
    backend.download(
        new Operand(Operand.Kind.MEMORY, I32, null, last, Block.ALIGNMENT, new int[] {1}),
        MemorySegment.ofArray(received));
    backend.release(address, GRANULE);

    assertThat(received).isEqualTo(sent);
  }

  @Test
  void neverPromisesMoreMemoryThanThereIs() {
    assertThat(backend.totalBytes()).isGreaterThan(GRANULE);
    assertThat(backend.reserve((backend.totalBytes() / GRANULE + 1) * GRANULE)).isZero();

    var heap = new NativeHeap(3 * GRANULE);
    long first = heap.reserve(2 * GRANULE);
    assertThat(heap.reserve(2 * GRANULE)).isZero();
    heap.release(first, 2 * GRANULE);
    long second = heap.reserve(3 * GRANULE);
    assertThat(second).isPositive();
    heap.release(second, 3 * GRANULE);
  }

  @Test
  void refusesWorkOnceClosed() {
    Operand x = rig.of(F32, 1);
    assertThat(backend.alive()).isTrue();

    backend.close();

    assertThat(backend.alive()).isFalse();
    assertThat(backend.finished()).isZero();
    assertThatThrownBy(() -> backend.submit(new Task.Map(plain(x), x)))
        .isInstanceOf(IllegalStateException.class);
  }

  /** It runs on a thread of its own, where a failure would only be printed. */
  @Test
  void theWarmUpEndsCleanly() {
    assertThatCode(WarmUp::run).doesNotThrowAnyException();
  }

  @Test
  void needsAThread() {
    assertThatThrownBy(() -> new CpuBackend(0))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining("not 0");
  }

  @Test
  void runsInAJvmWithoutTheVectorApi() throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--limit-modules=java.base",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                location(CpuBackend.class) + File.pathSeparator + location(Rig.class),
                BareJvm.class.getName())
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);

    assertThat(process.waitFor()).as(output).isZero();
    assertThat(output).contains("vectors false: [55.0] [1.0]");
  }

  private static Path location(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  static final class BareJvm {
    private BareJvm() {}

    public static void main(String[] arguments) {
      try (var rig = new Rig()) {
        Operand x = rig.of(F32, 1, 2, 3, 4, 5);
        Operand square =
            rig.run(
                F32,
                1,
                out ->
                    new Task.MatVec(
                        new int[0], 1, 5, plain(x), null, view(x, 5, 1), null, out, null));
        Operand one = rig.store(apply(Opcode.EXP, F32, rig.of(F32, 0)));
        System.out.printf(
            "vectors %s: %s %s%n",
            Kernels.VECTORS, Arrays.toString(doubles(square)), Arrays.toString(doubles(one)));
      }
    }
  }
}
