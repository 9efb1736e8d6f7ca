package dev.hotlane.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.hotlane.cli.Main;
import dev.hotlane.cli.Outcome;
import dev.hotlane.cli.bench.programs.Program;
import dev.hotlane.jit.WorkerImage;
import dev.hotlane.plan.Graph;
import dev.hotlane.plan.Planner;
import java.io.File;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The {@code streams} and {@code tasks} workloads. */
class JobsTest {
  private static final Path STAND_INS =
      Path.of("../hotlane-core/src/test/resources/dev/hotlane/host").toAbsolutePath();

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({
    "VEC, 3, 4.8",
    "BLACK_SCHOLES, 10, 12.8",
    "ENSEMBLE, 10, 3.1",
    "IMAGE, 11, 11.6",
    "CNN, 8, 7.1",
    "GELU_TREE, 17, 19.2",
    "GATES, 14, 17.6"
  })
  void theProgramsHaveTheirShapes(Program program, int kernels, double gigabytes) {
    Graph graph = program.sketch(1, true).graph();
    assertThat(graph.launches()).hasSize(kernels);
    assertThat(Planner.serial(graph).peakBytes() / 1e9)
        .isBetween(0.99 * gigabytes, 1.01 * gigabytes);
  }

  @Test
  void overBothGridsThePlansSaveAQuarterAndTheLeastAHalf() {
    var usual = new DoubleSummaryStatistics();
    var least = new DoubleSummaryStatistics();
    for (Program program : Program.values()) {
      for (boolean narrow : new boolean[] {true, false}) {
        Graph graph = program.sketch(JobMethod.DEFAULT_SCALE, narrow).graph();
        double serial = (double) Planner.serial(graph).peakBytes();
        usual.accept((double) new Planner(graph).within(Long.MAX_VALUE).peakBytes() / serial);
        least.accept((double) new Planner(graph).leastBytes() / serial);
      }
    }
    assertThat(usual.getAverage()).isLessThan(0.75);
    assertThat(least.getAverage()).isLessThan(0.5);
  }

  /** NVRTC compiles every kernel, and the fake driver runs the same sources as g++ built them. */
  @Test
  void everyProgramGivesRightResultsOnTheFakeDriver() throws Exception {
    assumeTrue(Files.isDirectory(STAND_INS), "skipped: it needs the source tree");
    var source = new StringBuilder(resource("loops.cuh"));
    for (Program program : Program.values()) {
      source.append(resource(program + ".cu"));
    }
    Files.writeString(folder.resolve("kernels.cu"), source);
    String kernels =
        Pattern.compile("(?m)^KERNEL (\\w+)")
            .matcher(source)
            .results()
            .map(found -> "K(" + found.group(1) + ")")
            .collect(Collectors.joining());
    var build =
        new ArrayList<>(
            List.of("g++ -std=c++17 -shared -fPIC -pthread -I. -DARGUMENT_BYTES=0".split(" ")));
    build.addAll(
        List.of("-DKERNELS=" + kernels, STAND_INS + "/libcuda.cpp", "-olibcuda.so.1", "-ldl"));
    run(build);
    Path worker = folder.resolve(WorkerImage.resourceName("worker", 90));
    Files.createDirectories(worker.getParent());
    Files.writeString(worker, "so:jobs never launch the worker\0");
    var bench =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                folder + File.pathSeparator + System.getProperty("java.class.path"),
                Main.class.getName(),
                "bench",
                "streams/image/narrow",
                "tasks/8:8",
                "--device=cuda:2",
                "--scale=1e-5",
                "--seconds=0.001",
                "--json=results.json"));
    for (Program program : Program.values()) {
      bench.add("streams/" + program + "/full");
    }
    run(bench);
    List<JsonObject> rows = rows(folder.resolve("results.json"));
    assertThat(rows).filteredOn(row -> is(row, "metric", "median_us")).hasSize(7 * 4 + 4 + 3);
    assertThat(rows).filteredOn(row -> is(row, "metric", "peak_bytes")).hasSize(7 * 4 + 4);
    assertThat(rows).allMatch(row -> is(row, "device", "Fake 2 (cuda:2)"));
  }

  @Test
  void aSimulationSaysThatItIsOne() throws Exception {
    Path json = folder.resolve("results.json");
    Outcome outcome =
        Outcome.of("bench", "tasks", "--simulate=4x40g", "--device=cpu", "--json=" + json);
    assertThat(outcome.succeeded().out())
        .startsWith("Device: simulated 4x40g")
        .contains("SIMULATED");
    assertThat(rows(json)).hasSize(4 * 3 * 2).allMatch(row -> is(row, "device", "simulated 4x40g"));
  }

  @Test
  void oneCardRunsSimulatedJobsInTurnAndEnoughCardsRunThemAtOnce() {
    List<Program> three = List.of(Program.GATES, Program.GATES, Program.GATES);
    long one = Planner.serial(Program.GATES.sketch(1, true).graph()).nanos();
    long room = 40L << 30;
    assertThat(new Simulation(List.of(room), Contender.ONE_AT_A_TIME).makespan(three))
        .isEqualTo(3 * one);
    assertThat(new Simulation(List.of(room), Contender.CASE).makespan(three)).isEqualTo(2 * one);
    assertThat(new Simulation(List.of(room, room), Contender.CASE).makespan(three)).isEqualTo(one);
  }

  @Test
  void withoutACardNothingIsMeasuredAndBadOptionsAreRefused() {
    assertThat(
            Outcome.of("bench", "streams/vec/full", "tasks/8:8", "--device=cpu").succeeded().out())
        .contains("not measured: it needs a CUDA card");
    Outcome.of("bench", "chain", "--simulate=4x40g", "--device=cpu")
        .assertRefused(2, "--simulate is for tasks");
    Outcome.of("bench", "streams", "--scale=0", "--device=cpu").assertRefused(2, "--scale");
    assertThat(Outcome.of("bench", "tasks/8:8", "--simulate=1x2g", "--device=cpu").out())
        .contains("can never fit");
  }

  private static boolean is(JsonObject row, String field, String value) {
    return row.get(field).getAsString().equals(value);
  }

  private static List<JsonObject> rows(Path json) throws Exception {
    return JsonParser.parseString(Files.readString(json)).getAsJsonArray().asList().stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }

  private static String resource(String name) throws Exception {
    try (InputStream in = Program.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private void run(List<String> command) throws Exception {
    Path log = folder.resolve("log");
    var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    builder.environment().merge("LD_LIBRARY_PATH", "" + folder, (old, own) -> own + ":" + old);
    builder.environment().put("HOTLANE_SOCKET", folder.resolve("no-daemon").toString());
    Process process = builder.redirectOutput(log.toFile()).start();
    try {
      assertThat(process.waitFor(4, TimeUnit.MINUTES)).as("it exits").isTrue();
      assertThat(process.exitValue()).as(Files.readString(log)).isZero();
    } finally {
      process.destroyForcibly();
    }
  }
}
