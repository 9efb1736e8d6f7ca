package dev.hotlane.cuda;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.hotlane.DType;
import dev.hotlane.HotlaneException;
import dev.hotlane.jit.NativeLibrary;
import dev.hotlane.ring.Gemm;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A cuBLAS handle on one stream. Its calls need the context to be current. */
final class Cublas {
  private static final int AS_IS = 0;
  private static final int TRANSPOSED = 1;
  private static final int COMPUTE_32F = 68;
  private static final int COMPUTE_64F = 70;
  private static final int DEFAULT_ALGORITHM = -1;

  /** Partial sums stay in f32, as they do on the lanes. TF32 is off by default. */
  private static final int NO_REDUCED_PRECISION_REDUCTION = 16;

  private static @Nullable NativeLibrary loaded;

  private final NativeLibrary library;
  private final long handle;

  Cublas(NativeLibrary library, long stream) {
    this.library = library;
    try (var arena = Arena.ofConfined()) {
      MemorySegment created = arena.allocate(JAVA_LONG);
      call(library, "cublasCreate_v2", created);
      handle = created.get(JAVA_LONG, 0);
    }
    try {
      call(library, "cublasSetStream_v2", handle, stream);
      call(library, "cublasSetMathMode", handle, NO_REDUCED_PRECISION_REDUCTION);
    } catch (HotlaneException e) {
      destroy();
      throw e;
    }
  }

  /** The newest cuBLAS that the driver can run. */
  static synchronized NativeLibrary library(Driver driver) {
    if (loaded == null) {
      loaded = open(driver.major());
    }
    return loaded;
  }

  static NativeLibrary open(int driverMajor) {
    List<Path> folders = NativeLibrary.toolkitFolders();
    return NativeLibrary.open(
        "cuBLAS",
        driverMajor >= 13
            ? List.of("libcublas.so.13", "libcublas.so.12")
            : List.of("libcublas.so.12"),
        folders,
        "libcublasLt.so",
        "It is optional, and makes large products faster: install the CUDA toolkit, or add the"
            + " folder with libcublas to "
            + NativeLibrary.variableFor(folders));
  }

  /** The version, and where it was found. */
  static String describe(NativeLibrary library) {
    try (var arena = Arena.ofConfined()) {
      MemorySegment version = arena.allocate(JAVA_INT, 2);
      call(library, "cublasGetProperty", 0, version);
      call(library, "cublasGetProperty", 1, version.asSlice(4));
      return "%d.%d (%s)"
          .formatted(version.get(JAVA_INT, 0), version.get(JAVA_INT, 4), library.location());
    }
  }

  /** cuBLAS is column-major, so it is asked for the transpose: weights times the transpose of x. */
  void multiply(Gemm gemm) {
    boolean wide = gemm.type() == DType.F64;
    int type = dataType(gemm.type());
    try (var arena = Arena.ofConfined()) {
      call(
          library,
          "cublasGemmStridedBatchedEx",
          handle,
          gemm.weights().depthMajor() ? AS_IS : TRANSPOSED,
          gemm.x().depthMajor() ? TRANSPOSED : AS_IS,
          gemm.columns(),
          gemm.rows(),
          gemm.depth(),
          scalar(arena, wide, 1),
          gemm.weights().address(),
          type,
          gemm.weights().pitch(),
          gemm.weights().batchStride(),
          gemm.x().address(),
          type,
          gemm.x().pitch(),
          gemm.x().batchStride(),
          scalar(arena, wide, gemm.accumulate() ? 1 : 0),
          gemm.out(),
          type,
          gemm.columns(),
          (long) gemm.rows() * gemm.columns(),
          gemm.products(),
          wide ? COMPUTE_64F : COMPUTE_32F,
          DEFAULT_ALGORITHM);
    }
  }

  void destroy() {
    library.call("cublasDestroy_v2", handle);
  }

  private static MemorySegment scalar(Arena arena, boolean wide, float value) {
    return wide ? arena.allocateFrom(JAVA_DOUBLE, value) : arena.allocateFrom(JAVA_FLOAT, value);
  }

  private static int dataType(DType type) {
    return switch (type) {
      case F32 -> 0;
      case F64 -> 1;
      case F16 -> 2;
      case BF16 -> 14;
      default -> throw new IllegalArgumentException("cuBLAS cannot multiply " + type);
    };
  }

  private static void call(NativeLibrary library, String function, Object... arguments) {
    int status = library.call(function, arguments);
    if (status != 0) {
      throw new HotlaneException(
          "%s failed with cuBLAS status %d (%s)"
              .formatted(function, status, library.callText("cublasGetStatusString", status)));
    }
  }
}
