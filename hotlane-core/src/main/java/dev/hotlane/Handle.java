package dev.hotlane;

import dev.hotlane.eager.Pointwise;
import dev.hotlane.eager.Reading;
import dev.hotlane.eager.Scalar;
import dev.hotlane.fuse.Strand;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.window.Storage;
import dev.hotlane.window.Window;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tensor's lifetime, and the steps around every operation: check the operands, record the call,
 * give the result a handle. Each step ends in reachability fences, so that no operand is collected,
 * and so freed, before the call on it has been recorded.
 *
 * <p>Closing sets {@code closed}, fences, and then looks whether the storage counts its handles.
 * Making a view starts that count atomically, and then looks at {@code closed}. So one of two
 * racing threads sees the other, and no view is left on a storage that was freed. A scope needs one
 * fence for all its tensors, and no atomic update for those that never had a view.
 */
@SuppressWarnings("ReachabilityFenceUsage") // A call that throws has recorded nothing.
abstract sealed class Handle permits TensorArithmetic {
  private static final VarHandle RELEASED;
  private static final VarHandle CONTENTS;

  static {
    try {
      RELEASED = MethodHandles.lookup().findVarHandle(Handle.class, "released", boolean.class);
      CONTENTS = MethodHandles.lookup().findVarHandle(Handle.class, "contents", Object.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  interface Unary {
    View apply(Window window, View x);
  }

  interface Binary {
    View apply(Window window, View x, View y);
  }

  interface Ternary {
    View apply(Window window, View x, View y, View z);
  }

  interface WithOptional {
    View apply(Window window, View x, @Nullable View y, @Nullable View z);
  }

  interface Many {
    View apply(Window window, List<View> all);
  }

  interface UnaryEffect {
    void apply(Window window, View x);
  }

  interface BinaryEffect {
    void apply(Window window, View x, View y);
  }

  interface TernaryEffect {
    void apply(Window window, View x, View y, View z);
  }

  final Hotlane runtime;

  /** A view; or a strand, while this is one of its steps and has needed no storage. */
  private Object contents;

  final byte step;

  /** The owner: a scope, or else the garbage collector. */
  @Nullable Scope scope;

  Claims.@Nullable Claim claim;

  private boolean closed;

  /** Set atomically by the one thread that takes this handle from a storage's count. */
  @SuppressWarnings("UnusedVariable") // Only through RELEASED.
  private boolean released;

  Handle(Hotlane runtime, Object contents, int step) {
    this.runtime = runtime;
    this.contents = contents;
    this.step = (byte) step;
  }

  final Object contents() {
    return CONTENTS.getAcquire(this);
  }

  /** Its view. A step of a strand gets a storage here, so the handle should be open. */
  final View view() {
    Object held = contents();
    return held instanceof View view ? view : takeStorage((Strand) held);
  }

  final Storage storage() {
    return (Storage) view().value();
  }

  final Layout layout() {
    Object held = contents();
    return held instanceof View view ? view.layout() : ((Strand) held).layout();
  }

  final DType type() {
    Object held = contents();
    return held instanceof View view ? view.type() : ((Strand) held).type();
  }

  /** The type and shape, as errors show them. */
  final String describe() {
    return type() + layout().toString();
  }

  final boolean isClosed() {
    return closed;
  }

  /** Closes the handle, and frees the storage if it was the last. */
  final void closeAlone() {
    Scope owner = scope;
    if (closed || !hasStorageToClose(owner) || !markClosed()) {
      closed = true;
      return;
    }
    VarHandle.fullFence();
    if (owner != null) {
      owner.vacated++;
    }
    Caller caller = runtime.callerIfUsable();
    if (caller != null) { // Its spelled-out attention must not copy a tensor that is closing.
      caller.attention.beforeChange(storage());
    }
    if (release() && caller != null) {
      caller.window.free(storage());
    }
  }

  /** Returns whether it was open. If so, a full fence and {@link #release} must follow. */
  final boolean markClosed() {
    if (closed) {
      return false;
    }
    closed = true;
    return true;
  }

  /** Gives up this handle's share, and says whether that leaves the storage to be freed. */
  final boolean release() {
    if (claim != null) {
      claim.withdraw();
      Reference.reachabilityFence(this);
    }
    Storage storage = storage();
    return !storage.isCounted() || (RELEASED.compareAndSet(this, false, true) && storage.release());
  }

  final void requireOpen(String op, Hotlane expected) {
    if (runtime != expected) {
      throw Shapes.refuse(op, describe() + " belongs to another runtime");
    }
    if (closed) {
      throw closedError(op);
    }
  }

  final Tensor alias(String op, Layout layout) {
    Caller caller = caller();
    if (closed || !storage().retain()) {
      throw closedError(op);
    }
    if (closed) { // Meanwhile, by a thread that may not have seen the new count.
      if (storage().release()) {
        caller.window.free(storage());
      }
      throw closedError(op);
    }
    Reference.reachabilityFence(this);
    return caller.handle(runtime, view().with(layout));
  }

  final List<Tensor> aliases(String op, List<Layout> layouts) {
    return layouts.stream().map(layout -> alias(op, layout)).toList();
  }

  final Tensor reshaped(String op, int[] shape) {
    Layout layout = Views.reshape(layout(), shape);
    return layout != null
        ? alias(op, layout)
        : make(op, (w, x) -> Pointwise.convert(w, x, x.type()).with(Layout.dense(shape)));
  }

  final Tensor converted(String op, DType type) {
    return make(op, (w, x) -> Pointwise.convert(w, x, type));
  }

  final Tensor unary(Opcode opcode) {
    return chained(opcode, null, null);
  }

  final Tensor binary(Opcode opcode, Handle other) {
    return chained(opcode, given(opcode.label(), other), null);
  }

  final Tensor binary(Opcode opcode, Scalar other) {
    return chained(opcode, null, other);
  }

  final Tensor make(String op, Unary call) {
    Caller caller = caller();
    Window w = caller.window;
    return finish(caller, call.apply(w, use(op, this, w)), null, null);
  }

  final Tensor make(String op, Handle y, Binary call) {
    Caller caller = caller();
    Window w = caller.window;
    return finish(caller, call.apply(w, use(op, this, w), use(op, y, w)), y, null);
  }

  final Tensor make(String op, Handle y, Handle z, Ternary call) {
    Caller caller = caller();
    Window w = caller.window;
    return finish(caller, call.apply(w, use(op, this, w), use(op, y, w), use(op, z, w)), y, z);
  }

  final Tensor makeWithOptional(
      String op, @Nullable Handle y, @Nullable Handle z, WithOptional call) {
    Caller caller = caller();
    Window w = caller.window;
    View out = call.apply(w, use(op, this, w), useIfPresent(op, y, w), useIfPresent(op, z, w));
    return finish(caller, out, y, z);
  }

  static Tensor join(String op, List<Tensor> tensors, Many call) {
    List<Handle> operands = tensors.stream().map(each -> given(op, each)).toList();
    if (operands.isEmpty()) {
      throw Shapes.refuse(op, "needs at least one tensor");
    }
    Handle first = operands.getFirst();
    Caller caller = first.caller();
    Window w = caller.window;
    View out = call.apply(w, operands.stream().map(each -> first.use(op, each, w)).toList());
    Reference.reachabilityFence(operands);
    return caller.result(first.runtime, out);
  }

  final void run(String op, UnaryEffect call) {
    Window w = writing(op);
    call.apply(w, use(op, this, w));
    fence(null, null);
  }

  final void run(String op, Handle y, BinaryEffect call) {
    Window w = writing(op);
    call.apply(w, use(op, this, w), use(op, y, w));
    fence(y, null);
  }

  final void run(String op, Handle y, Handle z, TernaryEffect call) {
    Window w = writing(op);
    call.apply(w, use(op, this, w), use(op, y, w), use(op, z, w));
    fence(y, z);
  }

  final Reading read(String op) {
    Window w = caller().window;
    var reading = new Reading(w, use(op, this, w));
    fence(null, null);
    return reading;
  }

  final long single(String op, DType wanted) {
    if (layout().count() != 1) {
      throw Shapes.refuse(op, "needs a tensor of one element, got " + describe());
    }
    return read(op).asCell(wanted);
  }

  final @Nullable View useIfPresent(String op, @Nullable Handle operand, Window window) {
    return operand == null ? null : use(op, operand, window);
  }

  /** A step needs one, to tell the fuser that it has gone; but not once the runtime has stopped. */
  private boolean hasStorageToClose(@Nullable Scope owner) {
    try {
      view();
      return true;
    } catch (RuntimeException e) {
      if (owner == null || owner.engine.isUsable()) {
        throw e;
      }
      return false;
    }
  }

  /** The scope may be closing meanwhile, and have missed the storage; see the class's comment. */
  private View takeStorage(Strand strand) {
    View view;
    Window window;
    synchronized (strand) {
      if (contents() instanceof View taken) {
        return taken;
      }
      Scope owner = Objects.requireNonNull(scope);
      if (owner.thread == Thread.currentThread()) {
        window = owner.caller.window;
        view = owner.caller.chaining.take(strand, step);
      } else {
        window = runtime.caller().window;
        view = window.take(owner.caller.window, strand, step);
      }
      CONTENTS.setVolatile(this, view);
    }
    if (closed && release()) {
      window.free(view.value());
    }
    return view;
  }

  /** The calling thread's state. This tensor's scope usually knows it, which saves a look-up. */
  final Caller caller() {
    Scope owner = scope;
    if (owner == null || owner.thread != Thread.currentThread()) {
      return runtime.caller();
    }
    owner.engine.requireUsable();
    return owner.caller;
  }

  final View use(String op, Handle operand, Window window) {
    given(op, operand).requireOpen(op, runtime);
    View view = operand.view();
    window.beforeRead((Storage) view.value());
    return view;
  }

  static Handle given(String op, @Nullable Handle operand) {
    if (operand == null) {
      throw new NullPointerException(op + ": got null in place of a tensor");
    }
    return operand;
  }

  private Window writing(String op) {
    Caller caller = caller();
    requireOpen(op, runtime);
    caller.attention.beforeChange(storage());
    return caller.window;
  }

  private Tensor chained(Opcode opcode, @Nullable Handle y, @Nullable Scalar number) {
    Tensor result = caller().chaining.call(opcode, this, y, number);
    fence(y, null);
    return result;
  }

  private Tensor finish(Caller caller, View out, @Nullable Handle y, @Nullable Handle z) {
    fence(y, z);
    return caller.result(runtime, out);
  }

  private void fence(@Nullable Handle y, @Nullable Handle z) {
    Reference.reachabilityFence(this);
    Reference.reachabilityFence(y);
    Reference.reachabilityFence(z);
  }

  private IllegalStateException closedError(String op) {
    return new IllegalStateException(
        op + ": tensor " + describe() + " is closed; to use one after its scope, call Scope.keep");
  }
}
