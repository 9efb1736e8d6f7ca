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

  /** What a product spends on finding its way among the types, counted in steps. */
  private static final int TYPE_STEPS = 4;

  /**
   * Unloading a module holds the worker up for milliseconds, so it waits for a quiet spell. Without
   * one, this many are kept, of about a megabyte each.
   */
  private static final int MOST_REPLACED = 16;

  private static final int RECENT_BITS = 5;

  private final Card card;
  private final Launcher launcher;
  private final Meter meter;
  private final int threads;
  private final Compiler compiler;
  private final Tiers tiers;

  /** Spares most tasks the making of a structure, and the comparing of two. */
  private final @Nullable Structure[] recent = new Structure[1 << RECENT_BITS];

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
    steps += operator == Operator.VEC_MAT || operator == Operator.MAT_MUL ? TYPE_STEPS : 0;
    boolean defined = first.program().defined() || (second != null && second.program().defined());
    if (!defined && steps < (operator.isCalled() ? 1 : STEPS_WORTH_A_CALL)) {
      return 0;
    }
    int hash = (sample(first) * 31 + (second == null ? 0 : sample(second))) * 0x9e3779b9;
    int place = hash >>> (Integer.SIZE - RECENT_BITS);
    Structure structure = recent[place];
    if (structure == null || !structure.is(operator.label(), first, second)) {
      structure = Structure.of(operator.label(), operator.expressions(), first, second);
      recent[place] = structure;
    }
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

  private static int sample(Expression expression) {
    long[] code = expression.program().code();
    return code.length == 0 ? 1 : code.length * 961 + Long.hashCode(code[code.length - 1]);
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
    boolean swapped =
        awaitPark()
            && ifOpen(() -> adopt[0] = card.load(module))
            && awaitPark()
            && ifOpen(() -> adopt(adopt[0]))
            && launcher.betweenStays(() -> card.unloadReplaced(MOST_REPLACED));
    launcher.whenQuiet(() -> card.unloadReplaced(0));
    return swapped;
  }

  private boolean awaitPark() {
    return launcher.betweenStays(() -> {});
  }

  private boolean ifOpen(Runnable step) {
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
