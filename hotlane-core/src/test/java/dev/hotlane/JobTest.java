package dev.hotlane;

import static dev.hotlane.KernelTest.refused;
import static dev.hotlane.SampleKernels.GRID;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class JobTest {
  private static final int N = 256;
  private static final int BYTES = 4 * N;

  private final Hotlane gpu = TestRuntimes.worker().open(SampleKernels.options());
  private final SampleKernels kernels = new SampleKernels(gpu);
  private final JobQueue queue = new JobQueue(List.of(gpu), null, Duration.ofMinutes(2));
  private final MemorySegment host = gpu.pinned(64 * BYTES);

  @AfterEach
  void nothingIsLeft() {
    try (gpu) {
      queue.close();
      assertThat(gpu.stats().reservedBytes()).isZero();
    }
  }

  @Test
  void randomJobsGiveTheSequentialResultUnderEveryPlan() {
    long predicted = 0;
    for (int seed = 0; seed < 30; seed++) {
      var random = new Random(seed);
      JobBuilder builder = Job.builder();
      var buffers = new ArrayList<JobBuffer>();
      var values = new ArrayList<int[]>();
      for (int i = 0; i < 4; i++) {
        values.add(random.ints(N).toArray());
        buffers.add(
            builder.input(slice(i).copyFrom(MemorySegment.ofArray(values.get(i))), DType.I32));
      }
      for (int step = 0; step < 20; step++) {
        int a = random.nextInt(buffers.size());
        int b = random.nextInt(buffers.size());
        buffers.add(builder.buffer(DType.I32, N));
        builder.launch(kernels.mix, GRID, buffers.get(a), buffers.get(b), buffers.getLast(), N);
        values.add(SampleKernels.mix(values.get(a), values.get(b)));
        if (random.nextInt(3) == 0) {
          builder.launch(kernels.bump, GRID, buffers.get(a), step, N);
          values.set(a, SampleKernels.bump(values.get(a), step));
        }
      }
      List<Integer> outputs = random.ints(8, 4, 24).distinct().boxed().toList();
      outputs.forEach(i -> builder.output(buffers.get(i), slice(i)));
      Job job = builder.build();
      for (Job planned : List.of(job, job.withBudget(job.leastBytes()), job.withSerialPlan())) {
        try (var own = new JobQueue(List.of(gpu), null, Duration.ofMinutes(2))) {
          for (int run = 0; run < 3; run++) {
            host.asSlice(4 * BYTES).fill((byte) 0);
            own.submit(planned.withReplay(run > 0)).join();
            outputs.forEach(i -> assertThat(slice(i).toArray(JAVA_INT)).isEqualTo(values.get(i)));
          }
        }
        predicted = Math.max(predicted, planned.peakBytes());
        assertThat(gpu.stats().peakBytes()).isEqualTo(predicted);
      }
    }
  }

  @Test
  void aLongJobUpdatesItsInputInPlaceEachTimeItRuns() {
    JobBuilder builder = Job.builder();
    JobBuffer x = builder.input(slice(0), DType.I32);
    for (int i = 0; i < 2500; i++) {
      builder.launch(kernels.bump, Grid.of(1, 1), x, i, 1);
    }
    builder.output(x, slice(0));
    Job job = builder.build();
    int expected = 0;
    for (int i = 0; i < 5000; i++) {
      expected = 7 * expected + i % 2500;
    }
    queue.submit(job).thenCompose(_ -> queue.submit(job)).join();
    assertThat(host.get(JAVA_INT, 0)).isEqualTo(expected);
    assertThat(queue.submit(Job.builder().build()).join()).isNull();
  }

  @Test
  void aBudgetThatIsTooSmallSaysWhatWouldDo() {
    Job job = diamond();
    assertThat(job.withSerialPlan().peakBytes()).isEqualTo(4 * BYTES);
    assertThat(job.withBudget(3 * BYTES).peakBytes()).isEqualTo(3 * BYTES);
    assertThatThrownBy(() -> job.withBudget(3 * BYTES - 1))
        .isInstanceOf(OutOfDeviceMemoryException.class)
        .hasMessage("withBudget: the job needs at least 3072 bytes, got 3071");
  }

  @Test
  void explainDrawsStreamsWaitsAndLifetimes(@TempDir Path folder) throws Exception {
    Job job = diamond();
    job.explain(folder.resolve("job.dot"));
    assertThat(Files.readString(folder.resolve("job.dot")))
        .contains("steps: 5, streams: 2, waits: 2, peak: 3 KiB", "s1 -> s3 [style=dashed")
        .contains("4: mix reads [b1, b2], writes [b3]", "b0: 1 KiB at 0, from step 1 to 3");
    job.explain(folder.resolve("job.svg"));
    var svg =
        DocumentBuilderFactory.newInstance()
            .newDocumentBuilder()
            .parse(folder.resolve("job.svg").toFile());
    assertThat(svg.getElementsByTagName("line").getLength()).isEqualTo(2);
    assertThat(svg.getElementsByTagName("title").getLength()).as("steps and buffers").isEqualTo(9);
    refused(() -> job.explain(folder.resolve("job.png")), ".svg or .dot");
    assertThatThrownBy(() -> job.explain(folder.resolve("absent/job.svg")))
        .hasMessageContaining("cannot write");
  }

  @Test
  void aTraceShowsKernelsAndTheStepsOfJobsInTheirOrder(@TempDir Path folder) throws Exception {
    Job job = diamond();
    Trace trace = gpu.trace(folder.resolve("trace.json"));
    try (trace;
        var _ = gpu.scope()) {
      queue.submit(job).join();
      queue.submit(job.withReplay(true)).join();
      kernels.bump.launch(GRID, gpu.empty(DType.I32, 0), 1, 0);
    }
    List<String> labels =
        Pattern.compile(
                "\"name\":\"([^\"]*)\",\"pid\":1,\"tid\":\\d+,\"ts\":([\\d.]+),\"dur\":[\\d.]+}")
            .matcher(Files.readString(folder.resolve("trace.json")))
            .results()
            .sorted(Comparator.comparingDouble(slice -> Double.parseDouble(slice.group(2))))
            .map(slice -> slice.group(1))
            .toList();
    assertThat(labels)
        .containsExactly(
            "upload b0",
            "mix",
            "mix",
            "mix",
            "download b3",
            "a CUDA graph of 5 steps",
            "the kernel bump");
    assertThat(trace.dropped()).isZero();
  }

  @Test
  void mistakesAreRefusedWhereTheyAreMade() {
    JobBuilder b = Job.builder();
    JobBuffer x = b.input(slice(0), DType.I32);
    JobBuffer y = b.buffer(DType.I32, N);
    refused(() -> b.buffer(DType.I32, 0), "from one element");
    refused(() -> b.input(host.asSlice(0, 6), DType.I32), "not a whole number of i32");
    refused(
        () -> b.launch(kernels.mix, GRID, x, y, x, N),
        "would read b1 i32[256], which nothing has written");
    refused(
        () -> b.launch(kernels.scale, GRID, x, y, 1f, N), "needs const float*, got b0 i32[256]");
    refused(() -> Job.builder().launch(kernels.bump, GRID, x, 1, N), "belongs to another job");
    refused(() -> b.output(y, slice(1)), "no launch has written");
    b.launch(kernels.mix, GRID, x, x, y, N);
    refused(() -> b.output(y, host), "takes 1024 bytes");
    refused(() -> b.output(y, slice(1).asReadOnly()), "read-only");
    refused(() -> b.output(y, host.asSlice(4, BYTES)), "overlaps that of b0");
    b.output(y, slice(1));
    refused(() -> b.output(y, slice(2)), "an output already");
    refused(() -> b.launch(kernels.bump, GRID, y, 1, N), "an output already");
    refused(() -> b.input(slice(1), DType.I32), "overlaps that of b1");
    refused(() -> b.build().withPriority(1001), "-1000 to 1000");
    queue.submit(b.build()).join();
    assertThat(slice(1).toArray(JAVA_INT)).containsOnly(1);
    b.input(MemorySegment.ofArray(new int[N]), DType.I32);
    refused(() -> queue.submit(b.build()), "must come from Hotlane.pinned");
  }

  private Job diamond() {
    JobBuilder b = Job.builder();
    JobBuffer x = b.input(slice(0), DType.I32);
    JobBuffer left = b.buffer(DType.I32, N);
    JobBuffer right = b.buffer(DType.I32, N);
    JobBuffer both = b.buffer(DType.I32, N);
    b.launch(kernels.mix, Grid.of(1, 1), x, x, left, N);
    b.launch(kernels.mix, Grid.of(1, 1), x, x, right, N);
    b.launch(kernels.mix, GRID, left, right, both, N);
    b.output(both, slice(1));
    return b.build();
  }

  private MemorySegment slice(int index) {
    return host.asSlice((long) index * BYTES, BYTES);
  }
}
