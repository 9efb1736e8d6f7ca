package dev.hotlane.fuse;

import dev.hotlane.HotlaneException;
import dev.hotlane.task.Backend;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.function.LongFunction;

/**
 * The words in which tasks report a bad index, and the verdicts read from them. Zero means no
 * fault, since index 0 is always in range. A reader collects the verdicts without the engine's
 * lock.
 */
final class IndexChecks {
  private static final int WORDS = 256;

  private record Open(Taint.Check check, int word, long ticket, LongFunction<String> complaint) {}

  private final Backend backend;
  private final MemorySegment words;
  private final ArrayDeque<Open> open = new ArrayDeque<>();
  private int next;

  IndexChecks(Backend backend) {
    this.backend = backend;
    words = backend.sharedMemory(WORDS * Long.BYTES);
  }

  /** The address that the next task should report to. */
  long nextWord() {
    long ticket = ticketOfNextWord();
    if (ticket >= 0) {
      backend.commit();
      backend.await(ticket);
    }
    collect();
    return words.address() + (long) next * Long.BYTES;
  }

  /** The check for the task just submitted with {@link #nextWord}. */
  synchronized Taint watch(LongFunction<String> complaint) {
    var check = new Taint.Check();
    open.addLast(new Open(check, next, backend.ticket(), complaint));
    next = (next + 1) % WORDS;
    return new Taint(check);
  }

  /** Decides the checks of the tasks that have finished. */
  synchronized void collect() {
    while (!open.isEmpty() && open.getFirst().ticket <= backend.finished()) {
      Open done = open.removeFirst();
      long index = words.getAtIndex(ValueLayout.JAVA_LONG, done.word);
      if (index == 0) {
        done.check.passed = true;
      } else {
        words.setAtIndex(ValueLayout.JAVA_LONG, done.word, 0);
        String message = done.complaint.apply(index);
        done.check.failure = () -> new HotlaneException(message);
      }
    }
  }

  /** The words are about to go. */
  synchronized void abandon() {
    open.clear();
  }

  /** What must finish before the next word is free; -1 if it is. */
  private synchronized long ticketOfNextWord() {
    return open.size() == WORDS ? open.getFirst().ticket : -1;
  }
}
