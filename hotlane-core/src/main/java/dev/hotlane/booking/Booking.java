package dev.hotlane.booking;

import dev.hotlane.HotlaneException;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A place in the daemon's queue, and then on a card, until it is closed or its process ends. A
 * thread of its own follows the daemon, and books again whenever one comes back.
 */
public final class Booking implements AutoCloseable {
  private static final Duration RETRY = Duration.ofMillis(100);

  /** Told what happens, on the booking's thread. */
  public interface Listener {
    /** The job cannot start yet. */
    default void queued(String reason) {}

    /** The most memory that the job has been seen to hold has risen. */
    default void peak(long bytes) {}

    /**
     * The daemon has gone. The booking waits for another, once this returns.
     *
     * @param onDemand whether a client had started it, so that another client may
     */
    default void lost(boolean onDemand) {}

    /**
     * No daemon answered the first try after {@link #lost}. A dying one closes its connections
     * before its socket, so it may still have seemed to be there then.
     */
    default void absent(boolean onDemand) {}

    /** A daemon will not take the booking of a job that has started. It is not tried again. */
    default void dropped(String reason) {}
  }

  private final Address address;
  private final Request request;
  private final Listener listener;
  private final long began = System.nanoTime();
  private final CompletableFuture<Grant> granted = new CompletableFuture<>();

  // Guarded by this, as is sending: a release must not be followed by another booking.
  private Connection connection;
  private boolean closed;

  // Used by the booking's thread alone.
  private @Nullable Grant grant;
  private boolean onDemand = true;
  private long peak;

  private Booking(Address address, Request request, Listener listener, Connection connection) {
    this.address = address;
    this.request = request;
    this.listener = listener;
    this.connection = connection;
  }

  /** Joins the queue, unless no daemon is there. */
  public static Optional<Booking> open(Address address, Request request, Listener listener)
      throws IOException {
    Optional<Booking> booking =
        Connection.open(address).map(first -> new Booking(address, request, listener, first));
    booking.ifPresent(b -> Thread.ofPlatform().name("hotlane-booking").daemon().start(b::keep));
    return booking;
  }

  /**
   * Completes when the job may start. It fails with a {@link HotlaneException} if the daemon
   * refuses, and is cancelled by {@link #close}.
   */
  public CompletableFuture<Grant> granted() {
    return granted;
  }

  /** Gives the card back, or leaves the queue. */
  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      granted.cancel(false);
      try (Connection last = connection) {
        last.send(Message.of("release"));
      } catch (IOException e) {
        // The daemon has gone. The next one frees a booking that nobody claims.
      }
    }
  }

  private void keep() {
    try {
      for (boolean again = false; follow(again); again = true) {
        listener.lost(onDemand);
        reconnect();
      }
    } catch (IOException | RuntimeException e) {
      String reason = e instanceof IOException ? String.valueOf(e.getMessage()) : e.toString();
      if (!granted.completeExceptionally(new HotlaneException(reason, e)) && isOpen()) {
        listener.dropped(reason);
      }
      close();
    }
  }

  /** Books, and listens until the connection ends. Returns whether the booking is still wanted. */
  private boolean follow(boolean again) throws ProtocolException {
    Message booking = request.toMessage();
    if (again) {
      booking = booking.with("age_ms", (System.nanoTime() - began) / 1_000_000);
    }
    if (grant != null) {
      booking = booking.with("card", grant.card());
    }
    try (Connection current = send(booking)) {
      while (isOpen()) {
        hear(current.receive());
      }
    } catch (ProtocolException e) {
      throw e;
    } catch (IOException e) {
      // Either side may have closed it.
    }
    return isOpen();
  }

  private void hear(Message message) throws ProtocolException {
    switch (message.kind()) {
      case "accepted" -> onDemand = message.flag("on_demand");
      case "queued" -> listener.queued(Message.brief(message.text("reason")));
      case "granted" -> {
        grant = Grant.from(message);
        granted.complete(grant);
      }
      case "peak" -> {
        if (message.number("memory") > peak) {
          peak = message.number("memory");
          listener.peak(peak);
        }
      }
      default -> {} // News from a later release.
    }
  }

  private void reconnect() throws IOException {
    Optional<Connection> next = Optional.empty();
    for (boolean first = true; next.isEmpty() && isOpen(); first = false) {
      LockSupport.parkNanos(RETRY.toNanos());
      next = Connection.open(address);
      if (first && next.isEmpty() && isOpen()) {
        listener.absent(onDemand);
      }
    }
    if (next.isPresent()) {
      adopt(next.get());
    }
  }

  private synchronized void adopt(Connection next) throws IOException {
    connection.close();
    connection = next;
    if (closed) {
      next.close();
    }
  }

  private synchronized Connection send(Message message) throws IOException {
    connection.send(message);
    return connection;
  }

  private synchronized boolean isOpen() {
    return !closed;
  }
}
