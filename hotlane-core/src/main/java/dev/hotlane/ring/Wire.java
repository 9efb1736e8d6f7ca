package dev.hotlane.ring;

import dev.hotlane.op.Layout;
import dev.hotlane.ring.Struct.Field;
import java.util.List;

/**
 * The records in a task's descriptor. It starts at a slot, and spills into those that follow.
 *
 * <pre>
 *  | Header | the operator's body | what the body links to ... | Wait ... |
 * </pre>
 *
 * Fields mean what the like-named parts of a {@code Task} mean. Records start at multiples of 8.
 */
final class Wire {

  /** Satisfied once a slot's counter reaches the target. */
  static final class Wait {
    static final Struct STRUCT = new Struct("Wait");
    static final Field SLOT =
        STRUCT.u32("slot"); // The ring's capacity stands for the retired position.
    static final Field TARGET = STRUCT.u32("target");

    private Wait() {}
  }

  /** Tile {@code i} of {@code width} runs on lane {@code (first + i) % lanes}. */
  static final class Header {
    static final Struct STRUCT = new Struct("Header");
    static final Field OPERATION = STRUCT.u8("operation");
    static final Field SLOTS = STRUCT.u8("slots");
    static final Field WAIT_COUNT = STRUCT.u8("wait_count");
    static final Field FIRST = STRUCT.u16("first");
    static final Field WIDTH = STRUCT.u16("width");
    static final Field WAITS = STRUCT.part("Wait", "waits");
    static final Field TRACEPOINTS = STRUCT.link("u64", "tracepoints"); // Their address, if traced.
    static final Field NATIVE = STRUCT.u32("native"); // The id of code for this very task, or 0.

    private Header() {}
  }

  /** A size, with the multiplier and shift that divide by it. */
  static final class Axis {
    static final Struct STRUCT = new Struct("Axis");
    static final Field SIZE = STRUCT.u32("size");
    static final Field MAGIC = STRUCT.u32("magic");
    static final Field SHIFT = STRUCT.u32("shift");

    private Axis() {}
  }

  /** Only as many strides are written as there are axes. */
  static final class Operand {
    static final Struct STRUCT = new Struct("Operand");
    static final Field ADDRESS = STRUCT.u64("address");
    static final Field TYPE = STRUCT.u8("type");
    static final Field KIND = STRUCT.u8("kind");
    static final Field STRIDES = STRUCT.trailingInts("strides", Layout.MAX_RANK);

    private Operand() {}
  }

  static final class Expression {
    static final Struct STRUCT = new Struct("Expression");
    static final Field COUNT = STRUCT.i32("count");
    static final Field TYPE = STRUCT.u8("type");
    static final Field RANK = STRUCT.u8("rank");
    static final Field WIDE = STRUCT.u8("wide");
    static final Field PLAIN = STRUCT.u8("plain");
    static final Field PACKED = STRUCT.u8("packed"); // See Packing.inFours.
    static final Field FLAT = STRUCT.u8("flat"); // Packed, and see Packing.isFlat.
    static final Field INPUT_COUNT = STRUCT.u8("input_count");
    static final Field INPUT_PITCH = STRUCT.u8("input_pitch");
    static final Field LENGTH = STRUCT.u8("length"); // In instructions.
    static final Field AXES = STRUCT.part("Axis", "axes");
    static final Field INPUTS = STRUCT.part("Operand", "inputs");
    static final Field CODE = STRUCT.part("u64", "code");
    static final Field CONSTANTS = STRUCT.part("u64", "constants");

    private Expression() {}
  }

  static final class Normalization {
    static final Struct STRUCT = new Struct("Normalization");
    static final Field EPSILON = STRUCT.f32("epsilon");
    static final Field CENTERED = STRUCT.u8("centered");
    static final Field WEIGHT = STRUCT.link("Operand", "weight");
    static final Field BIAS = STRUCT.link("Operand", "bias");

    private Normalization() {}
  }

  static final class Map {
    static final Struct STRUCT = new Struct("Map");
    static final Field VALUE = STRUCT.part("Expression", "value");
    static final Field OUT = STRUCT.part("Operand", "out");

    private Map() {}
  }

  /** A {@link Map} that runs on a product's sums. */
  static final class Epilogue {
    static final int NO_INPUT = 0xff;

    static final Struct STRUCT = new Struct("Epilogue");
    static final Field VALUE = STRUCT.part("Expression", "value");
    static final Field OUT = STRUCT.part("Operand", "out");
    static final Field STRAIGHT = STRUCT.u8("straight"); // The input that is the product.
    static final Field ROTATED = STRUCT.u8("rotated"); // The one that is the product rotated.
    static final Field PAIRING = STRUCT.u8("pairing"); // It rotates by 2 to this power.

