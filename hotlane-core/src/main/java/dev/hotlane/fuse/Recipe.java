package dev.hotlane.fuse;

import dev.hotlane.DType;
import dev.hotlane.op.Layout;
import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A call that need not run at once, because it may ride in the task of a neighbour. */
@SuppressWarnings("ReferenceEquality") // Values and views have no equality but identity.
public abstract sealed class Recipe implements Call {
  Argument a;
  @Nullable Argument b;
  @Nullable Argument c;

  /** The result's shape. */
  final Layout layout;

  /** The value that this computes; null once it is stored or no longer wanted. */
  @Nullable Value owner;

  /** At least the length of the longest run of lazy values that ends here. */
  byte depth;

  /** It has been computed inside some task, without being stored. */
  boolean spent;

  /** Whether {@code b} is deeper than {@code a}. It then goes first, to save a register. */
  boolean swapped;

  /** Where the tracer that met this last has put it. */
  char slot;

  private Recipe(Argument a, @Nullable Argument b, @Nullable Argument c, View out) {
    this.a = a;
    this.b = b;
    this.c = c;
    this.layout = out.layout;
    this.owner = out.value;
  }

  final Argument leading() {
    return swapped ? Objects.requireNonNull(b) : a;
  }

  final @Nullable Argument trailing() {
    return swapped ? a : b;
  }

  /** Whether a view of the result is the result just as it was made. */
  final boolean isSeenWholeBy(View view) {
    return view.layout == layout
        || (view.layout.covers(layout.count()) && view.layout.sameShape(layout));
  }

  /** Makes the arguments that read one value, all of it, read another of their shape. */
  final void redirect(Value from, Value to) {
    a = a.value == from ? to : a;
    b = b != null && b.value == from ? to : b;
    c = c != null && c.value == from ? to : c;
  }

  /** The depth of an argument's recipe; 0 if it has none. */
  static int depth(@Nullable Argument argument) {
    Value value = argument == null ? null : argument.value;
    return value == null || value.recipe == null ? 0 : value.recipe.depth;
  }

  /**
   * Converts the arguments to {@code type}, applies an opcode, and converts to the output's type.
   */
  public static final class Elementwise extends Recipe {
    /** See {@link Program#operation}. */
    final int operation;

    /** The defined operator that this is a step of, if any. */
    final @Nullable String operator;

    /** It is the copy of a {@link Call.Hold}. Nobody called its opcode, so no kill stops it. */
    boolean holds;

    public Elementwise(
        Opcode opcode,
        DType type,
        DType gives,
        Argument a,
        @Nullable Argument b,
        @Nullable Argument c,
        View out,
        @Nullable String operator) {
      super(a, b, c, out);
      this.operation = Program.operation(opcode, type, gives);
      this.operator = operator;
    }

    DType type() {
      return Program.type(operation);
    }

    DType gives() {
      return Program.gives(operation);
    }

    boolean isCast() {
      return Program.opcode(operation) == Opcode.CAST;
    }
  }

  /** The steps of a strand that were accepted at once. {@code a} is the first of its inputs. */
  static final class Wound extends Recipe {
    final Strand strand;
    final int steps;
    final View[] inputs;
    final int constants;

    Wound(Strand strand, View[] inputs, int constants, Value out) {
      super(inputs[0], null, null, out);
      this.strand = strand;
      this.steps = strand.accepted;
      this.inputs = inputs;
      this.constants = constants;
    }
  }

  /** Over the last axis. Nothing takes it along, but attention may stand in for it. */
  public static final class Softmax extends Recipe {
    final View x;

    public Softmax(View x, View out) {
      super(x, null, null, out);
      this.x = x;
    }
  }

  /** Normalises the last axis. */
  public static final class Norm extends Recipe {
    final View x;
    final @Nullable View weight;
    final @Nullable View bias;
    final boolean centered;
    final float epsilon;

    public Norm(
        View x,
        @Nullable View weight,
        @Nullable View bias,
        boolean centered,
        float epsilon,
        View out) {
      super(x, weight, bias, out);
      this.x = x;
      this.weight = weight;
      this.bias = bias;
      this.centered = centered;
      this.epsilon = epsilon;
    }
  }

  /**
   * {@code weights} is {@code [batch..., n, k]}, and {@code x} is {@code [batch..., m, k]}.
   *
   * <p>A product of {@code oneRow} takes {@code x} in any shape, as each product's row in turn.
   */
  public static final class Product extends Recipe {
    final View x;
    final View weights;
    final @Nullable View bias;
    final boolean oneRow;

    public Product(View x, View weights, @Nullable View bias, boolean oneRow, View out) {
      super(x, weights, bias, out);
      this.x = x;
      this.weights = weights;
      this.bias = bias;
      this.oneRow = oneRow;
    }
  }
}
