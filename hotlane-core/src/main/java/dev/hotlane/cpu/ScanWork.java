package dev.hotlane.cpu;

import dev.hotlane.DType;
import dev.hotlane.op.Cells;
import dev.hotlane.task.Task;

/** Running sums, kept as f64 or i64. A unit is one row. */
record ScanWork(Task.Scan task) implements Work {

  @Override
  public int units() {
    return task.value().count() / task.length();
  }

  @Override
  public int grain() {
    return Work.grainFor(task.length());
  }

  @Override
  public void run(int from, int to, Scratch scratch) {
    DType type = task.value().type();
    boolean narrow = Cells.isNarrow(type);
    int length = task.length();
    Strip sums = scratch.first;
    double real = 0;
    long integer = 0;
    int column = 0;
    for (int at = from * length, count; at < to * length; at += count) {
      count = Math.min(Strip.LENGTH, to * length - at);
      Strip values = scratch.evaluator.evaluate(task.value(), at, count);
      for (int i = 0; i < count; i++) {
        if (narrow) {
          real += values.floats[i];
          sums.floats[i] = (float) real;
        } else if (type == DType.F64) {
          real += Cells.asDouble(values.cells[i]);
          sums.cells[i] = Cells.of(real);
        } else {
          integer += values.cells[i];
          sums.cells[i] = integer;
        }
        if (++column == length) {
          column = 0;
          real = 0;
          integer = 0;
        }
      }
      if (narrow) {
        Memory.write(sums.floats, 0, count, task.out(), at, 1);
      } else {
        Memory.write(sums.cells, 0, count, task.out(), at, 1);
      }
    }
  }
}
