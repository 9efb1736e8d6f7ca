package dev.hotlane.cli;

import dev.hotlane.Finding;
import dev.hotlane.Hotlane;
import dev.hotlane.cli.install.Installer;
import dev.hotlane.cuda.Doctor;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** {@code hotlane doctor}. A machine without a GPU is in good health: it runs on the CPU. */
@Command(
    name = "doctor",
    description =
        "Report Java, the driver, NVRTC, cuBLAS and the cards, and what to do about any that is missing.")
final class DoctorCommand implements Callable<Integer> {
  private static final List<String> FIXABLE = List.of("NVRTC", "nvJitLink");

  @Option(
      names = "--fix",
      description =
          "If NVRTC or nvJitLink is missing, download NVIDIA's packages of both (130 MB) into the cache. NVIDIA's licence applies to them.")
  boolean fix;

  private final Terminal terminal;
  private final PrintWriter out;
  private final boolean vectors;

  DoctorCommand(Terminal terminal, boolean vectors) {
    this.terminal = terminal;
    this.out = terminal.out();
    this.vectors = vectors;
  }

  @Override
  public Integer call() throws IOException {
    List<Finding> findings = fix ? repair() : Hotlane.diagnose();
    String java =
        "%s (%s) in %s"
            .formatted(
                Runtime.version(),
                System.getProperty("java.vendor"),
                System.getProperty("java.home"));
    print(new Finding("Java", true, java, ""));
    print(
        vectors
            ? new Finding("Vector API", true, "loaded, for the CPU back end", "")
            : new Finding(
                "Vector API",
                false,
                "not loaded, so the CPU back end is slower",
                "set HOTLANE_JAVA_OPTS=--add-modules=jdk.incubator.vector"));
    findings.forEach(this::print);
    try (Hotlane gpu = Hotlane.open();
        var _ = gpu.scope()) {
      float sum = gpu.tensor(new float[] {1, 2, 3}).mul(2).sum().toFloat();
      if (sum != 12) {
        throw new IllegalStateException("2 + 4 + 6 came to " + sum + " on " + gpu.description());
      }
      out.println("Hotlane runs on " + gpu.description());
    }
    return 0;
  }

  private List<Finding> repair() throws IOException {
    if (!needRepair(Hotlane.diagnose())) {
      terminal.err().println("NVRTC and nvJitLink are there already");
      return Hotlane.diagnose();
    }
    Path folder;
    try (var bar = new ProgressBar(terminal.err(), terminal.redraws())) {
      folder = Installer.install(Doctor.suitableMajor(), System.getenv(), bar, terminal.err());
    }
    terminal.err().println("Installed NVRTC and nvJitLink in " + folder);
    List<Finding> findings = Hotlane.diagnose();
    if (needRepair(findings)) {
      throw new IOException("they cannot be loaded from there; `hotlane doctor` gives the cause");
    }
    return findings;
  }

  private static boolean needRepair(List<Finding> findings) {
    return findings.stream().anyMatch(found -> !found.ok() && FIXABLE.contains(found.component()));
  }

  private void print(Finding finding) {
    String line = "%-8s %-11s %s%n";
    out.printf(line, finding.ok() ? "ok" : "missing", finding.component(), finding.detail());
    if (!finding.remedy().isEmpty()) {
      out.printf(line, "", "", "fix: " + finding.remedy());
    }
  }
}
