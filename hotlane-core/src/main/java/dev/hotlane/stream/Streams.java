package dev.hotlane.stream;

import dev.hotlane.admit.Resources;
import dev.hotlane.kernel.Image;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.kernel.Source;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What users' kernels need from a GPU. Streams and events are CUDA's, and named by longs. Any
 * thread may call. A failure is a {@code HotlaneException}.
 */
public interface Streams {
  /** A step of a graph, and the indices of the earlier ones that it follows, none twice. */
  record Node(Command command, List<Integer> after) {}

  /** Compiles CUDA C++ for this card. A mistake in it is an {@code IllegalArgumentException}. */
  Image compile(Source source);

  /** Loads a kernel, until the card is closed. It waits for a running worker. */
  Loaded load(Image image);

  /** The stream of the worker and of cuBLAS. */
  long main();

  long createStream();

  /** One that is timed costs more to record. */
  long createEvent(boolean timed);

  /** Never fails. What is queued still runs. */
  void destroy(List<Long> streams, List<Long> events);

  void issue(long stream, Command command);

  /** The memory that the nodes name must stay where it is until the graph is destroyed. */
  long createGraph(List<Node> nodes);

  void launchGraph(long stream, long graph);

  /** Never fails. What is queued still runs. */
  void destroyGraph(long graph);

  /** Makes an event stand for what a stream holds now. */
  void record(long event, long stream);

  /** Makes a stream's later work wait for what an event stands for now. */
  void await(long stream, long event);

  /** Throws if a kernel has faulted. */
  boolean isDone(long event);

  /** From one timed event to another, which may be earlier. Throws unless both are done. */
  long nanosBetween(long first, long second);

  /** Whether this is part of the card's host memory. */
  boolean isPinned(MemorySegment segment);

  Resources capacity();

  /** The device memory that no process holds. */
  long freeBytes();

  /** The daemon's name for the card, or null if it can have none. */
  @Nullable String uuid();
}
