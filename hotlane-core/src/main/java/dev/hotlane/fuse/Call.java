package dev.hotlane.fuse;

import dev.hotlane.kernel.Arguments;
import dev.hotlane.kernel.Geometry;
import dev.hotlane.kernel.Loaded;
import dev.hotlane.op.Reduction;
import java.util.List;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a program, its arguments already checked. Nothing in it is empty, and an {@code out}
 * is the whole of a new value. The fields mean what those of the matching task mean.
 */
@SuppressWarnings("ArrayRecordComponent")
public sealed interface Call
    permits Recipe,
        Strand,
        Call.Take,
        Call.Assign,
        Call.Free,
        Call.Allocate,
        Call.Applied,
        Call.Reduce,
        Call.Scan,
        Call.Sort,
        Call.Hold,
        Call.Recognised,
        Call.Attention,
        Call.Index,
        Call.Launch {

  /**
   * An in-place write.
   *
   * @param value has the target's shape and type. Any argument that shares the target's storage is
   *     the target itself
   */
  record Assign(View target, Recipe.Elementwise value) implements Call {}

  /** The handle of a strand's step needs a value of its own from now on. */
  record Take(Strand strand, int step, Value out) implements Call {}

  /** The last handles of these values are closed, and all that the strands' steps still had. */
  record Free(Value[] values, List<Strand> strands) implements Call {}

  /** Gives memory to a new value, which the calls that follow fill piece by piece. */
  record Allocate(Value out) implements Call {}

  /** A defined operator has recorded its steps. This is only counted. */
  record Applied(String operator) implements Call {}

  /** A user's kernel. Its views are contiguous, and may be empty. */
  record Launch(Loaded kernel, Geometry geometry, Arguments<View> arguments) implements Call {
    public List<Value> written() {
      return arguments.pointers().stream()
          .filter(Arguments.Pointer::written)
          .map(pointer -> pointer.memory().value())
          .toList();
    }
  }

  /** Over the last axis. */
  record Scan(View x, Value out) implements Call {}

  /** Over the last axis. The values of {@code work} are new, too. */
  record Sort(View x, int keep, boolean descending, List<Value> work, Value out) implements Call {}

  /** Folds each run of {@code length} elements of {@code x}, taken in row-major order. */
  record Reduce(Reduction reduction, View x, int length, Value out) implements Call {}

  /**
   * Keeps what a view holds now for a later call. The copy is made only if the view's storage is
   * overwritten or freed before the copy is.
   */
  record Hold(Recipe.Elementwise copy) implements Call {}

  /**
   * The last product of spelled-out attention. The queries, keys and mask are {@link Hold held}.
   *
   * @param weights the product's left side, which need not be computed, but whose failure counts
   */
  record Recognised(Attention attention, Value weights) implements Call {}

  /** All views have rank 4. */
  record Attention(
      View q, View k, View v, @Nullable View mask, float scale, boolean causal, View out)
      implements Call {}

  /**
   * Moves elements between {@code table} and {@code flat}; for a gather, {@code flat} is new.
   *
   * @param complaint from a bad index to the message of the error
   * @param tableStrides over the shape of {@code flat}, as are {@code indexStrides}
   */
  record Index(
      LongFunction<String> complaint,
      boolean scatter,
      View table,
      int[] tableStrides,
      int axis,
      View index,
      int[] indexStrides,
      View flat)
      implements Call {}
}
