package dev.hotlane.jit;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.HotlaneException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** NVIDIA's run-time compiler, version 12 or 13. It needs no GPU. */
public final class Nvrtc {
  static final int NEWEST = 13;
  static final int OLDEST = 12;

  /**
   * NVRTC recurses over an expression, and kills the process when the stack runs out. A thread's
   * usual megabyte is too little for a sum of 10,000 terms. Only what is used takes memory.
   */
  private static final long STACK_BYTES = 512 << 20;

  private static final Set<String> PRIMED = new HashSet<>();

  // nvrtcResult
  private static final int COMPILATION_FAILED = 6;
  private static final int CANCELLED = 16;

  /** Machine code, what the compiler printed, and the symbols of the names that were asked for. */
  @SuppressWarnings("ArrayRecordComponent")
  public record Output(byte[] cubin, String log, List<String> symbols) {}

  /** The source has a mistake. */
  static final class Rejected extends HotlaneException {
    private static final long serialVersionUID = 1;

    Rejected(String message) {
      super(message);
    }
  }

  private final NativeLibrary library;

  private Nvrtc(NativeLibrary library) {
    this.library = library;
  }

  /** The newest NVRTC whose code a driver for this major version of CUDA can run. */
  public static Nvrtc open(int driverMajor, List<Path> folders) {
    int newest = Math.clamp(driverMajor, OLDEST, NEWEST);
    var names = new ArrayList<String>();
    for (int major = newest; major >= OLDEST; major--) {
      names.add("libnvrtc.so." + major);
    }
    String remedy =
        NativeLibrary.remedy(
            newest,
            newest == OLDEST ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc==13.*",
            folders);
    String what = newest == NEWEST ? "NVRTC" : "NVRTC for a CUDA " + newest + " driver";
    return new Nvrtc(NativeLibrary.open(what, names, folders, "libnvrtc-builtins.so", remedy));
  }

  /** The newest NVRTC in the usual places. */
  public static Nvrtc open() {
    return open(NEWEST, NativeLibrary.toolkitFolders());
  }

  /** The version, and where it was found. */
  public String describe() {
    return version() + " (" + library.location() + ")";
  }

  /** Such as {@code 13.0}. */
  String version() {
    try (var arena = Arena.ofConfined()) {
      MemorySegment version = arena.allocate(JAVA_INT, 2);
      check("nvrtcVersion", version, version.asSlice(4));
      return version.get(JAVA_INT, 0) + "." + version.get(JAVA_INT, 4);
    }
  }

  boolean isAtLeast(int major, int minor) {
    return major() > major
        || (major() == major
            && Integer.parseInt(version().substring(version().indexOf('.') + 1)) >= minor);
  }

  public int major() {
    return Integer.parseInt(version().substring(0, version().indexOf('.')));
  }

  /** Compiles {@code files.get(main)}, which may include the other files, for {@code sm_<arch>}. */
  public Output compile(String main, Map<String, String> files, int arch, List<String> options) {
    return compile(main, files, arch, options, List.of());
  }

  /** The same, with the kernels that some C++ expressions name, templates included. */
  Output compile(
      String main, Map<String, String> files, int arch, List<String> options, List<String> names) {
    return Exit.heldUpBy(() -> {
      prime(arch);
      return await(start(() -> run(main, files, arch, options, names)));
    });
  }

  /** Makes the library's first compilation a short one, during which the signals are watched. */
  private void prime(int arch) {
    synchronized (PRIMED) {
      if (!PRIMED.contains(library.location())) {
        var signals = new Signals();
        var first = start(() -> run("a.cu", Map.of("a.cu", ""), arch, List.of(), List.of()));
        signals.keepThrough(first);
        var _ = await(first);
        PRIMED.add(library.location());
      }
    }
  }

  private static CompletableFuture<Output> start(Supplier<Output> work) {
    var thread = Thread.ofPlatform().daemon().name("hotlane-nvrtc").stackSize(STACK_BYTES);
    return CompletableFuture.supplyAsync(work, thread::start);
  }

