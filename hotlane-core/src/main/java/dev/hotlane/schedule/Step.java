package dev.hotlane.schedule;

/** A task's place in the schedule: one tile on each of {@code width} queues in a row, wrapping. */
public final class Step {
  final long number;
  int first;
  int width;

  /** Its place among the steps, whose numbers may have gaps. */
  final long index;

  /** Bit n is set if the step n + 1 places back has ended before any of this one's tiles starts. */
  long ancestors;

  /** For a step of one tile, the same for all earlier steps of one tile, however old. */
  Clock clock;

  /** The index of the last step that depended on this one, and so follows it; 0 if none has. */
  long follower;

  /** When the step is expected to end, in the units of the costs. */
  long finish;

  /** The last step that listed this one as a dependency. */
  long listedBy;

  Step(long number, long index, Clock clock) {
    this.index = index;
    this.clock = clock;
    this.number = number;
  }

  public long number() {
    return number;
  }

  public int first() {
    return first;
  }

  public int width() {
    return width;
  }

  /** When it is expected to end, in the units of the costs. */
  public long finish() {
    return finish;
  }

  /** Whether a step has surely ended before this one starts. Both have one tile. */
  public boolean follows(Step other) {
    return first == other.first ? number > other.number : clock.reaches(other);
  }

  /** Whether the step with this index is among the {@link #ancestors}. */
  boolean descendsFrom(long earlier) {
    long back = index - earlier - 1;
    return earlier > 0 && back < Long.SIZE && (ancestors >>> back & 1) != 0;
  }

  /** Notes that an earlier step ends before this one starts. */
  void descendFrom(Step earlier) {
    long back = index - earlier.index - 1;
    if (back < Long.SIZE) {
      ancestors |= (earlier.ancestors << 1 | 1) << back;
    }
  }
}
