package dev.hotlane.eager;

import dev.hotlane.DType;
import dev.hotlane.fuse.Call;
import dev.hotlane.fuse.Recipe;
import dev.hotlane.fuse.Value;
import dev.hotlane.fuse.View;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Shapes;
import dev.hotlane.op.Views;
import dev.hotlane.task.Task;
import dev.hotlane.window.Storage;
import dev.hotlane.window.Window;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Watches one thread's calls for attention that is spelled out: a product with transposed keys, an
 * optional scale, an optional mask, a softmax, and a product with values. The calls before the last
 * are recorded as ever, so their results can be read. The last becomes one attention task that does
 * not need them.
 *
 * <p>That changes the rounding, so it must not depend on timing. It is decided here, from the order
 * of this thread's calls. What the first calls read is {@linkplain Call.Hold held}, so it does not
 * matter what other threads or the garbage collector do to it meanwhile.
 */
public final class SpelledAttention {
  private enum Stage {
    MULTIPLIED,
    SCALED,
    MASKED,
    WEIGHED
  }

  private static final int MAX_QUERIES = 8;

  private final Window window;

  /** The storages that are held, and their copies: queries, keys, and any mask. */
  private final List<Value> sources = new ArrayList<>();

  private final List<Value> held = new ArrayList<>();

  /** The result of the latest stage, if a match is under way. */
  private @Nullable View latest;

  private Stage stage = Stage.MULTIPLIED;
  private float scale;

  public SpelledAttention(Window window) {
    this.window = window;
  }

  /** A matrix product, which may end a match or, if {@code mayBegin}, begin one. */
  public View matmul(View a, View b, boolean mayBegin) {
    if (follows(a, Stage.WEIGHED) && stage == Stage.WEIGHED && fitsAsValues(b, a.layout())) {
      return attend(a, b);
    }
    View scores = Products.matmul(window, a, b);
    if (mayBegin && mayBeScores(a, b, scores.layout())) {
      forget();
      hold(Opcode.CAST, a, spread(a.layout(), scores.layout()));
      hold(Opcode.CAST, b, spread(Views.transpose(b.layout(), -1, -2), scores.layout()));
      scale = 1;
      reach(Stage.MULTIPLIED, scores);
    }
    return scores;
  }

  /** Each of these four is told of a call just after it was recorded. */
  public void withNumber(Opcode opcode, View x, Scalar number, View out) {
    if (follows(x, Stage.MULTIPLIED) && (opcode == Opcode.MUL || opcode == Opcode.DIV)) {
      float given = (float) number.value();
      if (Float.isFinite(given) && Float.isFinite(1 / given)) {
        scale = opcode == Opcode.MUL ? given : 1 / given;
        reach(Stage.SCALED, out);
      }
    }
  }

  public void withTensor(Opcode opcode, View x, View mask, View out) {
    if (follows(x, Stage.SCALED) && opcode == Opcode.ADD && mask.type() == x.type()) {
      mask(Opcode.CAST, x, mask, out);
    }
  }

  public View maskedFill(View x, View mask, Scalar value, View out) {
    if (follows(x, Stage.SCALED) && value.value() == Double.NEGATIVE_INFINITY) {
      mask(Opcode.LOGICAL_NOT, x, mask, out);
    }
    return out;
  }

  public View softmax(View x, int dim, View out) {
    if (follows(x, Stage.MASKED) && (dim == -1 || dim == x.layout().rank() - 1)) {
      reach(Stage.WEIGHED, out);
    }
    return out;
  }

  /** Whether a call on this view may be the next of a match, and so must be shown here. */
  public boolean awaits(View view) {
    return view.equals(latest);
  }

  /** Gives up if this storage, which the thread is to write or close, would have to be copied. */
  public void beforeChange(Value storage) {
    if (latest != null && sources.contains(storage)) {
      forget();
    }
  }

  /** Gives up any match, and lets go of what it holds. */
  public void forget() {
    latest = null;
    if (!held.isEmpty()) {
      Value[] copies = held.toArray(new Value[0]);
      held.clear();
      sources.clear();
      window.free(copies);
    }
  }

  /** Whether this is the latest result, as it was made, and of no later stage than that. */
  private boolean follows(View x, Stage last) {
    return awaits(x) && stage.compareTo(last) <= 0 && !((Storage) x.value()).isOverwritten();
  }

  private void reach(Stage next, View result) {
    stage = next;
    latest = result;
  }

  private void mask(Opcode opcode, View x, View mask, View out) {
    if (out.layout().sameShape(x.layout())) {
      hold(opcode, mask, Views.broadcast("matmul", mask.layout(), x.layout().shape()));
      reach(Stage.MASKED, out);
    }
  }

  private void hold(Opcode opcode, View source, Layout layout) {
    DType type = source.type();
    View seen = source.with(Attention.fourDims(layout));
    var copy = new Value(type, seen.layout().dense());
    window.record(
        new Call.Hold(new Recipe.Elementwise(opcode, type, type, seen, null, null, copy, null)));
    sources.add(source.value());
    held.add(copy);
  }

  private View attend(View weights, View values) {
    int[] shape = weights.layout().shape();
    Layout result =
        Shapes.result(
            "matmul", Shapes.splice(shape, shape.length - 1, 1, values.layout().size(-1)));
    View v = values.with(Attention.fourDims(spread(values.layout(), result)));
    View out = window.create(weights.type(), result);
    View mask = held.size() > 2 ? held.get(2) : null;
    View out4 = out.with(Attention.fourDims(result));
    var call = new Call.Attention(held.get(0), held.get(1), v, mask, scale, false, out4);
    window.recordTask(new Call.Recognised(call, weights.value()));
    forget();
    return out;
  }

  private boolean fitsAsValues(View values, Layout weights) {
    Layout v = values.layout();
    Value keys = held.get(1);
    boolean fits =
        values.type() == keys.type()
            && v.rank() == weights.rank()
            && v.size(-2) == weights.size(-1)
            && v.size(-1) == keys.layout().size(-1);
    for (int d = 0; fits && d < v.rank() - 2; d++) {
      fits = v.size(d) == 1 || v.size(d) == weights.size(d);
    }
    return fits;
  }

  /** Many queries are left to the products, which can use the tensor cores. */
  private static boolean mayBeScores(View queries, View transposedKeys, Layout scores) {
    Layout q = queries.layout();
    Layout k = transposedKeys.layout();
    return q.rank() >= 2
        && q.rank() <= 4
        && k.rank() == q.rank()
        && k.strides()[k.rank() - 2] == 1
        && queries.type() != DType.F64
        && scores.count() > 0
        && q.size(-2) <= MAX_QUERIES
        && q.size(-1) >= 1
        && q.size(-1) <= Task.Attention.MAX_WIDTH;
  }

  /** Matrices, broadcast to the batch of another layout of their rank. */
  private static Layout spread(Layout matrices, Layout batched) {
    int[] shape =
        Shapes.splice(batched.shape(), batched.rank() - 2, 2, matrices.size(-2), matrices.size(-1));
    return Views.broadcast("matmul", matrices, shape);
  }
}
