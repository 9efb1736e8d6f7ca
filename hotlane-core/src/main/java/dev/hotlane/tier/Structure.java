package dev.hotlane.tier;

import dev.hotlane.DType;
import dev.hotlane.op.Cells;
import dev.hotlane.op.Program;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * All that native code knows of a task beforehand: its operator, and the types and instructions of
 * its expressions. Sizes, strides, addresses and constants are not part of it.
 */
public final class Structure {
  private final String operator;
  private final List<Form> forms;
  private final int hash;

  Structure(String operator, List<Form> forms) {
    this.operator = operator;
    this.forms = forms;
    hash = operator.hashCode() * 31 + forms.hashCode();
  }

  /** {@code second} is a product's epilogue, which an operator of two expressions may lack. */
  public static Structure of(
      String operator, int expressions, Expression first, @Nullable Expression second) {
    Form form = Form.of(first);
    return new Structure(
        operator,
        expressions == 1
            ? List.of(form)
            : List.of(form, second == null ? Form.ABSENT : Form.of(second)));
  }

  /** Whether {@link #of} would give an equal structure. It allocates nothing. */
  public boolean is(String name, Expression first, @Nullable Expression second) {
    return operator.equals(name)
        && forms.getFirst().is(first)
        && (forms.size() == 1
            || (second == null ? forms.get(1).equals(Form.ABSENT) : forms.get(1).is(second)));
  }

  /** The call that runs a tile. Only numbers enter it, and never text that a user wrote. */
  String call() {
    var arguments = new StringJoiner(",\n    ", "run_" + operator + "<", ">(at, tile)");
    forms.forEach(form -> arguments.add(form.declaration()));
    return arguments.toString();
  }

  /** The device's name for it. */
  public String operator() {
    return operator;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Structure that
        && operator.equals(that.operator)
        && forms.equals(that.forms);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    int length = forms.stream().mapToInt(form -> form.code.length).sum();
    return operator + " of " + length + (length == 1 ? " instruction" : " instructions");
  }

  /** One expression, as {@code Compiled} in {@code compiled.cuh} takes it. */
  @SuppressWarnings({"ArrayRecordComponent", "EnumOrdinal"}) // The numbering is in the cache's key.
  record Form(DType type, boolean wide, int inputCount, long inputs, int registers, long[] code) {
    static final Form ABSENT = new Form(DType.F32, false, 0, 0, 0, new long[0]);

    static Form of(Expression expression) {
      Program program = expression.program();
      return new Form(
          expression.type(),
          program.wide(),
          expression.inputs().length,
          inputsOf(expression),
          program.registers(),
          program.code());
    }

    boolean is(Expression expression) {
      Program program = expression.program();
      return type == expression.type()
          && wide == program.wide()
          && inputCount == expression.inputs().length
          && inputs == inputsOf(expression)
          && registers == program.registers()
          && Arrays.equals(code, program.code());
    }

    private static long inputsOf(Expression expression) {
      Operand[] operands = expression.inputs();
      long inputs = 0;
      for (int i = 0; i < operands.length; i++) {
        inputs |=
            (long) (operands[i].type().ordinal() | operands[i].kind().ordinal() << 4) << (8 * i);
      }
      return inputs;
    }

    String declaration() {
      var text = new StringBuilder("Compiled<");
      text.append(
          String.format(
              Locale.ROOT,
              "%d, %b, %d, 0x%xull, %d",
              type.ordinal(),
              wide,
              inputCount,
              inputs,
              registers));
      for (long instruction : code) {
        text.append(", 0x").append(Long.toHexString(instruction)).append("ull");
      }
      return text.append('>').toString();
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Form that
          && type == that.type
          && wide == that.wide
          && inputCount == that.inputCount
          && inputs == that.inputs
          && registers == that.registers
          && Arrays.equals(code, that.code);
    }

    @Override
    public int hashCode() {
      long hash = inputs + type.ordinal();
      for (long instruction : code) {
        hash = Long.rotateLeft(hash, 5) * 3 + instruction;
      }
      return Long.hashCode(Cells.mix(hash));
    }
  }
}
