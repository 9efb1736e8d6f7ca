package dev.hotlane.fuse;

import dev.hotlane.memory.Block;
import dev.hotlane.op.Layout;
import dev.hotlane.task.Backend;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The part of the {@link Emitter} that writes products, with their prologues and epilogues. */
final class ProductEmitter {
  /** Every lane of a product computes the whole prologue, so it must be short. */
  private static final int MAX_PROLOGUE = 16;

  /** See {@link Task.MatMul#normalization}. */
  private static final int CHUNK_BYTES = 16;

  private final Emitter emitter;
  private final Backend backend;
  private final Kills kills;
  private final Tracer input;
  private final Tracer output;

  ProductEmitter(Emitter emitter, Backend backend, Kills kills, Tracer input, Tracer output) {
    this.emitter = emitter;
    this.backend = backend;
    this.kills = kills;
    this.input = input;
    this.output = output;
  }

  /** Stores whatever a product needs that cannot be its prologue. */
  void startInputs(Recipe.Product product) {
    View row = storeOperands(product);
    if (row != null && row.value().recipe != null) {
      emitter.traceInput(row, false, MAX_PROLOGUE);
    }
  }

  /** The same, and traces the prologue. Returns whether anything was stored. */
  boolean prepare(Recipe.Product product) {
    long before = emitter.tasks();
    View row = storeOperands(product);
    if (row != null) {
      emitter.traceInput(row, false, MAX_PROLOGUE);
    }
    return emitter.tasks() != before;
  }

  /** Returns what the prologue starts from, if the product has one. */
  private @Nullable View storeOperands(Recipe.Product product) {
    emitter.store(product.weights().value());
    emitter.storeIfPresent(product.bias());
    Recipe.Norm norm = prologueNorm(product);
    if (norm != null) {
      // What is normalised is usually wanted again, as the next residual.
      emitter.store(norm.x().value());
      emitter.storeIfPresent(norm.weight());
      emitter.storeIfPresent(norm.bias());
    }
    if (product.oneRow) {
      return norm == null ? product.x() : norm.x();
    }
    if (norm == null || !allInChunks(product, norm)) {
      emitter.store(product.x().value());
    }
    return null;
  }

  /** Any prologue has been traced in {@code input}, and any epilogue in {@code output}. */
  void multiply(Recipe.Product product, Value out, @Nullable View target) {
    Access access = emitter.access();
    access.forbid(kills.failure(product));
    Recipe.Norm norm = prologueNorm(product);
    Expression row = product.oneRow ? input.expression(access) : null;
    Operand x = product.oneRow ? null : rows(product, norm, access);
    Task.Normalization normalization = null;
    if (norm != null) {
      normalization = emitter.normalization(norm, access);
      norm.spent = true;
    }
    Operand weights = access.read(product.weights());
    Operand bias = access.readIfPresent(product.bias());
    Operand sums = access.write(out);
    access.wrote(out);
    boolean runnable = access.runnable();
    // The epilogue's failures must not reach the product, which does not depend on them.
    Task.Map epilogue = target == null ? null : output.storing(target, access);
    if (target != null) {
      access.wrote(target.value());
    }
    emitter.countTask();
    if (!runnable) {
      return;
    }
    epilogue = access.runnable() ? epilogue : null;
    int[] shape = product.weights().layout().shape();
    int[] batch = Arrays.copyOf(shape, shape.length - 2);
    int columns = shape[shape.length - 2];
    int depth = shape[shape.length - 1];
    if (row != null) {
      backend.submit(
          new Task.MatVec(
              batch, columns, depth, row, normalization, weights, bias, sums, epilogue));
    } else if (x != null) {
      int rows = product.x().layout().size(-2);
      backend.submit(
          new Task.MatMul(
              batch, rows, columns, depth, x, normalization, weights, bias, sums, epilogue));
    }
  }

  /**
   * Of two lazy products, the one whose input is stored while the other's is still to be computed,
   * as in a recurrent cell; else null. It is likely to be done first, so what joins the two is
   * better the other's epilogue than a task that waits for both.
   */
  static @Nullable Value earlier(Value one, @Nullable Value other) {
    if (other == null || hasPrologue(one) == hasPrologue(other)) {
      return null;
    }
    return hasPrologue(one) ? other : one;
  }

  private static boolean hasPrologue(Value product) {
    return product.recipe instanceof Recipe.Product recipe && recipe.x().value().recipe != null;
  }

  private static Operand rows(Recipe.Product product, Recipe.@Nullable Norm norm, Access access) {
    return norm == null
        ? access.read(product.x())
        : access.read(Operand.Kind.MEMORY, norm.x(), new int[] {norm.layout.size(-1), 1});
  }

  private Recipe.@Nullable Norm prologueNorm(Recipe.Product product) {
    Layout x = product.x().layout();
    Layout weights = product.weights().layout();
    if (!(product.x().value().recipe instanceof Recipe.Norm norm)
        || weights.rank() != 2
        || norm.layout.size(-1) != weights.size(1)) { // Not so for a column.
      return null;
    }
    boolean rides =
        product.oneRow
            ? norm.isSeenWholeBy(product.x())
            : x.covers(norm.layout.count())
                && norm.x().layout().isContiguous()
                && backend.normalizesRows(
                    x.size(0), weights.size(0), x.size(1), product.x().type());
    return rides ? norm : null;
  }

  /** They must have been stored. */
  private static boolean allInChunks(Recipe.Product product, Recipe.Norm norm) {
    View weights = product.weights();
    int each = CHUNK_BYTES / weights.type().byteSize();
    return (weights.layout().size(1) | weights.layout().strides()[0]) % each == 0
        && startsAChunk(weights)
        && startsAChunk(norm.x())
        && startsAChunk(norm.weight())
        && startsAChunk(norm.bias());
  }

  private static boolean startsAChunk(@Nullable View view) {
    if (view == null) {
      return true;
    }
    Block block = view.value().block;
    Layout layout = view.layout();
    return block != null
        && layout.strides()[layout.rank() - 1] == 1
        && (block.address() + (long) layout.offset() * view.type().byteSize()) % CHUNK_BYTES == 0;
  }
}
