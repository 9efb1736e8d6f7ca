package dev.hotlane;

import dev.hotlane.eager.Pointwise;
import dev.hotlane.eager.Scalar;
import dev.hotlane.fuse.Strand;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Opcode;
import dev.hotlane.window.Storage;
import dev.hotlane.window.Window;
import org.jspecify.annotations.Nullable;

/**
 * Records one thread's unary and binary calls. Once a few in a row have each read the one before,
 * those that follow in the same scope become the steps of a {@link Strand}, and allocate nothing
 * but their handles. After a long run the next is expected to be long too, and is a strand from its
 * first call.
 */
final class Chaining {
  /** A strand costs about as much as this many ordinary calls, so short runs go without. */
  private static final int LEAD_IN = 4;

  private static final int LONG_RUN = 16;

  private final Caller caller;
  private final Window window;

  /** The window's place just after the latest call of the run. */
  private long end = -1;

  /** How many calls the run has, before those of an open strand. */
  private long length;

  private @Nullable Strand open;

  Chaining(Caller caller, Window window) {
    this.caller = caller;
    this.window = window;
  }

  /** At most one of {@code y} and {@code number} is given. */
  Tensor call(Opcode opcode, Handle x, @Nullable Handle y, @Nullable Scalar number) {
    Strand strand = open;
    if (strand != null && window.mayExtend(end)) {
      Tensor step = append(strand, opcode, x, y, number);
      if (step != null) {
        return step;
      }
    }
    return begin(opcode, x, y, number);
  }

  /** A storage for a step of this thread's. If it is the latest, the run may go on from there. */
  View take(Strand strand, int step) {
    boolean latest = strand == open && step == strand.length() - 1 && end == window.place();
    View view = window.take(window, strand, step);
    if (latest) {
      end = window.place();
      close();
    }
    return view;
  }

  /** Records an ordinary call, or the first step of a strand. */
  private Tensor begin(Opcode opcode, Handle x, @Nullable Handle y, @Nullable Scalar number) {
    View a = x.use(opcode.label(), x, window);
    View b = x.useIfPresent(opcode.label(), y, window);
    close();
    View latest = isLatest(a) ? a : (b != null && isLatest(b) ? b : null);
    View start = length >= LEAD_IN ? latest : null;
    if (latest == null) {
      start = length >= LONG_RUN ? a : null;
      length = 0;
    }
    if (start != null
        && caller.scope != null
        && start.type().isFloatingPoint()
        && !caller.attention.awaits(start)) {
      // It ends where the fuser would cut the run in any case.
      var strand = new Strand(start, Strand.MAX_STEPS - (int) (length % Strand.MAX_STEPS));
      Tensor step = start.layout().count() > 0 ? append(strand, opcode, x, y, number) : null;
      if (step != null) {
        open = strand;
        return step;
      }
    }
    View out;
    if (b != null) {
      out = Pointwise.binary(window, opcode, a, b);
      caller.attention.withTensor(opcode, a, b, out);
    } else if (number != null) {
      out = Pointwise.binary(window, opcode, a, number);
      caller.attention.withNumber(opcode, a, number, out);
    } else {
      out = Pointwise.unary(window, opcode, a);
    }
    length++;
    end = window.place();
    return caller.result(x.runtime, out);
  }

  /** Returns null, having recorded nothing, for a call that does not fit or that is wrong. */
  private @Nullable Tensor append(
      Strand strand, Opcode opcode, Handle x, @Nullable Handle y, @Nullable Scalar number) {
    Scope scope = caller.scope;
    if (scope == null || !opcode.keepsFloatingPoint()) {
      return null;
    }
    // Such a call throws and leaves the strand open, so its other operand must not become an input.
    if (isUnusable(x, scope) || (y != null && isUnusable(y, scope))) {
      return null;
    }
    int last = strand.end();
    int a = source(strand, x, scope);
    int b = y == null ? Strand.NONE : source(strand, y, scope);
    if (a == Strand.REFUSED || b == Strand.REFUSED || (a != last && b != last)) {
      return null;
    }
    if (number != null) {
      b = strand.constant(Pointwise.cell(opcode, number, strand.type()));
    }
    int step = strand.append(opcode, a, b);
    window.recordStep(step == 0 ? strand : null);
    end = window.place();
    var tensor = new Tensor(x.runtime, strand, step);
    scope.adopt(tensor);
    return tensor;
  }

  private static boolean isUnusable(Handle operand, Scope scope) {
    return operand.isClosed() || operand.runtime != scope.runtime;
  }

  private int source(Strand strand, Handle operand, Scope scope) {
    Object contents = operand.contents();
    if (contents == strand) {
      return operand.scope == scope ? strand.step(operand.step) : Strand.REFUSED;
    }
    int known = strand.known(contents);
    return known != Strand.REFUSED || !(contents instanceof View view)
        ? known
        : newInput(strand, view);
  }

  private int newInput(Strand strand, View view) {
    if (caller.attention.awaits(view)) {
      return Strand.REFUSED;
    }
    window.beforeRead((Storage) view.value());
    return strand.input(view);
  }

  private boolean isLatest(View view) {
    return end == window.place() && window.wroteLast((Storage) view.value());
  }

  private void close() {
    if (open != null) {
      length += open.length();
      open = null;
    }
  }
}
