package dev.hotlane;

import dev.hotlane.cuda.Doctor;
import dev.hotlane.eager.Factories;
import dev.hotlane.eager.Scalar;
import dev.hotlane.kernel.Source;
import dev.hotlane.live.KernelTable;
import dev.hotlane.live.OperatorTable;
import dev.hotlane.observe.Observatory;
import dev.hotlane.observe.ObservedBackend;
import dev.hotlane.op.Cells;
import dev.hotlane.task.Backend;
import dev.hotlane.window.Engine;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A runtime on one device: it makes tensors and runs their operations. Any thread may call it.
 *
 * {@snippet :
 * try (var gpu = Hotlane.open(); var scope = gpu.scope()) {
 *   Tensor w = gpu.randn(DType.BF16, 512, 512);
 *   int best = gpu.randn(DType.BF16, 512).linear(w).softmax(-1).argmax().toInt();
 * }
 * }
 */
public final class Hotlane implements AutoCloseable {
  final Engine engine;
  final Observatory observatory;
  final KernelTable kernels;
  final Unscoped unscoped;
  final OperatorTable operators;
  final Set<JobQueue> queues = ConcurrentHashMap.newKeySet();

  private final Device device;
  private final String description;
  private final Backend backend;
  private final AtomicLong randomState = new AtomicLong(ThreadLocalRandom.current().nextLong());
  private final Callers callers;

  /** On an engine of the caller's making, whose tasks {@link #explain} cannot see. */
  Hotlane(Device device, String description, Backend backend, Engine engine) {
    this(device, description, new ObservedBackend(backend), engine, Options.defaults());
  }

  Hotlane(
      Device device, String description, ObservedBackend backend, Engine engine, Options options) {
    this.device = device;
    this.description = description;
    this.backend = backend;
    this.engine = engine;
    observatory = new Observatory(backend, engine, device.isCuda() ? description : "CPU");
    unscoped = new Unscoped(engine);
    operators = new OperatorTable(engine, options.definingAllowed, options.auditLog);
    kernels = new KernelTable(backend.kernelHost(), description, operators, options.kernelsAllowed);
    callers = new Callers(engine);
  }

  /** Opens the first GPU if one is usable, else the CPU; {@link #description()} says which. */
  public static Hotlane open() {
    return open(Options.defaults());
  }

  /**
   * Opens a runtime.
   *
   * @throws HotlaneException if the options name a GPU or an audit log that cannot be used
   */
  public static Hotlane open(Options options) {
    return Startup.open(options);
  }

  /** Looks for the driver, NVRTC, cuBLAS and the cards, without opening a runtime. */
  public static List<Finding> diagnose() {
    return Doctor.examine();
  }

  /** The device that this runtime uses. */
  public Device device() {
    return device;
  }

  /** The device in words, with the reason if a GPU was looked for and the CPU taken. */
  public String description() {
    return description;
  }

  /** Opens a scope on this thread, inside any that is open. */
  public Scope scope() {
    Caller caller = caller();
    var scope = new Scope(this, caller);
    caller.scope = scope;
    return scope;
  }

  /** A tensor whose elements are undefined, for a {@link Kernel} to fill. It costs no task. */
  public Tensor empty(DType type, long... shape) {
    Caller caller = caller();
    return caller.result(this, Factories.empty(caller.window, type, shape));
  }

  /** A tensor of zeros. */
  public Tensor zeros(DType type, long... shape) {
    return full("zeros", type, Scalar.of(0), shape);
  }

  /** A tensor of ones. */
  public Tensor ones(DType type, long... shape) {
    return full("ones", type, Scalar.of(1), shape);
  }

  /** A tensor with one value throughout. */
  public Tensor full(DType type, double value, long... shape) {
    return full("full", type, Scalar.of(value), shape);
  }

  /** A tensor with one whole number throughout, which an integer type holds exactly. */
  public Tensor full(DType type, long value, long... shape) {
    return full("full", type, Scalar.of(value), shape);
  }

  private Tensor full(String op, DType type, Scalar value, long[] shape) {
    Caller caller = caller();
    return caller.result(this, Factories.full(caller.window, op, type, value, shape));
  }

  /** The whole numbers from {@code start} up to, but without, {@code end}. */
  public Tensor arange(DType type, long start, long end) {
    Caller caller = caller();
    return caller.result(this, Factories.arange(caller.window, type, start, end));
  }

