package dev.hotlane.cli.bench.programs;

import dev.hotlane.HotlaneException;
import dev.hotlane.cli.bench.programs.Sketch.Buffer;
import dev.hotlane.cuda.CudaCard;
import dev.hotlane.kernel.Arguments;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.kernel.Source;
import dev.hotlane.memory.MemorySource;
import dev.hotlane.plan.Plan;
import dev.hotlane.plan.Planner;
import dev.hotlane.ring.Timing;
import dev.hotlane.schedule.History;
import dev.hotlane.schedule.Scheduler;
import dev.hotlane.schedule.Step;
import dev.hotlane.stream.Command;
import dev.hotlane.stream.Replay;
import dev.hotlane.stream.Streams;
import dev.hotlane.task.Observer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The baseline with Taskflow's rule: copies and launches are sorted into levels, and the i-th of a
 * level goes on stream i mod 4. All memory is taken once, and the streams become one CUDA graph. It
 * drives the card by itself, with no runtime and no queue.
 */
public final class RoundRobin implements AutoCloseable {
  private static final int STREAMS = 4;

  private record Node(int level, List<Buffer> reads, List<Buffer> writes, Command command) {}

  private final CudaCard card;
  private final Streams streams;
  private final Plan layout;
  private final List<Node> nodes = new ArrayList<>();

  /** No program writes a buffer that has been read, so a node follows only writers. */
  private final Map<Buffer, Integer> writtenAt = new HashMap<>();

  private final long base;
  private final Replay graph;

  public RoundRobin(int cardIndex, Instance instance) {
    layout = Planner.serial(instance.sketch.graph());
    card = CudaCard.open(cardIndex);
    streams = card.streams();
    try {
      base = card.reserve(MemorySource.whole(peakBytes()));
      if (base == 0) {
        throw new HotlaneException("the card has no room for " + peakBytes() + " bytes");
      }
      record(instance);
      graph =
          new Replay(
              streams,
              place(instance.sketch.buffers.size()),
              Timing.DEFAULT.patience(),
              () -> {},
              Observer.NONE);
    } catch (RuntimeException e) {
      card.close();
      throw e;
    }
  }

  public long peakBytes() {
    return layout.peakBytes();
  }

  /** Runs the program once, and waits for it. */
  public void run() {
    graph.launch();
    graph.await();
  }

  @Override
  public void close() {
    try (card) {
      graph.close();
    }
  }

  private void record(Instance instance) {
    Sketch sketch = instance.sketch;
    for (Buffer b : sketch.buffers) {
      if (b.input()) {
        add(List.of(), List.of(b), new Command.Upload(instance.inputs.get(b.index()), at(b)));
      }
    }
    var kernels = new HashMap<String, Loaded>();
    for (Sketch.Call call : sketch.calls) {
      Loaded kernel =
          kernels.computeIfAbsent(
              call.kernel(),
              name ->
                  streams.load(streams.compile(new Source(sketch.program.source(), name, false))));
      var given =
          new Arguments<Buffer>(
              kernel,
              call.arguments(buffer -> buffer),
              each -> each instanceof Buffer b ? new Arguments.Memory<>(b, b.type(), 0) : null);
      List<byte[]> arguments = given.bind(i -> at(given.pointers().get(i).memory()));
      add(call.reads(), List.of(call.write()), new Command.Launch(kernel, call.grid(), arguments));
    }
    for (Instance.Output out : instance.outputs) {
      add(List.of(out.buffer()), List.of(), new Command.Download(at(out.buffer()), out.host()));
    }
  }

  private void add(List<Buffer> reads, List<Buffer> writes, Command command) {
    int level =
        Stream.concat(reads.stream(), writes.stream())
            .mapToInt(buffer -> writtenAt.getOrDefault(buffer, -1) + 1)
            .max()
            .orElse(0);
    writes.forEach(buffer -> writtenAt.put(buffer, level));
    nodes.add(new Node(level, reads, writes, command));
  }

  private List<Replay.Placed> place(int buffers) {
    var placed = new ArrayList<Replay.Placed>();
    nodes.sort(Comparator.comparingInt(Node::level));
    var scheduler = new Scheduler(STREAMS);
    List<History> histories = Stream.generate(History::new).limit(buffers).toList();
    int inLevel = 0;
    for (int i = 0; i < nodes.size(); i++) {
      Node node = nodes.get(i);
      inLevel = i > 0 && nodes.get(i - 1).level == node.level ? inLevel + 1 : 0;
      scheduler.begin(i + 1L, 0);
      node.reads.forEach(buffer -> scheduler.read(histories.get(buffer.index()), 0, 1));
      node.writes.forEach(buffer -> scheduler.write(histories.get(buffer.index()), 0, 1));
      int stream = scheduler.placeOn(inLevel % STREAMS, 1).first();
      List<Long> waits = scheduler.waits().stream().map(Step::number).toList();
      placed.add(new Replay.Placed(node.command, stream, waits));
    }
    return placed;
  }

  private long at(Buffer buffer) {
    return base + layout.offsets().get(buffer.index());
  }
}
