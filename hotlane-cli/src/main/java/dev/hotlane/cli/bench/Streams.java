package dev.hotlane.cli.bench;

import dev.hotlane.Hotlane;
import dev.hotlane.Job;
import dev.hotlane.JobQueue;
import dev.hotlane.admit.Bytes;
import dev.hotlane.cli.bench.programs.Instance;
import dev.hotlane.cli.bench.programs.Program;
import dev.hotlane.cli.bench.programs.RoundRobin;
import dev.hotlane.cli.bench.programs.Stock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** One program as one job: its time, from submitting until its outputs are back, and its peak. */
record Streams(Program program, boolean narrow, double scale) implements JobMethod {
  static List<Case> cases() {
    var cases = new ArrayList<Case>();
    for (Program program : Program.values()) {
      for (boolean narrow : new boolean[] {true, false}) {
        cases.add(
            Case.ofJobs(
                    "streams",
                    program + (narrow ? "/narrow" : "/full"),
                    new Streams(program, narrow, DEFAULT_SCALE))
                .against(Contender.HOTLANE_LEAST, Contender.SERIAL, Contender.ROUND_ROBIN));
      }
    }
    return cases;
  }

  @Override
  public JobMethod with(double other, List<Long> simulated) {
    return new Streams(program, narrow, other);
  }

  /** A runtime's peak only rises, so the plans run from the leanest up. */
  @Override
  public Map<Contender, Result> measure(Plan plan, List<Contender> systems, Stock stock) {
    var results = new EnumMap<Contender, Result>(Contender.class);
    if (!plan.device().isCuda()) {
      systems.forEach(system -> results.put(system, new Result.Skipped("it needs a CUDA card")));
      return results;
    }
    Instance instance = stock.get(program, scale, 0).as(program.sketch(scale, narrow));
    var leanestFirst = new ArrayList<>(systems);
    if (leanestFirst.remove(Contender.ROUND_ROBIN)) {
      try (var baseline = new RoundRobin(plan.device().index(), instance)) {
        Result.Timed timed = JobMethod.time(plan, List.of(instance), "a bare graph", baseline::run);
        results.put(Contender.ROUND_ROBIN, timed.withPeak(baseline.peakBytes()));
      }
    }
    leanestFirst.sort(Comparator.comparingLong(s -> planned(instance.job(), s).peakBytes()));
    try (Hotlane gpu = Hotlane.open(plan.options().withKernelsAllowed(true))) {
      for (Contender system : leanestFirst) {
        Job job = planned(instance.job(), system);
        Job replayed = job.withReplay(true);
        String note = "planned for " + Bytes.format(job.peakBytes());
        Result.Timed timed;
        try (JobQueue queue = stock.queue(gpu)) {
          timed =
              JobMethod.time(plan, List.of(instance), note, () -> queue.submit(replayed).join());
        }
        long peak = gpu.stats().peakBytes();
        results.put(
            system,
            peak <= job.peakBytes()
                ? timed.withPeak(peak)
                : new Result.Failed("it took " + peak + " bytes, and was " + note));
      }
    }
    return results;
  }

  private static Job planned(Job job, Contender system) {
    return switch (system) {
      case SERIAL -> job.withSerialPlan();
      case HOTLANE_LEAST -> job.withBudget(job.leastBytes());
      default -> job;
    };
  }
}
