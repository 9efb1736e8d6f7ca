package dev.hotlane.op;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in its storage, counted in elements. Immutable; the arrays are
 * shared and never changed.
 */
public final class Layout {
  public static final int MAX_RANK = 8;
  public static final Layout SCALAR = dense(new int[0]);

  private final int[] shape;
  private final int[] strides;
  private final int offset;
  private final int count;
  private final int span;
  private final boolean contiguous;
  private final boolean dense;

  public Layout(int[] shape, int[] strides, int offset) {
    this.shape = shape;
    this.strides = strides;
    this.offset = offset;
    int elements = 1;
    int last = 0;
    boolean inOrder = true;
    boolean canonical = offset == 0;
    for (int d = shape.length - 1; d >= 0; d--) {
      inOrder &= shape[d] == 1 || strides[d] == elements;
      canonical &= strides[d] == elements;
      elements = (int) Math.min((long) elements * shape[d], Integer.MAX_VALUE);
      last += (shape[d] - 1) * strides[d];
    }
    count = elements;
    span = elements == 0 ? 0 : last + 1;
    contiguous = inOrder || elements == 0;
    dense = canonical;
  }

  /** Row-major from the start of the storage. */
  public static Layout dense(int[] shape) {
    int[] strides = new int[shape.length];
    int stride = 1;
    for (int d = shape.length - 1; d >= 0; d--) {
      strides[d] = stride;
      stride *= Math.max(shape[d], 1);
    }
    return new Layout(shape, strides, 0);
  }

  /** The layout of a new tensor of this shape. */
  public Layout dense() {
    return dense ? this : dense(shape);
  }

  public int[] shape() {
    return shape;
  }

  public int[] strides() {
    return strides;
  }

  public int offset() {
    return offset;
  }

  public int rank() {
    return shape.length;
  }

  /** The size of an axis; a negative axis counts from the end. */
  public int size(int axis) {
    return shape[axis < 0 ? axis + shape.length : axis];
  }

  /** It saturates, which only a broadcast that no handle refers to can make it do. */
  public int count() {
    return count;
  }

  /** Elements from the first to the last, inclusive. */
  public int span() {
    return span;
  }

  public boolean isContiguous() {
    return contiguous;
  }

  /** Whether this is, in order, the whole of a storage of that many elements. */
  public boolean covers(int elements) {
    return contiguous && offset == 0 && count == elements;
  }

  /**
   * The order of the axes, outermost first, in which this {@link #covers} a storage; null if there
   * is none that leaves the last axis last.
   */
  public int @Nullable [] coveringOrder(int elements) {
    if (offset != 0 || count != elements || shape.length < 2) {
      return null;
    }
    int[] order = new int[shape.length];
    int left = (1 << shape.length) - 1;
    int stride = 1;
    for (int place = order.length - 1; place >= 0; place--) {
      int axis = order.length - 1;
      while ((left & 1 << axis) == 0 || (shape[axis] > 1 && strides[axis] != stride)) {
        if (--axis < 0 || place == order.length - 1) {
          return null;
        }
      }
      order[place] = axis;
      left &= ~(1 << axis);
      stride *= shape[axis];
    }
    return order;
  }

  /** Whether broadcasting makes several indices share one element. */
  public boolean repeats() {
    for (int d = 0; d < shape.length; d++) {
      if (strides[d] == 0 && shape[d] > 1) {
        return count > 0;
      }
    }
    return false;
  }

  public boolean sameShape(Layout other) {
    return count == other.count
        && shape.length == other.shape.length
        && (shape.length < 2 || Arrays.equals(shape, other.shape));
  }

  /** Whether both give the same element at every index. */
  public boolean sameElements(Layout other) {
    return offset == other.offset && sameShape(other) && Arrays.equals(strides, other.strides);
  }

  /** The stride of an axis, counted from the end, once this is broadcast to have it. */
  public int broadcastStride(int negativeAxis) {
    int d = shape.length + negativeAxis;
    return d < 0 || shape[d] == 1 ? 0 : strides[d];
  }

  /** The strides that broadcast this to a shape of the given rank. */
  public int[] broadcastStrides(int rank) {
    int[] wide = new int[rank];
    for (int d = 0; d < shape.length; d++) {
      wide[rank - shape.length + d] = shape[d] == 1 ? 0 : strides[d];
    }
    return wide;
  }

  /** The shape, as errors show it. */
  @Override
  public String toString() {
    return Arrays.toString(shape);
  }
}
