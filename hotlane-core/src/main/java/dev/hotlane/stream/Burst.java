package dev.hotlane.stream;

import dev.hotlane.schedule.History;
import dev.hotlane.schedule.Scheduler;
import dev.hotlane.schedule.Step;
import dev.hotlane.task.KernelLaunch;
import dev.hotlane.task.Observer;
import dev.hotlane.task.Operand;
import java.time.Duration;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Spreads over streams the launches that fall between two stays of the worker. One thread at a time
 * may call.
 *
 * <p>Queue 0 is the main stream. A run of launches begins and ends with a barrier there: an empty
 * step that writes {@code gate}, which every launch reads. So the scheduler orders launches with
 * the worker and cuBLAS as it orders them with each other, and drops the same implied waits.
 */
public final class Burst {
  /** As many as a context has hardware queues by default. */
  private static final int QUEUES = 8;

  private final Streams card;
  private final Flight flight;
  private final Scheduler scheduler = new Scheduler(QUEUES);
  private final History gate = new History();

  /** For each block's history on the lanes, which counts in ring positions, its history here. */
  private final IdentityHashMap<History, History> histories = new IdentityHashMap<>();

  private boolean open;

  public Burst(Streams card, Duration patience, Runnable progress, Observer observer) {
    this.card = card;
    flight = new Flight(card, patience, progress, observer);
  }

  public void launch(KernelLaunch launch) {
    if (!open) {
      barrier();
      open = true;
    }
    scheduler.begin(flight.issued() + 1, flight.finished());
    scheduler.read(gate, 0, 1);
    long bytes = 0;
    for (Operand read : launch.reads()) {
      scheduler.read(history(read), read.address(), read.bytes());
      bytes += read.bytes();
    }
    for (Operand write : launch.writes()) {
      scheduler.write(history(write), write.address(), write.bytes());
      bytes += write.bytes();
    }
    var command = new Command.Launch(launch.kernel(), launch.geometry(), launch.arguments());
    issue(
        "the kernel " + launch.kernel().name(),
        scheduler.place(1, launch.geometry().cost(bytes)),
        stream -> card.issue(stream, command));
  }

  /** Makes what the main stream gets next follow every launch. */
  public void join() {
    if (open) {
      barrier();
      open = false;
      histories.clear();
    }
  }

  /** Notes that something has ended which followed a {@link #join}, with no launch since. */
  public void settle() {
    flight.settle();
  }

  /** Asks the card how far it has got. */
  public void poll() {
    flight.poll();
  }

  /** What has been unfinished longest, in words. Any thread may call. */
  public @Nullable String oldest() {
    return flight.oldest();
  }

  private void barrier() {
    scheduler.begin(flight.issued() + 1, flight.finished());
    scheduler.write(gate, 0, 1);
    issue(null, scheduler.placeOn(0, 0), _ -> {});
  }

  private void issue(@Nullable String label, Step step, LongConsumer work) {
    List<Long> waits = scheduler.waits().stream().map(Step::number).toList();
    long stream = step.first() == 0 ? card.main() : flight.stream(step.first() - 1);
    flight.issue(label, stream, waits, work);
  }

  private History history(Operand operand) {
    History onLanes = Objects.requireNonNull(operand.block()).history();
    return histories.computeIfAbsent(onLanes, _ -> new History());
  }
}