    private Epilogue() {}
  }

  static final class Transfer {
    static final Struct STRUCT = new Struct("Transfer");
    static final Field FROM = STRUCT.u64("from");
    static final Field TO = STRUCT.u64("to");
    static final Field BYTES = STRUCT.i32("bytes");

    private Transfer() {}
  }

  static final class Index {
    static final Struct STRUCT = new Struct("Index");
    static final Field FAULT = STRUCT.u64("fault");
    static final Field COUNT = STRUCT.i32("count");
    static final Field BOUND = STRUCT.i32("bound");
    static final Field STRIDE = STRUCT.u32("stride");
    static final Field SCATTER = STRUCT.u8("scatter");
    static final Field RANK = STRUCT.u8("rank");
    static final Field AXES = STRUCT.part("Axis", "axes");
    static final Field TABLE = STRUCT.part("Operand", "table");
    static final Field INDEX = STRUCT.part("Operand", "index");
    static final Field FLAT = STRUCT.part("Operand", "flat");

    private Index() {}
  }

  /** A norm, or without a normalization a softmax. */
  static final class Rows {
    static final Struct STRUCT = new Struct("Rows");
    static final Field LENGTH = STRUCT.i32("length");
    static final Field TEAM = STRUCT.u16("team");
    static final Field VALUE = STRUCT.part("Expression", "value");
    static final Field NORMALIZATION = STRUCT.link("Normalization", "normalization");
    static final Field OUT = STRUCT.part("Operand", "out");

    private Rows() {}
  }

  /** With several parts, one task has the value and a second, which joins them, the output. */
  static final class Reduce {
    static final Struct STRUCT = new Struct("Reduce");
    static final Field PARTIALS = STRUCT.u64("partials");
    static final Field ROWS = STRUCT.i32("rows");
    static final Field LENGTH = STRUCT.i32("length");
    static final Field UNSEEN = STRUCT.f32("unseen");
    static final Field PARTS = STRUCT.u16("parts");
    static final Field TEAM = STRUCT.u16("team");
    static final Field REDUCTION = STRUCT.u8("reduction");
    static final Field TYPE = STRUCT.u8("type");
    static final Field VALUE = STRUCT.link("Expression", "value");
    static final Field OUT = STRUCT.link("Operand", "out");

    private Reduce() {}
  }

  /** With several parts, a {@link Reduce} has left the sum of each among the partials. */
  static final class Scan {
    static final Struct STRUCT = new Struct("Scan");
    static final Field PARTIALS = STRUCT.u64("partials");
    static final Field LENGTH = STRUCT.i32("length");
    static final Field UNSEEN = STRUCT.f32("unseen");
    static final Field PARTS = STRUCT.u16("parts");
    static final Field TEAM = STRUCT.u16("team");
    static final Field VALUE = STRUCT.part("Expression", "value");
    static final Field OUT = STRUCT.part("Operand", "out");

    private Scan() {}
  }

  /** One pass of a sort. The first has the value, and the last the output. */
  static final class Sort {
    static final Struct STRUCT = new Struct("Sort");
    static final Field ROWS = STRUCT.i32("rows");
    static final Field LENGTH = STRUCT.i32("length");
    static final Field KEEP = STRUCT.i32("keep");
    static final Field SPAN = STRUCT.i32("span"); // Of the runs that it sorts, or that it merges.
    static final Field DESCENDING = STRUCT.u8("descending");
    static final Field LAST = STRUCT.u8("last");
    static final Field VALUE = STRUCT.link("Expression", "value");
    static final Field FROM = STRUCT.link("Operand", "from");
    static final Field TO = STRUCT.part("Operand", "to");

    private Sort() {}
  }

