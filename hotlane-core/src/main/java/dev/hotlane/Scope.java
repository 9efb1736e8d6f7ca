package dev.hotlane;

import dev.hotlane.fuse.Strand;
import dev.hotlane.fuse.Value;
import dev.hotlane.window.Engine;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Owns the tensors, views included, that its thread makes while it is the innermost open scope, and
 * closes them together. A scope belongs to the thread that opened it; its tensors do not.
 */
public final class Scope implements AutoCloseable {
  private static final Tensor[] NO_TENSORS = {};
  private static final int MIN_ROOM = 16;
  private static final int MAX_FIRST_ROOM = 1024;

  final Hotlane runtime;
  final Engine engine;
  final Caller caller;
  final Thread thread = Thread.currentThread();

  /** About how many of the tensors have been closed or moved out. Any thread may add to it. */
  int vacated;

  private final @Nullable Scope parent;
  private @Nullable Tensor[] tensors;
  private int size;
  private boolean closed;

  Scope(Hotlane runtime, Caller caller) {
    this.runtime = runtime;
    this.caller = caller;
    engine = caller.window.engine();
    parent = caller.scope;
    tensors = new Tensor[Math.clamp(caller.lastScopeSize, MIN_ROOM, MAX_FIRST_ROOM)];
  }

  /**
   * Lets a tensor outlive this scope: it passes to the enclosing scope or, if there is none, to the
   * caller. A tensor that would outlive this scope anyway stays where it is.
   *
   * @return the tensor
   */
  public Tensor keep(Tensor tensor) {
    requireUsable("keep", tensor);
    for (Scope owner = tensor.scope; owner != null; owner = owner.parent) {
      if (owner == this) {
        move(tensor, parent);
        break;
      }
    }
    return tensor;
  }

  /**
   * Takes a tensor out of all of this thread's scopes. It lives until it is closed or unreachable.
   *
   * @return the tensor
   */
  public Tensor detach(Tensor tensor) {
    requireUsable("detach", tensor);
    Scope owner = tensor.scope;
    if (owner != null) {
      owner.requireThread("detach");
      move(tensor, null);
    }
    return tensor;
  }

  /** Closes the scope's tensors, and any scope still open inside it. Closing again does nothing. */
  @Override
  public void close() {
    requireThread("close");
    if (closed) {
      return;
    }
    while (caller.scope != null && caller.scope != this) {
      caller.scope.close();
    }
    closed = true;
    caller.scope = parent;
    caller.lastScopeSize = size;
    caller.attention.forget();
    closeTensors();
  }

  void adopt(Tensor tensor) {
    if (size == tensors.length) {
      makeRoom();
    }
    tensor.scope = this;
    tensors[size++] = tensor;
  }

  private void closeTensors() {
    @Nullable Tensor[] closing = tensors;
    tensors = NO_TENSORS;
    var dead = new Value[size];
    for (int i = 0; i < dead.length; i++) {
      Tensor tensor = closing[i];
      if (tensor != null && (tensor.scope != this || !tensor.markClosed())) {
        closing[i] = null;
      }
    }
    VarHandle.fullFence();
    var strands = new ArrayList<Strand>();
    Strand latest = null;
    int count = 0;
    for (int i = 0; i < dead.length; i++) {
      Tensor tensor = closing[i];
      Object contents = tensor == null ? latest : tensor.contents();
      if (tensor == null || contents == latest) {
        continue;
      }
      if (contents instanceof Strand strand) { // Its steps follow each other here.
        strands.add(strand);
        latest = strand;
      } else if (tensor.release()) {
        dead[count++] = tensor.storage();
      }
    }
    if (count > 0 || latest != null) {
      caller.window.free(count == dead.length ? dead : Arrays.copyOf(dead, count), strands);
    }
  }

  /** A scope that lives long must not hold on to all that it ever had. */
  private void makeRoom() {
    if (vacated > size / 2) {
      vacated = 0;
      int kept = 0;
      for (Tensor tensor : tensors) {
        if (tensor != null && tensor.scope == this && !tensor.isClosed()) {
          tensors[kept++] = tensor;
        }
      }
      Arrays.fill(tensors, kept, size, null);
      size = kept;
    }
    if (size > tensors.length / 2) {
      tensors = Arrays.copyOf(tensors, 2 * tensors.length);
    }
  }

  private void move(Tensor tensor, @Nullable Scope owner) {
    long bytes = tensor.storage().bytes(); // A step of a strand cannot leave without a storage.
    Objects.requireNonNull(tensor.scope).vacated++;
    if (owner != null) {
      owner.adopt(tensor);
    } else {
      tensor.scope = null;
      runtime.unscoped.adopt(tensor, bytes);
    }
  }

  private void requireUsable(String method, Tensor tensor) {
    requireThread(method);
    if (closed) {
      throw new IllegalStateException(method + ": the scope is closed");
    }
    Handle.given(method, tensor).requireOpen(method, runtime);
  }

  private void requireThread(String method) {
    if (Thread.currentThread() != thread) {
      throw new IllegalStateException(method + ": the scope belongs to " + thread);
    }
  }
}
