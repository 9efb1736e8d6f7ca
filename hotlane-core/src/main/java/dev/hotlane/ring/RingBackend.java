package dev.hotlane.ring;

import dev.hotlane.DType;
import dev.hotlane.HotlaneException;
import dev.hotlane.QueueState;
import dev.hotlane.kernel.Image;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.memory.Block;
import dev.hotlane.stream.KernelHost;
import dev.hotlane.stream.Streams;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Counter;
import dev.hotlane.task.Expression;
import dev.hotlane.task.KernelLaunch;
import dev.hotlane.task.Meter;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import dev.hotlane.tier.Toolchain;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The back end that runs tasks on a card's resident worker. A ticket is a position in the ring. */
public final class RingBackend implements Backend, KernelHost {
  /**
   * Users' kernels in a row share a fence, but only this many, so that the ring holds them back.
   */
  private static final int MAX_SHARED_FENCE = 1024;

  /** A library call counts for this many, since only a fence shows a waiter its progress. */
  private static final int LIBRARY_SHARE = MAX_SHARED_FENCE / 16;

  private final Card card;
  private final Tiling tiling;
  private final Ring ring;
  private final Launcher launcher;

  /** Null where stays are queued, since then nobody is there to act between two. */
  private final @Nullable Interludes interludes;

  private final Waiter waiter;
  private final Meter meter = new Meter();
  private final @Nullable Natives natives;
  private final Producer producer;
  private final Encoder encoder;
  private final Staging staging;

  /** The position that the last interlude follows. */
  private long interludeAt = -1;

  private int sharedFence;

  /** How queued stays yield: the producer's own cuts would end one before its commit does. */
  private volatile int commitEvery;

  private int sinceCommit;
  private @Nullable Tracepoints tracepoints;
  private @Nullable MemorySegment traceChunk;

  private RingBackend(Card card, Settings settings, Tiling tiling, Timing timing, boolean queued) {
    int capacity = settings.capacity();
    this.card = card;
    this.tiling = tiling;
    long scratch = Encoder.scratchBytes(tiling.lanes());
    long bytes = scratch + Ring.deviceBytes(capacity, tiling.lanes());
    long device = card.reserve(Math.ceilDiv(bytes, GRANULE) * GRANULE);
    if (device == 0) {
      throw new HotlaneException(card.name() + " has no room for a queue of " + bytes + " bytes");
    }
    ring = new Ring(card, capacity, tiling.lanes(), device + scratch);
    launcher =
        queued
            ? new QueuedLauncher(card, ring, tiling.threads(), timing, meter)
            : new ResidentLauncher(
                card, ring, tiling.threads(), timing, meter, settings.replayable());
    interludes = launcher instanceof ResidentLauncher resident ? resident.interludes : null;
    waiter = new Waiter(ring, launcher, timing);
    Toolchain toolchain = settings.nativeCode() ? card.toolchain() : null;
    natives =
        toolchain == null
            ? null
            : new Natives(card, toolchain, launcher, meter, tiling.threads(), timing);
    boolean cutsEachCommit = queued || settings.replayable();
    producer = new Producer(ring, launcher, waiter, meter, natives, timing, cutsEachCommit);
    encoder = new Encoder(producer, tiling, device);
    staging = new Staging(card.hostMemory(Staging.BYTES), ring, producer, encoder, waiter);
    meter.add(Counter.RING_CAPACITY, capacity);
    meter.add(Counter.LANES, tiling.lanes());
    launcher.start();
  }

  /** Takes charge of the card, and closes it on failure too. */
  public static RingBackend open(Card card, Settings settings, Timing timing) {
    return open(card, settings, settings.replayable() ? timing.untilCut() : timing, false);
  }

  /**
   * The same, for work that takes its turn in {@linkplain Card#borrowStream another library's
   * streams}. Each commit queues one stay, which runs what was committed and leaves, and returns
   * without waiting for it. So the tasks are ordered with that stream's other work as a kernel
   * would be. Every product runs on the lanes, and there are no users' kernels.
   */
  public static RingBackend openQueued(Card card, Settings settings, Timing timing) {
    return open(card, settings, Launcher.unlimited(timing), true);
  }

  private static RingBackend open(Card card, Settings settings, Timing timing, boolean queued) {
    try {
      int lanes = Math.min(settings.maxLanes(), card.maxBlocks() - 1);
      if (lanes < 1) {
        throw new HotlaneException(
            "%s can hold %d of the worker's blocks, and a relay and a lane need 2"
                .formatted(card.name(), card.maxBlocks()));
      }
      return new RingBackend(card, settings, new Tiling(lanes, settings.threads()), timing, queued);
    } catch (RuntimeException e) {
      card.close();
      throw e;
    }
  }

  @Override
  public void submit(Task task) {
    if (interludes == null) {
      encoder.encode(task);
      int every = commitEvery;
      if (every > 0 && ++sinceCommit >= every) {
        commit();
        sinceCommit = 0;
      }
    } else if (!(task instanceof Task.MatMul product && sentToLibrary(product, interludes))) {
      encoder.encode(task);
    }
  }

  @Override
  public boolean normalizesRows(int rows, int columns, int depth, DType type) {
    return tiling.normalizesRows(rows, columns, depth, type);
  }

