package dev.hotlane.eager;

import static dev.hotlane.op.Shapes.refuse;

import dev.hotlane.DType;
import dev.hotlane.fuse.Call;
import dev.hotlane.fuse.Value;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.task.Task;
import dev.hotlane.window.Window;
import java.util.List;

/** Stable sorts along one axis. They give positions, by which the values are then gathered. */
public final class Sorting {
  private static final int LONGS_PER_ENTRY = Task.Sort.ENTRY_BYTES / Long.BYTES;

  private Sorting() {}

  /** The positions of all the elements along a dim, in order. */
  public static View order(Window window, String op, View x, int dim, boolean descending) {
    int axis = Shapes.axis(op, dim, x.layout());
    return first(window, op, x, Indexing.vectorIfScalar(x).layout().size(axis), dim, descending);
  }

  /** The first {@code keep} of those. */
  public static View first(
      Window window, String op, View x, long keep, int dim, boolean descending) {
    int axis = Shapes.axis(op, dim, x.layout());
    Layout in = x.layout();
    int length = in.rank() == 0 ? 1 : in.size(axis);
    if (keep < 0 || keep > length) {
      throw refuse(op, "cannot take %d elements along dim %d of %s".formatted(keep, dim, x));
    }
    if (in.rank() == 0) {
      return Factories.full(window, DType.I64, Scalar.of(0).as(DType.I64), Layout.SCALAR);
    }
    Layout shape = Layout.dense(Shapes.splice(in.shape(), axis, 1, (int) keep));
    if (shape.count() == 0) {
      return window.create(DType.I64, shape);
    }
    boolean merges = length > Task.Sort.RUN;
    if (merges && in.count() > Integer.MAX_VALUE / LONGS_PER_ENTRY) {
      throw refuse(op, x + " has more than " + Integer.MAX_VALUE / LONGS_PER_ENTRY + " elements");
    }
    try (var t = new Temporaries(window)) {
      List<Value> work = List.of();
      if (merges) {
        Layout area = Layout.dense(new int[] {in.count(), LONGS_PER_ENTRY});
        Value one = t.of(window.create(DType.I64, area)).value();
        work = List.of(one, t.of(window.create(DType.I64, area)).value());
      }
      View out = window.create(DType.I64, Views.transpose(shape, axis, -1).dense());
      window.recordTask(
          new Call.Sort(Rows.swapped(x, axis), (int) keep, descending, work, out.value()));
      return Rows.swappedBack(window, out, axis, t);
    }
  }
}
