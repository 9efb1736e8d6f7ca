package dev.hotlane.task;

import dev.hotlane.DType;
import dev.hotlane.memory.Block;
import org.jspecify.annotations.Nullable;

/**
 * Where a task finds or puts elements.
 *
 * @param block the memory, or null for the kinds that have none
 * @param address of the first element, aligned to the element's size
 * @param bytes from the first element to the end of the last
 * @param strides in elements and never negative, over the shape that the task gives this operand
 */
@SuppressWarnings("ArrayRecordComponent")
public record Operand(
    Kind kind, DType type, @Nullable Block block, long address, long bytes, int[] strides) {

  /** The same memory, walked another way. */
  public Operand withStrides(int... other) {
    return new Operand(kind, type, block, address, bytes, other);
  }

  /** Only an expression's inputs are ever anything but {@link #MEMORY}. */
  public enum Kind {
    MEMORY,
    /**
     * Memory with the halves of the innermost axis exchanged and the new first half negated: (a, b)
     * reads as (-b, a). The type is floating point.
     */
    ROTATED,
    /** The i64 offset that the strides give, in place of an element at that offset. */
    COUNTER,
    /** In an epilogue, the product's element with the same linear index. */
    PRODUCT,
    /** The same, of the product as {@link #ROTATED} would read it. */
    ROTATED_PRODUCT;

    public boolean isProduct() {
      return this == PRODUCT || this == ROTATED_PRODUCT;
    }

    public boolean isRotated() {
      return this == ROTATED || this == ROTATED_PRODUCT;
    }
  }
}
