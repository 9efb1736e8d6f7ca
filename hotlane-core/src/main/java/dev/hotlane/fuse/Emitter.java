package dev.hotlane.fuse;

import dev.hotlane.kernel.Arguments.Pointer;
import dev.hotlane.memory.Pool;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Expression;
import dev.hotlane.task.KernelLaunch;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Writes tasks, each with as many of its lazy neighbours as may ride along.
 *
 * <p>Storing a blocker uses the tracers too, so each method first traces until nothing blocks, and
 * only then builds its task.
 */
final class Emitter {
  /** Every lane of a product computes the whole prologue, so it must be short. */
  private static final int MAX_PROLOGUE = 16;

  private static final int MAX_EPILOGUE = 32;

  private final Backend backend;
  private final Pool pool;
  private final Recipes recipes;
  private final IndexChecks checks;
  private final Kills kills;
  private final Tracer input;
  private final Tracer output;
  private final LoneSteps lone = new LoneSteps();
  private long tasks;

  Emitter(Backend backend, Pool pool, Recipes recipes, IndexChecks checks, Kills kills) {
    this.backend = backend;
    this.pool = pool;
    this.recipes = recipes;
    this.checks = checks;
    this.kills = kills;
    var programs = new Programs();
    input = new Tracer(programs, kills);
    output = new Tracer(programs, kills);
  }

  long tasks() {
    return tasks;
  }

  /** Makes sure that a value is not lazy. */
  void store(Value value) {
    Recipe recipe = value.recipe;
    if (recipe != null) {
      store(value, recipe);
    }
  }

  @SuppressWarnings("IfChainToSwitch") // A switch on types showed in the profile.
  private void store(Value value, Recipe recipe) {
    if (recipe instanceof Recipe.Product product) {
      prepare(product);
      multiply(product, value, null);
    } else if (recipe instanceof Recipe.Norm norm) {
      norm(norm, value);
    } else if (recipe instanceof Recipe.Softmax softmax) {
      softmax(softmax, value);
    } else {
      map(recipe, value.with(recipe.layout));
    }
    recipes.drop(value);
  }

  /** Computes an element-wise recipe into a view, as the epilogue of a product if it reads one. */
  void map(Recipe recipe, View target) {
    if (recipe instanceof Recipe.Elementwise step && !kills.any() && LoneSteps.fits(step, target)) {
      var access = new Access(pool);
      submit(lone.storing(step, target, access), access, target.value());
    } else {
      fuse(recipe, target);
    }
  }

  private void fuse(Recipe recipe, View target) {
    while (true) {
      if (!output.trace(recipe, target.type())) {
        storeBlockers(output);
        continue;
      }
      Value product = output.product();
      if (product == null) {
        var access = new Access(pool);
        access.forbid(kills.failure(recipe));
        submit(output.storing(target, access), access, target.value());
        return;
      }
      var host = (Recipe.Product) Objects.requireNonNull(product.recipe);
      if (kills.failure(recipe) != null
          || output.isWide()
          || output.instructions() > MAX_EPILOGUE) {
        store(product);
      } else if (!prepare(host)) {
        multiply(host, product, target);
        recipes.drop(product);
        return;
      }
    }
  }

  /** Stores whatever a product needs that cannot be its prologue. */
  void startInputs(Recipe.Product product) {
    View row = storeOperands(product);
    if (row != null && row.value().recipe != null) {
      traceInput(row, false, MAX_PROLOGUE);
    }
  }

  /** The same, and traces the prologue. Returns whether anything was stored. */
  private boolean prepare(Recipe.Product product) {
    long before = tasks;
    View row = storeOperands(product);
    if (row != null) {
      traceInput(row, false, MAX_PROLOGUE);
    }
    return tasks != before;
  }

  /** Returns what the prologue starts from, if the product has one. */
  private @Nullable View storeOperands(Recipe.Product product) {
    store(product.weights.value());
    storeIfPresent(product.bias);
    if (!product.oneRow) {
      store(product.x.value());
      return null;
    }
    Recipe.Norm norm = prologueNorm(product);
    if (norm == null) {
      return product.x;
    }
    // What is normalised is usually wanted again, as the next residual.
    store(norm.x.value());
    storeIfPresent(norm.weight);
    storeIfPresent(norm.bias);
    return norm.x;
  }

