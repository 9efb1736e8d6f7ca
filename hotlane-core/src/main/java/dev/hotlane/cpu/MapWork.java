package dev.hotlane.cpu;

import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.lang.foreign.MemorySegment;

/** Stores an expression. A unit is one element. */
record MapWork(Task.Map task) implements Work {

  @Override
  public int units() {
    return task.value().count();
  }

  @Override
  public int grain() {
    int cost = 1 + task.value().program().code().length / 4;
    return Math.ceilDiv(Work.grainFor(cost), Strip.LENGTH) * Strip.LENGTH;
  }

  @Override
  public void run(int from, int to, Scratch scratch) {
    Expression value = task.value();
    Operand out = task.out();
    if (value.isPlain() && out.strides()[0] == 1) {
      long source = Memory.address(value.inputs()[0], from);
      long bytes = (long) (to - from) * out.type().byteSize();
      MemorySegment.copy(Memory.ALL, source, Memory.ALL, Memory.address(out, from), bytes);
      return;
    }
    for (int at = from; at < to; ) {
      int count = Math.min(Strip.LENGTH, to - at);
      scratch.evaluator.evaluate(value, at, count).store(out, value.shape(), at, count);
      at += count;
    }
  }
}
