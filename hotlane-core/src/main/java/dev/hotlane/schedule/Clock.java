package dev.hotlane.schedule;

/**
 * A vector clock, which never changes: for each queue, the newest step of one tile that is known to
 * have finished there. It counts from a step that had finished when it was made, so ints hold it,
 * and the JVM turns its loop into vector instructions.
 */
final class Clock {
  private final long base;
  private final int[] ahead;

  private Clock(long base, int[] ahead) {
    this.base = base;
    this.ahead = ahead;
  }

  static Clock zero(int queues) {
    return new Clock(0, new int[queues]);
  }

  /** Whether a step of one tile is known to have finished. */
  boolean reaches(Step step) {
    return ahead[step.first] >= step.number - base;
  }

  /** What is known once an unfinished step of one tile has been waited for as well. */
  Clock after(Step step, long finished) {
    int mine = age(finished);
    int theirs = step.clock.age(finished);
    int[] a = ahead;
    int[] b = step.clock.ahead;
    int[] either = new int[a.length];
    for (int queue = 0; queue < either.length; queue++) {
      either[queue] = Math.max(0, Math.max(a[queue] - mine, b[queue] - theirs));
    }
    either[step.first] = Math.max(either[step.first], Math.toIntExact(step.number - finished));
    return new Clock(finished, either);
  }

  private int age(long finished) {
    return (int) Math.min(finished - base, Integer.MAX_VALUE);
  }
}
