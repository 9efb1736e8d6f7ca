package dev.hotlane.observe;

import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Says what a task does: its steps in the order they run, by the names users call, and sizes. */
final class TaskText {
  private final List<String> steps = new ArrayList<>();
  private final String size;
  private boolean program;
  private boolean defined;

  TaskText(Task task) {
    size =
        switch (task) {
          case Task.Map map -> {
            add(map.value());
            yield map.value().count() + " " + map.out().type();
          }
          case Task.Reduce t -> rows(t.value(), t.reduction().label(), t.length());
          case Task.Scan t -> rows(t.value(), "cumsum", t.length());
          case Task.Sort t -> rows(t.value(), "sort", t.length());
          case Task.Softmax t -> rows(t.value(), "softmax", t.length());
          case Task.Norm t -> rows(t.value(), name(t.normalization()), t.length());
          case Task.MatVec t -> matVec(t);
          case Task.MatMul t -> {
            add(t.normalization());
            yield followedBy(
                product(t.batch(), t.rows(), t.depth(), t.columns(), t.bias(), t.out()),
                t.epilogue());
          }
          case Task.Attention t -> {
            steps.add("scaledDotProductAttention");
            yield "%dx%dx%dx%d over %d keys, %s"
                .formatted(t.batch(), t.heads(), t.queries(), t.width(), t.keys(), t.out().type());
          }
          case Task.Index t -> {
            steps.add(t.scatter() ? "scatter" : "gather");
            yield t.count() + " " + t.flat().type();
          }
        };
  }

  /** Whether it has bytecode, which native code could replace. */
  boolean hasProgram() {
    return program;
  }

  @Override
  public String toString() {
    return (steps.isEmpty() ? "copy" : String.join(", ", steps))
        + " ("
        + size
        + (defined ? "; holds a defined operator)" : ")");
  }

  private String rows(Expression value, String step, int length) {
    add(value);
    steps.add(step);
    return value.count() / length + "x" + length + " " + value.type();
  }

  private String matVec(Task.MatVec task) {
    add(task.x());
    add(task.normalization());
    return followedBy(
        product(task.batch(), 1, task.depth(), task.columns(), task.bias(), task.out()),
        task.epilogue());
  }

  private String followedBy(String sizes, Task.@Nullable Map epilogue) {
    if (epilogue != null) {
      int before = steps.size();
      add(epilogue.value());
      if (steps.size() == before) {
        steps.add("copy");
      }
    }
    return sizes;
  }

  private String product(
      int[] batch, int rows, int depth, int columns, @Nullable Operand bias, Operand out) {
    steps.add(bias == null ? "matmul" : "matmul with bias");
    var text = new StringBuilder();
    for (int size : batch) {
      text.append(size).append('x');
    }
    return text + "%dx%d by %dx%d %s".formatted(rows, depth, depth, columns, out.type());
  }

  private void add(Task.@Nullable Normalization normalization) {
    if (normalization != null) {
      steps.add(name(normalization));
    }
  }

  private void add(Expression value) {
    for (Operand input : value.inputs()) {
      if (input.kind().isRotated()) {
        steps.add("rotary");
      } else if (input.kind() == Operand.Kind.COUNTER) {
        steps.add("arange");
      }
    }
    for (long instruction : value.program().code()) {
      steps.add(name(instruction));
      program = true;
    }
    defined |= value.program().defined();
  }

  private static String name(long instruction) {
    if (Program.opcode(instruction) != Opcode.CAST) {
      return Program.opcode(instruction).label();
    }
    int source = Program.source(instruction, 0);
    if (source >= Program.FIRST_CONSTANT && source != Program.PREVIOUS) {
      return "fill";
    }
    return Program.type(instruction) == Program.gives(instruction)
        ? "copy"
        : "to " + Program.gives(instruction);
  }

  private static String name(Task.Normalization normalization) {
    return normalization.centered() ? "layerNorm" : "rmsNorm";
  }
}
