package dev.hotlane.cli.bench;

import dev.hotlane.DType;
import dev.hotlane.Device;
import dev.hotlane.Hotlane;
import dev.hotlane.HotlaneException;
import dev.hotlane.cli.option.DeviceOption;
import dev.hotlane.cli.option.FloatType;
import dev.hotlane.cli.option.JsonFile;
import dev.hotlane.cli.option.SimulatedCards;
import dev.hotlane.cli.option.TraceOption;
import dev.hotlane.cli.soak.SoakCommand;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code hotlane bench}. */
@Command(
    name = "bench",
    description = "Time Hotlane beside PyTorch on the same device.",
    subcommands = SoakCommand.class,
    sortOptions = false)
public final class BenchCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "WORKLOAD[/CASE]",
      description = "What to run, such as chain or decode/135M. Default: those that --list marks.")
  List<String> names = List.of();

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--only",
      split = ",",
      paramLabel = "SYSTEM",
      description = "Run just these systems, such as hotlane,torch-graph.")
  List<String> only = List.of();

  @Option(
      names = "--json",
      paramLabel = "FILE",
      converter = JsonFile.class,
      description = "Also write the results there.")
  @Nullable Path json;

  @Option(
      names = "--dtype",
      paramLabel = FloatType.LABEL,
      description = "The type that models run in. Default: bf16 on a GPU, f32 on the CPU.")
  @Nullable FloatType dtype;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "How long to time each row. Default: 0.5.")
  double seconds = 0.5;

  @Option(
      names = "--time-limit",
      paramLabel = "S",
      description = "Give up on a baseline, or on native code, after this long. Default: by case.")
  @Nullable Double timeLimit;

  @Option(
      names = "--scale",
      paramLabel = "SHARE",
      description = "The size of the data in streams and tasks, up to 1. Default: 0.125.")
  double scale = JobMethod.DEFAULT_SCALE;

  @Option(
      names = "--simulate",
      paramLabel = "CARDS",
      description = "Run tasks on pretend cards, such as 4x40g, with a simulated clock.")
  @Nullable String simulate;

  @Mixin TraceOption trace = new TraceOption();

  @Option(names = "--list", description = "List the cases and their baselines, and run nothing.")
  boolean list;

  private final PrintWriter out;
  private final PrintWriter err;

  /** Makes the command, with the table going to {@code out} and progress to {@code err}. */
  public BenchCommand(PrintWriter out, PrintWriter err) {
    this.out = out;
    this.err = err;
  }

  @Override
  public Integer call() throws IOException {
    if (list) {
      Catalog.CASES.forEach(c -> out.println(describe(c)));
      return 0;
    }
    if (json != null && !Catalog.named(json.toString()).isEmpty()) {
      throw new IllegalArgumentException(
          "--json names a file to write, and '%s' is a workload".formatted(json));
    }
    trace.requireApartFrom(json, "file of --json");
    try (Hotlane gpu = device.open()) {
      Plan plan = plan(gpu.device());
      String where = simulate == null ? gpu.description() : "simulated " + simulate;
      var report = new Report(gpu.device().isCuda() || simulate != null ? where : "cpu");
      String heading =
          "Device: %s; language models in %s; Java %s with the %s collector"
              .formatted(where, plan.modelType(), Runtime.version(), collector());
      save(report);
      err.println("Using " + where);
      try {
        run(plan, gpu, report);
      } finally {
        out.println(heading);
        out.print(report.table());
        out.flush();
      }
      return judge(plan, report);
    }
  }

  private static String describe(Case c) {
    String set = Catalog.isDefault(c) ? "default" : "";
    String more = c.onRequest().isEmpty() ? "" : "; with --only " + new TreeSet<>(c.onRequest());
    return "%-28s %-7s %s%s".formatted(c, set, new TreeSet<>(c.baselines()), more);
  }

  /** The garbage collector, whose pauses show in the 99th percentiles. */
  private static String collector() {
    String name = ManagementFactory.getGarbageCollectorMXBeans().getFirst().getName();
    return switch (name) {
      case "Copy", "MarkSweepCompact" -> "serial";
      case "PS Scavenge", "PS MarkSweep" -> "parallel";
      default -> name.replaceFirst(" .*", "");
    };
  }

  private Plan plan(Device on) {
    DType usual = on.isCuda() ? DType.BF16 : DType.F32;
    List<Case> cases = scaled(Catalog.select(names, on));
    if (trace.isGiven() && !only.isEmpty() && !only.contains(Contender.HOTLANE.toString())) {
      throw new IllegalArgumentException("--trace needs hotlane among the systems of --only");
    }
    return new Plan(
        trace.isGiven() ? new Traced(trace, err).applyTo(cases) : cases,
        only.stream().map(Contender::parse).collect(Collectors.toSet()),
        on,
        dtype == null ? usual : dtype.dtype(),
        duration("--seconds", seconds),
        timeLimit == null ? null : duration("--time-limit", timeLimit));
  }

  private List<Case> scaled(List<Case> cases) {
    if (!(scale > 0 && scale <= 1)) {
      throw new IllegalArgumentException("--scale must be above 0 and at most 1, not " + scale);
    }
    if (simulate != null && !cases.stream().allMatch(c -> c.method() instanceof Tasks)) {
      throw new IllegalArgumentException("--simulate is for tasks alone");
    }
    List<Long> cards = simulate == null ? List.of() : SimulatedCards.parse(simulate);
    return cases.stream()
        .map(c -> c.method() instanceof JobMethod jobs ? c.by(jobs.with(scale, cards)) : c)
        .toList();
  }

  private static Duration duration(String option, double seconds) {
    if (!(seconds >= 0.001 && seconds <= 86_400)) {
      throw new IllegalArgumentException(option + " must be from 0.001 to 86400, not " + seconds);
    }
    return Duration.ofNanos((long) (seconds * 1e9));
  }

  private void run(Plan plan, Hotlane gpu, Report report) throws IOException {
    Run.Listener listener =
        (c, system, result) -> {
          report.add(c, system, result);
          save(report);
        };
    try (var run = new Run(plan, err, listener)) {
      // Being open and idle, this runtime keeps the card's context for those of the rows.
      run.measureHotlane();
      release(gpu);
      run.measureBaselines(Python.fromEnvironment());
    } catch (PythonDriver.NoPyTorchException e) {
      if (!plan.named().isEmpty()) {
        throw e;
      }
      err.println("Skipped the baselines: " + e.getMessage());
    }
  }

  /** The baselines get the card to themselves, and run even if Hotlane has broken down. */
  private void release(Hotlane gpu) {
    try {
      gpu.close();
    } catch (HotlaneException e) {
      err.println("Hotlane did not close cleanly: " + e.getMessage());
    }
  }

  /** Called after every row, so that a run that is cut short keeps what it measured. */
  private void save(Report report) throws IOException {
    if (json != null) {
      try {
        Files.writeString(json, report.json());
      } catch (IOException e) {
        throw new IOException("cannot write %s (%s)".formatted(json, e), e);
      }
    }
  }

  /** A baseline's failure shows in the table, and fails the command only if it was asked for. */
  private int judge(Plan plan, Report report) {
    List<String> failures =
        report.failures(plan.named().isEmpty() ? Set.of(Contender.HOTLANE) : plan.named());
    if (failures.isEmpty()) {
      return 0;
    }
    err.println("hotlane: failed: " + String.join(", ", failures));
    return 1;
  }
}
