package dev.hotlane.fuse;

import dev.hotlane.op.Opcode;
import dev.hotlane.op.Program;
import dev.hotlane.op.Reduction;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** Numbers the primitives, so that kills and counts can be kept in arrays. */
@SuppressWarnings("EnumOrdinal") // The numbers are never stored.
final class Primitives {
  /** For a call that is no single primitive. */
  static final int NONE = -1;

  private enum Other {
    ROTARY("rotary"),
    RMS_NORM("rmsNorm"),
    LAYER_NORM("layerNorm"),
    SOFTMAX("softmax"),
    CUMSUM("cumsum"),
    SORT("sort"),
    MATMUL("matmul"),
    ATTENTION("scaledDotProductAttention"),
    GATHER("gather"),
    SCATTER("scatter");

    private final String label;

    Other(String label) {
      this.label = label;
    }
  }

  private static final int FIRST_REDUCTION = Opcode.values().length;
  private static final int FIRST_OTHER = FIRST_REDUCTION + Reduction.values().length;

  /** By number. */
  static final List<String> NAMES =
      Stream.of(
              Arrays.stream(Opcode.values()).map(Opcode::label),
              Arrays.stream(Reduction.values()).map(Reduction::label),
              Arrays.stream(Other.values()).map(other -> other.label))
          .flatMap(names -> names)
          .toList();

  private Primitives() {}

  static int of(Call call) {
    return switch (call) {
      case Recipe.Elementwise recipe -> of(recipe);
      case Call.Assign assign -> of(assign.value());
      case Recipe.Norm norm -> of(norm.centered ? Other.LAYER_NORM : Other.RMS_NORM);
      case Recipe.Product _, Call.Recognised _ -> of(Other.MATMUL);
      case Call.Reduce reduce -> FIRST_REDUCTION + reduce.reduction().ordinal();
      case Call.Scan _ -> of(Other.CUMSUM);
      case Call.Sort _ -> of(Other.SORT);
      case Recipe.Softmax _ -> of(Other.SOFTMAX);
      case Call.Attention _ -> of(Other.ATTENTION);
      case Call.Index index -> of(index.scatter() ? Other.SCATTER : Other.GATHER);
      case Call.Free _, Call.Allocate _, Call.Applied _, Call.Take _ -> NONE;
      case Strand _, Recipe.Wound _, Call.Hold _, Call.Launch _ -> NONE;
    };
  }

  static int of(Recipe.Elementwise recipe) {
    return recipe.a instanceof Argument.Rotated ? of(Other.ROTARY) : opcodeOf(recipe);
  }

  static int opcodeOf(Recipe.Elementwise recipe) {
    return of(Program.opcode(recipe.operation));
  }

  static int of(Opcode opcode) {
    return opcode.ordinal();
  }

  private static int of(Other other) {
    return FIRST_OTHER + other.ordinal();
  }
}
