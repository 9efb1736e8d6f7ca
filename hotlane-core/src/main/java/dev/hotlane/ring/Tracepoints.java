package dev.hotlane.ring;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.HotlaneException;
import dev.hotlane.memory.MemorySource;
import dev.hotlane.ring.Control.Tracepoint;
import dev.hotlane.schedule.Step;
import dev.hotlane.task.Observer;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/**
 * One trace: a circular buffer in device memory with a record for each tile, and the thread that
 * drains it.
 *
 * <p>The producer gives each task its records, or none if the buffer is full, so a lane only stores
 * and never counts. It releases {@code written} after its notes on the tasks. The drainer reads
 * records once the stay that wrote them has ended, and then releases {@code drained}, which lets
 * the producer use them again.
 */
@SuppressWarnings("EnumOrdinal") // Never stored.
final class Tracepoints {
  static final int CHUNK_BYTES = 1 << 20;

  /** What the buffer holds for each slot of the ring: by default 4 million records, in 64 MiB. */
  private static final int RECORDS_PER_SLOT = 1024;

  private static final int TASKS_PER_SLOT = 64;
  private static final int MAX_SLOTS = 4096;
  private static final int RECORD_BYTES = Tracepoint.STRUCT.size();
  private static final long PERIOD_NANOS = 5_000_000;

  private static final Operator[] OPERATORS = Operator.values();

  // A task's notes. The last has its first lane, its width and its operator, in 16 bits each.
  private static final int NUMBER = 0;
  private static final int ENQUEUED = 1;
  private static final int FIRST_RECORD = 2;
  private static final int PLACEMENT = 3;
  private static final int NOTES = 4;

  /** A stay, and when the host launched it. */
  private record Stay(long position, long launched) {}

  private final Card card;
  private final Launcher launcher;
  private final Observer observer;
  private final MemorySegment chunk;
  private final int lanes;
  private final int records;
  private final int tasks;
  private final long bytes;
  private final long device;
  private final Thread drainer =
      Thread.ofPlatform().daemon().name("hotlane-tracepoints").unstarted(this::drainUntilClosed);

  /** Of each task, side by side. Records are numbered without end, and lie modulo the size. */
  private final long[] notes;

  private final Queue<Stay> stays = new ConcurrentLinkedQueue<>();
  private final AtomicLong written = new AtomicLong();
  private final AtomicLong drained = new AtomicLong();
  private final AtomicLong dropped = new AtomicLong();
  private final CompletableFuture<Boolean> done = new CompletableFuture<>();
  private volatile boolean closed;

  // The producer's own.
  private long nextTask;
  private long nextRecord;
  private long taskLimit;
  private long recordLimit;

  /** When the stay was launched that ran the task which was drained last. */
  private long launched = System.nanoTime();

  /**
   * The host's clock less the device's: the least with which no tile starts before its task was
   * queued or its stay launched.
   */
  private long clockOffset = Long.MIN_VALUE;

  /** {@code chunk} is {@link #CHUNK_BYTES} of the card's host memory. */
  Tracepoints(Card card, Ring ring, Launcher launcher, Observer observer, MemorySegment chunk) {
    this.card = card;
    this.launcher = launcher;
    this.observer = observer;
    this.chunk = chunk;
    lanes = ring.lanes();
    records = Math.min(ring.capacity(), MAX_SLOTS) * RECORDS_PER_SLOT;
    tasks = Math.min(ring.capacity(), MAX_SLOTS) * TASKS_PER_SLOT;
    notes = new long[tasks * NOTES];
    // A task's records do not wrap, but run on past the end.
    long needed = (long) (records + lanes) * RECORD_BYTES;
    bytes = Math.ceilDiv(needed, MemorySource.GRANULE) * MemorySource.GRANULE;
    device = card.reserve(bytes);
    if (device == 0) {
      throw new HotlaneException(card.name() + " has no room for a trace of " + bytes + " bytes");
    }
    launcher.setBeforeLaunch(position -> stays.add(new Stay(position, System.nanoTime())));
    drainer.start();
  }

  /** For the producer: the address of a task's records, or 0 if it goes untraced. */
  long claim(Operator operator, Step step) {
    if (!hasRoom(step.width())) {
      long oldest = drained.getAcquire();
      taskLimit = oldest + tasks;
      recordLimit =
          records + (oldest == nextTask ? nextRecord : notes[index(oldest) + FIRST_RECORD]);
      if (!hasRoom(step.width())) {
        dropped.addAndGet(step.width());
        return 0;
      }
    }
    int i = index(nextTask++);
    notes[i + NUMBER] = step.number();
    notes[i + FIRST_RECORD] = nextRecord;
    notes[i + PLACEMENT] =
        (long) operator.ordinal() << 32 | (long) step.width() << 16 | step.first();
    nextRecord += step.width();
    return device + offset(i);
  }

