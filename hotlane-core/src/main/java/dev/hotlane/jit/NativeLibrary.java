package dev.hotlane.jit;

import dev.hotlane.HotlaneException;
import java.io.File;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One of NVIDIA's shared libraries. No call here is on the path of an operation, so a function's
 * signature is simply taken from its arguments: Integer for 32 bits, and Long or MemorySegment for
 * 64 bits or a pointer.
 */
@SuppressWarnings("restricted")
public final class NativeLibrary {
  /** Folders that replace the usual places to look for the toolkit's libraries. */
  public static final String FOLDERS_VARIABLE = "HOTLANE_CUDA_LIBS";

  /** The major versions of CUDA whose compiler may be under {@link #installRoot}, newest first. */
  public static final List<Integer> INSTALLABLE = List.of(Nvrtc.NEWEST, Nvrtc.OLDEST);

  /** Stands between Hotlane and each function that returns a status, and may call it or not. */
  interface Gate {
    int pass(String function, Object[] arguments, IntSupplier call);
  }

  /** Only tests set it, to make calls fail. */
  static volatile @Nullable Gate gate;

  private final SymbolLookup symbols;
  private final String location;
  private final Map<String, MethodHandle> functions = new ConcurrentHashMap<>();

  private NativeLibrary(SymbolLookup symbols, String location) {
    this.symbols = symbols;
    this.location = location;
  }

  /** Where the toolkit's libraries are looked for. The empty path is the system's own search. */
  public static List<Path> toolkitFolders() {
    String chosen = System.getenv(FOLDERS_VARIABLE);
    if (chosen != null && !chosen.isBlank()) {
      return Arrays.stream(chosen.split(File.pathSeparator, -1))
          .filter(folder -> !folder.isEmpty())
          .map(Path::of)
          .toList();
    }
    // First, since the two that were installed together match, and a linker must match its NVRTC.
    var folders = new ArrayList<>(installedUnder(installRoot()));
    folders.add(Path.of(""));
    String home = System.getenv("CUDA_HOME");
    if (home != null && !home.isBlank()) {
      folders.add(Path.of(home, "lib64"));
      folders.add(Path.of(home, "lib"));
    }
    folders.add(Path.of("/usr/local/cuda/lib64"));
    return List.copyOf(folders);
  }

  /**
   * Where {@code hotlane doctor --fix} installs. Format 1 is {@code cuda-v1} in the user's cache,
   * with a folder of libraries for each major version of CUDA, named by its number.
   */
  public static Path installRoot() {
    return userCache().resolve("cuda-v1");
  }

  /** {@code HOTLANE_CACHE}, or else a folder in the user's cache folder. */
  static Path userCache() {
    String own = System.getenv("HOTLANE_CACHE");
    if (own != null && !own.isBlank()) {
      return Path.of(own);
    }
    String shared = System.getenv("XDG_CACHE_HOME");
    if (shared != null && !shared.isBlank()) {
      return Path.of(shared, "hotlane");
    }
    String home = System.getenv("HOME"); // The JVM's own idea of it ignores this variable.
    return Path.of(
        home == null || home.isBlank() ? System.getProperty("user.home") : home,
        ".cache",
        "hotlane");
  }

  /** The folders of libraries there, unless someone else could have put them in. */
  public static List<Path> installedUnder(Path root) {
    return INSTALLABLE.stream()
        .map(major -> root.resolve(major.toString()))
        .filter(folder -> Files.isDirectory(folder) && isTrusted(root))
        .toList();
  }

  /** Whether only this user or the system's administrator can write to a folder. */
  public static boolean isTrusted(Path folder) {
    try {
      Object owner = Files.getAttribute(folder, "unix:uid");
      int othersWrite = 0b000_010_010;
      return ((int) Files.getAttribute(folder, "unix:mode") & othersWrite) == 0
          && (owner.equals(0) || isThisUser(owner));
    } catch (IOException | UnsupportedOperationException _) {
      return false;
    }
  }

  static boolean isThisUser(@Nullable Object uid) throws IOException {
    return Files.getAttribute(Path.of("/proc/self"), "unix:uid").equals(uid);
  }

  /**
   * How to supply the compiler or the linker, to a search of these folders. {@code doctor --fix}
   * helps only the usual search.
   */
  static String remedy(int major, String pipPackage, List<Path> folders) {
    String first = isUsual(folders) ? "Run `hotlane doctor --fix`, or add" : "Add";
    return "%s its folder, from the CUDA %d toolkit or from `pip install %s`, to %s"
        .formatted(first, major, pipPackage, variableFor(folders));
  }

