package dev.hotlane.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.hotlane.DType;
import dev.hotlane.Device;
import dev.hotlane.cli.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BenchCommandTest {
  @Test
  void printsATableAndWritesJson(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("results.json");
    Outcome outcome =
        Outcome.of(
            "bench",
            "roundtrip",
            "chain/1024",
            "--only=hotlane",
            "--seconds=0.01",
            "--device=" + Outcome.DEVICE,
            "--json=" + file);

    assertThat(outcome.succeeded().out())
        .startsWith("Device: ")
        .containsPattern(
            "roundtrip/1024 +hotlane +[\\d,.]+ +[\\d,.]+ +[\\d.]+ +[\\d.]+ tasks a step")
        .containsPattern("with the (serial|parallel|G1|ZGC|Shenandoah) collector")
        .contains("chain/1024")
        .doesNotContain("chain/4096", "torch");
    List<JsonObject> rows =
        JsonParser.parseString(Files.readString(file)).getAsJsonArray().asList().stream()
            .map(JsonElement::getAsJsonObject)
            .toList();
    assertThat(rows)
        .allMatch(row -> row.get("value").getAsDouble() > 0)
        .extracting(
            row -> row.get("workload").getAsString() + " " + row.get("metric").getAsString())
        .containsExactly(
            "roundtrip median_us", "roundtrip p99_us", "chain median_us", "chain p99_us");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          2 | chains                    | unknown workload or case 'chains'
          2 | chain/7                   | chain/1024
          2 | --only=jax                | unknown system 'jax'
          2 | --only=torch-graph        | torch-graph needs a CUDA device
          2 | --only=torch-sdpa         | torch-sdpa runs none of
          2 | --seconds=0               | --seconds must be
          2 | --time-limit=NaN          | --time-limit must be
          2 | --json=chain              | is a workload
          1 | --json=/no/such/file.json | cannot write /no/such/file.json
          """)
  void badRequestsAreRefusedBeforeAnythingIsTimed(int status, String argument, String message) {
    Outcome.of("bench", "roundtrip", "--device=cpu", argument).assertRefused(status, message);
  }

  @Test
  void resultsReplaceNoOtherKindOfFile(@TempDir Path folder) throws IOException {
    Path notes = Files.writeString(folder.resolve("notes"), "mine");
    Outcome.of("bench", "roundtrip", "--json=" + notes).assertRefused(2, "holds something else");
    assertThat(notes).hasContent("mine");
    Path both = folder.resolve("both.json");
    Outcome.of("bench", "roundtrip", "--json=" + both, "--trace=" + both)
        .assertRefused(2, "cannot be the trace");
  }

  @Test
  void tracesOneCaseAndSaysWhatThatCosts(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("trace.json");
    String trace = "--trace=" + file;
    Outcome.of("bench", "chain", "--device=cpu", trace).assertRefused(2, "--trace needs one case");
    Outcome.of("bench", "energy/idle", "--device=cpu", trace).assertRefused(2, "steps are timed");
    Outcome.of("bench", "roundtrip", "--device=cpu", "--only=torch-eager", trace)
        .assertRefused(2, "needs hotlane");
    assertThat(file).doesNotExist();

    Outcome outcome =
        Outcome.of(
            "bench",
            "roundtrip",
            "--only=hotlane",
            "--seconds=0.01",
            "--device=" + Outcome.DEVICE,
            trace);
    assertThat(outcome.succeeded().out()).containsPattern("traced: [+-][\\d.]+% on [\\d,.]+ us");
    assertThat(outcome.err()).containsOnlyOnce("Traced ");
    assertThat(JsonParser.parseString(Files.readString(file)).toString()).contains("\"map\"");
  }

  @Test
  void theCostOfTracingComparesEachTurnWithItsNeighbour() {
    assertThat(Traced.cost(turns(102, 208, 450), turns(100, 200, 300)))
        .isEqualTo("traced: +4.0% on 200.0 us, from +2.0% to +50.0%");
  }

  private static List<Session.Samples> turns(long... micros) {
    return LongStream.of(micros)
        .mapToObj(each -> new Session.Samples(new long[] {each * 1000}, each * 1000, ""))
        .toList();
  }

  @Test
  void listsTheCases() {
    assertThat(Outcome.of("bench", "--list").succeeded().out())
        .containsPattern("attention/flash +default +\\[torch-sdpa]")
        .hasLineCount(Catalog.CASES.size());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cuda | decode           | 135M 1B 135M-x8 135M-b8
          cpu  | decode           | 135M
          cpu  | decode/1B        | 1B
          cuda | decode/135M      | 135M
          cpu  | mixed            | plain
          cpu  | mixed/gemm       | gemm gemm/alone gemm/inside
          cuda | sweep/sum        | sum/2^0 sum/2^10 sum/2^14 sum/2^18 sum/2^22 sum/2^26
          cuda | slice/chain/14   | chain/14
          cuda | processes/8      | 8/at-once 8/in-turn
          """)
  void aNameSelectsWhatIsUnderItButSparesACpuTheLargeCases(
      String device, String name, String cases) {
    assertThat(Catalog.select(List.of(name, name), Device.parse(device)))
        .map(Case::name)
        .containsExactly(cases.split(" "));
  }

  @Test
  void longWorkloadsAndSlowBaselinesRunOnlyByName() {
    List<Case> cases = Catalog.select(List.of(), Device.cuda(0));
    assertThat(cases)
        .map(Case::workload)
        .doesNotContain("sweep", "prefill", "energy", "slice", "processes");
    Function<Set<Contender>, Plan> plan =
        named -> new Plan(cases, named, Device.cuda(0), DType.BF16, Duration.ofSeconds(1), null);
    Contender compiled = Contender.TORCH_COMPILE_GRAPH;
    assertThat(plan.apply(Set.of()).casesOf(compiled))
        .map(Case::workload)
        .containsOnly("chain", "roundtrip", "attention");
    assertThat(plan.apply(Set.of(compiled)).casesOf(compiled))
        .map(Case::workload)
        .contains("mixed", "decode");
  }

  @Test
  void aCpuSaysWhatItCannotMeasure() {
    assertThat(
            Outcome.of("bench", "inject", "energy/idle", "--device=cpu", "--seconds=0.01")
                .succeeded()
                .out())
        .containsPattern("inject/first-result +hotlane +\\d.* definitions")
        .containsPattern("inject/native-ready .* not measured: the CPU back end has no native tier")
        .containsPattern(
            "inject/longest-stall .* not measured: the CPU back end has no native tier")
        .containsPattern("energy/idle +torch-eager .* not measured: the CPU has no energy counter");
  }
}
