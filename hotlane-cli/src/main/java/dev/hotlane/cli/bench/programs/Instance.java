package dev.hotlane.cli.bench.programs;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.hotlane.DType;
import dev.hotlane.Grid;
import dev.hotlane.Hotlane;
import dev.hotlane.Job;
import dev.hotlane.JobBuffer;
import dev.hotlane.JobBuilder;
import dev.hotlane.cli.bench.programs.Sketch.Buffer;
import dev.hotlane.cli.bench.programs.Sketch.Judge;
import dev.hotlane.kernel.Geometry;
import dev.hotlane.op.Cells;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A program on a runtime: its seeded inputs, a job, and that job's own outputs. */
public final class Instance {
  /** An output is compared with the reference at up to twice this many places. */
  private static final int PLACES = 1 << 15;

  /** The elements that one thread clears or checks at a time. */
  private static final int CHUNK = 1 << 16;

  private record Chunk(Output output, long from, int count) {
    MemorySegment bytes() {
      long each = output.buffer.type().byteSize();
      return output.host.asSlice(from * each, count * each);
    }
  }

  record Output(Buffer buffer, MemorySegment host, Judge judge) {}

  final Sketch sketch;
  final List<MemorySegment> inputs;
  final List<Output> outputs;

  private final Hotlane gpu;
  private final Job job;

  private Instance(Hotlane gpu, Sketch sketch, List<MemorySegment> inputs, List<Output> outputs) {
    this.gpu = gpu;
    this.sketch = sketch;
    this.inputs = inputs;
    this.outputs = outputs;
    JobBuilder builder = Job.builder();
    var buffers = new ArrayList<JobBuffer>();
    for (Buffer b : sketch.buffers) {
      buffers.add(
          b.input()
              ? builder.input(inputs.get(b.index()), b.type())
              : builder.buffer(b.type(), b.count()));
    }
    String source = sketch.program.source();
    for (Sketch.Call call : sketch.calls) {
      Object[] arguments = call.arguments(buffer -> buffers.get(buffer.index()));
      Geometry g = call.grid();
      Grid grid = Grid.of(g.blocksX(), g.blocksY(), 1, g.threadsX(), g.threadsY(), 1);
      builder.launch(gpu.compile(source, call.kernel()), grid, arguments);
    }
    outputs.forEach(output -> builder.output(buffers.get(output.buffer.index()), output.host));
    job = builder.build();
  }

  /** The kernels compile while the data is made. */
  static Instance of(Hotlane gpu, Sketch sketch) {
    String source = sketch.program.source();
    try (var compilers = Executors.newCachedThreadPool()) {
      // A mistake in one shows again when the job is recorded.
      sketch.calls.stream()
          .map(Sketch.Call::kernel)
          .distinct()
          .forEach(name -> compilers.execute(new FutureTask<>(() -> gpu.compile(source, name))));
      List<MemorySegment> inputs =
          sketch.buffers.stream()
              .map(b -> b.input() ? seeded(gpu, b) : MemorySegment.NULL)
              .toList();
      Sketch.Inputs values = (input, index) -> read(inputs.get(input.index()), input.type(), index);
      var outputs = new ArrayList<Output>();
      sketch.outputs.forEach((buffer, judge) ->
          outputs.add(new Output(buffer, gpu.pinned(buffer.bytes()), judge.apply(values))));
      return new Instance(gpu, sketch, inputs, outputs);
    }
  }

  /** One that shares the inputs, and can run at the same time. */
  Instance twin() {
    List<Output> own =
        outputs.stream()
            .map(output ->
                new Output(output.buffer, gpu.pinned(output.buffer.bytes()), output.judge))
            .toList();
    return new Instance(gpu, sketch, inputs, own);
  }

  /** The same program with other grids, on the same inputs and outputs. */
  public Instance as(Sketch other) {
    return new Instance(gpu, other, inputs, outputs);
  }

  public Job job() {
    return job;
  }

  /** Fills the outputs with NaNs and negative classes, so that what a run leaves out shows. */
  public void clear() {
    chunks().forEach(chunk -> chunk.bytes().fill((byte) 0xff));
  }

  /** Throws unless every element was written, and those that are compared are right. */
  public void check() {
    chunks().forEach(this::check);
  }

  private Stream<Chunk> chunks() {
    var chunks = new ArrayList<Chunk>();
    for (Output output : outputs) {
      for (long from = 0, count = output.buffer.count(); from < count; from += CHUNK) {
        chunks.add(new Chunk(output, from, (int) Math.min(CHUNK, count - from)));
      }
    }
    return chunks.parallelStream();
  }

  private void check(Chunk chunk) {
    Buffer buffer = chunk.output.buffer;
    MemorySegment bytes = chunk.bytes();
    long stride = Math.max(1, buffer.count() / PLACES) | 1;
    long next = Math.ceilDiv(chunk.from, stride) * stride - chunk.from;
    for (int i = 0; i < chunk.count; i++) {
      double value = read(bytes, buffer.type(), i);
      boolean wrong = Double.isNaN(value);
      if (i == next || i == chunk.count - 1) {
        next += stride;
        wrong |= !chunk.output.judge.accepts(chunk.from + i, value);
      }
      if (wrong) {
        throw new IllegalStateException(
            "%s: element %d of b%d is wrong: %s"
                .formatted(sketch.program, chunk.from + i, buffer.index(), value));
      }
    }
  }

  private static MemorySegment seeded(Hotlane gpu, Buffer input) {
    MemorySegment host = gpu.pinned(input.bytes());
    long seed = Cells.mix(input.index() + 1L);
    LongStream.range(0, input.count())
        .parallel()
        .forEach(i -> {
          double unit = (double) (Cells.mix(seed + i) >>> 11) * 0x1p-53;
          double value = input.low() + unit * (input.high() - input.low());
          if (input.type() == DType.F64) {
            host.setAtIndex(JAVA_DOUBLE, i, value);
          } else {
            host.setAtIndex(JAVA_FLOAT, i, (float) value);
          }
        });
    return host;
  }

  private static double read(MemorySegment host, DType type, long index) {
    return switch (type) {
      case F64 -> host.getAtIndex(JAVA_DOUBLE, index);
      case F32 -> host.getAtIndex(JAVA_FLOAT, index);
      default ->
          host.getAtIndex(JAVA_INT, index) < 0 ? Double.NaN : host.getAtIndex(JAVA_INT, index);
    };
  }
}
