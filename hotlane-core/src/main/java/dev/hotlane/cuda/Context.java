package dev.hotlane.cuda;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.jit.NativeLibrary;
import dev.hotlane.jit.WorkerImage;
import dev.hotlane.ring.Gemm;
import dev.hotlane.ring.Timing;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the runtimes on one card share: its primary context, the worker's module, and its stream. As
 * every launch goes to that stream, a process has at most one worker on the card at a time.
 */
final class Context {
  static final int STREAM_NON_BLOCKING = 1;
  static final int EVENT_WITHOUT_TIMING = 2;

  private static final Map<Integer, Context> OPEN = new HashMap<>();
  private static final Map<Integer, byte[]> IMAGES = new HashMap<>();

  final Driver driver;
  final Gpu gpu;

  private final long handle;
  private @Nullable WorkerModule module;
  private long stream;
  private long copyStream;
  private @Nullable Cublas cublas;
  private int users;

  private Context(Driver driver, Gpu gpu) {
    this.driver = driver;
    this.gpu = gpu;
    handle = driver.getLong("cuDevicePrimaryCtxRetain", gpu.handle());
  }

  static Context acquire(int index) {
    synchronized (OPEN) {
      Context context = OPEN.get(index);
      if (context != null) {
        context.users++;
        return context;
      }
      Driver driver = Driver.get();
      Gpu gpu = Gpu.usable(driver, index);
      byte[] image =
          IMAGES.computeIfAbsent(
              gpu.arch(), arch -> WorkerImage.load(arch, driver.versionNumber()));
      var created = new Context(driver, gpu);
      created.users++;
      OPEN.put(index, created);
      try {
        created.run(() -> created.load(image));
      } catch (RuntimeException e) {
        created.release();
        throw e;
      }
      return created;
    }
  }

  /** Never fails: after a fault every call does, and the context goes all the same. */
  void release() {
    synchronized (OPEN) {
      if (--users > 0) {
        return;
      }
      OPEN.remove(gpu.index());
      tidy(() -> {
        if (cublas != null) {
          cublas.destroy();
        }
        if (stream != 0) {
          driver.attempt("cuStreamDestroy_v2", stream);
        }
        if (copyStream != 0) {
          driver.attempt("cuStreamDestroy_v2", copyStream);
        }
        if (module != null) {
          module.unload(driver);
        }
      });
      driver.attempt("cuDevicePrimaryCtxRelease_v2", gpu.handle());
    }
  }

  /** The whole worker, which has no native code. */
  WorkerModule module() {
    return Objects.requireNonNull(module);
  }

  long stream() {
    return stream;
  }

  /** Sets cuBLAS up, if that has not been done. Throws if it is missing or cannot start. */
  synchronized Cublas cublas() {
    if (cublas == null) {
      NativeLibrary library = Cublas.library(driver);
      run(() -> cublas = new Cublas(library, stream));
    }
    return Objects.requireNonNull(cublas);
  }

  synchronized void multiply(Gemm gemm) {
    Cublas ready = cublas();
    run(() -> ready.multiply(gemm));
  }

  /** Makes a copy and waits for it, on a stream of its own, which runs beside the worker. */
  void copy(String function, Object to, Object from, long bytes) {
    run(() -> {
      driver.call(function, to, from, bytes, copyStream);
      int status = driver.attempt("cuStreamSynchronize", copyStream);
      if (status != 0) {
        awaitHere(copyStream); // The copy may still be queued, and the caller will free its buffer.
      }
      driver.require("cuStreamSynchronize", status);
    });
  }

  void run(Runnable calls) {
    get(() -> {
      calls.run();
      return 0;
    });
  }

  /** Makes driver calls with the context current, and then restores the thread's own. */
  @SuppressWarnings("CanIgnoreReturnValueSuggester")
  long get(LongSupplier calls) {
    return enter(calls, true);
  }

  /**
   * The same for calls that give things back, and whose statuses are ignored. They are made even if
   * the context cannot be made current, since mapped memory would outlive it.
   */
  void tidy(Runnable calls) {
    enter(
        () -> {
          calls.run();
          return 0;
        },
        false);
  }

  /**
   * Waits for what a stream holds now, though not for what others add meanwhile. Gives 0, {@link
   * Driver#NOT_READY} once the deadline has passed, or the error. Interrupts are kept for later.
   */
  int await(long awaited) {
    return (int) enter(() -> awaitHere(awaited), false);
  }

  /** The same for what an event stands for. */
  int awaitEvent(long event) {
    return (int) enter(() -> poll("cuEventQuery", event), false);
  }

  private int awaitHere(long awaited) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment created = arena.allocate(JAVA_LONG);
      if (driver.attempt("cuEventCreate", created, EVENT_WITHOUT_TIMING) == 0) {
        long event = created.get(JAVA_LONG, 0);
        try {
          // An event that was never recorded counts as done.
          int status = driver.attempt("cuEventRecord", event, awaited);
          status = status == 0 ? poll("cuEventQuery", event) : status;
          if (status == 0 || status == Driver.NOT_READY) {
            return status;
          }
        } finally {
          driver.attempt("cuEventDestroy_v2", event);
        }
      }
      return poll("cuStreamQuery", awaited); // Only this tells a fault from a failure of the event.
    }
  }

  private int poll(String query, long subject) {
    long end = System.nanoTime() + Timing.DEFAULT.deadline().toNanos();
    boolean interrupted = false;
    boolean late = false; // Found before a look, since the process may be suspended after one.
    int status;
    while ((status = driver.attempt(query, subject)) == Driver.NOT_READY && !late) {
      late = System.nanoTime() - end >= 0;
      interrupted |= Thread.interrupted();
      LockSupport.parkNanos(100_000);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return status;
  }

  /** The driver knows only platform threads, so a virtual thread's calls are made on one. */
  @SuppressWarnings("CanIgnoreReturnValueSuggester")
  private long enter(LongSupplier calls, boolean onlyIfCurrent) {
    if (Thread.currentThread().isVirtual()) {
      try {
        return CompletableFuture.supplyAsync(
                () -> enter(calls, onlyIfCurrent), Thread.ofPlatform().daemon()::start)
            .join();
      } catch (CompletionException e) {
        throw e.getCause() instanceof RuntimeException cause ? cause : e;
      }
    }
    int pushed = driver.attempt("cuCtxPushCurrent_v2", handle);
    if (onlyIfCurrent) {
      driver.require("cuCtxPushCurrent_v2", pushed);
    }
    try (var arena = Arena.ofConfined()) {
      try {
        return calls.getAsLong();
      } finally {
        if (pushed == 0) {
          driver.attempt("cuCtxPopCurrent_v2", arena.allocate(JAVA_LONG));
        }
      }
    }
  }

  private void load(byte[] image) {
    Pieces.requireGranule(driver, gpu);
    module = WorkerModule.load(driver, image);
    stream = driver.getLong("cuStreamCreate", STREAM_NON_BLOCKING);
    copyStream = driver.getLong("cuStreamCreate", STREAM_NON_BLOCKING);
  }
}
