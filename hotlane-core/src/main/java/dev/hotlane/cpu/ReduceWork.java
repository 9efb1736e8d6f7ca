package dev.hotlane.cpu;

import dev.hotlane.task.Task;

/**
 * Folds rows. A long row is cut into segments, so that even a single one is shared among threads. A
 * unit is one segment, and the cuts depend on the row's length alone.
 */
final class ReduceWork implements Work {
  private static final int SEGMENT = 64 * Strip.LENGTH;

  private final Task.Reduce task;
  private final int rows;
  private final int segments;

  /** The fold of each segment, if a row has several. */
  private final Fold[] folds;

  private ReduceWork(Task.Reduce task) {
    this.task = task;
    rows = task.value().count() / task.length();
    segments = Math.ceilDiv(task.length(), SEGMENT);
    folds = new Fold[segments > 1 ? rows * segments : 0];
  }

  static void run(Task.Reduce task, Crew crew) {
    var work = new ReduceWork(task);
    crew.run(work);
    work.joinSegments();
  }

  @Override
  public void run(int from, int to, Scratch scratch) {
    if (task.length() <= Strip.LENGTH) {
      foldShortRows(from, to, scratch.evaluator);
    } else {
      for (int unit = from; unit < to; unit++) {
        foldSegment(unit, scratch.evaluator);
      }
    }
  }

  @Override
  public int units() {
    return rows * segments;
  }

  @Override
  public int grain() {
    return Work.grainFor(task.length());
  }

  /** Evaluates as many whole rows at a time as a strip holds. */
  private void foldShortRows(int from, int to, Evaluator evaluator) {
    int length = task.length();
    Fold fold = newFold();
    for (int row = from; row < to; ) {
      int count = Math.min(to - row, Strip.LENGTH / length) * length;
      Strip values = evaluator.evaluate(task.value(), row * length, count);
      for (int at = 0; at < count; at += length) {
        fold.add(values, at, length, 0);
        fold.finish(task.out(), row++, length);
      }
    }
  }

  private void foldSegment(int unit, Evaluator evaluator) {
    int length = task.length();
    int row = unit / segments;
    int start = unit % segments * SEGMENT;
    int end = start + Math.min(SEGMENT, length - start);
    Fold fold = newFold();
    for (int position = start; position < end; ) {
      int count = Math.min(Strip.LENGTH, end - position);
      Strip values = evaluator.evaluate(task.value(), row * length + position, count);
      fold.add(values, 0, count, position);
      position += count;
    }
    if (segments > 1) {
      folds[unit] = fold;
    } else {
      fold.finish(task.out(), row, length);
    }
  }

  private void joinSegments() {
    for (int first = 0; first < folds.length; first += segments) {
      for (int later = first + 1; later < first + segments; later++) {
        folds[first].add(folds[later]);
      }
      folds[first].finish(task.out(), first / segments, task.length());
    }
  }

  private Fold newFold() {
    return new Fold(task.reduction(), task.value().type());
  }
}
