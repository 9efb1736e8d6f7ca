package dev.hotlane.stream;

import dev.hotlane.task.Observer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;

/**
 * Steps on streams, made into one CUDA graph to run again and again. It has the edges that a
 * capture of those streams would give. One thread at a time may call.
 */
public final class Replay implements AutoCloseable {
  /** {@code waits} has the numbers, from 1, of earlier steps on other streams. */
  public record Placed(Command command, int stream, List<Long> waits) {}

  private final Streams card;
  private final Flight flight;
  private final String label;
  private final long graph;

  /** The whole graph must end within {@code patience}, since its steps cannot be watched. */
  public Replay(
      Streams card, List<Placed> steps, Duration patience, Runnable progress, Observer observer) {
    var nodes = new ArrayList<Streams.Node>();
    var tails = new HashMap<Integer, Integer>();
    for (Placed step : steps) {
      var after = new ArrayList<>(step.waits.stream().map(n -> n.intValue() - 1).toList());
      Integer previous = tails.put(step.stream, nodes.size());
      if (previous != null) {
        after.add(previous);
      }
      nodes.add(new Streams.Node(step.command, after));
    }
    this.card = card;
    flight = new Flight(card, patience, progress, observer);
    label = "a CUDA graph of " + steps.size() + " steps";
    graph = card.createGraph(nodes);
  }

  /** Starts a run. */
  public void launch() {
    flight.issue(label, flight.stream(0), List.of(), stream -> card.launchGraph(stream, graph));
  }

  public void await() {
    flight.awaitAll();
  }

  @Override
  public void close() {
    card.destroyGraph(graph);
    flight.close();
  }
}
