package dev.hotlane.cli.bench;

import dev.hotlane.Hotlane;
import dev.hotlane.cli.bench.programs.Stock;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Carries out a plan, one system after another, so that each has the device to itself. */
final class Run implements AutoCloseable {

  /** Hears of each row as soon as it is known. */
  interface Listener {
    void accept(Case c, Contender system, Result result) throws IOException;
  }

  private final Plan plan;
  private final PrintWriter log;
  private final Listener listener;
  private final Store store;
  private final long start = System.nanoTime();

  Run(Plan plan, PrintWriter log, Listener listener) throws IOException {
    this.plan = plan;
    this.log = log;
    this.listener = listener;
    store = new Store(plan.modelType());
  }

  /** Each row has a new runtime, so no row inherits another's native code, or its breakdown. */
  void measureHotlane() throws IOException {
    try (var stock = new Stock(plan.options())) {
      for (Case c : plan.cases()) {
        List<Contender> systems =
            Arrays.stream(Contender.values()).filter(s -> plan.casesOf(s).contains(c)).toList();
        if (c.method() instanceof JobMethod jobs) {
          measureJobs(c, jobs, systems, stock);
        } else if (systems.contains(Contender.HOTLANE)) {
          measureSteps(c);
        }
        if (systems.contains(Contender.HOTLANE_DJL)) {
          measureDjl(c);
        }
      }
    }
  }

  private void measureJobs(Case c, JobMethod jobs, List<Contender> systems, Stock stock)
      throws IOException {
    var results = new EnumMap<Contender, Result>(Contender.class);
    try {
      results.putAll(systems.isEmpty() ? Map.of() : jobs.measure(plan, systems, stock));
    } catch (RuntimeException e) {
      e.printStackTrace(log);
      systems.forEach(system -> results.put(system, Result.Failed.of(e)));
    }
    for (Map.Entry<Contender, Result> row : results.entrySet()) {
      record(c, row.getKey(), row.getValue());
    }
  }

  private void measureSteps(Case c) throws IOException {
    Result result;
    try (Hotlane gpu = Hotlane.open(plan.options())) {
      result = measure(c, new HotlaneDriver(gpu, log));
    } catch (IOException | RuntimeException e) {
      e.printStackTrace(log);
      result = Result.Failed.of(e);
    }
    record(c, Contender.HOTLANE, result);
  }

  private void measureDjl(Case c) throws IOException {
    Result result;
    try {
      result = measure(c, new DjlDriver(log));
    } catch (IOException | RuntimeException e) {
      result = Result.Failed.of(e);
    }
    record(c, Contender.HOTLANE_DJL, result);
  }

  /** Throws {@link PythonDriver.NoPyTorchException} only if Python never comes up. */
  void measureBaselines(Python python) throws IOException {
    boolean works = false;
    for (Contender system :
        Arrays.stream(Contender.values()).filter(Contender::isPython).toList()) {
      try (var driver = new PythonDriver(python, system, log)) {
        for (Case c : plan.casesOf(system)) {
          Result result;
          try {
            result = measure(c, driver);
          } catch (IOException | RuntimeException e) {
            if (e instanceof PythonDriver.NoPyTorchException none && !works && !driver.started()) {
              throw none;
            }
            result = Result.Failed.of(e);
          }
          record(c, system, result);
        }
        works |= driver.started();
      }
    }
  }

  private Result measure(Case c, Rig.Driver driver) throws IOException {
    return c.method().measure(new Rig(c, plan, store, driver));
  }

  private void record(Case c, Contender system, Result result) throws IOException {
    long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
    log.printf("[%d s] %s on %s: %s%n", seconds, c, system, Report.summary(result));
    listener.accept(c, system, result);
  }

  @Override
  public void close() {
    store.close();
  }
}
