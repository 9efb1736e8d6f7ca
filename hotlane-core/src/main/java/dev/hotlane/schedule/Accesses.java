package dev.hotlane.schedule;

import java.util.List;

/**
 * The byte ranges that unfinished steps read and write, in a circular log that grows when it must.
 * A block's reads, and its writes, are a chain through the log from the newest back. A chain ends
 * at its first finished entry, so nothing is ever tidied up, and noting an access allocates
 * nothing.
 */
final class Accesses {
  /** Entries are numbered from 1. */
  static final long NONE = 0;

  /** With more scattered writes than this, the next is taken to cover the whole block. */
  private static final int MAX_WRITES = 32;

  // The longs of an entry.
  private static final int NUMBER = 0;
  private static final int START = 1;
  private static final int END = 2;
  private static final int OLDER = 3;
  private static final int FIELDS = 4;

  private final List<Step> dependencies;
  private Step[] steps = new Step[64];
  private long[] fields = new long[FIELDS * steps.length];
  private long next = 1;
  private long finished;

  /** The steps that an access must follow are added to the list, each once for a step. */
  Accesses(List<Step> dependencies) {
    this.dependencies = dependencies;
  }

  void setFinished(long finished) {
    this.finished = finished;
  }

  /** Records a read, lists the writes that it must follow, and says whether there are any. */
  boolean read(History block, long from, long to, Step step) {
    boolean found = block.lastWrite > finished && listWrites(block, from, to, step);
    block.newestRead = append(step, from, to, block.newestRead);
    block.lastUse = step.number;
    return found;
  }

  /** Records a write, and lists the reads and writes that it must follow. */
  void write(History block, long from, long to, Step step) {
    if (block.idle(finished)) {
      block.newestRead = NONE;
      block.newestWrite = append(step, from, to, NONE);
    } else if (length(block.newestWrite) < MAX_WRITES) {
      overwrite(block, from, to, step);
    } else {
      overwrite(block, Long.MIN_VALUE, Long.MAX_VALUE, step);
    }
    block.lastUse = step.number;
    block.lastWrite = step.number;
  }

  private boolean listWrites(History block, long from, long to, Step step) {
    boolean found = false;
    for (long entry = block.newestWrite; isOpen(entry); entry = get(entry, OLDER)) {
      found |= listIfOverlapping(entry, from, to, step);
    }
    return found;
  }

  private void overwrite(History block, long from, long to, Step step) {
    block.newestRead = supersede(block.newestRead, from, to, step);
    block.newestWrite = append(step, from, to, supersede(block.newestWrite, from, to, step));
  }

  /**
   * Lists the entries of a chain that a write must follow, and returns the chain less those that it
   * covers: whatever conflicts with one of them conflicts with the write too.
   */
  private long supersede(long newest, long from, long to, Step step) {
    long first = NONE;
    long last = NONE;
    for (long entry = newest; isOpen(entry); entry = get(entry, OLDER)) {
      listIfOverlapping(entry, from, to, step);
      if (get(entry, START) >= from && get(entry, END) <= to) {
        continue;
      }
      if (last == NONE) {
        first = entry;
      } else {
        fields[FIELDS * slot(last) + OLDER] = entry;
      }
      last = entry;
    }
    if (last != NONE) {
      fields[FIELDS * slot(last) + OLDER] = NONE;
    }
    return first;
  }

  private boolean listIfOverlapping(long entry, long from, long to, Step step) {
    if (get(entry, START) >= to || get(entry, END) <= from || get(entry, NUMBER) == step.number) {
      return false;
    }
    Step earlier = steps[slot(entry)];
    if (earlier.listedBy != step.number) {
      earlier.listedBy = step.number;
      dependencies.add(earlier);
    }
    return true;
  }

  private int length(long newest) {
    int length = 0;
    for (long entry = newest; isOpen(entry); entry = get(entry, OLDER)) {
      length++;
    }
    return length;
  }

  private long append(Step step, long from, long to, long older) {
    if (get(next, NUMBER) > finished) {
      grow();
    }
    int slot = slot(next);
    steps[slot] = step;
    fields[FIELDS * slot + NUMBER] = step.number;
    fields[FIELDS * slot + START] = from;
    fields[FIELDS * slot + END] = to;
    fields[FIELDS * slot + OLDER] = older;
    return next++;
  }

  /** Entries that had already been overwritten come back as zeros, which count as finished. */
  private void grow() {
    Step[] oldSteps = steps;
    long[] oldFields = fields;
    steps = new Step[2 * oldSteps.length];
    fields = new long[2 * oldFields.length];
    for (long entry = next - oldSteps.length; entry < next; entry++) {
      int old = (int) entry & (oldSteps.length - 1);
      steps[slot(entry)] = oldSteps[old];
      System.arraycopy(oldFields, FIELDS * old, fields, FIELDS * slot(entry), FIELDS);
    }
  }

  private boolean isOpen(long entry) {
    return entry != NONE && entry >= next - steps.length && get(entry, NUMBER) > finished;
  }

  private long get(long entry, int field) {
    return fields[FIELDS * slot(entry) + field];
  }

  private int slot(long entry) {
    return (int) entry & (steps.length - 1);
  }
}
