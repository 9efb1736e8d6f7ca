package dev.hotlane.stream;

import dev.hotlane.kernel.Image;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.task.Observer;
import java.lang.foreign.MemorySegment;

/** A back end that can run users' kernels. Any thread may call. */
public interface KernelHost {
  Streams streams();

  Observer observer();

  /** Loads a kernel when the worker has next parked, and waits for that. */
  Loaded load(Image image);

  /** Says that a step of a job has ended: a worker that cannot start yet is not stuck. */
  void noteProgress();

  /** Zeroed host memory that copies can use without the CPU. It lasts until closing. */
  MemorySegment pinned(long bytes);
}
