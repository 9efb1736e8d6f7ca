package dev.hotlane.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.HotlaneException;
import dev.hotlane.jit.CodeCache;
import dev.hotlane.jit.CudaToolchain;
import dev.hotlane.jit.NativeLibrary;
import dev.hotlane.memory.MemorySource;
import dev.hotlane.ring.Card;
import dev.hotlane.ring.Gemm;
import dev.hotlane.ring.Timing;
import dev.hotlane.ring.Worker;
import dev.hotlane.stream.Streams;
import dev.hotlane.tier.Toolchain;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;

/**
 * One runtime's use of a CUDA card. Device memory comes through the virtual-memory calls, which,
 * unlike {@code cuMemFree}, do not wait for the worker to leave.
 */
public final class CudaCard implements Card {
  private static final int HOST_PORTABLE_AND_MAPPED = 1 | 2;
  private static final int EVENT_WITHOUT_TIMING = 2;
  private static final int ALLOCATION_PINNED = 1;
  private static final int LOCATION_DEVICE = 1;
  private static final int ACCESS_READ_WRITE = 3;

  private final Context context;
  private final Driver driver;
  private final Map<Long, Long> pieces = new ConcurrentHashMap<>();
  private final List<Long> pinned = new CopyOnWriteArrayList<>();

  /** Closed before the pinned memory is freed, so that a late reader throws rather than crashes. */
  private final Arena pinnedLifetime = Arena.ofShared();

  /** The modules that this runtime has loaded, and those of them that have been replaced. */
  private final List<Long> loaded = new CopyOnWriteArrayList<>();

  private final Queue<Long> replaced = new ConcurrentLinkedQueue<>();

  private final CudaStreams streams;
  private volatile WorkerModule module;
  private volatile boolean libraryMissing;

  private CudaCard(Context context) {
    this.context = context;
    driver = context.driver;
    module = context.module();
    streams = new CudaStreams(context, pinnedLifetime.scope());
  }

  public static CudaCard open(int index) {
    return new CudaCard(Context.acquire(index));
  }

  @Override
  public String name() {
    return context.gpu.name();
  }

  /** A block for each multiprocessor, though two might fit: a lane should have one to itself. */
  @Override
  public int maxBlocks() {
    return (int) context.get(() -> module.fits(driver) ? context.gpu.multiprocessors() : 0);
  }

  @Override
  public long totalBytes() {
    return context.gpu.totalBytes();
  }

  @Override
  public long reserve(long bytes) {
    return context.get(() -> map(bytes));
  }

  @Override
  public void release(long address, long bytes) {
    pieces.remove(address);
    context.run(() -> unmap(address, bytes));
  }

  @Override
  public void fill(long address, int word, long count) {
    context.run(() -> driver.call("cuMemsetD32Async", address, word, count, context.stream()));
  }

  @Override
  @SuppressWarnings("restricted")
  public MemorySegment hostMemory(long bytes) {
    long address =
        context.get(() -> driver.getLong("cuMemHostAlloc", bytes, HOST_PORTABLE_AND_MAPPED));
    pinned.add(address);
    return MemorySegment.ofAddress(address).reinterpret(bytes, pinnedLifetime, null).fill((byte) 0);
  }

  @Override
  public void copyToHost(long from, MemorySegment to) {
    context.copy("cuMemcpyDtoHAsync_v2", to, from, to.byteSize());
  }

  @Override
  public void copyToDevice(MemorySegment from, long to) {
    context.copy("cuMemcpyHtoDAsync_v2", to, from, from.byteSize());
  }

  @Override
  public void launchWorker(int blocks, int threads, MemorySegment argument) {
    context.run(() -> {
      try (var arena = Arena.ofConfined()) {
        MemorySegment copy = arena.allocate(argument.byteSize(), 8).copyFrom(argument);
        driver.call(
            "cuLaunchCooperativeKernel",
            module.worker(),
            blocks,
            1,
            1,
            threads,
            1,
            1,
            Worker.ARENA_BYTES,
            context.stream(),
            arena.allocateFrom(ADDRESS, copy));
      }
    });
  }

  @Override
  public Toolchain toolchain() {
    return new CudaToolchain(
        context.gpu.arch(),
        driver.versionNumber(),
        NativeLibrary.toolkitFolders(),
        CodeCache.ofUser());
  }

  @Override
  public Runnable load(byte[] image) {
    long handle = context.get(() -> WorkerModule.open(driver, image));
    loaded.add(handle);
    return () ->
        context.run(() -> {
          WorkerModule next = WorkerModule.in(driver, handle);
          if (!next.fits(driver)) {
            throw new HotlaneException("with its native code the worker no longer fits " + name());
          }
          long before = module.handle();
          module = next;
          if (loaded.contains(before)) {
            replaced.add(before);
          }
        });
  }

