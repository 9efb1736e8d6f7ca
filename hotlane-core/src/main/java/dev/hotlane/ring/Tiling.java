package dev.hotlane.ring;

import dev.hotlane.DType;
import dev.hotlane.task.Task;

/**
 * How work is cut up for the lanes. Teams and parts set the order of sums, so they depend on sizes
 * and settings alone. A narrow task is preferred: it leaves lanes for its siblings, and lanes that
 * arrive early at the next task fetch its weights while they wait.
 */
record Tiling(int lanes, int threads) {
  static final int WARP = 32;

  /** The rows, and the columns, that a warp sums in a product with several rows. */
  static final int TILE = 16;

  /** How much of its queries' results a warp works out in attention on the tensor cores. */
  static final int ATTENTION_SLICE = 64;

  /** The longest rows that a product with several of them normalises, and its room for that. */
  static final int MAX_NORMED_DEPTH = 1024;

  static final int MAX_NORMED_BYTES = 55 * 1024 + 256;

  static final int PARTIAL_BYTES = 16;

  /** How many sorted runs one pass of a sort merges into one. */
  static final int MERGE_WAYS = 4;

  /** Elements times instructions that are worth a lane of their own. */
  private static final int WORK_PER_LANE = 8192;

  /** Weights that are worth a lane of their own. */
  private static final int WEIGHT_BYTES_PER_LANE = 24 * 1024;

  /** Weights that each thread fetches into its registers before a product's wait. */
  private static final int HELD_BYTES = 128;

  /** The depth of a tile that a warp loads in one trip to memory, for the tensor cores. */
  private static final int TRIP_DEPTH = 128;

  /** The same without them. */
  private static final int PLAIN_TRIP_DEPTH = 48;

  /** Plain sums take longer than the trip, so their depth is spread more thinly. */
  private static final int PLAIN_DEPTH = 32;

  /**
   * A product goes to cuBLAS once a warp would walk this much depth, tile after tile. That takes
   * about as long as leaving, the library's launch and coming back. The half types, which have the
   * tensor cores, go this many times further.
   */
  private static final long LIBRARY_DEPTH = 512;

  private static final int HALVES_FURTHER = 2;

  /** So does one of this many units for each lane: however shallow, each is a trip to memory. */
  private static final int LIBRARY_ROUNDS = 16;

  private static final int BYTES_PER_TRANSFER_LANE = 32 * 1024;

  static int count(int[] shape) {
    int count = 1;
    for (int size : shape) {
      count *= size;
    }
    return count;
  }

  /** Lanes for that many units of work. */
  int width(long units) {
    return Math.clamp(units, 1, lanes);
  }

  /** A long program is bound by instruction issue, so it spreads down to four warps a lane. */
  int elementWidth(int count, int instructions) {
    long byWork = Math.ceilDiv((long) count * (instructions + 4), WORK_PER_LANE);
    return width(Math.min(byWork, Math.ceilDiv(count, 4 * WARP)));
  }

  int transferWidth(int bytes) {
    return width(Math.ceilDiv(bytes, BYTES_PER_TRANSFER_LANE));
  }

  /** Threads for each row of a softmax or norm: whichever makes fewer trips to memory. */
  int rowTeam(int rows, int length) {
    long byWarp =
        (long) Math.ceilDiv(rows, lanes * threads / WARP) * Math.ceilDiv(length, 4 * WARP);
    // The block's barriers count for one more.
    long byBlock = (long) Math.ceilDiv(rows, lanes) * (Math.ceilDiv(length, 4 * threads) + 1);
    return byWarp < byBlock ? WARP : threads;
  }

  int reduceTeam(int rows, int length) {
    return length <= 16 ? 1 : rowTeam(rows, length);
  }

  /** Into how many parts, for different lanes, a reduction cuts each row. */
  int reduceParts(int rows, int length) {
    return length <= 16 * threads ? 1 : width(Math.min(lanes / rows, length / (4 * threads)));
  }

  /** Lanes for rows that each take a team. */
  int teamWidth(long rows, int team) {
    return width(Math.ceilDiv(rows * team, threads));
  }

  /** The same for a softmax or norm, which is bound by instruction issue past four warps a lane. */
  int rowsWidth(int rows, int team) {
    return width(Math.ceilDiv((long) rows * team, Math.max(team, Math.min(threads, 4 * WARP))));
  }

  /**
   * Columns in each unit of a product with one row, in whole tiles. Half the lanes can keep the
   * memory busy, so a product leaves the rest to its siblings, and to successors that get ready and
   * fetch their own weights meanwhile.
   */
  int span(int products, int columns, long columnBytes) {
    int room = Math.max(1, lanes / products);
    long held = (long) HELD_BYTES * threads;
    // A quarter or a half of the lanes, if those can hold all of it before the wait.
    long span = shareOf(columns, Math.max(1, room / 4));
    if (span * columnBytes >= held) {
      span = shareOf(columns, Math.max(1, room / 2));
    }
    // Or else the fewest that each stream twice as much; all of them for the very largest.
    if (span * columnBytes >= held) {
      long bytes = columns * columnBytes;
      int share = 8;
      while (share > 2 && bytes * share > 2 * held * room) {
        share /= 2;
      }
      span = shareOf(columns, Math.max(1, bytes > 8 * held * room ? room : room / share));
    }
    span = Math.max(span, shareOf(WEIGHT_BYTES_PER_LANE, columnBytes));
    // A lane that sums in several goes lets the memory idle between them.
    if (span > Packing.SUMS) {
      span = Math.max(Packing.SUMS, shareOf(columns, room));
    }
    return (int) Math.min(Math.min(span, shareOf(columns, 1)), 1 << 30);
  }

