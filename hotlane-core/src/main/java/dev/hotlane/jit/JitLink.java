package dev.hotlane.jit;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.HotlaneException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;

/** NVIDIA's linker for device code. It needs no GPU. */
public final class JitLink {
  private static final int INPUT_CUBIN = 1;

  private final NativeLibrary library;
  private final int major;

  private JitLink(NativeLibrary library, int major) {
    this.library = library;
    this.major = major;
  }

  /** The linker for the objects of an NVRTC of this major version. */
  public static JitLink open(int major, List<Path> folders) {
    String remedy =
        NativeLibrary.remedy(
            major,
            major == Nvrtc.OLDEST ? "nvidia-nvjitlink-cu12" : "nvidia-nvjitlink==13.*",
            folders);
    String name = "libnvJitLink.so." + major;
    return new JitLink(
        NativeLibrary.open("nvJitLink", List.of(name), folders, name, remedy), major);
  }

  /** Where it was found. */
  public String location() {
    return library.location();
  }

  /** Links relocatable objects for {@code sm_<arch>}, and returns what the linker printed too. */
  public Nvrtc.Output link(List<byte[]> objects, int arch, String... moreOptions) {
    return Exit.heldUpBy(() -> run(objects, arch, moreOptions));
  }

  private Nvrtc.Output run(List<byte[]> objects, int arch, String[] moreOptions) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment options = arena.allocate(ADDRESS, moreOptions.length + 1);
      options.setAtIndex(ADDRESS, 0, arena.allocateFrom("-arch=sm_" + arch));
      for (int i = 0; i < moreOptions.length; i++) {
        options.setAtIndex(ADDRESS, i + 1, arena.allocateFrom(moreOptions[i]));
      }
      MemorySegment handle = arena.allocate(JAVA_LONG);
      // It gives a handle even when it fails, with the reason in that handle's log.
      int created = call("nvJitLinkCreate", handle, moreOptions.length + 1, options);
      long linker = handle.get(JAVA_LONG, 0);
      try {
        require("nvJitLinkCreate", created, linker);
        for (int i = 0; i < objects.size(); i++) {
          MemorySegment object = arena.allocate(objects.get(i).length, 16);
          object.copyFrom(MemorySegment.ofArray(objects.get(i)));
          MemorySegment name = arena.allocateFrom("object" + i);
          step("nvJitLinkAddData", linker, INPUT_CUBIN, object, object.byteSize(), name);
        }
        step("nvJitLinkComplete", linker);
        return new Nvrtc.Output(
            fetch(linker, "nvJitLinkGetLinkedCubinSize", "nvJitLinkGetLinkedCubin"),
            text(fetch(linker, "nvJitLinkGetInfoLogSize", "nvJitLinkGetInfoLog")),
            List.of());
      } finally {
        if (linker != 0) {
          call("nvJitLinkDestroy", handle);
        }
      }
    }
  }

  /** A call whose first argument is the linker. */
  private void step(String function, Object... arguments) {
    require(function, call(function, arguments), (long) arguments[0]);
  }

  private byte[] fetch(long linker, String getSize, String get) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment size = arena.allocate(JAVA_LONG);
      require(getSize, call(getSize, linker, size), 0);
      long length = size.get(JAVA_LONG, 0);
      MemorySegment bytes = arena.allocate(length + 1); // An empty log is still given its zero.
      require(get, call(get, linker, bytes), 0);
      return bytes.asSlice(0, length).toArray(JAVA_BYTE);
    }
  }

  /** The message has the errors that {@code linker} has logged, unless that is 0. */
  private void require(String function, int status, long linker) {
    if (status != 0) {
      String failure = "%s failed with status %d in %s".formatted(function, status, location());
      String log =
          linker == 0
              ? ""
              : text(fetch(linker, "nvJitLinkGetErrorLogSize", "nvJitLinkGetErrorLog"));
      throw new HotlaneException(log.isEmpty() ? failure : failure + ": " + log);
    }
  }

  private static String text(byte[] log) {
    return new String(log, StandardCharsets.UTF_8).trim();
  }

  /** Every release exports its functions under the name of the first of its major version. */
  private int call(String function, Object... arguments) {
    return library.call("__" + function + "_" + major + "_0", arguments);
  }
}