  /**
   * The worker finishes all earlier tasks and leaves before the library starts, and returns after
   * it ends. So the call is ordered with everything, and the scheduler need not hear of it.
   */
  private boolean sentToLibrary(Task.MatMul product, Interludes between) {
    if (!tiling.suitsLibrary(tiling.cut(product), product.depth(), product.out().type())) {
      return false;
    }
    Gemm gemm = Gemm.of(product);
    if (gemm == null || !card.hasLibrary()) {
      return false;
    }
    if (product.bias() != null) {
      encoder.encode(
          broadcast(product.bias(), gemm.products() * gemm.rows(), gemm.columns(), product.out()));
    }
    between.add(cut(LIBRARY_SHARE), gemm);
    producer.commit();
    launcher.poke();
    if (product.epilogue() != null) {
      encoder.encode(product.epilogue().reading(product.out()));
    }
    return true;
  }

  /**
   * Ordered with the lanes as a library call is. Launches are ordered with each other by their
   * blocks, so the pool must not cut those up anew before the next slot has retired.
   */
  @Override
  public void launch(KernelLaunch launch) {
    if (interludes == null) {
      throw new UnsupportedOperationException("queued stays leave no room for users' kernels");
    }
    long position = cut(1);
    for (List<Operand> operands : List.of(launch.reads(), launch.writes())) {
      operands.forEach(
          used -> Objects.requireNonNull(used.block()).history().useUntil(position + 1));
    }
    interludes.add(position, launch);
    producer.commit();
    launcher.poke();
  }

  /** A position at which the worker parks, after every task so far. */
  private long cut(int share) {
    sharedFence += share;
    if (ring.tail() != interludeAt || sharedFence >= MAX_SHARED_FENCE) {
      sharedFence = 0;
      producer.fence(true);
      interludeAt = ring.tail();
    }
    return interludeAt;
  }

  @Override
  public Streams streams() {
    return card.streams();
  }

  @Override
  public Observer observer() {
    return meter.observer();
  }

  @Override
  public Loaded load(Image image) {
    var loaded = new Loaded[1];
    if (!launcher.betweenStays(() -> loaded[0] = card.streams().load(image))) {
      launcher.throwIfFailed();
      throw new IllegalStateException("the runtime is closed");
    }
    return loaded[0];
  }

  @Override
  public void noteProgress() {
    launcher.noteKernelEnded();
  }

  @Override
  public MemorySegment pinned(long bytes) {
    return card.hostMemory(bytes);
  }

  private static Task broadcast(Operand row, int rows, int columns, Operand out) {
    Expression value = Expression.ofMatrix(row.withStrides(0, row.strides()[0]), rows, columns);
    return new Task.Map(value, out.withStrides(columns, 1));
  }

  @Override
  public void upload(MemorySegment from, Block to) {
    staging.upload(from, to);
  }

  @Override
  public void download(Operand from, MemorySegment to) {
    staging.download(Objects.requireNonNull(from.block()), from.address(), to);
  }

  @Override
  public void commit() {
    producer.commit();
  }

  @Override
  public long ticket() {
    if (ring.tail() == interludeAt) {
      producer.fence(false); // Only a later slot can show that the interlude has finished.
    }
    return ring.tail();
  }

  @Override
  public MemorySegment sharedMemory(int bytes) {
    return card.hostMemory(bytes);
  }

  @Override
  public long finished() {
    return ring.retired();
  }

  @Override
  public void await(long ticket) {
    waiter.await(ticket);
    staging.deliver();
  }

  @Override
  public void awaitDownload(long ticket) {
    staging.awaitDownload(ticket);
  }

  @Override
  public QueueState queueState() {
    return ring.state();
  }

  @Override
  public boolean alive() {
    return launcher.alive();
  }

  @Override
  public void setYieldEvery(int tasks) {
    if (interludes == null) {
      commitEvery = tasks;
    } else {
      producer.setYieldEvery(tasks);
    }
  }

  @Override
  public long count(Counter counter) {
    return meter.get(counter);
  }

  @Override
  public void setObserver(Observer observer) {
    meter.setObserver(observer);
  }

  @Override
  public void setPlacementsWatched(boolean watched) {
    producer.setPlacementsWatched(watched);
  }

  @Override
  public void setTracing(boolean tracing) {
    Tracepoints open = tracepoints;
    if (tracing && open == null) {
      traceChunk = traceChunk == null ? card.hostMemory(Tracepoints.CHUNK_BYTES) : traceChunk;
      tracepoints = new Tracepoints(card, ring, launcher, meter.observer(), traceChunk);
      producer.setTracepoints(tracepoints);
    } else if (!tracing && open != null) {
      tracepoints = null;
      producer.setTracepoints(null);
      try {
        producer.fence(true);
        producer.commit();
        waiter.awaitPark(ring.tail());
      } catch (HotlaneException _) {
        // The card has failed, which every read reports. The trace keeps what it has.
      } finally {
        open.close();
      }
    }
  }

  @Override
  public long totalBytes() {
    return card.totalBytes();
  }

  @Override
  public long reserve(long bytes) {
    return card.reserve(bytes);
  }

  @Override
  public void release(long address, long bytes) {
    if (interludeAt >= ring.retired()) {
      drain(); // The library may be using it, unknown to the pool.
    }
    card.release(address, bytes);
  }

  @Override
  public void close() {
    setTracing(false);
    if (natives != null) {
      natives.close();
    }
    launcher.stop();
    staging.deliver();
    ring.freeze();
    card.close();
  }
}
