package dev.hotlane.ring;

import dev.hotlane.DType;
import dev.hotlane.ring.Wire.Epilogue;
import dev.hotlane.ring.Wire.MatMul;
import dev.hotlane.ring.Wire.MatVec;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Task;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes the descriptors of products. An epilogue that cannot ride along follows as a map. */
final class ProductEncoder {
  private static final int[] ONE_PRODUCT = {1};

  /** Past this many sums for each thread, a map that takes four at a time is the quicker. */
  private static final int MOST_EPILOGUE_ROUNDS = 2;

  private final Producer producer;
  private final Descriptor out;
  private final Links links;
  private final Tiling tiling;
  private final Consumer<Task.Map> maps;
  private final Reuse reuse;

  ProductEncoder(Producer producer, Tiling tiling, Consumer<Task.Map> maps) {
    this.producer = producer;
    this.tiling = tiling;
    this.maps = maps;
    out = producer.out;
    links = producer.links;
    reuse = new Reuse(tiling.lanes());
  }

  void matVec(Task.MatVec task) {
    Operand weights = task.weights();
    int products = Tiling.count(task.batch());
    int columnBytes = task.depth() * weights.type().byteSize();
    int span = tiling.span(products, task.columns(), columnBytes);
    int tiles = tiling.tilesAtOnce(span);
    int each = Math.ceilDiv(task.columns(), span);
    long units = (long) products * each;
    Task.Map epilogue = task.epilogue();
    boolean simple =
        Packing.isVecMat(task, tiling.threads())
            && (epilogue == null
                || (span == tiles * Tiling.TILE
                    && Packing.fewAndAlike(epilogue.value(), weights.type())));
    boolean rides =
        epilogue != null && (!rotates(epilogue) || (simple && pairs(epilogue, task.columns())));
    int at = producer.begin(MatVec.STRUCT);
    out.put(at, MatVec.COLUMNS, task.columns());
    out.put(at, MatVec.DEPTH, task.depth());
    out.put(at, MatVec.SPAN, span);
    out.put(at, MatVec.UNITS, units);
    out.put(at, MatVec.UNITS_EACH, each);
    out.put(at, MatVec.TEAM, tiling.rowTeam(1, task.depth()));
    out.put(at, MatVec.TILES, tiles);
    out.put(at, MatVec.SPLITS, tiling.threads() / Tiling.WARP / tiles);
    out.put(at, MatVec.BATCH_RANK, Math.max(1, task.batch().length));
    out.putFlag(at, MatVec.PASSING, passes(weights));
    out.putFlag(at, MatVec.ALIGNED, inChunks(weights, task.depth()));
    out.link(at, MatVec.BATCH, batch(task.batch()));
    out.link(at, MatVec.WEIGHTS, matrices(weights));
    out.putFlag(at, MatVec.WEIGHTS_FINAL, links.lastReadIsFinal());
    boolean packed = Packing.inFours(task.x(), task.depth(), Packing.MAX_PROLOGUE_REGISTERS);
    out.link(at, MatVec.X, links.expression(task.x(), packed));
    out.link(at, MatVec.NORMALIZATION, links.normalization(task.normalization()));
    out.link(at, MatVec.BIAS, links.input(task.bias()));
    out.link(at, MatVec.OUT, links.output(task.out()));
    out.link(at, MatVec.EPILOGUE, epilogue(rides ? epilogue : null));
    producer.end(simple ? Operator.VEC_MAT : Operator.MAT_VEC, tiling.width(units));
    if (epilogue != null && !rides) {
      maps.accept(epilogue.reading(task.out()));
    }
  }