  /** Random numbers, uniform in [0, 1). */
  public Tensor rand(DType type, long... shape) {
    Caller caller = caller();
    return caller.result(this, Factories.rand(caller.window, type, nextKey(), shape));
  }

  /** Random numbers, normal with mean 0 and variance 1. */
  public Tensor randn(DType type, long... shape) {
    Caller caller = caller();
    return caller.result(this, Factories.randn(caller.window, type, nextKey(), shape));
  }

  /** Makes the random calls that follow repeatable. The numbers are not those of PyTorch. */
  public void manualSeed(long seed) {
    randomState.set(Cells.mix(seed));
  }

  /** An f32 copy of row-major values; with no shape, a vector. */
  public Tensor tensor(float[] values, long... shape) {
    return array(MemorySegment.ofArray(values), DType.F32, values.length, shape);
  }

  /** An f64 copy of row-major values; with no shape, a vector. */
  public Tensor tensor(double[] values, long... shape) {
    return array(MemorySegment.ofArray(values), DType.F64, values.length, shape);
  }

  /** An i32 copy of row-major values; with no shape, a vector. */
  public Tensor tensor(int[] values, long... shape) {
    return array(MemorySegment.ofArray(values), DType.I32, values.length, shape);
  }

  /** An i64 copy of row-major values; with no shape, a vector. */
  public Tensor tensor(long[] values, long... shape) {
    return array(MemorySegment.ofArray(values), DType.I64, values.length, shape);
  }

