package dev.hotlane.jit;

import dev.hotlane.ring.Worker;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The resident kernel's sources, and their machine code. It is built twice. The <em>whole</em>
 * worker needs no linker, and serves until there is native code. The <em>linkable</em> one is an
 * object, to be linked with that code.
 */
public final class WorkerImage {
  public static final String MAIN = "worker.cu";

  /** What only native code includes. */
  private static final String FOR_NATIVE_CODE = "compiled.cuh";

  private static final Pattern INCLUDE = Pattern.compile("(?m)^#include [<\"](.+)[>\"]");

  /** Without contraction an expression has the same bits wherever it is inlined. */
  private static final List<String> OPTIONS =
      List.of("--std=c++17", "--fmad=false", "--maxrregcount=" + Worker.MAX_REGISTERS_PER_THREAD);

  /**
   * For NVRTC 12.9 on. The interpreter finds an opcode through a table, not a tree of comparisons,
   * and no time goes on declaring features that nothing uses.
   */
  private static final List<String> NEWER = List.of("--jump-table-density=20", "--minimal");

  private static final List<String> LINKABLE =
      List.of("--relocatable-device-code=true", "-DHL_LINKED");
  private static final Map<String, String> SOURCES = readSources();
  private static final String HASH =
      CodeCache.sha256("" + SOURCES + OPTIONS + NEWER + LINKABLE).substring(0, 32);

  private WorkerImage() {}

  /** Every file by name: the main one, the headers, and the generated layout. */
  public static Map<String, String> sources() {
    return SOURCES;
  }

  /** The whole worker. */
  public static Nvrtc.Output compile(Nvrtc nvrtc, int arch, String... moreOptions) {
    return nvrtc.compile(MAIN, SOURCES, arch, options(nvrtc, List.of(moreOptions)));
  }

  /** The linkable worker. */
  public static Nvrtc.Output compileLinkable(Nvrtc nvrtc, int arch) {
    return compileLinkable(nvrtc, arch, "#include \"" + MAIN + "\"\n");
  }

  /** An object from a source that may include the worker's files. */
  public static Nvrtc.Output compileLinkable(Nvrtc nvrtc, int arch, String source) {
    String name = "unit_" + CodeCache.sha256(source).substring(0, 16) + ".cu";
    var files = new TreeMap<>(SOURCES);
    files.put(name, source);
    return nvrtc.compile(name, files, arch, options(nvrtc, LINKABLE));
  }

  private static List<String> options(Nvrtc nvrtc, List<String> more) {
    var options = new ArrayList<>(OPTIONS);
    if (nvrtc.isAtLeast(12, 9)) {
      options.addAll(NEWER);
    }
    options.addAll(more);
    return options;
  }

  /**
   * The whole worker for a card: what {@link Precompile} put on the class path for these very
   * sources, or else from the disk cache, or else compiled now, which takes about half a minute.
   * The linkable one is then compiled beside it, so that native code need not wait as long again.
   *
   * @param driver the version of CUDA that the driver supports, as it reports it
   */
  public static byte[] load(int arch, int driver) {
    String name = resourceName("worker", arch);
    int major = driver / 1000;
    byte[] shipped = shipped(name);
    if (shipped != null && major >= Nvrtc.NEWEST) { // An older driver may be unable to load it.
      return shipped;
    }
    CodeCache cache = CodeCache.ofUser();
    return cache.get(
        name + " for driver " + driver,
        () -> {
          Nvrtc nvrtc = Nvrtc.open(major, NativeLibrary.toolkitFolders());
          return besides(
              () -> loadLinkable(nvrtc, arch, driver, cache), () -> compile(nvrtc, arch).cubin());
        });
  }

  /** The same for the linkable worker, which must suit the linker that goes with this NVRTC. */
  static byte[] loadLinkable(Nvrtc nvrtc, int arch, int driver, CodeCache cache) {
    byte[] shipped = shipped(resourceName("linkable", arch));
    return shipped != null && nvrtc.major() == Nvrtc.NEWEST
        ? shipped
        : cache.get(signature(nvrtc, arch, driver), () -> compileLinkable(nvrtc, arch).cubin());
  }

  /** Everything but its own source that an object depends on. */
  static String signature(Nvrtc nvrtc, int arch, int driver) {
    return resourceName("linkable", arch)
        + " by NVRTC "
        + nvrtc.version()
        + " for driver "
        + driver;
  }

  /** Where on the class path a precompiled build of these very sources is looked for. */
  public static String resourceName(String build, int arch) {
    return "META-INF/hotlane/" + build + "-sm_" + arch + "-" + HASH + ".cubin";
  }

  /** Runs both at once. A failure of the first is dropped: it recurs where that code is needed. */
  private static byte[] besides(Runnable other, Supplier<byte[]> wanted) {
    var running = CompletableFuture.runAsync(other, Thread.ofPlatform().daemon()::start);
    try {
      return wanted.get();
    } finally {
      running.exceptionally(_ -> null).join();
    }
  }

  private static byte @Nullable [] shipped(String name) {
    return read(WorkerImage.class.getClassLoader().getResourceAsStream(name));
  }

  private static Map<String, String> readSources() {
    var files = new TreeMap<>(Map.of("layout.cuh", Worker.layoutHeader()));
    collect(MAIN, files);
    collect(FOR_NATIVE_CODE, files);
    return Collections.unmodifiableMap(files);
  }

  private static void collect(String name, Map<String, String> files) {
    if (files.containsKey(name)) {
      return;
    }
    byte[] bytes = Objects.requireNonNull(read(WorkerImage.class.getResourceAsStream(name)), name);
    String text = new String(bytes, StandardCharsets.UTF_8);
    files.put(name, text);
    for (Matcher include = INCLUDE.matcher(text); include.find(); ) {
      collect(include.group(1), files);
    }
  }

  private static byte @Nullable [] read(@Nullable InputStream resource) {
    try (resource) {
      return resource == null ? null : resource.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
