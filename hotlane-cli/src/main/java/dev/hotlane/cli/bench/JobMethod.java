package dev.hotlane.cli.bench;

import dev.hotlane.cli.bench.programs.Instance;
import dev.hotlane.cli.bench.programs.Stock;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** Measures jobs of CUDA kernels. Its baselines are in this process too, and share its data. */
interface JobMethod extends Method {
  double DEFAULT_SCALE = 1.0 / 8;

  /**
   * The same at another share of the full size.
   *
   * @param simulated the memory of each pretend card, or none for the real one
   */
  JobMethod with(double scale, List<Long> simulated);

  Map<Contender, Result> measure(Plan plan, List<Contender> systems, Stock stock);

  @Override
  default Result measure(Rig rig) throws IOException {
    try (var stock = new Stock(rig.plan().options())) {
      return measure(rig.plan(), List.of(Contender.HOTLANE), stock).values().iterator().next();
    }
  }

  /** Runs and checks a step, and then times it. */
  static Result.Timed time(Plan plan, List<Instance> instances, String note, Runnable step) {
    long began = System.nanoTime();
    instances.forEach(Instance::clear);
    step.run();
    instances.forEach(Instance::check);
    return timeWarm(plan, instances, note, step, Duration.ofNanos(System.nanoTime() - began));
  }

  /** Times a step that has nothing left to warm, and checks its last run. */
  static Result.Timed timeWarm(
      Plan plan, List<Instance> instances, String note, Runnable step, Duration warmUp) {
    instances.forEach(Instance::clear);
    LongStream.Builder times = LongStream.builder();
    long busy = 0;
    while (busy < plan.length().toNanos()) {
      long start = System.nanoTime();
      step.run();
      long time = System.nanoTime() - start;
      times.add(time);
      busy += time;
    }
    instances.forEach(Instance::check);
    long[] all = times.build().toArray();
    String runs = all.length + (all.length == 1 ? " run; " : " runs; ");
    return Result.Timed.of(new Session.Samples(all, busy, runs + note), 0, warmUp);
  }
}