  /** A bool copy of row-major values; with no shape, a vector. */
  public Tensor tensor(boolean[] values, long... shape) {
    var bytes = new byte[values.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) (values[i] ? 1 : 0);
    }
    return array(MemorySegment.ofArray(bytes), DType.BOOL, values.length, shape);
  }

  /** A copy of little-endian, row-major elements; with no shape, a tensor of rank 0. */
  public Tensor tensor(MemorySegment bytes, DType type, long... shape) {
    Caller caller = caller();
    return caller.result(this, Factories.upload(caller.window, bytes, type, shape));
  }

  /**
   * Defines an operator, which can be called at once and fuses as the built-in ones do.
   *
   * {@snippet :
   * Operator swish = gpu.define("swish", "x * sigmoid(beta * x)", "x", "beta");
   * Tensor y = swish.apply(x, 1.5f);
   * }
   *
   * @throws IllegalArgumentException if the name is taken or the expression has a mistake
   * @throws IllegalStateException if defining is denied, or the operators are sealed
   * @throws HotlaneException if the audit log cannot be written
   */
  public Operator define(String name, String expression, String... parameters) {
    return new Operator(this, operators.define(name, expression, List.of(parameters)));
  }

  /**
   * Compiles CUDA C++ with NVRTC, and loads one of its kernels. Asking again costs nothing.
   *
   * {@snippet :
   * Kernel scale = gpu.compile("""
   *     __global__ void scale(const float* x, float* y, float by) {
   *       y[threadIdx.x] = by * x[threadIdx.x];
   *     }""", "scale");
   * scale.launch(Grid.of(1, 256), x, y, 2f);
   * }
   *
   * @param name as C++ would name it, such as {@code ns::scale<float>}
   * @throws IllegalArgumentException if the source has a mistake, or no such kernel
   * @throws IllegalStateException without {@link Options#withKernelsAllowed}, or after a seal
   * @throws HotlaneException on the CPU, without NVRTC, or if the audit log cannot be written
   */
  public Kernel compile(String source, String name) {
    return kernel("compile", new Source(source, name, false));
  }

  /**
   * The same for an entry of PTX, which needs no NVRTC. PTX has no const, so every tensor that the
   * kernel is given counts as written.
   *
   * @throws HotlaneException also if the driver rejects the PTX
   */
  public Kernel loadPtx(String ptx, String name) {
    return kernel("loadPtx", new Source(ptx, name, true));
  }

  private Kernel kernel(String op, Source source) {
    engine.requireUsable();
    return new Kernel(this, source, kernels.load(op, source));
  }

  /**
   * Zeroed, page-locked host memory, for the inputs and outputs of a {@link Job}. It is slow to
   * get, and lasts until the runtime is closed, so use it again. Any thread may.
   *
   * @throws HotlaneException on the CPU, or if the host has no room
   */
  public MemorySegment pinned(long bytes) {
    engine.requireUsable();
    if (bytes < 1) {
      throw new IllegalArgumentException("pinned: needs at least 1 byte, got " + bytes);
    }
    return kernels.host("pinned").pinned(bytes);
  }

  /**
   * Refuses every later definition, replacement, rollback and new kernel. Kills remain possible.
   */
  public void sealOperators() {
    operators.seal();
  }

  /**
   * Switches off a defined operator or a built-in primitive, such as {@code "exp"} or {@code
   * "matmul"}. From now on whatever would run it fails, and reading anything that depends on that
   * throws {@link HotlaneException}. Earlier calls are handed to the device first, and finish; but
   * an earlier result that was fused away fails if it must be computed during the kill.
   *
   * @throws IllegalArgumentException if there is no such operator
   * @throws HotlaneException if the audit log cannot be written
   */
  public void kill(String operator) {
    operators.setKilled(operator, true);
  }

  /** Lets a killed operator run again. Tensors that have failed stay so until overwritten. */
  public void liftKill(String operator) {
    operators.setKilled(operator, false);
  }

  /**
   * Fuses this thread's recent calls and hands them to the device now, without waiting. Results
   * never depend on it: calls are handed on anyway, within about half a millisecond.
   */
  public void fuse() {
    engine.flush(caller().window);
  }

  /** Waits until the device has done everything that any thread has called so far. */
  public void synchronize() {
    engine.synchronize(caller().window);
  }

  /**
   * Makes the worker leave the GPU after every so many tasks, for the sake of other kernels. It
   * leaves every 10 ms and when idle in any case.
   *
   * @param tasks 0, the default, turns this rule off
   */
  public void setYieldEvery(int tasks) {
    if (tasks < 0) {
      throw new IllegalArgumentException("setYieldEvery: needs 0 or more, got " + tasks);
    }
    backend.setYieldEvery(tasks);
  }

  /** The state of the queue. This neither waits nor hands calls on. */
  public QueueState peekQueue() {
    return backend.queueState();
  }

  /** Whether the runtime can run more work. A worker that is parked counts as alive. */
  public boolean workerAlive() {
    return engine.isAlive();
  }

  /** The counters, after handing on every call made so far. */
  public Stats stats() {
    return new Stats(observatory.read());
  }

  /**
   * Writes a timeline that Perfetto opens, of all threads' work from now until the trace is closed.
   *
   * {@snippet :
   * try (Trace trace = gpu.trace(Path.of("step.json"))) {
   *   x.linear(w).softmax(-1).argmax().toInt();
   * }
   * }
   *
   * @param file is replaced if it exists
   * @throws HotlaneException if the file cannot be written, or the GPU has no room for the buffer
   * @throws IllegalStateException if another trace of this runtime is open
   */
  public Trace trace(Path file) {
    return new Trace(observatory, observatory.startTrace(file));
  }

  /**
   * Runs the code once, on this thread, and tells what became of this thread's calls: what was
   * fused into each task, its lanes, whether it got native code, and what it waits for. The text is
   * for people, and its form may change.
   *
   * @throws IllegalStateException if this thread is already inside {@code explain}
   */
  public String explain(Runnable code) {
    return observatory.explain(caller().window, code);
  }

  /**
   * Cancels jobs, stops the worker, frees every tensor, and ends any trace. Reads already begun
   * still complete. Closing again does nothing.
   */
  @Override
  public void close() {
    try {
      queues.forEach(queue -> queue.close(true));
      observatory.close();
    } finally {
      engine.close();
    }
  }

  @Override
  public String toString() {
    return "Hotlane on " + description;
  }

  /** This thread's state, if the runtime is usable. */
  Caller caller() {
    engine.requireUsable();
    return callers.get();
  }

  /** The same, or null once the runtime has stopped and nothing is left to free. */
  @Nullable Caller callerIfUsable() {
    return engine.isUsable() ? callers.get() : null;
  }

  private Tensor array(MemorySegment values, DType type, int length, long[] shape) {
    return tensor(values, type, shape.length == 0 ? new long[] {length} : shape);
  }

  long nextKey() {
    return Cells.mix(randomState.incrementAndGet());
  }
}