  /** The tiles that a lane sums at a time, for such a span. Each gets an equal share of warps. */
  int tilesAtOnce(int span) {
    return Math.min(span / TILE, Math.min(Packing.SUMS / TILE, threads / WARP));
  }

  private static long shareOf(long count, long sharers) {
    return Math.ceilDiv(count, sharers * TILE) * TILE;
  }

  /**
   * How a product with several rows is cut up.
   *
   * @param splitShift 2 to this power is the warps that share the depth of a tile
   * @param tallShift 2 to this power is the tiles of a unit that lie one above another
   * @param heightShift 2 to this power is the rows of a unit
   */
  record Cut(int splitShift, int tallShift, int heightShift, long units) {}

  Cut cut(Task.MatMul task) {
    return cut(count(task.batch()), task.rows(), task.columns(), task.depth(), task.out().type());
  }

  private Cut cut(int products, int rows, int columns, int depth, DType type) {
    boolean plain = type.byteSize() > 2;
    // It sets the order of the sums, so it does not depend on which rows are called a batch.
    long tiles = Math.ceilDiv((long) products * rows, TILE) * Math.ceilDiv(columns, TILE);
    int splits = splits(tiles, depth, plain);
    int warps = threads / WARP / splits;
    int tall = Math.min(Integer.highestOneBit(Math.min(Math.ceilDiv(rows, TILE), 4)), warps);
    long across = (long) products * Math.ceilDiv(columns, warps / tall * TILE);
    // Plain sums take as long as a tile is high, so it is halved if that leaves half the lanes
    // free.
    boolean low = plain && tall == 1 && across * Math.ceilDiv(rows, TILE / 2) <= lanes / 2;
    int height = low ? TILE / 2 : tall * TILE;
    return new Cut(
        Integer.numberOfTrailingZeros(splits),
        Integer.numberOfTrailingZeros(tall),
        Integer.numberOfTrailingZeros(height),
        across * Math.ceilDiv(rows, height));
  }

  /**
   * The depth is split for as long as that shortens a warp's wait, and there are warps to spare.
   * Only saving a whole trip to memory is worth more than half of them.
   */
  private int splits(long tiles, int depth, boolean plain) {
    int warps = threads / WARP;
    int splits = 1;
    for (; splits < warps && tiles * 2 * splits <= (long) lanes * warps; splits *= 2) {
      boolean narrow = tiles * 4 * splits <= (long) lanes * warps;
      if (depth <= splits * (!plain ? TRIP_DEPTH : narrow ? PLAIN_DEPTH : PLAIN_TRIP_DEPTH)) {
        break;
      }
    }
    return splits;
  }

  /** Whether a product that is cut so is better left to cuBLAS. */
  boolean suitsLibrary(Cut cut, int depth, DType type) {
    long rounds = Math.ceilDiv(cut.units(), lanes);
    long furthest = LIBRARY_DEPTH * (type.byteSize() == 2 ? HALVES_FURTHER : 1);
    return rounds >= LIBRARY_ROUNDS || rounds * (depth >> cut.splitShift()) >= furthest;
  }

  /**
   * Whether the lanes of a product can normalise its rows. Each must have one unit, of one row of
   * tiles, and the norm by itself would have to give a thread at most one run of a row.
   */
  boolean normalizesRows(int rows, int columns, int depth, DType type) {
    if (depth > Math.min(MAX_NORMED_DEPTH, 4 * rowTeam(rows, depth))) {
      return false;
    }
    Cut cut = cut(1, rows, columns, depth, type);
    int lines = Math.min(rows, 1 << cut.heightShift()) + 2; // With the weight and the bias.
    return cut.units() <= lanes
        && cut.tallShift() == 0
        && lines * normedPitch(depth, type) <= MAX_NORMED_BYTES
        && !suitsLibrary(cut, depth, type);
  }

  /** An odd number of half lines of the cache, so that two rows are in different banks. */
  static int normedPitch(int depth, DType type) {
    return (Math.ceilDiv(depth * type.byteSize(), 64) | 1) * 64;
  }

  /** The units of attention on the tensor cores; 0 if it has the wrong type or too few queries. */
  static int attentionTiles(Task.Attention task) {
    if (task.q().type().byteSize() != 2 || task.queries() < TILE) {
      return 0;
    }
    int heads = task.batch() * task.heads();
    return heads * Math.ceilDiv(task.queries(), TILE) * Math.ceilDiv(task.width(), ATTENTION_SLICE);
  }

  /** Threads that share one key: each holds 8 elements of it. */
  int attentionGroup(int width) {
    return Integer.highestOneBit(2 * Math.ceilDiv(width, 8) - 1);
  }

  /** Threads for each query. */
  int attentionTeam(int queries, int keys, int width) {
    return queries > 2 * lanes || keys * (long) attentionGroup(width) <= 4 * WARP ? WARP : threads;
  }

  /** Into how many parts the keys are cut. A part is worth its join only after two rounds. */
  int attentionParts(int queries, int keys, int width) {
    int round = 4 * threads / attentionGroup(width);
    return keys <= 2 * round ? 1 : width(Math.min(lanes / queries, Math.ceilDiv(keys, round)));
  }
}
