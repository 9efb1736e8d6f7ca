package dev.hotlane.observe;

import dev.hotlane.HotlaneException;
import dev.hotlane.task.Log;
import dev.hotlane.task.Observer;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A trace on its way to a file. Reports go into bounded queues, which a thread of its own empties,
 * so a slow disk loses records rather than holding the program up.
 *
 * <p>A GPU's tiles come in bursts, from a thread that the program does not wait for and that has a
 * far larger buffer behind it. So a <em>patient</em> timeline has that thread wait for room, for as
 * long as the disk keeps moving.
 */
public final class Timeline implements Observer {
  /** 11 MB. */
  private static final int MAX_TILES = 1 << 18;

  private static final long PATIENCE_NANOS = 3_000_000_000L;

  private static final long POLL_NANOS = 5_000_000;

  private final class Interval implements Span {
    final Activity activity;
    final String detail;
    final long started = System.nanoTime();
    long ended;

    Interval(Activity activity, String detail) {
      this.activity = activity;
      this.detail = detail;
    }

    @Override
    public void end() {
      if (unended.remove(this)) {
        ended = System.nanoTime();
        if (!intervals.offer(this)) {
          dropped(1);
        }
      }
    }
  }

  private record Streamed(String label, long started, long ended) {}

  private final String name;
  private final OutputStream out;
  private final boolean patient;
  private final Tiles tiles;
  private final Queue<Interval> intervals;
  private final Queue<Streamed> streamed;
  private final Set<Interval> unended = ConcurrentHashMap.newKeySet();
  private final TraceFormat format;
  private final AtomicLong records = new AtomicLong();
  private final AtomicLong dropped = new AtomicLong();
  private final CompletableFuture<Boolean> written = new CompletableFuture<>();
  private final Thread writer;
  private volatile long progressed = System.nanoTime();
  private volatile boolean hurried;
  private volatile boolean finishing;
  private volatile @Nullable HotlaneException failure;

  /** Takes charge of the stream. */
  Timeline(String name, OutputStream out, String device, int capacity, boolean patient)
      throws IOException {
    this.patient = patient;
    this.name = name;
    this.out = out;
    try {
      tiles = new Tiles(capacity);
      intervals = new ArrayBlockingQueue<>(Math.ceilDiv(capacity, 16));
      streamed = new ArrayBlockingQueue<>(Math.ceilDiv(capacity, 8));
      format = new TraceFormat(out, device, System.nanoTime());
      writer = Thread.ofPlatform().daemon().name("hotlane-trace").start(this::write);
    } catch (IOException | RuntimeException | Error e) {
      try (out) {
        throw e;
      }
    }
  }

  static Timeline open(Path file, String device, boolean patient) {
    try {
      return new Timeline(file.toString(), Files.newOutputStream(file), device, MAX_TILES, patient);
    } catch (IOException e) {
      throw new HotlaneException("trace: cannot write " + file + ": " + reason(e), e);
    }
  }

  public long records() {
    return records.get();
  }

  public long dropped() {
    return dropped.get();
  }

  @Override
  public void dropped(long count) {
    dropped.addAndGet(count);
  }

  @Override
  public Span begin(Activity activity, String detail) {
    var interval = new Interval(activity, detail);
    unended.add(interval);
    return interval;
  }

  @Override
  public void ran(
      long task,
      String operator,
      int lane,
      long enqueued,
      long started,
      long ended,
      int version,
      boolean compiled) {
    while (!tiles.offer(task, operator, lane, enqueued, started, ended, version, compiled)) {
      if (!patient || written.isDone() || System.nanoTime() - progressed > PATIENCE_NANOS) {
        dropped(1);
        return;
      }
      LockSupport.parkNanos(this, POLL_NANOS / 5);
    }
  }

  @Override
  public boolean isTracing() {
    return true;
  }

  @Override
  public void streamed(String label, long started, long ended) {
    if (!streamed.offer(new Streamed(label, started, ended))) {
      dropped(1);
    }
  }

  /** The program is about to wait for the last tiles, so patience is no longer renewed. */
  void hurry() {
    hurried = true;
  }

  /** Cuts short what is still under way, and waits, even if interrupted, for the file to close. */
  void finish() {
    unended.forEach(Interval::end);
    finishing = true;
    LockSupport.unpark(writer);
    written.join();
  }

  /** Throws if the file could not be written to its end. */
  public void requireWhole() {
    HotlaneException cause = failure;
    if (cause != null) {
      throw new HotlaneException(String.valueOf(cause.getMessage()), cause.getCause());
    }
  }

  private void write() {
    try (out) {
      writeUntilFinished();
    } catch (IOException | RuntimeException | Error e) {
      String message = "trace: " + name + " is cut short: " + reason(e);
      failure = new HotlaneException(message, e);
      if (!finishing) {
        Log.warn(message);
      }
    } finally {
      written.complete(true);
    }
  }

  private void writeUntilFinished() throws IOException {
    long reported = 0;
    while (true) {
      boolean last = finishing; // Read first: all that came before it is then in the queues.
      int count = tiles.drainTo(format);
      for (int waiting = intervals.size(); waiting > 0; waiting--, count++) {
        Interval interval = intervals.remove();
        format.activity(interval.activity, interval.detail, interval.started, interval.ended);
      }
      for (int waiting = streamed.size(); waiting > 0; waiting--, count++) {
        Streamed step = streamed.remove();
        format.streamed(step.label, step.started, step.ended);
      }
      records.addAndGet(count);
      if (!hurried) {
        progressed = System.nanoTime();
      }
      long lost = dropped.get();
      if (lost != reported) {
        reported = lost;
        format.dropped(lost, System.nanoTime());
      }
      if (count == 0 && last) {
        format.finish();
        return;
      }
      if (count == 0) {
        format.flush();
        LockSupport.parkNanos(this, POLL_NANOS);
      }
    }
  }

  private static String reason(Throwable failure) {
    return switch (failure) {
      case NoSuchFileException _ -> "its folder does not exist";
      case AccessDeniedException _ -> "permission denied";
      case FileSystemException e when e.getReason() != null -> e.getReason();
      case IOException e when e.getMessage() != null -> e.getMessage();
      default -> failure.toString();
    };
  }
}
