package dev.hotlane.cli.share;

import dev.hotlane.HotlaneException;
import dev.hotlane.admit.Bytes;
import dev.hotlane.admit.Demand;
import dev.hotlane.booking.Address;
import dev.hotlane.booking.Booking;
import dev.hotlane.booking.Grant;
import dev.hotlane.booking.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Keeps one program's booking, from the queue to the program's end, and tells the user of it. */
final class Keeper implements Booking.Listener {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final int STARTS = 3;

  private final Address address;
  private final Request request;
  private final Consumer<String> say;

  private volatile boolean waited;
  private volatile long peak;
  private volatile long overrunTold;

  Keeper(Address address, Request request, Consumer<String> say) {
    this.address = address;
    this.request = request;
    this.say = say;
  }

  /**
   * Waits for a card, calls {@code start}, and waits for the program to end. Returns the most
   * memory that the program was seen to hold.
   *
   * @throws HotlaneException if the daemon refuses, in which case nothing was started
   */
  long keep(Consumer<Grant> start) throws IOException {
    try (Booking booking = book()) {
      CompletableFuture<Grant> granted = booking.granted();
      Thread waiter = Thread.currentThread();
      var _ = granted.whenComplete((_, _) -> LockSupport.unpark(waiter));
      while (!granted.isDone() && request.process().isAlive()) {
        LockSupport.parkNanos(POLL.toNanos());
      }
      if (!request.process().isAlive()) {
        return 0;
      }
      if (granted.isCompletedExceptionally()) {
        throw (HotlaneException) granted.exceptionNow();
      }
      Grant grant = granted.resultNow();
      if (waited) {
        say.accept("starting on card %d (%s)".formatted(grant.index(), grant.name()));
      }
      start.accept(grant);
      while (request.process().isAlive()) {
        LockSupport.parkNanos(POLL.toNanos());
      }
    }
    if (overrunTold > 0 && peak > overrunTold) {
      say.accept(
          "overrun: the program's peak was %s, and it booked %s"
              .formatted(Bytes.format(peak), wanted()));
    }
    return peak;
  }

  private Booking book() throws IOException {
    // An idle daemon may leave just as it is found.
    for (int starts = 0; ; starts++) {
      Optional<Booking> booking = Booking.open(address, request, this);
      if (booking.isPresent()) {
        return booking.get();
      }
      if (starts == STARTS) {
        throw new IOException("the daemon at " + address.socket() + " ends as soon as it starts");
      }
      DaemonStarter.ensure(address);
    }
  }

  @Override
  public void queued(String reason) {
    if (!waited) {
      waited = true;
      say.accept("waiting for %s: %s".formatted(wanted(), reason));
    }
  }

  @Override
  public void peak(long bytes) {
    peak = bytes;
    Demand demand = request.demand();
    if (!demand.wholeCard() && bytes > demand.resources().memory() && overrunTold == 0) {
      overrunTold = bytes;
      say.accept(
          "overrun: the program holds %s, and it booked %s"
              .formatted(Bytes.format(bytes), wanted()));
    }
  }

  @Override
  public void absent(boolean onDemand) {
    // One that was started by hand may have options, or a group, that a replacement would lack.
    String problem = "the daemon has gone";
    if (onDemand) {
      try {
        DaemonStarter.ensure(address);
        return;
      } catch (IOException e) {
        problem = String.valueOf(e.getMessage());
      }
    }
    say.accept("%s; will book again when one listens at %s".formatted(problem, address.socket()));
  }

  @Override
  public void dropped(String reason) {
    say.accept("the program goes on without a booking: " + reason);
  }

  private String wanted() {
    Demand demand = request.demand();
    return demand.wholeCard() ? "a whole card" : Bytes.format(demand.resources().memory());
  }
}
