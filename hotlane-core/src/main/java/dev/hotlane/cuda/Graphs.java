package dev.hotlane.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.kernel.Geometry;
import dev.hotlane.stream.Command;
import dev.hotlane.stream.Streams.Node;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Builds a CUDA graph node by node. Capturing streams would give the same graph, but in every mode
 * of capture another thread's {@code cuCtxSynchronize} fails meanwhile, and spoils the capture.
 */
final class Graphs {
  // CUDA_KERNEL_NODE_PARAMS_v2: the function, seven ints from 8, and the arguments.
  private static final int KERNEL_BYTES = 72;
  private static final int SHAPE = 8;
  private static final int ARGUMENTS = 40;

  // CUDA_MEMCPY3D: two sides that are laid out alike, then width, height and depth.
  private static final int COPY_BYTES = 200;
  private static final int SOURCE = 0;
  private static final int DESTINATION = 88;
  private static final int EXTENT = 176;
  private static final int SIDE_TYPE = 32;
  private static final int SIDE_HOST = 40;
  private static final int SIDE_DEVICE = 48;

  // CUmemorytype
  private static final int HOST = 1;
  private static final int DEVICE = 2;

  /** A copy is one row, and a card limits a row's pitch to 2 GiB. Longer ones take more nodes. */
  private static final long LONGEST_ROW = 1 << 30;

  private final Driver driver;
  private final long context;
  private final long graph;

  private Graphs(Driver driver) {
    this.driver = driver;
    context = driver.getLong("cuCtxGetCurrent");
    graph = driver.getLong("cuGraphCreate", 0);
  }

  /** The executable graph, for the current context. */
  static long instantiate(Driver driver, List<Node> nodes) {
    var builder = new Graphs(driver);
    try {
      long[] handles = new long[nodes.size()];
      for (int i = 0; i < handles.length; i++) {
        long[] after = nodes.get(i).after().stream().mapToLong(node -> handles[node]).toArray();
        try (var arena = Arena.ofConfined()) {
          handles[i] = builder.add(nodes.get(i).command(), after, arena);
        }
      }
      return driver.getLong("cuGraphInstantiateWithFlags", builder.graph, 0L);
    } finally {
      driver.attempt("cuGraphDestroy", builder.graph);
    }
  }

  private long add(Command command, long[] after, Arena arena) {
    return switch (command) {
      case Command.Upload(var from, long to) -> copy(from, to, true, after, arena);
      case Command.Download(long from, var to) -> copy(to, from, false, after, arena);
      case Command.Launch launch -> launch(launch, after, arena);
    };
  }

  private long launch(Command.Launch launch, long[] after, Arena arena) {
    Geometry g = launch.geometry();
    int[] shape = {
      g.blocksX(),
      g.blocksY(),
      g.blocksZ(),
      g.threadsX(),
      g.threadsY(),
      g.threadsZ(),
      g.sharedBytes()
    };
    MemorySegment node = arena.allocate(KERNEL_BYTES, 8);
    node.set(JAVA_LONG, 0, launch.kernel().handle());
    MemorySegment.copy(shape, 0, node, JAVA_INT, SHAPE, shape.length);
    node.set(ADDRESS, ARGUMENTS, CudaStreams.pointers(launch.arguments(), arena));
    return driver.getLong(
        "cuGraphAddKernelNode_v2", graph, list(after, arena), (long) after.length, node);
  }

  private long copy(MemorySegment host, long device, boolean up, long[] first, Arena arena) {
    int hostSide = up ? SOURCE : DESTINATION;
    int deviceSide = up ? DESTINATION : SOURCE;
    long[] after = first;
    for (long done = 0; done < host.byteSize(); done += LONGEST_ROW) {
      MemorySegment node = arena.allocate(COPY_BYTES, 8);
      node.set(JAVA_INT, hostSide + SIDE_TYPE, HOST);
      node.set(JAVA_LONG, hostSide + SIDE_HOST, host.address() + done);
      node.set(JAVA_INT, deviceSide + SIDE_TYPE, DEVICE);
      node.set(JAVA_LONG, deviceSide + SIDE_DEVICE, device + done);
      long[] extent = {Math.min(LONGEST_ROW, host.byteSize() - done), 1, 1};
      MemorySegment.copy(extent, 0, node, JAVA_LONG, EXTENT, extent.length);
      long added =
          driver.getLong(
              "cuGraphAddMemcpyNode",
              graph,
              list(after, arena),
              (long) after.length,
              node,
              context);
      after = new long[] {added};
    }
    return after[0];
  }

  private static MemorySegment list(long[] nodes, Arena arena) {
    return nodes.length == 0 ? MemorySegment.NULL : arena.allocateFrom(JAVA_LONG, nodes);
  }
}
