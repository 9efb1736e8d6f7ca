package dev.hotlane.djl;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import dev.hotlane.Hotlane;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Owns arrays. Those that its own thread makes go on a plain list. Only what is attached later, and
 * sub-managers, take the way of DJL's base class, with a name and a lock for each.
 */
sealed class HotlaneManager extends ArrayFactory implements Supplier<Hotlane> {
  /** Owns nothing, and cannot be closed. */
  static final class Root extends HotlaneManager implements SystemNDManager {
    Root(Backend backend) {
      super(null, backend);
    }

    @Override
    void adopt(ArrayHandle array) {}

    @Override
    public synchronized void attachUncappedInternal(String resourceId, AutoCloseable resource) {}

    @Override
    public synchronized void detachInternal(String resourceId) {}
  }

  private final Thread owner = Thread.currentThread();
  private final Roster own = new Roster();

  /** Those that other threads made; guarded by its own monitor. */
  private final Roster guests = new Roster();

  private HotlaneManager(@Nullable NDManager parent, Backend backend) {
    super(parent, backend);
  }

  void adopt(ArrayHandle array) {
    if (closed.get()) {
      throw new IllegalStateException("the NDManager " + getName() + " is closed");
    }
    if (capped.get()) {
      throw new IllegalStateException("the NDManager " + getName() + " is capped");
    }
    if (Thread.currentThread() == owner) {
      own.add(array);
    } else {
      synchronized (guests) {
        guests.add(array);
      }
    }
  }

  @Override
  public NDManager newSubManager(@Nullable Device target) {
    var child =
        new HotlaneManager(this, target == null ? backend : HotlaneEngine.INSTANCE.backend(target));
    attachUncappedInternal(child.uid, child);
    return child;
  }

  @Override
  public List<NDArray> getManagedArrays() {
    List<NDArray> all = new ArrayList<>(super.getManagedArrays());
    forEachArray(all::add);
    return all;
  }

  @Override
  public Engine getEngine() {
    return HotlaneEngine.INSTANCE;
  }

  /** The device's runtime, for its counters and traces. */
  @Override
  public Hotlane get() {
    return backend.gpu;
  }

  /** Young arrays go first and together, so that none is computed only because its input goes. */
  @Override
  public void close() {
    if (this instanceof Root || !isOpen()) {
      super.close();
      return;
    }
    Nursery nursery = backend.nursery();
    List<ArrayHandle> older = new ArrayList<>();
    forEachArray(array -> {
      if (!array.retire(nursery)) {
        older.add(array);
      }
    });
    own.clear();
    synchronized (guests) {
      guests.clear();
    }
    super.close();
    if (nursery.hasGarbage()) {
      nursery.collect();
    }
    older.forEach(ArrayHandle::close);
  }

  private void forEachArray(Consumer<ArrayHandle> action) {
    own.forEach(action);
    synchronized (guests) {
      guests.forEach(action);
    }
  }
}