  /** Interrupts are kept for later. */
  private static Output await(CompletableFuture<Output> work) {
    try {
      return work.join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private Output run(
      String main, Map<String, String> files, int arch, List<String> options, List<String> names) {
    requireSupport(arch);
    List<String> headers = files.keySet().stream().filter(name -> !name.equals(main)).toList();
    var all = new ArrayList<>(options);
    all.add("--gpu-architecture=sm_" + arch);
    try (var arena = Arena.ofConfined()) {
      MemorySegment handle = arena.allocate(ADDRESS);
      check(
          "nvrtcCreateProgram",
          handle,
          arena.allocateFrom(String.valueOf(files.get(main))),
          arena.allocateFrom(main),
          headers.size(),
          strings(arena, headers.stream().map(name -> String.valueOf(files.get(name))).toList()),
          strings(arena, headers));
      try {
        MemorySegment program = handle.get(ADDRESS, 0);
        names.forEach(name -> check("nvrtcAddNameExpression", program, arena.allocateFrom(name)));
        if (library.has("nvrtcSetFlowCallback")) { // From 12.8 on.
          check("nvrtcSetFlowCallback", program, Exit.CALLBACK, Exit.PAYLOAD);
        }
        int status = library.call("nvrtcCompileProgram", program, all.size(), strings(arena, all));
        if (status == CANCELLED) {
          throw Exit.underWay();
        }
        byte[] printed = fetch(arena, program, "nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
        String log = new String(printed, StandardCharsets.UTF_8).trim();
        if (status == COMPILATION_FAILED) {
          throw new Rejected("NVRTC %s could not compile %s: %s".formatted(describe(), main, log));
        }
        if (status != 0) {
          throw new HotlaneException((explain("nvrtcCompileProgram", status) + " " + log).strip());
        }
        List<String> symbols = names.stream().map(name -> symbol(arena, program, name)).toList();
        return new Output(
            fetch(arena, program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN"), log, symbols);
      } finally {
        library.call("nvrtcDestroyProgram", handle);
      }
    }
  }

  /** Throws unless this NVRTC can compile for {@code sm_<arch>}. */
  public void requireSupport(int arch) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      check("nvrtcGetNumSupportedArchs", count);
      MemorySegment archs = arena.allocate(JAVA_INT, count.get(JAVA_INT, 0));
      check("nvrtcGetSupportedArchs", archs);
      if (Arrays.stream(archs.toArray(JAVA_INT)).noneMatch(known -> known == arch)) {
        throw new Unavailable(
            "NVRTC " + describe() + " cannot compile for sm_" + arch, "Install a newer NVRTC");
      }
    }
  }

  private String symbol(Arena arena, MemorySegment program, String name) {
    MemorySegment found = arena.allocate(ADDRESS);
    check("nvrtcGetLoweredName", program, arena.allocateFrom(name), found);
    return NativeLibrary.text(found.get(ADDRESS, 0));
  }

  private byte[] fetch(Arena arena, MemorySegment program, String getSize, String get) {
    MemorySegment size = arena.allocate(JAVA_LONG);
    check(getSize, program, size);
    MemorySegment bytes = arena.allocate(size.get(JAVA_LONG, 0));
    check(get, program, bytes);
    return bytes.toArray(JAVA_BYTE);
  }

  private static MemorySegment strings(Arena arena, List<String> values) {
    MemorySegment pointers = arena.allocate(ADDRESS, values.size());
    for (int i = 0; i < values.size(); i++) {
      pointers.setAtIndex(ADDRESS, i, arena.allocateFrom(values.get(i)));
    }
    return pointers;
  }

  private void check(String function, Object... arguments) {
    int status = library.call(function, arguments);
    if (status != 0) {
      throw new HotlaneException(explain(function, status));
    }
  }

  private String explain(String function, int status) {
    return "%s failed with status %d (%s) in %s"
        .formatted(
            function, status, library.callText("nvrtcGetErrorString", status), library.location());
  }
}