  static final class MatVec {
    static final Struct STRUCT = new Struct("MatVec");
    static final Field COLUMNS = STRUCT.i32("columns");
    static final Field DEPTH = STRUCT.i32("depth");
    static final Field SPAN = STRUCT.i32("span"); // Columns in a unit of work.
    static final Field UNITS = STRUCT.u32("units");
    static final Field UNITS_EACH = STRUCT.u32("units_each"); // In one product.
    static final Field TEAM = STRUCT.u16("team");
    static final Field PASSING = STRUCT.u8("passing"); // See Reuse.
    static final Field TILES = STRUCT.u8("tiles"); // Summed at a time.
    static final Field SPLITS = STRUCT.u8("splits"); // Warps that share the depth of each.
    static final Field BATCH_RANK = STRUCT.u8("batch_rank");
    static final Field ALIGNED = STRUCT.u8("aligned"); // Weights can be read 16 bytes at a time.
    static final Field WEIGHTS_FINAL =
        STRUCT.u8("weights_final"); // No unfinished task writes them.
    static final Field BATCH = STRUCT.part("Axis", "batch");
    static final Field X = STRUCT.part("Expression", "x");
    static final Field NORMALIZATION = STRUCT.link("Normalization", "normalization");
    static final Field WEIGHTS = STRUCT.part("Operand", "weights");
    static final Field BIAS = STRUCT.link("Operand", "bias");
    static final Field OUT = STRUCT.part("Operand", "out");
    static final Field EPILOGUE = STRUCT.link("Epilogue", "epilogue");

    private MatVec() {}
  }

  static final class MatMul {
    static final Struct STRUCT = new Struct("MatMul");
    static final Field ROWS = STRUCT.i32("rows");
    static final Field COLUMNS = STRUCT.i32("columns");
    static final Field DEPTH = STRUCT.i32("depth");
    static final Field UNITS = STRUCT.u32("units");
    static final Field NORMED_PITCH = STRUCT.u16("normed_pitch"); // Of rows in the staging.
    static final Field WEIGHTS_FINAL = STRUCT.u8("weights_final");
    static final Field BATCH_RANK = STRUCT.u8("batch_rank");
    static final Field SPLIT_SHIFT = STRUCT.u8("split_shift"); // See Tiling.Cut.
    static final Field TALL_SHIFT = STRUCT.u8("tall_shift");
    static final Field HEIGHT_SHIFT = STRUCT.u8("height_shift");
    static final Field PASSING = STRUCT.u8("passing"); // See Reuse.
    static final Field X_ALIGNED = STRUCT.u8("x_aligned");
    static final Field WEIGHTS_ALIGNED = STRUCT.u8("weights_aligned");
    static final Field BATCH = STRUCT.part("Axis", "batch");
    static final Field X = STRUCT.part("Operand", "x");
    static final Field NORMALIZATION = STRUCT.link("Normalization", "normalization");
    static final Field WEIGHTS = STRUCT.part("Operand", "weights");
    static final Field BIAS = STRUCT.link("Operand", "bias");
    static final Field OUT = STRUCT.part("Operand", "out");
    static final Field EPILOGUE = STRUCT.link("Epilogue", "epilogue");

    private MatMul() {}
  }

  /** With several parts, one task has the inputs and a second, which joins them, the output. */
  static final class Attention {
    static final Struct STRUCT = new Struct("Attention");
    static final Field PARTIALS = STRUCT.u64("partials");
    static final Field HEADS = STRUCT.i32("heads");
    static final Field GROUPS = STRUCT.i32("groups");
    static final Field QUERIES = STRUCT.i32("queries");
    static final Field KEYS = STRUCT.i32("keys");
    static final Field WIDTH = STRUCT.i32("width");
    static final Field UNITS = STRUCT.u32("units");
    static final Field SCALE = STRUCT.f32("scale");
    static final Field UNSEEN = STRUCT.f32("unseen");
    static final Field PARTS = STRUCT.u16("parts");
    static final Field TEAM = STRUCT.u16("team");
    static final Field GROUP = STRUCT.u8("group"); // Threads that share a key.
    static final Field CAUSAL = STRUCT.u8("causal");
    static final Field HEADS_INNER = STRUCT.u8("heads_inner"); // Of the result, in memory.
    static final Field ALIGNED = STRUCT.u8("aligned");
    static final Field Q = STRUCT.part("Operand", "q");
    static final Field K = STRUCT.part("Operand", "k");
    static final Field V = STRUCT.part("Operand", "v");
    static final Field MASK = STRUCT.link("Operand", "mask");
    static final Field OUT = STRUCT.part("Operand", "out");

    private Attention() {}
  }

  /** Each comes after those that it links to. */
  static final List<Struct> ALL =
      List.of(
          Wait.STRUCT,
          Header.STRUCT,
          Axis.STRUCT,
          Operand.STRUCT,
          Expression.STRUCT,
          Normalization.STRUCT,
          Map.STRUCT,
          Epilogue.STRUCT,
          Transfer.STRUCT,
          Index.STRUCT,
          Rows.STRUCT,
          Reduce.STRUCT,
          Scan.STRUCT,
          Sort.STRUCT,
          MatVec.STRUCT,
          MatMul.STRUCT,
          Attention.STRUCT);

  private Wire() {}
}
