package dev.hotlane.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hotlane.OutOfDeviceMemoryException;
import dev.hotlane.schedule.Scheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PoolTest {
  private static final long MB = 1 << 20;

  /** Addresses with no memory behind them. Pieces touch, so that merging across them would show. */
  private static final class Card implements MemorySource {
    final TreeMap<Long, Long> pieces = new TreeMap<>();
    final Scheduler scheduler = new Scheduler(1);

    /** By address, the blocks that are held or that an unfinished task may still use. */
    final TreeMap<Long, Use> uses = new TreeMap<>();

    final long total;
    long room;
    long next = GRANULE;
    long submitted;
    long finished;
    int drains;

    Card(long total) {
      this.total = total;
      room = total;
    }

    @Override
    public long totalBytes() {
      return total;
    }

    @Override
    public long reserve(long bytes) {
      assertThat(bytes % GRANULE).isZero();
      if (bytes > room) {
        return 0;
      }
      room -= bytes;
      pieces.put(next, bytes);
      next += bytes;
      return next - bytes;
    }

    @Override
    public void release(long address, long bytes) {
      assertThat(pieces.remove(address)).isEqualTo(bytes);
      assertThat(uses.subMap(address, address + bytes).values())
          .as("uses of a released piece")
          .allMatch(this::over);
      room += bytes;
    }

    @Override
    public long finished() {
      return finished;
    }

    @Override
    public void drain() {
      finished = submitted;
      drains++;
    }

    /** Checks that a new block is safe to write, and queues a task that writes it. */
    Block use(Block block) {
      long end = block.address() + block.bytes();
      Map.Entry<Long, Long> piece = pieces.floorEntry(block.address());
      assertThat(end).as("end of block").isLessThanOrEqualTo(piece.getKey() + piece.getValue());
      assertThat(block.address() % Block.ALIGNMENT).isZero();
      for (var entry = uses.lowerEntry(end);
          entry != null && entry.getKey() + entry.getValue().block.bytes() > block.address();
          entry = uses.lowerEntry(end)) {
        Use old = uses.remove(entry.getKey());
        // The scheduler orders a reuse only if it sees the same history.
        if (!over(old) && (old.held || !old.block.equals(block))) {
          throw new AssertionError(block + " overlaps " + old);
        }
      }
      scheduler.begin(++submitted, finished);
      scheduler.write(block.history(), block.address(), block.bytes());
      scheduler.place(1, 1);
      uses.put(block.address(), new Use(block, submitted, true));
      return block;
    }

    void free(Pool pool, Block block) {
      uses.compute(block.address(), (_, use) -> new Use(block, use.task, false));
      pool.free(block);
    }

    boolean over(Use use) {
      return !use.held && use.task <= finished;
    }
  }

  private record Use(Block block, long task, boolean held) {}

  @ParameterizedTest(name = "up to 2^{0} bytes, {1} held, {2} tasks behind")
  @CsvSource({"22, 200, 0", "22, 200, 500", "26, 30, 50", "17, 3000, 4000"})
  void randomSizesNeverOverlapAndReserveAtMostTwiceThePeak(int bits, int population, int lag) {
    var random = new SplittableRandom(bits + lag);
    var card = new Card(1L << 40);
    var pool = new Pool(card, Long.MAX_VALUE);
    var held = new ArrayList<Block>();
    long live = 0;
    long peak = 0;
    long mostReserved = 0;
    for (int i = 0; i < 100_000; i++) {
      long wanted = (long) Math.pow(2, random.nextDouble(bits));
      Block block = card.use(pool.allocate(wanted));
      assertThat(block.bytes()).isBetween(wanted, wanted + Block.ALIGNMENT - 1);
      held.add(block);
      live += block.bytes();
      peak = Math.max(peak, live);
      mostReserved = Math.max(mostReserved, pool.reservedBytes());
      while (held.size() > random.nextInt(population / 2, 2 * population)) {
        Block freed = held.remove(random.nextInt(held.size()));
        card.free(pool, freed);
        live -= freed.bytes();
      }
      card.finished = Math.max(card.finished, card.submitted - lag);
    }
    assertThat(pool.liveBytes()).isEqualTo(live);
    assertThat(pool.peakBytes()).isEqualTo(peak);
    assertThat(pool.reservedBytes()).isEqualTo(card.total - card.room);
    assertThat(mostReserved).as("reserved, with a peak of %d", peak).isLessThanOrEqualTo(2 * peak);
  }

  @ParameterizedTest(name = "{0} tasks behind")
  @CsvSource({"100", "300", "4000"})
  void aSmallPoolStaysWithinTwiceItsPeakWhenTheDeviceLags(int lag) {
    var random = new SplittableRandom(1);
    var card = new Card(1L << 40);
    var pool = new Pool(card, Long.MAX_VALUE);
    var held = new ArrayList<Block>();
    long mostReserved = 0;
    for (int i = 0; i < 100_000; i++) {
      long bytes = (long) Math.pow(2, random.nextDouble(i % 8 == 0 ? 20 : 12));
      held.add(card.use(pool.allocate(bytes)));
      if (held.size() > 1000) {
        card.free(pool, held.remove(random.nextInt(held.size())));
      }
      mostReserved = Math.max(mostReserved, pool.reservedBytes());
      card.finished = Math.max(card.finished, card.submitted - lag);
    }
    assertThat(mostReserved).isLessThanOrEqualTo(2 * pool.peakBytes());
  }

  @Test
  void aGrowingBufferLeavesNoTrailOfSmallerOnes() {
    var card = new Card(1L << 40);
    var pool = new Pool(card, Long.MAX_VALUE);
    Block old = card.use(pool.allocate(MB));
    for (long bytes = MB; bytes < 200 * MB; bytes += MB / 3) {
      Block grown = card.use(pool.allocate(bytes));
      card.free(pool, old);
      old = grown;
    }
    assertThat(pool.reservedBytes()).isLessThanOrEqualTo(2 * pool.peakBytes());
  }

  @Test
  void repeatingTheSameSizesNeitherGrowsNorWaits() {
    var card = new Card(1L << 40);
    var pool = new Pool(card, Long.MAX_VALUE);
    long settled = 0;
    for (int step = 0; step < 10_000; step++) {
      List<Block> blocks =
          List.of(1152L, 3072L, 98_304L, MB).stream().map(n -> card.use(pool.allocate(n))).toList();
      blocks.forEach(block -> card.free(pool, block));
      settled = step == 5_000 ? pool.reservedBytes() : settled;
    }
    assertThat(pool.reservedBytes()).isEqualTo(settled);
    assertThat(card.drains).as("waits for a device that never catches up").isLessThan(10);
  }

  @Test
  void theLimitIsExactAndTheErrorGivesTheSizes() {
    var card = new Card(1L << 40);
    var pool = new Pool(card, 3 * MB);
    Block first = card.use(pool.allocate(MB));
    assertThatThrownBy(() -> pool.allocate(2 * MB + 1))
        .isInstanceOf(OutOfDeviceMemoryException.class)
        .hasMessageContainingAll("" + (2 * MB + 1), "" + MB, "" + 3 * MB);
    Block second = card.use(pool.allocate(2 * MB));
    assertThat(pool.liveBytes()).isEqualTo(3 * MB);
    card.free(pool, first);
    card.free(pool, second);
    assertThat(card.use(pool.allocate(3 * MB)).bytes()).isEqualTo(3 * MB);
  }

  @Test
  void randomUseNeverPassesTheLimitAndAllOfItCanBeHadAfterwards() {
    var random = new SplittableRandom(1);
    var card = new Card(1L << 40);
    var pool = new Pool(card, 32 * MB);
    var held = new ArrayList<Block>();
    int refusals = 0;
    for (int i = 0; i < 5_000; i++) {
      try {
        held.add(card.use(pool.allocate(random.nextLong(1, 3 * MB))));
      } catch (OutOfDeviceMemoryException _) {
        refusals++;
        card.free(pool, held.remove(random.nextInt(held.size())));
      }
      assertThat(pool.liveBytes()).isLessThanOrEqualTo(32 * MB);
    }
    assertThat(refusals).isPositive();
    held.forEach(block -> card.free(pool, block));
    assertThat(card.use(pool.allocate(32 * MB)).bytes()).isEqualTo(32 * MB);
  }

  @Test
  void aDeviceThatOthersHaveFilledIsUsedToItsLastPiece() {
    var card = new Card(1L << 40);
    card.room = 64 * MB;
    var pool = new Pool(card, Long.MAX_VALUE);
    for (int i = 0; i < 32; i++) {
      card.use(pool.allocate(2 * MB));
    }
    assertThatThrownBy(() -> pool.allocate(1)).isInstanceOf(OutOfDeviceMemoryException.class);
    assertThat(pool.liveBytes()).isEqualTo(64 * MB);
  }

  @Test
  void closingReturnsEveryPiece() {
    var card = new Card(1L << 40);
    var pool = new Pool(card, Long.MAX_VALUE);
    pool.allocate(100);
    pool.free(pool.allocate(9 * MB));
    pool.close();
    assertThat(card.pieces).isEmpty();
    assertThat(pool.reservedBytes()).isZero();
  }
}