  @Override
  public boolean unloadReplaced(int kept) {
    if (replaced.size() > kept) {
      Long old = replaced.remove();
      loaded.remove(old);
      context.run(() -> driver.attempt("cuModuleUnload", old));
    }
    return !replaced.isEmpty();
  }

  @Override
  public boolean hasLibrary() {
    if (!libraryMissing) {
      try {
        context.cublas();
      } catch (HotlaneException e) {
        libraryMissing = true;
      }
    }
    return !libraryMissing;
  }

  @Override
  public void launchLibrary(Gemm gemm) {
    context.multiply(gemm);
  }

  @Override
  public Streams streams() {
    return streams;
  }

  @Override
  public void check() {
    context.run(() -> {
      int status = driver.attempt("cuStreamQuery", context.stream());
      driver.require("a kernel", status == Driver.NOT_READY ? 0 : status);
    });
  }

  @Override
  public void finish() {
    driver.require("a kernel", (int) context.get(() -> awaitLaunches(context.stream())));
  }

  /** Statuses are ignored: after a fault every call fails, and the context goes all the same. */
  @Override
  public void close() {
    pinnedLifetime.close();
    if (isStuck(context.stream()) || streams.open().stream().anyMatch(this::isStuck)) {
      return; // Freeing would wait for a kernel that is stuck, so the memory goes with the process.
    }
    try {
      context.run(() -> {
        pinned.forEach(address -> driver.attempt("cuMemFreeHost", address));
        pieces.forEach(this::unmap);
        loaded.forEach(own -> driver.attempt("cuModuleUnload", own));
        streams.close();
      });
    } finally {
      context.release();
    }
  }

  private boolean isStuck(long stream) {
    return context.get(() -> awaitLaunches(stream)) == Driver.NOT_READY;
  }

  /** Waits for what has been launched, though not for what other runtimes launch meanwhile. */
  private int awaitLaunches(long stream) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment created = arena.allocate(JAVA_LONG);
      int status = driver.attempt("cuEventCreate", created, EVENT_WITHOUT_TIMING);
      if (status != 0) {
        return status;
      }
      long event = created.get(JAVA_LONG, 0);
      driver.attempt("cuEventRecord", event, stream);
      long end = System.nanoTime() + Timing.DEFAULT.deadline().toNanos();
      while ((status = driver.attempt("cuEventQuery", event)) == Driver.NOT_READY
          && System.nanoTime() - end < 0) {
        LockSupport.parkNanos(100_000);
      }
      driver.attempt("cuEventDestroy_v2", event);
      return status;
    }
  }

  /** A new piece, or 0 if any step runs out of memory. */
  private long map(long bytes) {
    try (var arena = Arena.ofConfined()) {
      // CUmemAllocationProp: type, handle types, location (type, id), and 16 bytes left zero.
      MemorySegment properties = arena.allocate(32, 8);
      properties.set(JAVA_INT, 0, ALLOCATION_PINNED);
      properties.set(JAVA_INT, 8, LOCATION_DEVICE);
      properties.set(JAVA_INT, 12, context.gpu.handle());
      // CUmemAccessDesc: location (type, id), flags.
      MemorySegment access =
          arena.allocateFrom(JAVA_INT, LOCATION_DEVICE, context.gpu.handle(), ACCESS_READ_WRITE);
      MemorySegment result = arena.allocate(JAVA_LONG);
      if (!fits("cuMemCreate", result, bytes, properties, 0L)) {
        return 0;
      }
      long memory = result.get(JAVA_LONG, 0);
      try {
        if (!fits("cuMemAddressReserve", result, bytes, MemorySource.GRANULE, 0L, 0L)) {
          return 0;
        }
        long address = result.get(JAVA_LONG, 0);
        pieces.put(address, bytes);
        if (fits("cuMemMap", address, bytes, 0L, memory, 0L)
            && fits("cuMemSetAccess", address, bytes, access, 1L)) {
          return address;
        }
        pieces.remove(address);
        unmap(address, bytes);
        return 0;
      } finally {
        driver.attempt("cuMemRelease", memory); // The mapping keeps it until it is unmapped.
      }
    }
  }

  private boolean fits(String function, Object... arguments) {
    int status = driver.attempt(function, arguments);
    driver.require(function, status == Driver.OUT_OF_MEMORY ? 0 : status);
    return status == 0;
  }

  private void unmap(long address, long bytes) {
    driver.attempt("cuMemUnmap", address, bytes);
    driver.attempt("cuMemAddressFree", address, bytes);
  }
}
