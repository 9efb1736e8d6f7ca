package dev.hotlane.stream;

import dev.hotlane.kernel.Geometry;
import dev.hotlane.kernel.Loaded;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** One thing for a stream to do, with every address known. Host memory is pinned. */
public sealed interface Command {
  record Upload(MemorySegment from, long to) implements Command {}

  record Download(long from, MemorySegment to) implements Command {}

  record Launch(Loaded kernel, Geometry geometry, List<byte[]> arguments) implements Command {}
}
