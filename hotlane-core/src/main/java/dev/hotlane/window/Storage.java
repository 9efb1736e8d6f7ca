package dev.hotlane.window;

import dev.hotlane.DType;
import dev.hotlane.fuse.Value;
import dev.hotlane.op.Layout;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A value as its callers see it: how many handles it has, and which windows may hold calls on it.
 *
 * <p>The plain fields need no ordering of their own. Only the home thread sets {@code written}, and
 * a program that hands a tensor to another thread orders it by doing so. Any thread may set {@code
 * overwritten}, but only ever to true, and {@code guest} is set once, atomically.
 *
 * <p>Most storages only ever have the handle that they were made with. Their handles are not
 * counted, so they take no atomic update. Freeing one twice does no harm.
 */
public final class Storage extends Value {
  private static final int UNCOUNTED = 0;

  /** Once handles are counted, {@code handles} is this plus their number. */
  private static final int NONE_LEFT = 1;

  private static final VarHandle HANDLES;
  private static final VarHandle GUEST;

  static {
    try {
      HANDLES = MethodHandles.lookup().findVarHandle(Storage.class, "handles", int.class);
      GUEST = MethodHandles.lookup().findVarHandle(Storage.class, "guest", Guest.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /** The window of the thread that made it. */
  final Window home;

  /** Null until another thread has used it. */
  @Nullable Guest guest;

  boolean overwritten;

  /** The low bits of the place in the home window of the latest write that may be waiting there. */
  int written;

  private volatile int handles;

  Storage(DType type, Layout layout, Window home) {
    super(type, layout);
    this.home = home;
  }

  /** Notes that a window other than the home is to use it, and returns its guest. */
  Guest admit(Window window) {
    Guest known = guest;
    if (known == null) {
      var first = new Guest(window);
      Guest earlier = (Guest) GUEST.compareAndExchange(this, (Guest) null, first);
      known = earlier == null ? first : earlier;
    }
    if (!known.crowded && !window.equals(known.window)) {
      known.crowded = true;
    }
    return known;
  }

  /** Whether any thread has written to it since the call that made it. */
  public boolean isOverwritten() {
    return overwritten;
  }

  /** Whether it has ever had a second handle. */
  public boolean isCounted() {
    return handles != UNCOUNTED;
  }

  /** Counts one more handle, unless the count has already fallen to none. */
  public boolean retain() {
    for (int seen = handles; seen != NONE_LEFT; seen = handles) {
      if (HANDLES.compareAndSet(this, seen, seen == UNCOUNTED ? NONE_LEFT + 2 : seen + 1)) {
        return true;
      }
    }
    return false;
  }

  /** Counts one handle less, and says whether it was the last. */
  public boolean release() {
    return !isCounted() || (int) HANDLES.getAndAdd(this, -1) == NONE_LEFT + 1;
  }
}
