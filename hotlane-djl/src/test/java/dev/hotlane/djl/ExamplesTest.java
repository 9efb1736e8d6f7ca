package dev.hotlane.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.hotlane.Hotlane;
import dev.hotlane.jit.WorkerImage;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Runs the programs in examples/ from their source, as a user does. */
class ExamplesTest {
  private static final Path TOP = Path.of("..").toAbsolutePath();

  @TempDir Path scratch;

  private final Map<String, String> environment =
      new HashMap<>(
          Map.of("OPT_OUT_TRACKING", "true", "RUST_FLAVOR", "cpu", "DJL_OFFLINE", "true"));

  @BeforeEach
  void needsACompiler() {
    if (ModuleLayer.boot().findModule("jdk.compiler").isEmpty()) {
      System.err.println("SKIPPED: the examples need a whole JDK");
      abort("the examples need a whole JDK");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Tensors           | Nearest points: [3, 1];Their distances: [1.0, 1.0]
          LiveOperator      | [-2.0, -1.0, 0.5, 2.0];[0.0, -1.0, 0.5, 0.0];Rolled back: [-2.0, -1.0, 0.5, 2.0]
          ConjugateGradient | Heat in the middle: 1.000000
          DjlModel          | Engine Hotlane;Outputs: [0.0, 1.0, 1.0, 0.0]
          """)
  void prints(String name, String phrases) throws Exception {
    assertThat(example(name)).containsSubsequence(phrases.split(";", -1));
  }

  /** NVRTC compiles the kernels, and a fake driver runs them as g++ built them. */
  @Test
  void theKernelJobRunsOnTheFakeDriver() throws Exception {
    assumeTrue(
        Hotlane.diagnose().stream().anyMatch(each -> each.component().equals("NVRTC") && each.ok()),
        "skipped: it needs NVRTC");
    String program = Files.readString(TOP.resolve("examples/KernelJob.java"));
    Files.writeString(scratch.resolve("kernels.cu"), program.split("\"\"\"", -1)[1]);
    run(
        "g++",
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-I.",
        "-DARGUMENT_BYTES=0",
        "-DKERNELS=K(square)K(add)",
        TOP + "/hotlane-core/src/test/resources/dev/hotlane/host/libcuda.cpp",
        "-olibcuda.so.1",
        "-pthread",
        "-ldl");
    Path worker = scratch.resolve(WorkerImage.resourceName("worker", 90));
    Files.createDirectories(worker.getParent());
    Files.writeString(worker, "so:a job never launches the worker\0");
    environment.put("LD_LIBRARY_PATH", scratch.toString());
    environment.put("HOTLANE_CACHE", scratch.toString());
    environment.put("HOTLANE_SOCKET", scratch.resolve("no-daemon").toString());

    assertThat(example("KernelJob")).containsSubsequence("16384 bytes", "diagonal 2: 100.0");
  }

  private String example(String name) throws Exception {
    return run(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "--enable-native-access=ALL-UNNAMED",
        "-cp",
        scratch + File.pathSeparator + System.getProperty("java.class.path"),
        TOP + "/examples/" + name + ".java");
  }

  private String run(String... command) throws Exception {
    Path log = scratch.resolve("log");
    var builder = new ProcessBuilder(command).directory(scratch.toFile()).redirectErrorStream(true);
    builder.environment().putAll(environment);
    Process process = builder.redirectOutput(log.toFile()).start();
    try {
      assertThat(process.waitFor(5, TimeUnit.MINUTES)).as("%s ends", command[0]).isTrue();
    } finally {
      process.destroyForcibly();
    }
    assertThat(process.exitValue()).as(Files.readString(log)).isZero();
    return Files.readString(log);
  }
}
