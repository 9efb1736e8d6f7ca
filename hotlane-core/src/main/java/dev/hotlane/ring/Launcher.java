package dev.hotlane.ring;

import dev.hotlane.HotlaneException;
import dev.hotlane.ring.Control.Launch;
import dev.hotlane.stream.Burst;
import dev.hotlane.task.Counter;
import dev.hotlane.task.KernelLaunch;
import dev.hotlane.task.Meter;
import dev.hotlane.task.Observer.Activity;
import dev.hotlane.task.Observer.Span;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the worker running while there is work, and does between its stays what cannot run beside
 * it.
 *
 * <p>The worker parks when it likes, and may miss a commit as it does. No commit is lost, because:
 *
 * <ol>
 *   <li>a producer writes {@code committed} and then reads {@code running};
 *   <li>{@link #advance} writes {@code running = false} and then reads {@code committed};
 *   <li>both are volatile, so at least one of the two sees the other's write, and launches;
 *   <li>while {@code running} is true the monitor thread is awake, so {@code advance} is called
 *       after every stay, even if no other thread ever calls again.
 * </ol>
 *
 * A thread that finds the lock taken does not wait, since the holder may be stuck behind another
 * library in the driver; it wakes the monitor, which does wait. Threads that are spinning anyway
 * call {@code advance} themselves only because that is quicker than the monitor's next look.
 */
final class Launcher {
  static final long POLL_NANOS = 50_000;

  private static final long CHECK_NANOS = 100_000_000;
  private static final long QUIET_NANOS = 100_000_000;

  /** Calls that follow the slot before {@code position}, at which the worker parks. */
  private record Interlude(long position, Runnable calls) {}

  private final Card card;
  private final Ring ring;
  private final int threads;
  private final Timing timing;
  private final Meter meter;
  private final Fallback fallback;
  private final Descriptor argument = new Descriptor();
  private final ReentrantLock lock = new ReentrantLock();
  private final Queue<Interlude> interludes = new ConcurrentLinkedQueue<>();
  private final Queue<Runnable> jobs = new ConcurrentLinkedQueue<>();
  private final AtomicInteger stays = new AtomicInteger();
  private final Thread monitor =
      Thread.ofPlatform().daemon().name("hotlane-launcher").unstarted(this::monitor);

  /** Made at the first launch of a user's kernel. */
  private volatile @Nullable Burst burst;

  private volatile long kernelEndedAt = System.nanoTime();
  private Span stay = Span.NONE;
  private volatile LongConsumer beforeLaunch = _ -> {};
  private volatile @Nullable BooleanSupplier chore;
  private volatile long parkedAt;
  private volatile boolean onCpu;
  private volatile boolean running;
  private volatile boolean stopped;

  /** Kept beside the monitor's permit, which any wait inside a driver call or a trace uses up. */
  private volatile boolean woken;

  private volatile @Nullable RuntimeException failure;

  Launcher(Card card, Ring ring, int threads, Timing timing, Meter meter) {
    this.card = card;
    this.ring = ring;
    this.threads = threads;
    this.timing = timing;
    this.meter = meter;
    fallback = new Fallback(card, ring, meter);
    argument.append(Launch.STRUCT);
    argument.put(0, Launch.RUNNABLE, (1 << Operator.values().length) - 1);
    argument.put(0, Launch.IDLE_NANOS, timing.idle().toNanos());
    argument.put(0, Launch.STAY_NANOS, timing.stay().toNanos());
    argument.put(0, Launch.DEADLINE_NANOS, timing.deadline().toNanos());
  }

  void start() {
    monitor.start();
  }

  boolean alive() {
    return !stopped && failure == null;
  }

  /** Queues a library call. The cut before {@code position} must be the last slot written. */
  void addInterlude(long position, Gemm gemm) {
    interludes.add(new Interlude(position, () -> callLibrary(gemm)));
  }

  /** The same for a user's kernel. */
  void addInterlude(long position, KernelLaunch kernel) {
    interludes.add(new Interlude(position, () -> burst().launch(kernel)));
  }

  void noteKernelEnded() {
    kernelEndedAt = System.nanoTime();
  }

  /** When a user's kernel was last seen to end, which is progress that the ring does not show. */
  long kernelEndedAt() {
    return kernelEndedAt;
  }

  /** Launches whatever is due. It never blocks on another thread. */
  void poke() {
    if (running && ring.staysEnded() != stays.get()) {
      return;
    }
    if (!Thread.currentThread().isVirtual() && lock.tryLock()) {
      try {
        advance();
      } finally {
        lock.unlock();
      }
    } else {
      wake();
    }
  }

  /**
   * Commits, runs everything committed, and waits for each launch in the driver, holding the lock.
   * So the host does nothing while a kernel runs, and a profiler may replay that kernel.
   */
  void runToEnd(Runnable commit) {
    lock.lock();
    try {
      commit.run();
      for (advance(); running && alive(); advance()) {
        card.finish();
        if (ring.staysEnded() != stays.get()) {
          giveUp();
        }
      }
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      lock.unlock();
    }
  }

  /**
   * Makes driver calls that would wait for the worker, when it has next parked, and waits for them.
   * Their failure is the caller's, and does not stop the launcher. Returns false if that stopped
   * first.
   */
  boolean betweenStays(Runnable calls) {
    var job = new FutureTask<>(calls, true);
    jobs.add(job);
    wake();
    while (!job.isDone() && alive()) {
      LockSupport.parkNanos(4 * POLL_NANOS);
    }
    if (job.state() == Future.State.FAILED) {
      Throwable cause = job.exceptionNow();
      throw new HotlaneException(String.valueOf(cause.getMessage()), cause);
    }
    return job.isDone();
  }

  /** Repeats a step that would hold up a launch, whenever all is quiet, until it returns false. */
  void whenQuiet(BooleanSupplier step) {
    lock.lock();
    try {
      chore = step;
    } finally {
      lock.unlock();
    }
    wake();
  }

  /** Tells a listener, in place of any other, the position at which each stay is about to start. */
  void setBeforeLaunch(LongConsumer listener) {
    beforeLaunch = listener;
  }

  /** Every stay that ran a task before this position has ended. */
  long parkedAt() {
    return parkedAt;
  }

  /** Whether the ring stands still because the CPU is running a task. */
  boolean isOnCpu() {
    return onCpu;
  }

  void giveUp() {
    failure = stuck("the GPU has not answered");
  }

  /** Launches nothing more. */
  void stop() {
    lock.lock();
    try {
      stopped = true;
      endStay();
    } finally {
      lock.unlock();
    }
    wake();
  }

  /** Holding the lock: notes the end of a stay, and launches what comes next. */
  private void advance() {
    if (!alive() || (running && ring.staysEnded() != stays.get())) {
      return;
    }
    boolean refused = running && ring.stayRefused() == stays.get();
    endStay();
    try {
      if (ring.isStuck()) {
        throw stuck("the worker gave up");
      }
      long position = ring.retired();
      parkedAt = position;
      for (int due = jobs.size(); due > 0; due--) { // Not those that arrive meanwhile.
        jobs.remove().run();
      }
      // Read before the queue, so that an interlude at this position is seen if later tasks are.
      long committed = ring.committed();
      for (Interlude next = interludes.peek();
          next != null && next.position == position;
          next = interludes.peek()) {
        interludes.remove().calls.run();
      }
      if (refused) {
        onCpu = true;
        fallback.run(position);
      }
      if (committed > position) {
        fallback.blankTheRest(position, committed);
        launch(position);
      }
    } catch (RuntimeException e) {
      failure = e;
    } finally {
      onCpu = false;
    }
  }

  private Burst burst() {
    Burst made = burst;
    if (made == null) {
      made = new Burst(card.streams(), timing.patience(), this::noteKernelEnded, meter.observer());
      burst = made;
    }
    return made;
  }

  private void ifBurst(Consumer<Burst> action) {
    Burst made = burst;
    if (made != null) {
      action.accept(made);
    }
  }

  private void callLibrary(Gemm gemm) {
    ifBurst(Burst::join);
    meter.add(Counter.LIBRARY_LAUNCHES, 1);
    Span call = meter.observer().begin(Activity.LIBRARY_CALL, gemm.sizes());
    try {
      card.launchLibrary(gemm);
    } finally {
      call.end();
    }
  }

  private void launch(long position) {
    ifBurst(Burst::join);
    ring.describe(argument, position, stays.incrementAndGet());
    argument.put(0, Launch.TABLE_VERSION, meter.get(Counter.TABLE_VERSION));
    meter.add(Counter.WORKER_LAUNCHES, 1);
    stay = meter.observer().begin(Activity.STAY, "");
    beforeLaunch.accept(position);
    running = true;
    var bytes = MemorySegment.ofArray(argument.words()).asSlice(0, argument.size());
    card.launchWorker(ring.lanes() + 1, threads, bytes);
    wake();
  }

  private void endStay() {
    if (running) {
      running = false;
      meter.add(Counter.PARKS, 1);
      stay.end();
      ifBurst(Burst::settle);
    }
  }

  private void wake() {
    woken = true;
    LockSupport.unpark(monitor);
  }

  private void monitor() {
    long checked = System.nanoTime();
    while (alive()) {
      lock.lock();
      try {
        woken = false;
        advance();
        if (running && alive() && System.nanoTime() - checked > CHECK_NANOS) {
          checked = System.nanoTime();
          card.check(); // A kernel that faults never says that it has ended.
          ifBurst(Burst::poll);
        }
      } catch (RuntimeException e) {
        failure = e;
      } finally {
        lock.unlock();
      }
      if (!running) {
        if (!woken && alive()) {
          rest();
        }
      } else if (interludes.isEmpty() || !spinUntilParked()) {
        LockSupport.parkNanos(this, POLL_NANOS);
      }
    }
  }

  /** Sleeps until woken, or until it has been quiet for long enough to do a step of the chore. */
  private void rest() {
    BooleanSupplier due = chore;
    if (due == null) {
      LockSupport.park(this);
      return;
    }
    long began = System.nanoTime();
    LockSupport.parkNanos(this, QUIET_NANOS);
    lock.lock();
    try {
      if (!woken && !running && alive() && System.nanoTime() - began >= QUIET_NANOS) {
        chore = due.getAsBoolean() ? due : null;
      }
    } finally {
      lock.unlock();
    }
  }

  /** An interlude is due when this stay ends, so the gap after it is worth a short spin. */
  private boolean spinUntilParked() {
    for (long began = System.nanoTime(); System.nanoTime() - began < 2 * POLL_NANOS; ) {
      if (ring.staysEnded() == stays.get()) {
        return true;
      }
      Thread.onSpinWait();
    }
    return false;
  }

  private HotlaneException stuck(String what) {
    Burst kernels = burst;
    String kernel = kernels == null ? null : kernels.oldest();
    return new HotlaneException(
        "%s: %s did not finish within %d ms"
            .formatted(
                what, kernel == null ? ring.oldest() : kernel, timing.deadline().toMillis()));
  }

  void throwIfFailed() {
    RuntimeException cause = failure;
    if (cause != null) {
      throw new HotlaneException(String.valueOf(cause.getMessage()), cause);
    }
  }
}
