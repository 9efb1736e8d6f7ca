package dev.hotlane.task;

/**
 * What a back end tells of its work. Times are on the scale of {@link System#nanoTime}. No method
 * may throw, or call back into the runtime.
 */
public interface Observer {
  Observer NONE = new Observer() {};

  /** What takes long enough, and is rare enough, to be reported always. */
  enum Activity {
    /** The worker, from its launch until the host notices that it has parked. */
    STAY,
    /** The host's side of a call to cuBLAS. */
    LIBRARY_CALL,
    /** The producer waits for room in the ring. */
    STALL,
    /** Native code is compiled and linked, in the background. */
    COMPILATION,
    /** A module with new native code is loaded, at a park. */
    SWAP,
    /** The CPU runs a task that the device could not. */
    FALLBACK
  }

  /** An activity under way. Any thread may end it, once. */
  interface Span {
    Span NONE = () -> {};

    void end();
  }

  /** Any thread may call. The detail is a few words for a person, or empty. */
  default Span begin(Activity activity, String detail) {
    return Span.NONE;
  }

  /**
   * A descriptor has been given its lanes. The submitting thread calls, from inside the back end's
   * method, and only while {@link Backend#setPlacementsWatched} is on. A task may make several.
   */
  default void placed(Placement placement) {}

  /**
   * One lane has run its tile of a task. One thread at a time calls, in no set order, and only
   * while {@link Backend#setTracing} is on.
   *
   * @param enqueued when the host wrote the descriptor
   * @param started when the lane began, which is before it waited for its inputs
   * @param version of the table of native code, in that stay
   * @param compiled whether the tile ran native code
   */
  default void ran(
      long task,
      String operator,
      int lane,
      long enqueued,
      long started,
      long ended,
      int version,
      boolean compiled) {}

  /** Whether a trace is open, so that {@link #streamed} is wanted. */
  default boolean isTracing() {
    return false;
  }

  /** A CUDA stream has run a user's kernel, or a step of a job. Any thread may call. */
  default void streamed(String label, long started, long ended) {}

  /** So many records were lost, since the buffer was full. */
  default void dropped(long records) {}
}