  /** For the producer, before each commit. The clock is too slow to read for every task. */
  void enqueueClaimed() {
    long now = System.nanoTime();
    for (long task = written.getPlain(); task < nextTask; task++) {
      notes[index(task) + ENQUEUED] = now;
    }
    written.setRelease(nextTask);
  }

  /**
   * Reports the records of stays that have ended, and counts any others as dropped. The buffer is
   * freed only if there are none, as a lane might still write to it.
   */
  void close() {
    launcher.setBeforeLaunch(_ -> {});
    closed = true;
    LockSupport.unpark(drainer);
    done.join();
    for (long task = drained.get(); task < written.get(); task++) {
      dropped.addAndGet(width(index(task)));
    }
    reportDropped();
    if (drained.get() == written.get()) {
      card.release(device, bytes);
    }
  }

  private void drainUntilClosed() {
    try {
      while (true) {
        boolean last = closed;
        while (drainChunk()) {
          reportDropped();
        }
        if (last) {
          return;
        }
        LockSupport.parkNanos(this, PERIOD_NANOS);
      }
    } catch (HotlaneException _) {
      // The card has failed, which every read reports. What is left here counts as dropped.
    } finally {
      done.complete(true);
    }
  }

  /** Reports as many tasks as have their records in one piece. Returns whether there were any. */
  private boolean drainChunk() {
    long ended = launcher.parkedAt();
    long begin = drained.getPlain();
    long end = begin;
    long from = 0;
    long size = 0;
    for (long limit = written.getAcquire();
        end < limit && notes[index(end) + NUMBER] <= ended;
        end++) {
      int i = index(end);
      long more = (long) width(i) * RECORD_BYTES;
      from = end == begin ? offset(i) : from;
      if (offset(i) != from + size || size + more > CHUNK_BYTES) {
        break;
      }
      size += more;
    }
    if (end == begin) {
      return false;
    }
    card.copyToHost(device + from, chunk.asSlice(0, size));
    for (long task = begin; task < end; task++) {
      alignClocks(index(task), from);
    }
    for (long task = begin; task < end; task++) {
      report(index(task), from);
    }
    drained.setRelease(end);
    return true;
  }

  private void alignClocks(int i, long from) {
    for (Stay next = stays.peek();
        next != null && next.position < notes[i + NUMBER];
        next = stays.peek()) {
      launched = stays.remove().launched;
    }
    long earliest = Math.max(notes[i + ENQUEUED], launched);
    for (int tile = 0; tile < width(i); tile++) {
      clockOffset = Math.max(clockOffset, earliest - started(record(i, tile, from)));
    }
  }

  private void report(int i, long from) {
    for (int tile = 0; tile < width(i); tile++) {
      long at = record(i, tile, from);
      long started = started(at) + clockOffset;
      long nanos = Integer.toUnsignedLong(chunk.get(JAVA_INT, at + Tracepoint.NANOS.offset()));
      int code = chunk.get(JAVA_INT, at + Tracepoint.CODE.offset());
      int lane = ((char) notes[i + PLACEMENT] + tile) % lanes;
      observer.ran(
          notes[i + NUMBER],
          OPERATORS[(int) (notes[i + PLACEMENT] >> 32)].label(),
          lane,
          notes[i + ENQUEUED],
          started,
          started + nanos,
          code >>> 1,
          (code & 1) != 0);
    }
  }

  private void reportDropped() {
    long lost = dropped.getAndSet(0);
    if (lost > 0) {
      observer.dropped(lost);
    }
  }

  private long started(long record) {
    return chunk.get(JAVA_LONG, record + Tracepoint.STARTED.offset());
  }

  /** Where a tile's record is in a chunk that was copied from that offset. */
  private long record(int i, int tile, long from) {
    return offset(i) - from + (long) tile * RECORD_BYTES;
  }

  private boolean hasRoom(int width) {
    return nextTask < taskLimit && nextRecord + width <= recordLimit;
  }

  private int width(int i) {
    return (char) (notes[i + PLACEMENT] >> 16);
  }

  private long offset(int i) {
    return notes[i + FIRST_RECORD] % records * RECORD_BYTES;
  }

  private int index(long task) {
    return ((int) task & (tasks - 1)) * NOTES;
  }
}
