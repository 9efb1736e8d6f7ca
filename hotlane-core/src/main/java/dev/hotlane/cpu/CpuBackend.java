package dev.hotlane.cpu;

import dev.hotlane.QueueState;
import dev.hotlane.memory.Block;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Counter;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Placement;
import dev.hotlane.task.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs each task before {@link #submit} returns, on the calling thread and, if the task is large,
 * on threads of its own. Nothing is ever queued, so a ticket is just a count of tasks.
 */
public final class CpuBackend implements Backend {
  private final NativeHeap heap = new NativeHeap(Host.memoryBytes());
  private final Arena shared = Arena.ofShared();
  private final int threads;
  private final Crew crew;

  /** Written only by the one thread that may submit. */
  private volatile long processed;

  private volatile boolean closed;
  private long uploadedBytes;
  private Observer observer = Observer.NONE;
  private boolean placementsWatched;
  private boolean tracing;

  /** A back end that works with at most this many threads, the caller among them. */
  public CpuBackend(int threads) {
    this(threads, Kernels.fastest());
  }

  CpuBackend(int threads, Kernels kernels) {
    if (threads < 1) {
      throw new IllegalArgumentException("The CPU needs at least 1 thread, not " + threads);
    }
    this.threads = threads;
    crew = new Crew(threads, kernels);
  }

  @Override
  public void submit(Task task) {
    if (closed) {
      throw new IllegalStateException("The CPU back end is closed");
    }
    if (tracing || placementsWatched) {
      runObserved(task);
    } else {
      run(task);
    }
    processed = ticket() + 1;
  }

  /** A lane is a thread, and lane 0 is whichever one submits. No task ever waits for another. */
  private void runObserved(Task task) {
    long enqueued = System.nanoTime();
    var shifts = new Shifts(threads);
    crew.note(shifts);
    try {
      run(task);
    } finally {
      crew.note(null);
    }
    String operator = operator(task);
    if (placementsWatched) {
      observer.placed(new Placement(processed, operator, 0, shifts.offered(), false, List.of(), 0));
    }
    if (tracing) {
      shifts.worked(0, enqueued, System.nanoTime());
      shifts.report(observer, processed, operator, enqueued);
    }
  }

  private static String operator(Task task) {
    return switch (task) {
      case Task.Map _ -> "map";
      case Task.Reduce _ -> "reduce";
      case Task.Scan _ -> "scan";
      case Task.Sort _ -> "sort";
      case Task.Softmax _, Task.Norm _ -> "rows";
      case Task.MatVec _ -> "mat_vec";
      case Task.MatMul _ -> "mat_mul";
      case Task.Attention _ -> "attention";
      case Task.Index _ -> "index";
    };
  }

  private void run(Task task) {
    switch (task) {
      case Task.Map map -> crew.run(new MapWork(map));
      case Task.Reduce reduce -> ReduceWork.run(reduce, crew);
      case Task.Scan scan -> crew.run(new ScanWork(scan));
      case Task.Sort sort -> crew.run(new SortWork(sort));
      case Task.Softmax softmax -> crew.run(new SoftmaxWork(softmax));
      case Task.Norm norm -> crew.run(new NormWork(norm));
      case Task.MatVec product -> {
        crew.run(ProductWork.of(product));
        runEpilogue(product.epilogue(), product.out());
      }
      case Task.MatMul product -> {
        multiply(product);
        runEpilogue(product.epilogue(), product.out());
      }
      case Task.Attention attention -> crew.run(new AttentionWork(attention));
      case Task.Index index -> crew.run(new IndexWork(index));
    }
  }

  /** Only a task that was meant for a GPU has a norm. */
  private void multiply(Task.MatMul t) {
    if (t.normalization() == null) {
      crew.run(ProductWork.of(t));
      return;
    }
    try (var arena = Arena.ofConfined()) {
      Expression rows = Expression.ofMatrix(t.x(), t.rows(), t.depth());
      long bytes = (long) rows.count() * rows.type().byteSize();
      long address = arena.allocate(bytes, Block.ALIGNMENT).address();
      var normed =
          new Operand(Operand.Kind.MEMORY, rows.type(), null, address, bytes, new int[] {1});
      run(new Task.Norm(rows, t.depth(), t.normalization(), normed));
      Operand x = normed.withStrides(t.depth(), 1);
      multiply(
          new Task.MatMul(
              t.batch(),
              t.rows(),
              t.columns(),
              t.depth(),
              x,
              null,
              t.weights(),
              t.bias(),
              t.out(),
              null));
    }
  }

  private void runEpilogue(Task.@Nullable Map epilogue, Operand product) {
    if (epilogue != null) {
      crew.run(new MapWork(epilogue.reading(product)));
    }
  }

  @Override
  public void upload(MemorySegment from, Block to) {
    uploadedBytes += from.byteSize();
    if (uploadedBytes >= WarmUp.AFTER_BYTES) {
      WarmUp.start();
    }
    MemorySegment.copy(from, 0, Memory.ALL, to.address(), from.byteSize());
  }

  @Override
  public void download(Operand from, MemorySegment to) {
    MemorySegment.copy(Memory.ALL, from.address(), to, 0, from.bytes());
  }

  @Override
  public void commit() {}

  @Override
  public long ticket() {
    return processed;
  }

  @Override
  public MemorySegment sharedMemory(int bytes) {
    return shared.allocate(bytes, Block.ALIGNMENT);
  }

  @Override
  public long finished() {
    return processed;
  }

  @Override
  public void await(long ticket) {}

  @Override
  public QueueState queueState() {
    long count = processed;
    return new QueueState(count, count, count);
  }

  @Override
  public boolean alive() {
    return !closed;
  }

  @Override
  public void setYieldEvery(int tasks) {}

  @Override
  public long count(Counter counter) {
    return counter == Counter.LANES ? threads : 0;
  }

  @Override
  public void setObserver(Observer observer) {
    this.observer = observer;
  }

  @Override
  public void setPlacementsWatched(boolean watched) {
    placementsWatched = watched;
  }

  @Override
  public void setTracing(boolean tracing) {
    this.tracing = tracing;
  }

  @Override
  public long totalBytes() {
    return heap.capacity();
  }

  @Override
  public long reserve(long bytes) {
    return heap.reserve(bytes);
  }

  @Override
  public void release(long address, long bytes) {
    heap.release(address, bytes);
  }

  @Override
  public void close() {
    if (!closed) {
      closed = true;
      crew.close();
      shared.close();
    }
  }
}