  void reduce(Call.Reduce call) {
    traceInput(call.x(), true, Integer.MAX_VALUE);
    var access = new Access(pool);
    Expression value = input.expression(access);
    Operand out = access.write(call.out());
    submit(new Task.Reduce(call.reduction(), value, call.length(), out), access, call.out());
  }

  void allocate(Value value) {
    var access = new Access(pool);
    access.write(value);
    access.wrote(value);
  }

  /** A kernel may read what it writes, or write only part, so nothing clears a failure. */
  void launch(Call.Launch call, List<Value> written) {
    var access = new Access(pool);
    var reads = new ArrayList<Operand>();
    var writes = new ArrayList<Operand>();
    List<Pointer<View>> pointers = call.arguments().pointers();
    long[] addresses = new long[pointers.size()];
    for (int i = 0; i < addresses.length; i++) {
      View view = pointers.get(i).memory();
      if (view.layout().count() > 0) {
        Operand operand = access.read(view);
        (pointers.get(i).written() ? writes : reads).add(operand);
        addresses[i] = operand.address();
      }
    }
    tasks++;
    written.forEach(access::wrote);
    if (access.runnable()) {
      List<byte[]> bytes = call.arguments().bind(i -> addresses[i]);
      backend.launch(new KernelLaunch(call.kernel(), call.geometry(), bytes, reads, writes));
    }
  }

  void scan(Call.Scan call) {
    traceInput(call.x(), true, Integer.MAX_VALUE);
    var access = new Access(pool);
    Expression value = input.expression(access);
    int length = call.x().layout().size(-1);
    submit(new Task.Scan(value, length, access.write(call.out())), access, call.out());
  }

  void sort(Call.Sort call) {
    traceInput(call.x(), true, Integer.MAX_VALUE);
    var access = new Access(pool);
    Expression value = input.expression(access);
    int length = call.x().layout().size(-1);
    List<Operand> work = call.work().stream().map(access::write).toList();
    Operand out = access.write(call.out());
    var task = new Task.Sort(value, length, call.keep(), call.descending(), work, out);
    submit(task, access, call.out());
  }

  void attention(Call.Attention call) {
    attention(call, 0, new Access(pool));
  }

  void attention(Call.Recognised recognised) {
    // It fails if any of the calls that it stands for has failed, or would.
    var access = new Access(pool);
    Value weights = recognised.weights();
    if (weights.recipe != null) {
      weights.recipe.spent = true;
    }
    for (Value step = weights; step != null; step = before(step.recipe)) {
      if (step.recipe == null) {
        access.add(step.taint);
      } else {
        access.forbid(kills.failure(step.recipe));
      }
    }
    Call.Attention call = recognised.attention();
    View mask = call.mask() == null ? null : held(call.mask());
    attention(
        new Call.Attention(
            held(call.q()), held(call.k()), call.v(), mask, call.scale(), false, call.out()),
        Float.NaN,
        access);
  }

  private void attention(Call.Attention call, float unseen, Access access) {
    store(call.q().value());
    store(call.k().value());
    store(call.v().value());
    storeIfPresent(call.mask());
    int[] q = call.q().layout().shape();
    int[] k = call.k().layout().shape();
    var task =
        new Task.Attention(
            q[0],
            q[1],
            q[1] / k[1],
            q[2],
            k[2],
            q[3],
            call.scale(),
            call.causal(),
            unseen,
            access.read(call.q()),
            access.read(call.k()),
            access.read(call.v()),
            access.readIfPresent(call.mask()),
            access.write(call.out(), call.out().layout().strides()));
    submit(task, access, call.out().value());
  }

  void index(Call.Index call) {
    store(call.index().value());
    store(call.table().value());
    store(call.flat().value());
    var access = new Access(pool);
    View flat = call.flat();
    Operand table = access.read(Operand.Kind.MEMORY, call.table(), call.tableStrides());
    Operand index = access.read(Operand.Kind.MEMORY, call.index(), call.indexStrides());
    int bound = call.table().layout().size(call.axis());
    var task =
        new Task.Index(
            flat.layout().shape(),
            flat.layout().count(),
            call.scatter(),
            table,
            call.table().layout().strides()[call.axis()],
            bound,
            index,
            call.scatter() ? access.read(flat) : access.write(flat, flat.layout().strides()),
            checks.nextWord());
    Value written = (call.scatter() ? call.table() : flat).value();
    submit(task, access, written);
    if (access.runnable()) {
      written.taint = Taint.union(written.taint, checks.watch(call.complaint()));
    }
  }

