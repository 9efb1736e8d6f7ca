package dev.hotlane.fuse;

import dev.hotlane.DType;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;
import dev.hotlane.op.Shapes;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Element-wise calls of one floating-point type and one shape, each of which reads the one before.
 * It means exactly what their recipes would, but a call is one int and has no value of its own.
 * {@link Strands} unwinds it into those recipes when anything but its end is wanted.
 *
 * <p>A step's operands are <em>sources</em>: an input, an earlier step or a constant. The limits
 * are such that a strand always fits in one program.
 *
 * <p>One thread appends, and its window publishes each step. The fuser reads no further than it has
 * been told, and nothing that it reads is ever rewritten.
 */
@SuppressWarnings("ReferenceEquality") // Values and views have no equality but identity.
public final class Strand implements Call {
  public static final int MAX_STEPS = Fuser.MAX_DEPTH;

  /** The missing operand of a unary step. */
  public static final int NONE = 0xff;

  /** For an operand that cannot be a source. */
  public static final int REFUSED = -1;

  static final int FIRST_STEP = Program.MAX_INPUTS;
  static final int FIRST_CONSTANT = FIRST_STEP + MAX_STEPS;

  /** How far back a step may read, so that the registers never run out. */
  private static final int REACH = Program.MAX_REGISTERS - Program.MAX_INPUTS;

  private static final long[] NO_CONSTANTS = {};

  final DType type;
  final Layout layout;
  final View[] inputs = new View[Program.MAX_INPUTS];
  long[] constants = NO_CONSTANTS;

  /** By byte, from the lowest: the opcode's number, two sources, and the inputs so far. */
  private final int[] steps;

  private int length;
  private int inputCount = 1;
  private int constantCount;

  // The rest is the fuser's.

  /** How many steps it has been told of. */
  int accepted;

  /** The recipe of the end, until the strand is unwound. */
  Recipe.@Nullable Wound wound;

  /** Meanwhile, a value that stands for the steps before, and keeps the inputs for their sake. */
  @Nullable Value rest;

  /** By step. While it is wound, only the last has one. */
  @Nullable Value[] values = {};

  /** The steps whose handles have taken their values. */
  final BitSet taken = new BitSet(0);

  /** The handles that have not are closed. */
  boolean ended;

  /** The first step will read {@code start}, which has the shape of all. */
  public Strand(View start, int mostSteps) {
    type = start.type;
    layout = start.layout.dense();
    inputs[0] = start;
    steps = new int[mostSteps];
  }

  public DType type() {
    return type;
  }

  public Layout layout() {
    return layout;
  }

  public int length() {
    return length;
  }

  /** The source that the next step must read; {@link #REFUSED} if there is no room for one. */
  public int end() {
    if (length == steps.length) {
      return REFUSED;
    }
    return length == 0 ? 0 : FIRST_STEP + length - 1;
  }

  public int step(int step) {
    return length - step <= REACH ? FIRST_STEP + step : REFUSED;
  }

  /** The input that this is; {@link #REFUSED} if it is none yet. */
  public int known(Object view) {
    for (int i = 0; i < Program.MAX_INPUTS; i++) {
      if (inputs[i] == view) {
        return i;
      }
    }
    return REFUSED;
  }

  public int input(View view) {
    int known = known(view);
    if (known != REFUSED) {
      return known;
    }
    if (inputCount == inputs.length
        || view.type != type
        || !Shapes.broadcastsTo(view.layout, layout.shape())) {
      return REFUSED;
    }
    inputs[inputCount] = view;
    return inputCount++;
  }

  /** The step that reads it must be appended next. */
  public int constant(long cell) {
    if (constantCount == 0) {
      constants = new long[steps.length - length];
    }
    constants[constantCount] = cell;
    return FIRST_CONSTANT + constantCount++;
  }

  /** Returns the number of the new step. The opcode must give the type that it takes. */
  public int append(Opcode opcode, int a, int b) {
    steps[length] = Primitives.of(opcode) | a << 8 | b << 16 | inputCount << 24;
    return length++;
  }

  /** The number of a step's opcode, both among the primitives and in an instruction. */
  int opcode(int step) {
    return steps[step] & 0xff;
  }

  /** Operand 0 or 1 of a step. */
  int source(int step, int which) {
    return steps[step] >>> (8 + 8 * which) & 0xff;
  }

  /** The inputs of the accepted steps. */
  View[] acceptedInputs() {
    return Arrays.copyOf(inputs, steps[accepted - 1] >>> 24);
  }

  int acceptedConstants() {
    for (int step = constants.length == 0 ? -1 : accepted - 1; step >= 0; step--) {
      int source = source(step, 1);
      if (source >= FIRST_CONSTANT && source != NONE) {
        return source - FIRST_CONSTANT + 1;
      }
    }
    return 0;
  }

  /** A step as an ordinary call. Those before it have values. */
  Recipe.Elementwise recipe(int step, Value out) {
    Argument a = argument(source(step, 0));
    Argument b = source(step, 1) == NONE ? null : argument(source(step, 1));
    Opcode opcode = Program.opcode(opcode(step));
    return new Recipe.Elementwise(opcode, type, type, a, b, null, out.with(layout), null);
  }

  private Argument argument(int source) {
    if (source >= FIRST_CONSTANT) {
      return new Argument.Constant(constants[source - FIRST_CONSTANT]);
    }
    return source < FIRST_STEP
        ? inputs[source]
        : Objects.requireNonNull(values[source - FIRST_STEP]);
  }
}
