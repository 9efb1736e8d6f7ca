package dev.hotlane.observe;

import dev.hotlane.DType;
import dev.hotlane.QueueState;
import dev.hotlane.memory.Block;
import dev.hotlane.stream.KernelHost;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Counter;
import dev.hotlane.task.KernelLaunch;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A back end as the engine sees it. While code is being explained, it notes what passes. */
public final class ObservedBackend implements Backend {
  final Dispatcher dispatcher = new Dispatcher(Nvtx.IF_PROFILED);

  private final Backend backend;

  public ObservedBackend(Backend backend) {
    this.backend = backend;
    backend.setObserver(dispatcher);
  }

  @Override
  public void submit(Task task) {
    Explanation explanation = dispatcher.explanation;
    if (explanation != null) {
      explanation.submitted(task);
    }
    backend.submit(task);
  }

  @Override
  public boolean normalizesRows(int rows, int columns, int depth, DType type) {
    return backend.normalizesRows(rows, columns, depth, type);
  }

  /** Null if the back end runs no CUDA kernels. */
  public @Nullable KernelHost kernelHost() {
    return backend instanceof KernelHost host ? host : null;
  }

  @Override
  public void launch(KernelLaunch launch) {
    Explanation explanation = dispatcher.explanation;
    if (explanation != null) {
      explanation.launched(launch);
    }
    backend.launch(launch);
  }

  @Override
  public void upload(MemorySegment from, Block to) {
    Explanation explanation = dispatcher.explanation;
    if (explanation != null) {
      explanation.copied("upload", from.byteSize());
    }
    backend.upload(from, to);
  }

  @Override
  public void download(Operand from, MemorySegment to) {
    Explanation explanation = dispatcher.explanation;
    if (explanation != null) {
      explanation.copied("read", from.bytes());
    }
    backend.download(from, to);
  }

  @Override
  public void setObserver(Observer observer) {
    throw new IllegalStateException("the back end has its observer");
  }

  @Override
  public void commit() {
    backend.commit();
  }

  @Override
  public long ticket() {
    return backend.ticket();
  }

  @Override
  public MemorySegment sharedMemory(int bytes) {
    return backend.sharedMemory(bytes);
  }

  @Override
  public long finished() {
    return backend.finished();
  }

  @Override
  public void await(long ticket) {
    backend.await(ticket);
  }

  @Override
  public void awaitDownload(long ticket) {
    backend.awaitDownload(ticket);
  }

  @Override
  public QueueState queueState() {
    return backend.queueState();
  }

  @Override
  public boolean alive() {
    return backend.alive();
  }

  @Override
  public void setYieldEvery(int tasks) {
    backend.setYieldEvery(tasks);
  }

  @Override
  public long count(Counter counter) {
    return backend.count(counter);
  }

  @Override
  public void setPlacementsWatched(boolean watched) {
    backend.setPlacementsWatched(watched);
  }

  @Override
  public void setTracing(boolean tracing) {
    backend.setTracing(tracing);
  }

  @Override
  public long totalBytes() {
    return backend.totalBytes();
  }

  @Override
  public long reserve(long bytes) {
    return backend.reserve(bytes);
  }

  @Override
  public void release(long address, long bytes) {
    backend.release(address, bytes);
  }

  @Override
  public void drain() {
    backend.drain();
  }

  @Override
  public void close() {
    backend.close();
  }
}
