package dev.hotlane.schedule;

/**
 * Where one block's reads and writes are in the {@link Accesses} of the one scheduler that it is
 * shown to. It holds no references, so a long-lived block keeps nothing young alive.
 */
public final class History {
  long newestRead = Accesses.NONE;
  long newestWrite = Accesses.NONE;

  /** The numbers of the last step to touch the block, and of the last to write it. */
  long lastUse;

  long lastWrite;

  /** Whether every step that touched the block is numbered {@code finished} or less. */
  public boolean idle(long finished) {
    return lastUse <= finished;
  }

  /** Keeps the block from being idle before a step that follows a use recorded elsewhere. */
  public void useUntil(long number) {
    lastUse = Math.max(lastUse, number);
  }
}
