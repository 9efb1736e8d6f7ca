package dev.hotlane.tier;

import java.util.LinkedHashMap;

/**
 * Decides which tasks run native code. Only the ring's producer calls, and no call waits.
 *
 * <p>Cost is counted in <em>steps</em>: instructions that one thread interprets one after another.
 * A step takes about 0.18 µs on an H100.
 */
public final class Tiers {
  /** A program is hot once it has been interpreted for about 2 ms. */
  public static final long HOT_STEPS = 10_000;

  private static final int MAX_CANDIDATES = 1024;
  private static final int PLACES_EACH = 4;

  private final Compiler compiler;
  private final long hotSteps;
  private final LinkedHashMap<Structure, Candidate> candidates =
      new LinkedHashMap<>(16, 0.75f, true);

  /**
   * Hashes of recent structures. One that is seen just once never becomes a candidate. A hash has a
   * few places, or two structures of one loop could keep each other out for good.
   */
  private final int[] seen = new int[4 * MAX_CANDIDATES];

  public Tiers(Compiler compiler, long hotSteps) {
    this.compiler = compiler;
    this.hotSteps = hotSteps;
  }

  /**
   * The id of a task's native code, or 0 while it has none.
   *
   * @param steps what interpreting it would cost
   * @param defined whether it holds a defined operator, and so is compiled at its first use
   */
  public int bind(Structure structure, long steps, boolean defined) {
    Candidate candidate = candidates.get(structure);
    if (candidate == null) {
      if (!defined && steps < hotSteps && isNew(structure.hashCode())) {
        return 0;
      }
      if (candidates.size() == MAX_CANDIDATES) {
        candidates.pollFirstEntry();
      }
      candidate = new Candidate(structure, hotSteps);
      candidates.put(structure, candidate);
    }
    int id = candidate.id;
    if (id != 0 && !candidate.used) {
      candidate.used = true;
    }
    if (!candidate.offered) {
      candidate.heat += steps;
      // One that was withdrawn has a higher mark, and must earn its place like any other.
      if (candidate.heat >= candidate.hotAt || (defined && candidate.hotAt == hotSteps)) {
        candidate.offered = true;
        compiler.offer(candidate);
      }
    }
    return id;
  }

  private boolean isNew(int hash) {
    int first = hash * PLACES_EACH & (seen.length - 1);
    int displaced = hash;
    for (int i = first; i < first + PLACES_EACH; i++) {
      int held = seen[i];
      seen[i] = displaced;
      if (held == hash) {
        return false;
      }
      displaced = held;
    }
    return true;
  }
}