  /** The variable that adds a folder to this search, and takes none away. */
  public static String variableFor(List<Path> folders) {
    return isUsual(folders) ? "LD_LIBRARY_PATH" : FOLDERS_VARIABLE;
  }

  private static boolean isUsual(List<Path> folders) {
    return folders.contains(Path.of(""));
  }

  /**
   * Opens the first of {@code names} that is found.
   *
   * @param companion how the names of libraries start that this one opens by name itself. Those in
   *     its folder are loaded first, as the folder need not be on the system's search path
   */
  public static NativeLibrary open(
      String what, List<String> names, List<Path> folders, String companion, String remedy) {
    for (String name : names) {
      for (Path folder : folders) {
        boolean byName = folder.toString().isEmpty();
        Path file = folder.resolve(name);
        if (!byName && !Files.exists(file)) {
          continue;
        }
        try {
          if (byName) {
            return new NativeLibrary(SymbolLookup.libraryLookup(name, Arena.global()), name);
          }
          loadCompanions(folder, companion);
          return new NativeLibrary(SymbolLookup.libraryLookup(file, Arena.global()), "" + file);
        } catch (IllegalArgumentException | IOException e) {
          if (!byName) {
            throw new Unavailable(what + " at " + file + " cannot be loaded", remedy);
          }
        } catch (IllegalCallerException e) {
          throw new Unavailable(
              "this JVM denies native access", "Start it with --enable-native-access");
        }
      }
    }
    List<String> places =
        folders.stream().map(f -> f.toString().isEmpty() ? "the library path" : "" + f).toList();
    throw new Unavailable(
        "%s was not found (tried %s in %s)"
            .formatted(what, String.join(", ", names), String.join(", ", places)),
        remedy);
  }

  private static void loadCompanions(Path folder, String prefix) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        if (file.getFileName().toString().startsWith(prefix)) {
          SymbolLookup.libraryLookup(file, Arena.global());
        }
      }
    }
  }

  public String location() {
    return location;
  }

  public boolean has(String function) {
    return symbols.find(function).isPresent();
  }

  /** Calls a function that returns an int. */
  public int call(String function, Object... arguments) {
    Gate set = gate;
    return set == null
        ? (int) callLong(function, arguments)
        : set.pass(function, arguments, () -> (int) callLong(function, arguments));
  }

  /** Calls a function that returns a pointer to text. */
  public String callText(String function, Object... arguments) {
    return text(MemorySegment.ofAddress(callLong(function, arguments)));
  }

  /** Calls a function, and gives all 64 bits of the register that holds its result. */
  public long callLong(String function, Object... arguments) {
    // A pointer may come as a number in one call and as a segment in the next.
    var shape = new StringBuilder(function).append(' ');
    for (Object argument : arguments) {
      shape.append(argument instanceof Integer ? 'i' : argument instanceof Long ? 'l' : 'p');
    }
    try {
      return (long)
          functions
              .computeIfAbsent(shape.toString(), _ -> bind(function, arguments))
              .invokeExact(arguments);
    } catch (RuntimeException | Error e) {
      throw e;
    } catch (Throwable e) {
      throw new LinkageError(function, e);
    }
  }

  /** The text at a pointer that a library returned. */
  public static String text(MemorySegment pointer) {
    return pointer.address() == 0 ? "" : pointer.reinterpret(Integer.MAX_VALUE).getString(0);
  }

  private MethodHandle bind(String function, Object[] arguments) {
    MemorySegment address =
        symbols
            .find(function)
            .orElseThrow(
                () -> new HotlaneException(location + " is too old: it has no " + function));
    var layouts = new MemoryLayout[arguments.length];
    for (int i = 0; i < layouts.length; i++) {
      layouts[i] =
          switch (arguments[i]) {
            case Integer _ -> ValueLayout.JAVA_INT;
            case Long _ -> ValueLayout.JAVA_LONG;
            default -> ValueLayout.ADDRESS;
          };
    }
    return Linker.nativeLinker()
        .downcallHandle(address, FunctionDescriptor.of(ValueLayout.JAVA_LONG, layouts))
        .asSpreader(Object[].class, layouts.length);
  }
}
