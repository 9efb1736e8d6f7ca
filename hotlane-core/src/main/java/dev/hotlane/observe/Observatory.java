package dev.hotlane.observe;

import dev.hotlane.HotlaneException;
import dev.hotlane.fuse.Fuser;
import dev.hotlane.memory.Pool;
import dev.hotlane.task.Counter;
import dev.hotlane.task.Observer;
import dev.hotlane.window.Engine;
import dev.hotlane.window.Window;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All the ways to watch one runtime. Any thread may call. Only the runtime may refer to it. */
public final class Observatory {
  private final ObservedBackend backend;
  private final Engine engine;
  private final String device;
  private final long opened = System.nanoTime();
  private final Publication publication = new Publication(this);
  private final Set<Window> explaining = ConcurrentHashMap.newKeySet();
  private @Nullable Timeline timeline;

  public Observatory(ObservedBackend backend, Engine engine, String device) {
    this.backend = backend;
    this.engine = engine;
    this.device = device;
  }

  /** See {@link Publication#start}. */
  public void publish(Function<Supplier<Counts>, Object> bean) {
    publication.start(bean);
  }

  /** The counters, once every call made so far has been handed on. */
  public Counts read() {
    return engine.inspect(this::counts);
  }

  /** The counters as they stand: this takes no lock, and hands nothing on. */
  Counts peek() {
    return engine.peek(this::counts);
  }

  public synchronized Timeline startTrace(Path file) {
    engine.requireUsable();
    if (timeline != null) {
      throw new IllegalStateException("trace: this runtime is already being traced");
    }
    Timeline started = Timeline.open(file, device, backend.count(Counter.RING_CAPACITY) > 0);
    timeline = started;
    backend.dispatcher.timeline = started;
    try {
      setTracing(true);
    } catch (RuntimeException e) {
      stopTrace(started);
      throw e;
    }
    return started;
  }

  /** The file is finished even if the runtime has stopped: it may show why. */
  public synchronized void stopTrace(Timeline trace) {
    if (!trace.equals(timeline)) {
      return;
    }
    timeline = null;
    try {
      engine.synchronize(
          null); // Waits without the lock, so that little is left to wait for with it.
      trace.hurry();
      setTracing(false);
    } catch (RuntimeException e) {
      if (engine.isUsable() && backend.alive()) {
        throw e;
      }
    } finally {
      backend.dispatcher.timeline = Observer.NONE;
      trace.finish();
    }
  }

  /** Runs the code on this thread, whose window this is. */
  public String explain(Window window, Runnable code) {
    if (!explaining.add(window)) {
      throw new IllegalStateException("explain: this thread is already inside explain");
    }
    var explanation = new Explanation();
    try {
      engine.watch(
          window,
          own -> {
            backend.dispatcher.explanation = own ? explanation : null;
            backend.setPlacementsWatched(own);
          });
      code.run();
    } finally {
      explaining.remove(window);
      if (engine.isUsable()) {
        engine.watch(window, null);
      }
    }
    return explanation.text(device);
  }

  /** Comes before the engine closes. A fault in the trace's file is left for its owner to hear. */
  public synchronized void close() {
    publication.close();
    if (timeline != null) {
      stopTrace(timeline);
    }
  }

  /** A refusal is thrown outside the engine, where it would stop the runtime for good. */
  private void setTracing(boolean tracing) {
    Optional<HotlaneException> refusal =
        engine.inspect((_, _) -> {
          try {
            backend.setTracing(tracing);
            return Optional.empty();
          } catch (HotlaneException e) {
            return Optional.of(e);
          }
        });
    if (refusal.isPresent()) {
      throw refusal.get();
    }
  }

  private Counts counts(Fuser fuser, Pool pool) {
    return Counts.read(System.nanoTime() - opened, fuser, pool, backend);
  }
}
