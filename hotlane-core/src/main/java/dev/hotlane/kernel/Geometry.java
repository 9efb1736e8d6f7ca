package dev.hotlane.kernel;

import static dev.hotlane.op.Shapes.refuse;

/** The blocks and threads of a launch, within the limits that every supported card has. */
public record Geometry(
    int blocksX,
    int blocksY,
    int blocksZ,
    int threadsX,
    int threadsY,
    int threadsZ,
    int sharedBytes) {
  private static final int MAX_THREADS = 1024;

  /** More threads than any card runs at once, and few enough to multiply. */
  private static final long MANY = 1 << 20;

  // Guesses for balancing streams, in nanoseconds and bytes. No result depends on them.
  private static final long LAUNCH_COST = 4000;
  private static final long NANOS_PER_BYTE_AND_THREAD = 64;
  private static final long SATURATING_THREADS = 1 << 17;

  public Geometry {
    require("blocks in x", blocksX, 1, Integer.MAX_VALUE);
    require("blocks in y", blocksY, 1, 65_535);
    require("blocks in z", blocksZ, 1, 65_535);
    require("threads in x", threadsX, 1, MAX_THREADS);
    require("threads in y", threadsY, 1, MAX_THREADS);
    require("threads in z", threadsZ, 1, 64);
    require("threads in a block", threadsX * threadsY * threadsZ, 1, MAX_THREADS);
    require("bytes of shared memory", sharedBytes, 0, Integer.MAX_VALUE);
  }

  public int blockThreads() {
    return threadsX * threadsY * threadsZ;
  }

  /** How many blocks could be running together. */
  public long concurrentBlocks() {
    return Math.min((long) blocksX * blocksY * blocksZ, MANY / blockThreads());
  }

  /** Roughly how many nanoseconds a kernel takes that passes once over so many bytes. */
  public long cost(long bytes) {
    long threads = Math.min(concurrentBlocks() * blockThreads(), SATURATING_THREADS);
    return LAUNCH_COST + bytes * NANOS_PER_BYTE_AND_THREAD / threads;
  }

  /** The part of that which no number of threads would save. */
  public static long fullGridCost(long bytes) {
    return bytes * NANOS_PER_BYTE_AND_THREAD / SATURATING_THREADS;
  }

  public Geometry withSharedBytes(int bytes) {
    return new Geometry(blocksX, blocksY, blocksZ, threadsX, threadsY, threadsZ, bytes);
  }

  private static void require(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw refuse("grid", "needs %d to %d %s, got %d".formatted(least, most, what, value));
    }
  }
}
