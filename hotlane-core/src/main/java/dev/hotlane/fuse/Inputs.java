package dev.hotlane.fuse;

import dev.hotlane.DType;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Program;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Operand.Kind;
import org.jspecify.annotations.Nullable;

/** What the expression that is being traced reads, each thing once. */
@SuppressWarnings("ReferenceEquality") // Values and views have no equality but identity.
final class Inputs {
  static final int FULL = -1;

  private final Kind[] kinds = new Kind[Program.MAX_INPUTS];
  private final @Nullable View[] views = new View[Program.MAX_INPUTS];
  private final Layout[] layouts = new Layout[Program.MAX_INPUTS + 1];
  private final Axes axes = new Axes(Program.MAX_INPUTS + 1);
  private int count;
  private boolean rotates;

  void clear() {
    count = 0;
    rotates = false;
  }

  int count() {
    return count;
  }

  /** The number of an input, which is added if it is new; or {@link #FULL}. */
  int number(Kind kind, @Nullable View view, Layout layout) {
    Value value = view == null ? null : view.value;
    for (int i = 0; i < count; i++) {
      View other = views[i];
      if ((other == null ? null : other.value) == value
          && kinds[i] == kind
          // A product is one input under any shape, since it is read by its linear index.
          && (layouts[i] == layout || kind.isProduct() || layouts[i].sameElements(layout))) {
        return i;
      }
    }
    if (count == Program.MAX_INPUTS) {
      return FULL;
    }
    kinds[count] = kind;
    views[count] = view;
    layouts[count] = layout;
    rotates |= kind.isRotated();
    return count++;
  }

  /** Spreads the inputs, and any output, over the fewest axes, and returns their sizes. */
  int[] spread(Layout space, @Nullable Layout output, int @Nullable [] order) {
    if (output != null) {
      layouts[count] = output;
    }
    return axes.merge(space, layouts, output == null ? count : count + 1, rotates, order);
  }

  /** The inputs over the axes of the last {@link #spread}. */
  Operand[] operands(Access access) {
    var operands = new Operand[count];
    for (int i = 0; i < operands.length; i++) {
      View view = views[i];
      int[] strides = axes.strides(i);
      operands[i] =
          view == null || kinds[i].isProduct()
              ? new Operand(kinds[i], view == null ? DType.I64 : view.type, null, 0, 0, strides)
              : access.read(kinds[i], view, strides);
    }
    return operands;
  }

  int[] outputStrides() {
    return axes.strides(count);
  }
}
