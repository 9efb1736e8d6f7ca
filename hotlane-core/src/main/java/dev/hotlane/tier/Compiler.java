package dev.hotlane.tier;

import dev.hotlane.task.Counter;
import dev.hotlane.task.Log;
import dev.hotlane.task.Meter;
import dev.hotlane.task.Observer.Activity;
import dev.hotlane.task.Observer.Span;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Compiles candidates, links them with the worker and has the module swapped in, on a thread that
 * ends when it has had no work for a while. Whatever fails here leaves bytecode serving.
 */
public final class Compiler {
  /** In a burst the newest are served first, and the oldest beyond this many are handed back. */
  private static final int MAX_WAITING = 64;

  /** Programs that are ready within this time share a link and a swap. */
  private static final long BATCH_NANOS = 100_000_000;

  /** Starting a thread would cost the caller that brings the next program 0.1 ms or more. */
  private static final long LINGER_NANOS = 5_000_000_000L;

  /** Each time that a program is handed back, it must get this much hotter, up to a limit. */
  private static final int BACK_OFF = 2;

  private static final long MAX_STEPS = 1000 * Tiers.HOT_STEPS;

  private final Toolchain toolchain;
  private final Predicate<byte[]> swap;
  private final Meter meter;
  private final Table table;
  private final ArrayDeque<Candidate> waiting = new ArrayDeque<>();
  private boolean working;
  private boolean closed;

  /**
   * @param swap makes the worker use a module from its next stay on, and waits for that. It returns
   *     false if the runtime has stopped
   * @param idle how long code must go unused before other code may take its place
   */
  public Compiler(Toolchain toolchain, Predicate<byte[]> swap, Meter meter, Duration idle) {
    this.toolchain = toolchain;
    this.swap = swap;
    this.meter = meter;
    table = new Table(idle.toNanos());
  }

  /** Starts on nothing more. A compilation under way runs to its end, and is not used. */
  public synchronized void close() {
    closed = true;
    waiting.clear();
    notifyAll();
  }

  synchronized void offer(Candidate candidate) {
    if (waiting.size() == MAX_WAITING) {
      handBack(waiting.removeFirst());
    } else {
      meter.add(Counter.PENDING_COMPILATIONS, 1);
    }
    waiting.addLast(candidate);
    notifyAll();
    if (!working && !closed) {
      working = true;
      Thread.ofPlatform().daemon().name("hotlane-compiler").start(this::work);
    }
  }

  private synchronized @Nullable Candidate next() {
    return waiting.pollLast();
  }

  private synchronized boolean hasWork() {
    meter.add(
        Counter.PENDING_COMPILATIONS, waiting.size() - meter.get(Counter.PENDING_COMPILATIONS));
    long end = System.nanoTime() + LINGER_NANOS;
    try {
      for (long left = LINGER_NANOS; !closed && waiting.isEmpty() && left > 0; ) {
        TimeUnit.NANOSECONDS.timedWait(this, left);
        left = end - System.nanoTime();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
    working = !closed && !waiting.isEmpty();
    return working;
  }

  private void work() {
    while (hasWork()) {
      int drafted = 0;
      long began = System.nanoTime();
      for (Candidate candidate = next(); candidate != null; candidate = next()) {
        drafted += draft(candidate) ? 1 : 0;
        if (System.nanoTime() - began > BATCH_NANOS) {
          break;
        }
      }
      if (drafted > 0) {
        install(drafted);
      }
    }
  }

  /** Compiles a candidate into the table's draft. Returns whether the draft has changed. */
  private boolean draft(Candidate candidate) {
    if (table.adopt(candidate)) {
      return false;
    }
    int place = table.findPlace(System.nanoTime());
    if (place < 0) {
      handBack(candidate);
      return false;
    }
    Span span = meter.observer().begin(Activity.COMPILATION, candidate.structure.toString());
    try {
      byte[] object = toolchain.compile(Sources.function(candidate.structure));
      table.draft(place, candidate, object, System.nanoTime());
      return true;
    } catch (RuntimeException e) {
      failed(1, e);
      return false;
    } finally {
      span.end();
    }
  }

  private void install(int programs) {
    try {
      if (swap.test(link())) {
        table.publish().forEach(Compiler::handBack);
        meter.add(Counter.COMPILATIONS, programs);
      }
    } catch (RuntimeException e) {
      table.discardDraft();
      failed(programs, e);
    }
  }

  private byte[] link() {
    Span span = meter.observer().begin(Activity.COMPILATION, "link");
    try {
      return toolchain.link(table.objects(), table.source());
    } finally {
      span.end();
    }
  }

  private static void handBack(Candidate candidate) {
    candidate.withdraw(Math.min(BACK_OFF * candidate.hotAt, MAX_STEPS));
  }

  /** The programs stay offered, so they are not tried again. */
  private void failed(int programs, RuntimeException cause) {
    Level level = meter.get(Counter.FAILED_COMPILATIONS) == 0 ? Level.WARNING : Level.DEBUG;
    Log.log(level, "a program stays bytecode, which is slower: " + cause.getMessage());
    meter.add(Counter.FAILED_COMPILATIONS, programs);
  }
}
