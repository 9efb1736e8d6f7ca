package dev.hotlane.fuse;

import dev.hotlane.op.Layout;
import dev.hotlane.op.Program;
import dev.hotlane.task.Expression;
import dev.hotlane.task.Operand;
import dev.hotlane.task.Operand.Kind;
import dev.hotlane.task.Task;
import org.jspecify.annotations.Nullable;

/**
 * Writes the task of an element-wise call that has nothing to fuse with, convert or broadcast. It
 * is the one that the {@link Tracer} would write, for a fraction of the work.
 */
@SuppressWarnings("ReferenceEquality") // Values and views have no equality but identity.
final class LoneSteps {
  private static final long[] NO_CONSTANTS = {};

  /** The latest for each opcode. */
  private final @Nullable Program[] programs = new Program[Primitives.NAMES.size()];

  static boolean fits(Recipe.Elementwise recipe, View target) {
    return isReady(recipe.a, recipe)
        && (recipe.b == null || (isReady(recipe.b, recipe) && recipe.b.value != recipe.a.value))
        && recipe.c == null
        && !recipe.swapped
        && recipe.operator == null
        && !recipe.isCast()
        && recipe.gives() == target.type
        && target.layout.isContiguous();
  }

  Task.Map storing(Recipe.Elementwise recipe, View target, Access access) {
    Operand a = access.read(Kind.MEMORY, (View) recipe.a, Axes.UNIT);
    Operand[] inputs =
        recipe.b instanceof View b
            ? new Operand[] {a, access.read(Kind.MEMORY, b, Axes.UNIT)}
            : new Operand[] {a};
    Layout space = recipe.layout;
    Program program = program(recipe, inputs.length);
    return new Task.Map(
        new Expression(Axes.flat(space), space.count(), target.type, inputs, program),
        access.write(target, Axes.UNIT));
  }

  private Program program(Recipe.Elementwise recipe, int inputs) {
    int none = Assembler.NONE;
    long step = Program.instruction(recipe.operation, none, 0, inputs == 2 ? 1 : none, none);
    Program program = programs[Primitives.opcodeOf(recipe)];
    if (program == null || program.code()[0] != step) {
      boolean wide = Program.isWide(recipe.operation);
      program = new Program(new long[] {step}, NO_CONSTANTS, inputs, wide, false);
      programs[Primitives.opcodeOf(recipe)] = program;
    }
    return program;
  }

  private static boolean isReady(Argument argument, Recipe.Elementwise recipe) {
    return argument instanceof View view
        && view.value().recipe == null
        && view.type == recipe.type()
        && view.layout.count() == recipe.layout.count()
        && view.layout.isContiguous();
  }
}
