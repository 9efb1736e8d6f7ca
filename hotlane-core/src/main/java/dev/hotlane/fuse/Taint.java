package dev.hotlane.fuse;

import dev.hotlane.HotlaneException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The operations behind a value that have failed, or still may. It travels with the data, on the
 * host, so the device needs no notion of a failed storage. Null stands for none.
 */
public final class Taint {
  /** One operation that can fail. Any thread may read the verdict. */
  static final class Check {
    volatile boolean passed;
    volatile @Nullable Supplier<HotlaneException> failure;
  }

  private final List<Check> checks;

  Taint(Check check) {
    this(List.of(check));
  }

  private Taint(List<Check> checks) {
    this.checks = checks;
  }

  static Taint failed(Supplier<HotlaneException> failure) {
    var check = new Check();
    check.failure = failure;
    return new Taint(check);
  }

  /** Both together, less the checks that have passed. One known failure stands for all. */
  @SuppressWarnings("ReferenceEquality") // Most operands of a task have the very same.
  static @Nullable Taint union(@Nullable Taint a, @Nullable Taint b) {
    return b == null || a == b ? a : unionOfUnlike(a, b);
  }

  private static @Nullable Taint unionOfUnlike(@Nullable Taint a, Taint b) {
    if (b.hasPassed() || (a != null && a.checks.containsAll(b.checks))) {
      return a;
    }
    if (a == null || b.checks.containsAll(a.checks)) {
      return b;
    }
    var open = new ArrayList<Check>();
    for (Taint taint : List.of(a, b)) {
      for (Check check : taint.checks) {
        if (check.failure != null) {
          return new Taint(check);
        }
        if (!check.passed && !open.contains(check)) {
          open.add(check);
        }
      }
    }
    return open.isEmpty() ? null : new Taint(open);
  }

  private boolean hasPassed() {
    for (int i = 0; i < checks.size(); i++) {
      if (!checks.get(i).passed) {
        return false;
      }
    }
    return true;
  }

  /** Throws the first failure that is known by now. */
  public void throwIfFailed() {
    for (Check check : checks) {
      Supplier<HotlaneException> failure = check.failure;
      if (failure != null) {
        throw failure.get();
      }
    }
  }
}
