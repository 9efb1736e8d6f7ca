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
        "Run `hotlane doctor --fix`, or install the CUDA %d toolkit, or run `pip install %s` and add its folder to %s"
            .formatted(
                major,
                major == Nvrtc.OLDEST ? "nvidia-nvjitlink-cu12" : "nvidia-nvjitlink==13.*",
                NativeLibrary.FOLDERS_VARIABLE);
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
    try (var arena = Arena.ofConfined()) {
      MemorySegment options = arena.allocate(ADDRESS, moreOptions.length + 1);
      options.setAtIndex(ADDRESS, 0, arena.allocateFrom("-arch=sm_" + arch));
      for (int i = 0; i < moreOptions.length; i++) {
        options.setAtIndex(ADDRESS, i + 1, arena.allocateFrom(moreOptions[i]));
      }
      MemorySegment handle = arena.allocate(ADDRESS);
      check("Create", handle, moreOptions.length + 1, options);
      try {
        MemorySegment linker = handle.get(ADDRESS, 0);
        int status = 0;
        for (int i = 0; i < objects.size() && status == 0; i++) {
          MemorySegment object = arena.allocate(objects.get(i).length, 16);
          object.copyFrom(MemorySegment.ofArray(objects.get(i)));
          MemorySegment name = arena.allocateFrom("object" + i);
          status = call("AddData", linker, INPUT_CUBIN, object, object.byteSize(), name);
        }
        status = status == 0 ? call("Complete", linker) : status;
        if (status != 0) {
          throw new HotlaneException(
              "nvJitLink (%s) failed with status %d: %s"
                  .formatted(location(), status, log(arena, linker, "ErrorLog")));
        }
        return new Nvrtc.Output(
            fetch(arena, linker, "LinkedCubin"), log(arena, linker, "InfoLog"), List.of());
      } finally {
        call("Destroy", handle);
      }
    }
  }

  private String log(Arena arena, MemorySegment linker, String which) {
    return new String(fetch(arena, linker, which), StandardCharsets.UTF_8).trim();
  }

  private byte[] fetch(Arena arena, MemorySegment linker, String what) {
    MemorySegment size = arena.allocate(JAVA_LONG);
    check("Get" + what + "Size", linker, size);
    long length = size.get(JAVA_LONG, 0);
    MemorySegment bytes = arena.allocate(length + 1); // An empty log is still given its zero.
    check("Get" + what, linker, bytes);
    return bytes.asSlice(0, length).toArray(JAVA_BYTE);
  }

  private void check(String function, Object... arguments) {
    int status = call(function, arguments);
    if (status != 0) {
      throw new HotlaneException("nvJitLink" + function + " failed with status " + status);
    }
  }

  /** Every release exports its functions under the name of the first of its major version. */
  private int call(String function, Object... arguments) {
    return library.call("__nvJitLink" + function + "_" + major + "_0", arguments);
  }
}
