package dev.hotlane.cuda;

import dev.hotlane.HotlaneException;
import dev.hotlane.ring.Worker;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * A loaded build of the worker. Loading and unloading need the context to be current, and wait for
 * any kernel that is running.
 *
 * @param worker the kernel's handle
 */
record WorkerModule(long handle, long worker) {
  private static final int MAX_DYNAMIC_SHARED_BYTES = 8;

  static WorkerModule load(Driver driver, byte[] image) {
    long handle = open(driver, image);
    try {
      return in(driver, handle);
    } catch (HotlaneException e) {
      driver.attempt("cuModuleUnload", handle);
      throw e;
    }
  }

  /** The first half of loading, which gives the module's handle. */
  static long open(Driver driver, byte[] image) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment cubin = arena.allocate(image.length, 16).copyFrom(MemorySegment.ofArray(image));
      return driver.getLong("cuModuleLoadData", cubin);
    }
  }

  /** The second half, in which a driver that loads lazily brings the code to the card. */
  static WorkerModule in(Driver driver, long handle) {
    try (var arena = Arena.ofConfined()) {
      long worker =
          driver.getLong("cuModuleGetFunction", handle, arena.allocateFrom(Worker.KERNEL));
      driver.call("cuFuncSetAttribute", worker, MAX_DYNAMIC_SHARED_BYTES, Worker.ARENA_BYTES);
      return new WorkerModule(handle, worker);
    }
  }

  /** Whether a multiprocessor can hold one of its blocks. */
  boolean fits(Driver driver) {
    String query = "cuOccupancyMaxActiveBlocksPerMultiprocessor";
    return driver.getInt(query, worker, Worker.MAX_THREADS, (long) Worker.ARENA_BYTES) > 0;
  }

  void unload(Driver driver) {
    driver.attempt("cuModuleUnload", handle);
  }
}
