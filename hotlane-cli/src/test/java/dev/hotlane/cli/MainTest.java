package dev.hotlane.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hotlane.Finding;
import dev.hotlane.Hotlane;
import java.lang.ProcessBuilder.Redirect;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MainTest {
  @Test
  void helpNamesEveryCommand() {
    assertThat(Outcome.of("--help").succeeded().out())
        .contains("generate", "chat", "embed", "doctor", "bench", "run", "status", "daemon");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"generate", "chat", "embed", "doctor", "bench", "run", "status", "daemon"})
  void everyCommandHasHelp(String command) {
    assertThat(Outcome.of(command, "--help").succeeded().out())
        .startsWith("Usage: hotlane " + command);
  }

  @Test
  void completionOffersCommandsAndTheirOptions() throws Exception {
    String ask =
        """
        COMP_WORDS=(hotlane %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMP_LINE=${COMP_WORDS[*]}
        _complete_hotlane; echo "${COMPREPLY[*]}"
        """;
    String script = Outcome.of("completion").succeeded().out();
    Process bash = new ProcessBuilder("bash").redirectError(Redirect.DISCARD).start();
    try (var in = bash.outputWriter()) {
      in.write(script + ask.formatted("gen") + ask.formatted("doctor --f"));
    }
    assertThat(bash.inputReader().lines()).containsExactly("generate", "--fix");
  }

  @Test
  void aMissingOrUnknownCommandIsOneLine() {
    Outcome.of().assertRefused(2, "hotlane --help");
    Outcome.of("gene\nrate").assertRefused(2, "gene rate", "hotlane --help");
  }

  @ParameterizedTest
  @ValueSource(strings = {"generate", "bench"})
  void aCardThatIsNotThereIsAnErrorAndNoFallBack(String command) {
    Outcome outcome = Outcome.of(command, "chain", "--device", "cuda:99");
    assertThat(outcome.status()).isNotZero();
    assertThat(outcome.out()).isEmpty();
    assertThat(outcome.err()).hasLineCount(1).startsWith("hotlane: ").containsIgnoringCase("cuda");
  }

  @Test
  void theStackTraceIsThereOnRequest() {
    assertThat(Outcome.of("generate", "Hi", "--top-k=-1", "--stack-trace").err())
        .startsWith("hotlane: top-k")
        .contains("at dev.hotlane.cli.GenerateCommand");
  }

  @Test
  void doctorReportsEveryFindingWithItsRemedy() {
    String report = Outcome.of("doctor").succeeded().out();

    assertThat(report).contains(Runtime.version().toString(), "NVRTC", "cuBLAS", "Hotlane runs on");
    for (Finding finding : Hotlane.diagnose()) {
      assertThat(report.lines())
          .anyMatch(line ->
              line.startsWith(finding.ok() ? "ok" : "missing")
                  && line.contains(finding.component()));
      assertThat(report).contains(finding.remedy());
    }
  }
}