  private void softmax(Recipe.Softmax softmax, Value out) {
    traceInput(softmax.x, false, Integer.MAX_VALUE);
    var access = new Access(pool);
    access.forbid(kills.failure(softmax));
    Expression value = input.expression(access);
    submit(new Task.Softmax(value, softmax.layout.size(-1), access.write(out)), access, out);
  }

  /** What a lazy step of spelled-out attention took from the step before, if there is one. */
  private static @Nullable Value before(@Nullable Recipe step) {
    if (step == null || step instanceof Recipe.Product) {
      return null;
    }
    return step.a.value == null && step.b != null ? step.b.value : step.a.value;
  }

  /** What a {@link Call.Hold} keeps: the view itself, unless that has had to be copied. */
  private static View held(View copy) {
    return copy.value().recipe instanceof Recipe.Elementwise recipe && recipe.isCast()
        ? (View) recipe.a
        : copy;
  }

  private void norm(Recipe.Norm norm, Value out) {
    storeIfPresent(norm.weight);
    storeIfPresent(norm.bias);
    traceInput(norm.x, false, Integer.MAX_VALUE);
    var access = new Access(pool);
    Expression value = input.expression(access);
    Task.Normalization normalization = normalization(norm, access);
    int length = norm.layout.size(-1);
    submit(new Task.Norm(value, length, normalization, access.write(out)), access, out);
  }

  /** Any prologue has been traced in {@code input}, and any epilogue in {@code output}. */
  private void multiply(Recipe.Product product, Value out, @Nullable View target) {
    var access = new Access(pool);
    access.forbid(kills.failure(product));
    Recipe.Norm norm = prologueNorm(product);
    Expression row = product.oneRow ? input.expression(access) : null;
    Operand x = product.oneRow ? null : access.read(product.x);
    Task.Normalization normalization = null;
    if (norm != null) {
      normalization = normalization(norm, access);
      norm.spent = true;
    }
    Operand weights = access.read(product.weights);
    Operand bias = access.readIfPresent(product.bias);
    Operand sums = access.write(out);
    access.wrote(out);
    boolean runnable = access.runnable();
    // The epilogue's failures must not reach the product, which does not depend on them.
    Task.Map epilogue = target == null ? null : output.storing(target, access);
    if (target != null) {
      access.wrote(target.value());
    }
    tasks++;
    if (!runnable) {
      return;
    }
    epilogue = access.runnable() ? epilogue : null;
    int[] shape = product.weights.layout().shape();
    int[] batch = Arrays.copyOf(shape, shape.length - 2);
    int columns = shape[shape.length - 2];
    int depth = shape[shape.length - 1];
    if (row != null) {
      backend.submit(
          new Task.MatVec(
              batch, columns, depth, row, normalization, weights, bias, sums, epilogue));
    } else if (x != null) {
      int rows = product.x.layout().size(-2);
      backend.submit(
          new Task.MatMul(batch, rows, columns, depth, x, weights, bias, sums, epilogue));
    }
  }

  /** Traces the input of a task that is not element-wise, storing it if it cannot ride along. */
  private void traceInput(View view, boolean mayBeWide, int longest) {
    while (true) {
      if (!input.trace(view)) {
        storeBlockers(input);
      } else if (input.product() != null
          || (input.isWide() && !mayBeWide)
          || input.instructions() > longest) {
        store(view.value());
      } else {
        return;
      }
    }
  }

  private static Recipe.@Nullable Norm prologueNorm(Recipe.Product product) {
    return product.oneRow
            && product.x.value().recipe instanceof Recipe.Norm norm
            && norm.isSeenWholeBy(product.x)
            && product.weights.layout().rank() == 2
        ? norm
        : null;
  }

  private Task.Normalization normalization(Recipe.Norm norm, Access access) {
    access.forbid(kills.failure(norm));
    return new Task.Normalization(
        norm.centered,
        norm.epsilon,
        access.readIfPresent(norm.weight),
        access.readIfPresent(norm.bias));
  }

  private void storeBlockers(Tracer tracer) {
    Value second = tracer.secondBlocker();
    store(tracer.blocker());
    if (second != null) {
      store(second);
    }
  }

  private void storeIfPresent(@Nullable View view) {
    if (view != null) {
      store(view.value());
    }
  }

  private void submit(Task task, Access access, Value written) {
    tasks++;
    access.wrote(written);
    if (access.runnable()) {
      backend.submit(task);
    }
  }
}
