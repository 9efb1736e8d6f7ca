package dev.hotlane.jit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hotlane.HotlaneException;
import dev.hotlane.ring.Worker;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Compiles the worker for real cards, which needs NVRTC but no GPU. Optimising it takes a minute
 * for each, and shows only the size of its stack, so that is left to {@link CudaToolchainTest}
 * unless {@code -Dhotlane.test.optimise=true} is given.
 */
class WorkerImageTest {
  private static final String NVRTC_12 = System.getenv("HOTLANE_TEST_NVRTC12");
  private static final Pattern USAGE =
      Pattern.compile("Used (\\d+) registers.*?(\\d+) bytes cumulative stack size(.*)");

  /** The driver sets aside this much device memory for every thread that the card can hold. */
  static final int MAX_STACK_BYTES = 1024;

  @Test
  void theWorkerKeepsItsBudgetOnEveryArchitecture() {
    Nvrtc nvrtc = installed();
    Stream.of(80, 90, 120).forEach(arch -> compileWithinBudget(nvrtc, arch));
  }

  @Test
  void nvrtc12CompilesItToo() {
    assumeTrue(NVRTC_12 != null, "skipped: HOTLANE_TEST_NVRTC12 names no folder with NVRTC 12");
    Nvrtc nvrtc = Nvrtc.open(12, List.of(Path.of(NVRTC_12)));
    assertThat(nvrtc.describe()).startsWith("12.");
    compileWithinBudget(nvrtc, 80);
  }

  @Test
  void deviceSourcesNeedNoToolkitHeadersAndKeepToTheirPlatformHeader() {
    WorkerImage.sources()
        .forEach((name, text) -> {
          assertThat(text).as(name).doesNotContain("__ldg", "ld.global.nc", "__restrict__", "trap");
          if (!name.equals("platform.cuh")) {
            assertThat(text).as(name).doesNotContain("asm", "threadIdx", "__sync", "__shfl");
          }
        });
  }

  @Test
  void aMissingNvrtcSaysWhatWasTriedAndWhatToDo(@TempDir Path empty) {
    assertThatThrownBy(() -> Nvrtc.open(13, List.of(empty)))
        .isInstanceOf(HotlaneException.class)
        .hasMessageContainingAll(
            "libnvrtc.so.13, libnvrtc.so.12", empty.toString(), "pip install", "HOTLANE_CUDA_LIBS")
        .hasMessageNotContaining("\n");
  }

  @Test
  void aRemedyNamesOnlyWhatTheSearchWillSee(@TempDir Path chosen) {
    assertThat(NativeLibrary.remedy(13, "a-package", List.of(chosen)))
        .contains("HOTLANE_CUDA_LIBS")
        .doesNotContain("--fix", "LD_LIBRARY_PATH");
    assertThat(NativeLibrary.remedy(13, "a-package", List.of(chosen, Path.of(""))))
        .contains("--fix", "LD_LIBRARY_PATH")
        .doesNotContain("HOTLANE_CUDA_LIBS");
  }

  @Test
  void anOlderDriverIsNotOfferedANewerNvrtc(@TempDir Path empty) {
    assertThatThrownBy(() -> Nvrtc.open(12, List.of(empty)))
        .hasMessageContainingAll("CUDA 12 driver", "nvidia-cuda-nvrtc-cu12")
        .hasMessageNotContaining("libnvrtc.so.13");
  }

  @Test
  void aCardThatNvrtcDoesNotKnowIsNamed() {
    Nvrtc nvrtc = installed();
    assertThatThrownBy(() -> WorkerImage.compile(nvrtc, 990))
        .hasMessageContainingAll("sm_990", "newer NVRTC");
  }

  @Test
  void aCompilerErrorCarriesTheLog() {
    Nvrtc nvrtc = installed();
    assertThatThrownBy(() -> nvrtc.compile("a.cu", Map.of("a.cu", "nonsense;"), 90, List.of()))
        .hasMessageContainingAll("could not compile a.cu", "a.cu(1)");
  }

  private static void compileWithinBudget(Nvrtc nvrtc, int arch) {
    boolean canHurry = nvrtc.major() > 12 || nvrtc.version().equals("12.9");
    boolean optimised = Boolean.getBoolean("hotlane.test.optimise") || !canHurry;
    Nvrtc.Output output =
        optimised
            ? WorkerImage.compile(nvrtc, arch, "--ptxas-options=-v")
            : WorkerImage.compile(nvrtc, arch, "--ptxas-options=-v", "--Ofast-compile=max");
    assertThat(output.cubin()).startsWith(0x7f, 'E', 'L', 'F');
    assertThat(output.log()).doesNotContain("warning");
    Matcher usage = USAGE.matcher(output.log());
    assertThat(usage.find()).as(output.log()).isTrue();
    assertThat(Integer.parseInt(usage.group(1)))
        .isLessThanOrEqualTo(Worker.MAX_REGISTERS_PER_THREAD);
    if (optimised) {
      assertThat(Integer.parseInt(usage.group(2))).isLessThanOrEqualTo(MAX_STACK_BYTES);
    }
    assertThat(usage.group(3)).as("shared memory outside the arena").doesNotContain("smem");
  }

  static Nvrtc installed() {
    try {
      return Nvrtc.open();
    } catch (Unavailable e) {
      return abort("skipped: " + e.getMessage());
    }
  }
}
