package dev.hotlane.ring;

import dev.hotlane.ring.Wire.Header;
import dev.hotlane.ring.Wire.Wait;
import dev.hotlane.schedule.Scheduler;
import dev.hotlane.schedule.Step;
import dev.hotlane.task.Counter;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Meter;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Placement;
import dev.hotlane.task.Task;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Puts one task at a time into the ring: {@link #begin}, the body and its {@link #links}, {@link
 * #end}.
 *
 * <p>A task's number is its position in the ring plus one, so it has finished once the ring has
 * retired up to its number.
 */
@SuppressWarnings("EnumOrdinal") // Never stored: the device's numbering is generated to match.
final class Producer {
  /** A task with more waits than this waits instead for everything up to the newest of them. */
  private static final int MAX_WAITS = 16;

  /**
   * A long batch is committed in pieces, so the device starts sooner. They grow once it has work,
   * since each commit takes a line from the bus and waits for every store before it.
   */
  private static final int FIRST_COMMIT_SLOTS = 16;

  private static final int MAX_COMMIT_SLOTS = 128;

  /** Roughly what any task takes, and what a byte adds to that, in nanoseconds on one lane. */
  private static final int TASK_COST = 1000;

  private static final int BYTES_PER_COST = 32;

  final Descriptor out = new Descriptor();
  final Links links;

  private final Ring ring;
  private final Launcher launcher;
  private final Waiter waiter;
  private final Meter meter;
  private final @Nullable Natives natives;
  private final Scheduler scheduler;
  private final long stayNanos;
  private final boolean replayable;
  private @Nullable Task source;
  private boolean continued;
  private boolean placementsWatched;
  private @Nullable Tracepoints tracepoints;

  /** Read once for each commit: the relay's stores make every reading a miss in the cache. */
  private long retired;

  /** Where the device was last seen to have nothing to do, and where to commit next. */
  private long idleAt;

  private long commitAt;
  private int sinceYield;
  private long longCost;
  private volatile int yieldEvery;

  Producer(
      Ring ring,
      Launcher launcher,
      Waiter waiter,
      Meter meter,
      @Nullable Natives natives,
      Timing timing,
      boolean replayable) {
    stayNanos = timing.stay().toNanos();
    this.ring = ring;
    this.launcher = launcher;
    this.waiter = waiter;
    this.meter = meter;
    this.natives = natives;
    this.replayable = replayable;
    scheduler = new Scheduler(ring.lanes());
    links = new Links(out, scheduler);
  }

  void setYieldEvery(int tasks) {
    yieldEvery = tasks;
  }

  void setPlacementsWatched(boolean watched) {
    placementsWatched = watched;
  }

  void setTracepoints(@Nullable Tracepoints tracepoints) {
    enqueueTraced();
    this.tracepoints = tracepoints;
  }

  /** Says what the descriptors that follow are part of; null for a transfer. */
  void setSource(@Nullable Task task) {
    source = task;
    continued = false;
  }

  /** Starts a task, and returns where its body is. */
  int begin(Struct body) {
    start();
    out.clear();
    out.append(Header.STRUCT);
    return out.append(body);
  }

  /** Starts a task from the first bytes of the last descriptor, which are its header and body. */
  void beginAgain(int size) {
    start();
    out.truncate(size);
    out.link(0, Header.TRACEPOINTS, 0); // The rest of the header is always written.
  }

  /** Where the next descriptor will go. */
  long position() {
    return ring.tail();
  }

  private void start() {
    if (ring.tail() == ring.committed()) {
      retired = ring.retired();
      if (retired == ring.tail()) {
        longCost = 0;
        idleAt = retired;
      }
      int most = Math.clamp(ring.capacity() / 4, FIRST_COMMIT_SLOTS, MAX_COMMIT_SLOTS);
      commitAt = ring.tail() + Math.clamp((ring.tail() - idleAt) / 4, FIRST_COMMIT_SLOTS, most);
    }
    scheduler.begin(ring.tail() + 1, retired);
    links.clear();
  }

  /** Schedules the task on {@code width} lanes, and writes it. */
  void end(Operator operator, int width) {
    long cost = TASK_COST + links.touched() / width / BYTES_PER_COST;
    Step step = scheduler.place(width, cost);
    out.put(0, Header.FIRST, step.first());
    out.put(0, Header.WIDTH, width);
    List<Step> waits = scheduler.waits();
    out.link(0, Header.WAITS, out.size());
    if (waits.size() > MAX_WAITS) {
      out.put(0, Header.WAIT_COUNT, 1);
      appendWait(ring.capacity(), Ring.onDevice(waits.getFirst().number()));
    } else {
      out.put(0, Header.WAIT_COUNT, waits.size());
      for (int i = 0; i < waits.size(); i++) {
        long position = waits.get(i).number() - 1;
        appendWait(ring.slot(position), ring.target(position));
      }
    }
    Expression first = links.firstExpression();
    int id =
        natives == null || first == null || operator.expressions() == 0
            ? 0
            : natives.bind(operator, width, first, links.secondExpression());
    out.put(0, Header.NATIVE, id);
    if (id == 0) {
      links.addShortcuts();
    }
    observe(operator, step, id != 0, waits.size() > MAX_WAITS ? waits.subList(0, 1) : waits);
    int every = yieldEvery;
    boolean cut = every > 0 && ++sinceYield >= every;
    // The relay ends a stay only after what it has forwarded, which for long tasks is too late.
    longCost += cost > stayNanos / Control.MAX_AHEAD ? cost : 0;
    cut |= longCost > stayNanos;
    if (cut) {
      sinceYield = 0;
      longCost = 0;
    }
    write(operator, width, cut);
    continued = true;
    if (ring.tail() >= commitAt && !replayable) {
      commit();
    }
  }

  /**
   * Writes a task that does nothing, and does not commit it. With a cut, the worker parks there.
   */
  void fence(boolean cut) {
    out.clear();
    out.append(Header.STRUCT);
    setSource(null);
    write(Operator.FENCE, 0, cut);
  }

  void commit() {
    if (ring.tail() == ring.committed()) {
      return;
    }
    enqueueTraced();
    if (replayable) {
      ring.cutBefore(ring.tail());
      launcher.runToEnd(() -> ring.commit(retired));
    } else {
      ring.commit(retired);
      launcher.poke();
    }
  }

  private void enqueueTraced() {
    if (tracepoints != null) {
      tracepoints.enqueueClaimed();
    }
  }

  private void observe(Operator operator, Step step, boolean compiled, List<Step> kept) {
    int removed = scheduler.waitsRemoved() + scheduler.waits().size() - kept.size();
    if (kept.size() + removed > 0) {
      meter.add(Counter.WAITS_KEPT, kept.size());
      meter.add(Counter.WAITS_REMOVED, removed);
    }
    if (placementsWatched) {
      List<Long> waits = kept.stream().map(Step::number).toList();
      meter
          .observer()
          .placed(
              new Placement(
                  step.number(),
                  operator.label(),
                  step.first(),
                  step.width(),
                  compiled,
                  waits,
                  removed));
    }
    long records = tracepoints == null ? 0 : tracepoints.claim(operator, step);
    if (records != 0) {
      out.link(0, Header.TRACEPOINTS, out.append(new long[] {records}));
    }
  }

  private void appendWait(int slot, int target) {
    int at = out.append(Wait.STRUCT);
    out.put(at, Wait.SLOT, slot);
    out.put(at, Wait.TARGET, target);
  }

  private void write(Operator operator, int tiles, boolean cut) {
    int slots = Math.ceilDiv(out.size(), Control.SLOT_BYTES);
    out.put(0, Header.OPERATION, operator.ordinal());
    out.put(0, Header.SLOTS, slots);
    long needed = ring.tail() + slots - ring.capacity();
    if (retired < needed && (retired = ring.retired()) < needed) {
      stallUntil(needed);
      retired = needed;
    }
    meter.raiseTo(Counter.RING_PEAK, ring.tail() + slots - retired);
    ring.noteSource(source, continued, retired);
    ring.write(operator, out, slots, tiles, cut);
  }

  private void stallUntil(long position) {
    long began = System.nanoTime();
    Observer.Span stall = meter.observer().begin(Observer.Activity.STALL, "");
    try {
      commit();
      waiter.awaitRoom(position);
    } finally {
      stall.end();
      meter.add(Counter.STALLS, 1);
      meter.add(Counter.STALL_NANOS, System.nanoTime() - began);
    }
  }
}
