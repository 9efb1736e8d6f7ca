package dev.hotlane.task;

import dev.hotlane.DType;
import dev.hotlane.QueueState;
import dev.hotlane.memory.Block;
import dev.hotlane.memory.MemorySource;
import java.lang.foreign.MemorySegment;

/**
 * Allocates, runs tasks as if one after another, and waits. A <em>ticket</em> is a number that only
 * rises and stands for everything submitted up to some point.
 *
 * <p>One thread at a time calls the methods that submit work or touch memory. Any thread may call
 * the rest, from {@link #finished} to {@link #count}, at any time, even after closing.
 */
public interface Backend extends MemorySource, AutoCloseable {

  /** Queues a task, or runs it at once. */
  void submit(Task task);

  /**
   * Whether a product of these sizes, with no batch, is the quicker for normalising its own rows.
   * The answer never changes.
   */
  default boolean normalizesRows(int rows, int columns, int depth, DType type) {
    return false;
  }

  /** Queues a user's kernel. Only a back end that could load it is ever given one. */
  default void launch(KernelLaunch launch) {
    throw new UnsupportedOperationException("this back end runs no CUDA kernels");
  }

  /** Queues a copy to the start of a block. The source may change as soon as this returns. */
  void upload(MemorySegment from, Block to);

  /** Queues a copy of contiguous elements, which has arrived once the next ticket is awaited. */
  void download(Operand from, MemorySegment to);

  /** Makes sure that the device has been told of everything submitted. */
  void commit();

  /** The ticket for everything submitted so far. It is reached only after a {@link #commit}. */
  long ticket();

  /** Zeroed host memory that tasks can write at the same address. It lasts until closing. */
  MemorySegment sharedMemory(int bytes);

  @Override
  long finished();

  /** Waits for a committed ticket. */
  void await(long ticket);

  /**
   * Waits for the download that ends a committed ticket. A small one may arrive before the ticket
   * is reached.
   */
  default void awaitDownload(long ticket) {
    await(ticket);
  }

  QueueState queueState();

  /** Whether more work can be run. */
  boolean alive();

  /** Parks the worker after every so many tasks; 0 for never. */
  void setYieldEvery(int tasks);

  long count(Counter counter);

  /** Called at most once, before any work. */
  void setObserver(Observer observer);

  /** Turns {@link Observer#placed} on or off. */
  void setPlacementsWatched(boolean watched);

  /**
   * Turns {@link Observer#ran} on or off for the tasks that follow. Turning it off waits for those
   * before, and reports the last of them.
   */
  void setTracing(boolean tracing);

  @Override
  default void drain() {
    long ticket = ticket();
    commit();
    await(ticket);
  }

  /** Called once, after every piece of memory has been released. */
  @Override
  void close();
}
