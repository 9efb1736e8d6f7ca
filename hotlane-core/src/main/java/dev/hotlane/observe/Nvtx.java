package dev.hotlane.observe;

import dev.hotlane.HotlaneException;
import dev.hotlane.jit.NativeLibrary;
import dev.hotlane.task.Log;
import dev.hotlane.task.Observer;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;

/** Shows each activity to Nsight as an NVTX range, of the kind that any thread may end. */
final class Nvtx implements Observer {
  /** How a profiler attaches itself to NVTX. Without it, every NVTX call does nothing. */
  private static final String TOOL_VARIABLE = "NVTX_INJECTION64_PATH";

  private static final List<String> NAMES = List.of("libnvtx3interop.so.1", "libnvToolsExt.so.1");

  /** The library is not even looked for unless a profiler started this process. */
  static final Observer IF_PROFILED =
      System.getenv(TOOL_VARIABLE) == null ? NONE : open(NativeLibrary.toolkitFolders());

  private final NativeLibrary library;

  private Nvtx(NativeLibrary library) {
    this.library = library;
  }

  /** Warns, and gives {@link #NONE}, if there is no library that works. */
  static Observer open(List<Path> folders) {
    try {
      String remedy =
          "Install nvidia-nvtx, and add its folder to " + NativeLibrary.FOLDERS_VARIABLE;
      var nvtx = new Nvtx(NativeLibrary.open("NVTX", NAMES, folders, "libnvtx3interop", remedy));
      nvtx.range("hotlane").end(); // Binds both functions, so that no later call can throw.
      return nvtx;
    } catch (HotlaneException e) {
      Log.warn("The profiler will see no NVTX ranges: " + e.getMessage());
      return NONE;
    }
  }

  @Override
  public Span begin(Activity activity, String detail) {
    return range("hotlane " + Activities.label(activity) + (detail.isEmpty() ? "" : ": " + detail));
  }

  private Span range(String message) {
    try (var arena = Arena.ofConfined()) {
      long id = library.callLong("nvtxRangeStartA", arena.allocateFrom(message));
      return () -> library.call("nvtxRangeEnd", id); // It is void; the int is whatever was there.
    }
  }
}
