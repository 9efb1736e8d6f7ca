package dev.hotlane.window;

import dev.hotlane.fuse.Fuser;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A thread that takes the windows' calls while several threads are busy. They go on recording
 * meanwhile, and the engine's data stays in one core's cache.
 *
 * <p>It takes a task from each window in turn. Lanes run in submission order, so a whole window of
 * dependent tasks would keep every other thread's off the device until it was nearly done. For the
 * same reason it holds calls back while the device has plenty: what is queued can no longer be
 * mixed with what comes later.
 *
 * <p>No request is lost. A caller adds one and then reads {@code serving}; this thread clears
 * {@code serving} and then serves what it finds. A caller that reads false does the work itself,
 * and work that both do is done once.
 */
final class Interleaver {
  /** Threads count as busy together if they fill windows this soon after each other. */
  private static final long TOGETHER_NANOS = 5_000_000;

  private static final long IDLE_NANOS = 100_000;

  /** Calls are held back while the device has this many slots to run, but only for so long. */
  private static final int PLENTY = 384;

  private static final long HOLD_NANOS = 1_000_000;

  /** The lock is let go, and the tasks are committed, after about this many. */
  private static final int TASKS_IN_A_TURN = 32;

  /** Take the calls before {@code end}, and then either flush or run the errand. */
  private record Request(Backlog backlog, long end, int spared, @Nullable Runnable errand) {}

  private final Engine engine;
  private final Thread thread =
      Thread.ofPlatform()
          .daemon()
          .name("hotlane-interleaver")
          .inheritInheritableThreadLocals(false)
          .unstarted(this::run);
  private final AtomicBoolean started = new AtomicBoolean();
  private final Queue<Request> arrivals = new ConcurrentLinkedQueue<>();

  // The thread's own: the requests of each window that has any, in order.
  private final IdentityHashMap<Backlog, ArrayDeque<Request>> byWindow = new IdentityHashMap<>();
  private final List<ArrayDeque<Request>> lines = new ArrayList<>();

  private volatile boolean serving;

  // Who filled a window last, and when. Races only blur the guess.
  private @Nullable Backlog filler;
  private long filledAt = System.nanoTime() - TOGETHER_NANOS;
  private volatile long togetherAt = filledAt;

  Interleaver(Engine engine) {
    this.engine = engine;
  }

  boolean isServing() {
    return serving;
  }

  boolean canRead(MemorySegment memory) {
    return memory.isAccessibleBy(thread);
  }

  /** Notes that a window has filled, and starts to serve if others do too. */
  void noteFull(Backlog backlog) {
    long now = System.nanoTime();
    if (!backlog.equals(filler) && now - filledAt < TOGETHER_NANOS) {
      togetherAt = now;
    }
    filler = backlog;
    filledAt = now;
    if (!serving && now - togetherAt < TOGETHER_NANOS) {
      if (!started.getAndSet(true)) {
        thread.start();
      }
      serving = true;
      LockSupport.unpark(thread);
    }
  }

  /** Asks for a window to be handed on, without waiting. If this says no, the caller must do it. */
  boolean ask(Window window, int spared) {
    return serving && ask(new Request(window.backlog, window.tail(), spared, null));
  }

  /** Has some work done after the calls in the calling thread's window, and waits for it. */
  <T> T call(Window window, Supplier<T> work) {
    var errand = new FutureTask<>(work::get);
    if (!ask(new Request(window.backlog, window.tail(), 0, errand))) {
      errand.run();
    }
    Pause.until(() -> {
      if (!serving || !engine.isUsable()) {
        errand.run();
      }
      return errand.isDone();
    });
    if (errand.state() == FutureTask.State.SUCCESS) {
      return errand.resultNow();
    }
    if (errand.exceptionNow() instanceof Error error) {
      throw error;
    }
    throw (RuntimeException) errand.exceptionNow();
  }

  /** Ends the thread, once the engine has stopped. */
  void wake() {
    LockSupport.unpark(thread);
  }

  private boolean ask(Request request) {
    request.backlog.asked = request.end;
    arrivals.add(request);
    if (serving) {
      return true;
    }
    arrivals.remove(request);
    request.backlog.asked = 0;
    return false;
  }

  private void run() {
    while (engine.isUsable()) {
      if (serving) {
        serve();
      } else {
        LockSupport.park(this);
      }
    }
    serving = false;
  }

  private void serve() {
    try {
      serveWhileBusy();
      serving = false;
      for (admit(); !lines.isEmpty(); runErrands()) {
        engine.takeTurn(this::turn);
      }
    } catch (RuntimeException | Error e) {
      engine.stop(e); // Whoever calls next is told.
    }
  }

  private void serveWhileBusy() {
    long workedAt = System.nanoTime();
    while (engine.isUsable()) {
      admit();
      runErrands();
      long now = System.nanoTime();
      if (lines.size() > 1) {
        togetherAt = now;
      }
      if (now - togetherAt > TOGETHER_NANOS || (lines.isEmpty() && now - workedAt > IDLE_NANOS)) {
        return;
      }
      if (lines.isEmpty()) {
        Pause.after(0);
      } else if (now - workedAt < HOLD_NANOS && engine.queued() > PLENTY) {
        Pause.after(now - workedAt);
      } else {
        engine.takeTurn(this::turn);
        workedAt = System.nanoTime();
      }
    }
  }

  private void admit() {
    for (Request request; (request = arrivals.poll()) != null; ) {
      ArrayDeque<Request> line = byWindow.get(request.backlog);
      if (line == null) {
        line = new ArrayDeque<>();
        byWindow.put(request.backlog, line);
        lines.add(line);
      }
      line.add(request);
    }
  }

  /** Holding the engine's lock. */
  private void turn(Fuser fuser) {
    long enough = fuser.tasks() + TASKS_IN_A_TURN;
    for (boolean any = true; any && fuser.tasks() < enough; ) {
      any = false;
      for (int i = 0; i < lines.size(); i++) {
        Request request = lines.get(i).getFirst();
        Backlog backlog = request.backlog;
        if (isDue(request)) {
          continue;
        }
        any = true;
        backlog.enter(fuser);
        backlog.drain(fuser, request.end, true);
        if (request.errand == null && backlog.head() >= request.end) {
          fuser.flush(request.spared);
          i -= finish(i) ? 1 : 0;
        }
        backlog.leave();
      }
    }
  }

  /** Errands take the lock themselves. */
  private void runErrands() {
    for (int i = lines.size() - 1; i >= 0; i--) {
      Request request = lines.get(i).getFirst();
      if (request.errand != null && isDue(request)) {
        request.errand.run();
        finish(i);
      }
    }
  }

  private static boolean isDue(Request request) {
    return request.errand != null && request.backlog.head() >= request.end;
  }

  /** Removes the first request of a line, and says whether that ended the line. */
  private boolean finish(int index) {
    ArrayDeque<Request> line = lines.get(index);
    Request done = line.removeFirst();
    if (line.isEmpty()) {
      lines.remove(index);
      byWindow.remove(done.backlog);
    }
    return line.isEmpty();
  }
}
