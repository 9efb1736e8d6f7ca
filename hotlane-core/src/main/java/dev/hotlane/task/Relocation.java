package dev.hotlane.task;

import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The same task on other memory. */
public final class Relocation {
  private final UnaryOperator<Operand> move;

  private Relocation(UnaryOperator<Operand> move) {
    this.move = move;
  }

  /** A task like this one, in which every operand has been passed through {@code move}. */
  public static Task of(Task task, UnaryOperator<Operand> move) {
    return new Relocation(move).task(task);
  }

  private Task task(Task task) {
    return switch (task) {
      case Task.Map t -> map(t);
      case Task.Reduce t ->
          new Task.Reduce(t.reduction(), value(t.value()), t.length(), at(t.out()));
      case Task.Scan t -> new Task.Scan(value(t.value()), t.length(), at(t.out()));
      case Task.Sort t ->
          new Task.Sort(
              value(t.value()),
              t.length(),
              t.keep(),
              t.descending(),
              t.work().stream().map(move).toList(),
              at(t.out()));
      case Task.Softmax t -> new Task.Softmax(value(t.value()), t.length(), at(t.out()));
      case Task.Norm t ->
          new Task.Norm(value(t.value()), t.length(), norm(t.normalization()), at(t.out()));
      case Task.MatVec t ->
          new Task.MatVec(
              t.batch(),
              t.columns(),
              t.depth(),
              value(t.x()),
              t.normalization() == null ? null : norm(t.normalization()),
              at(t.weights()),
              ifAny(t.bias()),
              at(t.out()),
              t.epilogue() == null ? null : map(t.epilogue()));
      case Task.MatMul t ->
          new Task.MatMul(
              t.batch(),
              t.rows(),
              t.columns(),
              t.depth(),
              at(t.x()),
              t.normalization() == null ? null : norm(t.normalization()),
              at(t.weights()),
              ifAny(t.bias()),
              at(t.out()),
              t.epilogue() == null ? null : map(t.epilogue()));
      case Task.Attention t ->
          new Task.Attention(
              t.batch(),
              t.heads(),
              t.groups(),
              t.queries(),
              t.keys(),
              t.width(),
              t.scale(),
              t.causal(),
              t.unseen(),
              at(t.q()),
              at(t.k()),
              at(t.v()),
              ifAny(t.mask()),
              at(t.out()));
      case Task.Index t ->
          new Task.Index(
              t.shape(),
              t.count(),
              t.scatter(),
              at(t.table()),
              t.stride(),
              t.bound(),
              at(t.index()),
              at(t.flat()),
              t.fault());
    };
  }

  private Task.Map map(Task.Map map) {
    return new Task.Map(value(map.value()), at(map.out()));
  }

  private Task.Normalization norm(Task.Normalization n) {
    return new Task.Normalization(n.centered(), n.epsilon(), ifAny(n.weight()), ifAny(n.bias()));
  }

  private Expression value(Expression e) {
    Operand[] inputs = Arrays.stream(e.inputs()).map(move).toArray(Operand[]::new);
    return new Expression(e.shape(), e.count(), e.type(), inputs, e.program());
  }

  private Operand at(Operand operand) {
    return move.apply(operand);
  }

  private @Nullable Operand ifAny(@Nullable Operand operand) {
    return operand == null ? null : at(operand);
  }
}
