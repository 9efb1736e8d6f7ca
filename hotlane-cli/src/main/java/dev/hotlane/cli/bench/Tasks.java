package dev.hotlane.cli.bench;

import dev.hotlane.Hotlane;
import dev.hotlane.Job;
import dev.hotlane.JobQueue;
import dev.hotlane.Options;
import dev.hotlane.cli.bench.programs.Instance;
import dev.hotlane.cli.bench.programs.Program;
import dev.hotlane.cli.bench.programs.Stock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Sixteen jobs with narrow grids, submitted at once: the time until the last has ended.
 *
 * @param large how many of them are over 8 GB at full size
 */
record Tasks(int large, double scale, List<Long> simulated) implements JobMethod {
  private static final int JOBS = 16;
  private static final double CAP_BYTES = 40e9;

  /** At a tiny scale the cap is still several of the pieces that memory comes in. */
  private static final long LEAST_CAP_BYTES = 16 << 20;

  /** More simulated cards than this get more jobs. */
  private static final int CARDS_PER_BATCH = 4;

  static List<Case> cases() {
    return IntStream.of(8, 10, 12, 14)
        .mapToObj(large ->
            Case.ofJobs(
                    "tasks",
                    large + ":" + (JOBS - large),
                    new Tasks(large, DEFAULT_SCALE, List.of()))
                .against(Contender.ONE_AT_A_TIME, Contender.CASE))
        .toList();
  }

  @Override
  public JobMethod with(double other, List<Long> cards) {
    return new Tasks(large, other, cards);
  }

  @Override
  public Map<Contender, Result> measure(Plan plan, List<Contender> systems, Stock stock) {
    var results = new EnumMap<Contender, Result>(Contender.class);
    if (!simulated.isEmpty()) {
      List<Program> jobs = arrivals(Math.ceilDiv(simulated.size(), CARDS_PER_BATCH));
      for (Contender system : systems) {
        double micros = (double) new Simulation(simulated, system).makespan(jobs) / 1e3;
        String note = "SIMULATED from guessed costs: " + jobs.size() + " jobs at full size";
        results.put(system, new Result.Timed(micros, micros, 0, Duration.ZERO, note));
      }
    } else if (plan.device().isCuda()) {
      measureOnCard(plan, systems, stock, results);
    } else {
      var skipped = new Result.Skipped("it needs a CUDA card, or --simulate");
      systems.forEach(system -> results.put(system, skipped));
    }
    return results;
  }

  /** The systems share a runtime and its kernels, so the first warms it for all. */
  private void measureOnCard(
      Plan plan, List<Contender> systems, Stock stock, Map<Contender, Result> results) {
    long cap = Math.max(LEAST_CAP_BYTES, (long) (CAP_BYTES * scale));
    Options options = plan.options().withKernelsAllowed(true).withMemoryLimit(cap);
    try (Hotlane gpu = Hotlane.open(options);
        JobQueue queue = stock.queue(gpu)) {
      var copies = new EnumMap<Program, Integer>(Program.class);
      var instances = new ArrayList<Instance>();
      for (Program program : arrivals(1)) {
        instances.add(stock.get(program, scale, copies.merge(program, 1, Integer::sum) - 1));
      }
      String queues = Objects.requireNonNullElse(System.getenv("CUDA_DEVICE_MAX_CONNECTIONS"), "8");
      for (Contender system : systems) {
        List<Job> jobs = planned(instances, system);
        Runnable step =
            system == Contender.ONE_AT_A_TIME
                ? () -> jobs.forEach(job -> queue.submit(job).join())
                : () -> jobs.stream().map(queue::submit).toList().forEach(CompletableFuture::join);
        String note = queues + " hardware queues";
        results.put(
            system,
            results.isEmpty()
                ? JobMethod.time(plan, instances, note, step)
                : JobMethod.timeWarm(plan, instances, note, step, Duration.ZERO));
      }
    }
  }

  private static List<Job> planned(List<Instance> instances, Contender system) {
    var jobs = new ArrayList<>(instances.stream().map(Instance::job).toList());
    if (system != Contender.HOTLANE) {
      jobs.replaceAll(Job::withSerialPlan);
    }
    if (system == Contender.CASE) {
      jobs.sort(Comparator.comparingLong(job -> -job.peakBytes()));
    }
    return jobs;
  }

  /** The large programs in turn and then the small ones, shuffled with a seed. */
  private List<Program> arrivals(int batches) {
    var jobs = new ArrayList<Program>();
    for (int i = 0; i < batches * JOBS; i++) {
      boolean wantsLarge = i < batches * large;
      List<Program> kind =
          Arrays.stream(Program.values()).filter(p -> p.isLarge() == wantsLarge).toList();
      jobs.add(kind.get(i % kind.size()));
    }
    Collections.shuffle(jobs, new Random(large));
    return jobs;
  }
}
