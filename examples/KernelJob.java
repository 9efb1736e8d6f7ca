import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.hotlane.DType;
import dev.hotlane.Grid;
import dev.hotlane.Hotlane;
import dev.hotlane.Job;
import dev.hotlane.JobBuffer;
import dev.hotlane.JobBuilder;
import dev.hotlane.JobQueue;
import dev.hotlane.Kernel;
import dev.hotlane.Options;

final String SOURCE =
    """
    extern "C" __global__ void square(const float* x, float* y, int n) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        y[i] = x[i] * x[i];
    }
    extern "C" __global__ void add(float* x, const float* y, int n) {
      for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        x[i] += y[i];
    }
    """;

/** Records CUDA kernels in sequence. Hotlane finds that the two squares can run side by side. */
void main() {
  try (var gpu = Hotlane.open(Options.defaults().withKernelsAllowed(true))) {
    if (!gpu.device().isCuda()) {
      IO.println("CUDA kernels need a card, and this is " + gpu.description());
      return;
    }
    Kernel square = gpu.compile(SOURCE, "square");
    Kernel add = gpu.compile(SOURCE, "add");
    int n = 1000;
    MemorySegment widths = gpu.pinned(4L * n);
    MemorySegment heights = gpu.pinned(4L * n);
    MemorySegment out = gpu.pinned(4L * n);
    for (int i = 0; i < n; i++) {
      widths.setAtIndex(JAVA_FLOAT, i, 3 * i);
      heights.setAtIndex(JAVA_FLOAT, i, 4 * i);
    }

    JobBuilder steps = Job.builder();
    Grid grid = Grid.of(4, 256);
    JobBuffer xx = steps.buffer(DType.F32, n);
    JobBuffer yy = steps.buffer(DType.F32, n);
    steps.launch(square, grid, steps.input(widths, DType.F32), xx, n);
    steps.launch(square, grid, steps.input(heights, DType.F32), yy, n);
    steps.launch(add, grid, xx, yy, n);
    steps.output(xx, out);
    Job job = steps.build();
    IO.println("Planned before it runs: at most " + job.peakBytes() + " bytes");

    try (var queue = JobQueue.open(gpu)) {
      queue.submit(job).join();
    }
    IO.println("Squared diagonal 2: " + out.getAtIndex(JAVA_FLOAT, 2));
  }
}
