package dev.hotlane.job;

import dev.hotlane.HotlaneException;
import dev.hotlane.admit.Demand;
import dev.hotlane.booking.Address;
import dev.hotlane.booking.Booking;
import dev.hotlane.booking.Grant;
import dev.hotlane.booking.ProcessId;
import dev.hotlane.booking.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The daemon's leave for one run of a job. Where no daemon listens, none is needed. */
final class Permit implements Booking.Listener, AutoCloseable {
  private static final Optional<ProcessId> SELF = ProcessId.of(ProcessHandle.current().pid());

  private @Nullable Booking booking;

  /** Whether the daemon has gone, and no other has answered since. */
  private volatile boolean lost;

  void request(Address daemon, Demand demand, String label) {
    try {
      if (SELF.isPresent()) {
        booking = Booking.open(daemon, Request.of(demand, SELF.get(), label), this).orElse(null);
      }
    } catch (IOException e) {
      throw new HotlaneException("cannot book with the daemon: " + e.getMessage(), e);
    }
  }

  /**
   * Waits until the job may start, or is done. Nothing here starts a daemon, so if one goes and no
   * other comes within {@code patience}, the job goes on alone.
   */
  void await(CompletableFuture<?> job, Duration patience) {
    if (booking == null) {
      return;
    }
    CompletableFuture<Grant> granted = booking.granted();
    Thread waiter = Thread.currentThread();
    var _ =
        CompletableFuture.anyOf(granted, job).whenComplete((_, _) -> LockSupport.unpark(waiter));
    long nap = Site.LOOK_AGAIN.toNanos();
    for (long alone = 0; !granted.isDone() && !job.isDone(); ) {
      if (alone > patience.toNanos()) {
        return;
      }
      long began = System.nanoTime();
      LockSupport.parkNanos(this, nap);
      // While the process is suspended, nothing looks for a new daemon.
      alone = lost ? alone + Math.min(System.nanoTime() - began, nap) : 0;
    }
    if (granted.state() == Future.State.FAILED) {
      Throwable cause = granted.exceptionNow();
      throw new HotlaneException("the daemon refused the job: " + cause.getMessage(), cause);
    }
  }

  @Override
  public void lost(boolean onDemand) {
    lost = true;
  }

  @Override
  public void queued(String reason) {
    lost = false;
  }

  @Override
  public void close() {
    if (booking != null) {
      booking.close();
    }
  }
}
