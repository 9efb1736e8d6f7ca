package dev.hotlane.cli.bench;

import dev.hotlane.Device;
import dev.hotlane.Hotlane;
import dev.hotlane.Scope;
import dev.hotlane.Stats;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Locale;
import java.util.stream.LongStream;

/** Warms and times Hotlane's side of a case. It holds a scope, so one thread uses it. */
final class Stopwatch implements Session {
  /** The warm-up goes in rounds, each a quarter as long as the timing. */
  private static final int ROUNDS = 4;

  /** It gives up waiting for quiet after this many times the quiet that it waits for. */
  private static final int PATIENCE = 12;

  /** It waits this long while native code is on its way, which takes seconds with a cold cache. */
  private static final Duration PATIENCE_FOR_CODE = Duration.ofSeconds(20);

  /** A compilation shows only when it ends, so a shorter quiet proves nothing on a fast device. */
  private static final Duration LEAST_QUIET_ON_A_GPU = Duration.ofMillis(400);

  /** The JIT has settled once it spends less than this share of a round compiling. */
  private static final double SETTLED = 0.05;

  private final Hotlane gpu;
  private final Scope scope;
  private final Trial trial;
  private Duration warmUp = Duration.ZERO;

  private Stopwatch(Hotlane gpu, Scope scope, Trial trial) {
    this.gpu = gpu;
    this.scope = scope;
    this.trial = trial;
  }

  /** Prepares the trial, and warms it for runs of that length. */
  static Stopwatch start(Hotlane gpu, Fixture fixture, Duration length) {
    long start = System.nanoTime();
    Scope scope = gpu.scope();
    Stopwatch stopwatch = null;
    try {
      stopwatch = new Stopwatch(gpu, scope, fixture.prepare(gpu));
      stopwatch.warm(length);
      stopwatch.warmUp = Duration.ofNanos(System.nanoTime() - start);
      return stopwatch;
    } catch (RuntimeException e) {
      try (scope;
          Stopwatch _ = stopwatch) {
        throw e;
      }
    }
  }

  /** Runs until neither the JVM nor Hotlane has compiled for as long as the timing will take. */
  private void warm(Duration length) {
    var jit = ManagementFactory.getCompilationMXBean();
    Duration round = length.dividedBy(ROUNDS);
    long quiet =
        Math.max(length.toNanos(), gpu.device().isCuda() ? LEAST_QUIET_ON_A_GPU.toNanos() : 0);
    long start = System.nanoTime();
    long elapsed = 0;
    long busyUntil = 0;
    long limit = PATIENCE * quiet;
    while (elapsed < Math.min(busyUntil + quiet, limit)) {
      long jitMillis = jit == null ? 0 : jit.getTotalCompilationTime();
      long compilations = gpu.stats().compilations();
      run(round);
      long took = System.nanoTime() - start - elapsed;
      elapsed += took;
      Stats stats = gpu.stats();
      boolean settled =
          stats.pendingCompilations() == 0
              && stats.compilations() == compilations
              && (jit == null
                  || (jit.getTotalCompilationTime() - jitMillis) * 1e6 < SETTLED * took);
      busyUntil = settled ? busyUntil : elapsed;
      if (stats.pendingCompilations() > 0 && elapsed < PATIENCE_FOR_CODE.toNanos()) {
        limit = Math.max(limit, elapsed + quiet);
      }
    }
  }

  @Override
  public Duration warmUp() {
    return warmUp;
  }

  @Override
  public Samples run(Duration length) {
    LongStream.Builder stepNanos = LongStream.builder();
    var counts = new Counts();
    long busy = 0;
    long start = System.nanoTime();
    do {
      trial.rewind();
      Stats before = gpu.stats();
      long passStart = System.nanoTime();
      trial.pass(stepNanos);
      busy += System.nanoTime() - passStart;
      counts.add(before, gpu.stats());
    } while (System.nanoTime() - start < length.toNanos());
    long[] steps = stepNanos.build().toArray();
    return new Samples(steps, busy, counts.describe(steps.length, gpu.device()));
  }

  @Override
  public void close() {
    try (scope) {
      trial.close();
    }
  }

  /** What the runtime did during the timed passes. */
  private static final class Counts {
    private long tasks;
    private long nativeTasks;
    private long compilations;
    private long workerLaunches;
    private long libraryLaunches;

    void add(Stats before, Stats after) {
      tasks += after.tasks() - before.tasks();
      nativeTasks += after.nativeTasks() - before.nativeTasks();
      compilations += after.compilations() - before.compilations();
      workerLaunches += after.workerLaunches() - before.workerLaunches();
      libraryLaunches += after.libraryLaunches() - before.libraryLaunches();
    }

    String describe(int steps, Device device) {
      String note = Report.number((double) tasks / steps) + " tasks a step";
      if (!device.isCuda()) {
        return note;
      }
      return String.format(
          Locale.ROOT,
          "%s, %s native; %,d worker and %,d library launches and %,d compilations in %,d steps",
          note,
          Report.number((double) nativeTasks / steps),
          workerLaunches,
          libraryLaunches,
          compilations,
          steps);
    }
  }
}
