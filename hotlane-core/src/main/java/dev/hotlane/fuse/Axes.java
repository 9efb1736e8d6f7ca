package dev.hotlane.fuse;

import dev.hotlane.op.Layout;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Finds an iteration space with as few axes as its operands' strides allow. */
final class Axes {
  static final int[] UNIT = {1};
  private static final int[] ZERO = {0};

  private final int[] shape = new int[Layout.MAX_RANK];
  private final int[][] strides;
  private int rank;

  /**
   * With one axis on which each operand stands still or moves by one, a bit for each that moves.
   */
  private int moving;

  private boolean flat;

  Axes(int mostOperands) {
    strides = new int[mostOperands][Layout.MAX_RANK];
  }

  /**
   * Broadcasts the first {@code count} layouts to the shape of {@code space}, and returns the sizes
   * of the axes that are left.
   *
   * @param keepLast whether the last axis must stay as it is
   * @param order in which to walk the axes, outermost first; null for their own
   */
  int[] merge(Layout space, Layout[] layouts, int count, boolean keepLast, int @Nullable [] order) {
    flat = !keepLast && order == null && isFlat(space, layouts, count);
    if (flat) {
      return flat(space);
    }
    rank = 0;
    for (int place = 0; place < space.rank(); place++) {
      int back = space.rank() - (order == null ? place : order[place]);
      int size = space.size(-back);
      if (size == 1) {
        continue;
      }
      boolean joins = rank > 0 && !(keepLast && back == 1);
      for (int i = 0; i < count; i++) {
        int stride = layouts[i].broadcastStride(-back);
        strides[i][rank] = stride;
        joins = joins && strides[i][rank - 1] == (long) stride * size;
      }
      if (joins) {
        shape[rank - 1] *= size;
        for (int i = 0; i < count; i++) {
          strides[i][rank - 1] = strides[i][rank];
        }
      } else {
        shape[rank++] = size;
      }
    }
    return Arrays.copyOf(shape, rank);
  }

  /** The shape of a space taken as one axis. */
  static int[] flat(Layout space) {
    return space.rank() == 1 ? space.shape() : new int[] {space.count()};
  }

  /** An operand's strides over the axes of the last {@link #merge}. */
  int[] strides(int operand) {
    if (flat) {
      return (moving & 1 << operand) != 0 ? UNIT : ZERO;
    }
    return Arrays.copyOf(strides[operand], rank);
  }

  private boolean isFlat(Layout space, Layout[] layouts, int count) {
    moving = 0;
    for (int i = 0; i < count; i++) {
      Layout layout = layouts[i];
      if (layout.count() == space.count() && layout.isContiguous()) {
        moving |= 1 << i;
      } else if (layout.span() != 1) {
        return false;
      }
    }
    return true;
  }
}
