package dev.hotlane.ring;

import dev.hotlane.task.Counter;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Meter;
import dev.hotlane.task.Observer.Activity;
import dev.hotlane.task.Observer.Span;
import dev.hotlane.tier.Compiler;
import dev.hotlane.tier.Structure;
import dev.hotlane.tier.Tiers;
import dev.hotlane.tier.Toolchain;
import org.jspecify.annotations.Nullable;

/** The ring's side of tier 1: which descriptors are worth native code, and the swap at a park. */
final class Natives {
  /**
   * A call through a pointer costs about three steps, so an operator that is part of the kernel
   * gains only from this many on.
   */
  private static final int STEPS_WORTH_A_CALL = 4;

  private final Card card;
  private final Launcher launcher;
  private final Meter meter;
  private final int threads;
  private final Compiler compiler;
  private final Tiers tiers;

  /** Keeps the card open while the compiler's thread is in the driver. */
  private final Object closing = new Object();

  private boolean closed;

  Natives(
      Card card, Toolchain toolchain, Launcher launcher, Meter meter, int threads, Timing timing) {
    this.card = card;
    this.launcher = launcher;
    this.meter = meter;
    this.threads = threads;
    compiler = new Compiler(toolchain, this::swap, meter, timing.codeIdle());
    tiers = new Tiers(compiler, timing.hotSteps());
  }

  /** For the producer: the id of the native code for a descriptor on that many lanes, or 0. */
  int bind(Operator operator, int width, Expression first, @Nullable Expression second) {
    long steps = steps(first, width) + (second == null ? 0 : steps(second, width));
    boolean defined = first.program().defined() || (second != null && second.program().defined());
    if (!defined && steps < (operator.isCalled() ? 1 : STEPS_WORTH_A_CALL)) {
      return 0;
    }
    var structure = Structure.of(operator.label(), operator.expressions(), first, second);
    int id = tiers.bind(structure, steps, defined);
    meter.add(Counter.NATIVE_TASKS, id == 0 ? 0 : 1);
    return id;
  }

  void close() {
    compiler.close();
    synchronized (closing) {
      closed = true;
    }
  }

  private long steps(Expression expression, int width) {
    long rounds = Math.ceilDiv(expression.count(), 4 * threads * width);
    return rounds * expression.program().code().length;
  }

  /**
   * The driver does much of each step before it waits for the worker, and holds up the next launch
   * for the rest. So each step has a stay of its own, and begins just as that does.
   */
  private boolean swap(byte[] module) {
    var adopt = new Runnable[1];
    return inNextStay(() -> adopt[0] = card.load(module))
        && inNextStay(() -> adopt(adopt[0]))
        && inNextStay(card::unloadReplaced);
  }

  private boolean inNextStay(Runnable step) {
    if (!launcher.betweenStays(() -> {})) {
      return false;
    }
    synchronized (closing) {
      if (!closed) {
        step.run();
      }
      return !closed;
    }
  }

  private void adopt(Runnable adoption) {
    Span span = meter.observer().begin(Activity.SWAP, "");
    try {
      adoption.run();
      meter.add(Counter.TABLE_VERSION, 1);
    } finally {
      span.end();
    }
  }
}
