package dev.hotlane.window;

/**
 * The first thread to use a {@link Storage} that another made. State is often set up on one thread
 * and then updated on another, and while no third joins them their writes need only look at each
 * other's windows.
 */
final class Guest {
  final Window window;

  /** Whether a third thread has used the storage. Any thread may set it, but only ever to true. */
  boolean crowded;

  /** Whether the guest has written to it, and then the low bits of the latest write's place. */
  boolean wrote;

  int written;

  Guest(Window window) {
    this.window = window;
  }
}