  void matMul(Task.MatMul task) {
    Tiling.Cut cut = tiling.cut(task);
    int width = tiling.width(cut.units());
    Task.Map epilogue = task.epilogue();
    boolean rides =
        epilogue != null
            && epilogue.value().count() <= MOST_EPILOGUE_ROUNDS * width * tiling.threads()
            && (!rotates(epilogue) || pairs(epilogue, task.columns()));
    int at = producer.begin(MatMul.STRUCT);
    out.put(at, MatMul.ROWS, task.rows());
    out.put(at, MatMul.COLUMNS, task.columns());
    out.put(at, MatMul.DEPTH, task.depth());
    out.put(at, MatMul.UNITS, cut.units());
    out.put(at, MatMul.BATCH_RANK, Math.max(1, task.batch().length));
    out.put(at, MatMul.SPLIT_SHIFT, cut.splitShift());
    out.put(at, MatMul.TALL_SHIFT, cut.tallShift());
    out.put(at, MatMul.HEIGHT_SHIFT, cut.heightShift());
    if (task.normalization() != null) {
      out.put(at, MatMul.NORMED_PITCH, Tiling.normedPitch(task.depth(), task.out().type()));
    }
    out.putFlag(at, MatMul.PASSING, passes(task.weights()));
    out.putFlag(at, MatMul.X_ALIGNED, inChunks(task.x(), task.depth()));
    out.putFlag(at, MatMul.WEIGHTS_ALIGNED, inChunks(task.weights(), task.depth()));
    out.link(at, MatMul.BATCH, batch(task.batch()));
    out.link(at, MatMul.X, matrices(task.x()));
    out.link(at, MatMul.NORMALIZATION, links.normalization(task.normalization()));
    out.link(at, MatMul.WEIGHTS, matrices(task.weights()));
    out.putFlag(at, MatMul.WEIGHTS_FINAL, links.lastReadIsFinal());
    out.link(at, MatMul.BIAS, links.input(task.bias()));
    out.link(at, MatMul.OUT, links.output(task.out()));
    out.link(at, MatMul.EPILOGUE, epilogue(rides ? epilogue : null));
    if (!rides && task.out().type() != DType.F64) {
      links.noteType(task.out().type());
    }
    producer.end(Operator.MAT_MUL, width);
    if (epilogue != null && !rides) {
      maps.accept(epilogue.reading(task.out()));
    }
  }

  private int epilogue(Task.@Nullable Map epilogue) {
    if (epilogue == null) {
      return 0;
    }
    Expression value = epilogue.value();
    int at = out.append(Epilogue.STRUCT);
    out.put(at, Epilogue.STRAIGHT, inputOf(value, Operand.Kind.PRODUCT));
    int rotated = inputOf(value, Operand.Kind.ROTATED_PRODUCT);
    out.put(at, Epilogue.ROTATED, rotated);
    if (rotated != Epilogue.NO_INPUT) {
      out.put(at, Epilogue.PAIRING, Integer.numberOfTrailingZeros(head(epilogue) / 2));
    }
    out.link(at, Epilogue.VALUE, links.expression(value, false));
    out.link(at, Epilogue.OUT, links.output(epilogue.out()));
    return at;
  }

  private boolean passes(Operand weights) {
    return reuse.passes(weights.address(), weights.bytes());
  }

  private static int inputOf(Expression value, Operand.Kind kind) {
    Operand[] inputs = value.inputs();
    for (int i = 0; i < inputs.length; i++) {
      if (inputs[i].kind() == kind) {
        return i;
      }
    }
    return Epilogue.NO_INPUT;
  }

  private static boolean rotates(Task.Map epilogue) {
    return inputOf(epilogue.value(), Operand.Kind.ROTATED_PRODUCT) != Epilogue.NO_INPUT;
  }

  /** Whether the device can deal each column out beside its partner in the rotation. */
  private static boolean pairs(Task.Map epilogue, int columns) {
    return Integer.bitCount(head(epilogue)) == 1 && columns % head(epilogue) == 0;
  }

  private static int head(Task.Map epilogue) {
    int[] shape = epilogue.value().shape();
    return shape[shape.length - 1];
  }

  private static boolean inChunks(Operand operand, int depth) {
    return Packing.inChunks(operand, depth, 16 / operand.type().byteSize());
  }

  // The device always has at least one batch axis.

  private int batch(int[] shape) {
    return links.axes(shape.length == 0 ? ONE_PRODUCT : shape);
  }

  private int matrices(Operand operand) {
    int[] strides = operand.strides();
    return links.input(
        strides.length == 2 ? operand.withStrides(0, strides[0], strides[1]) : operand);
  }
}
