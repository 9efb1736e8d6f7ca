package dev.hotlane.fuse;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * The fuser's dealings with strands. One is kept <em>wound</em>, as a single recipe for its last
 * step, for as long as that is all that anybody wants. Otherwise it is unwound into the recipes of
 * its steps, in the state in which they would be had they been ordinary calls from the start.
 */
final class Strands {
  private final Recipes recipes;
  private final Counts counts;
  private final Kills kills;
  private final Consumer<Recipe> define;
  private final Consumer<Call> accept;

  /** The last two are the fuser's ways in, for a recipe that is counted and for any call. */
  Strands(
      Recipes recipes, Counts counts, Kills kills, Consumer<Recipe> define, Consumer<Call> accept) {
    this.recipes = recipes;
    this.counts = counts;
    this.kills = kills;
    this.define = define;
    this.accept = accept;
  }

  /** Takes a strand's next steps. */
  void extend(Strand strand, int steps) {
    int from = strand.accepted;
    unwind(strand);
    strand.accepted += steps;
    strand.values = Arrays.copyOf(strand.values, strand.accepted);
    if (from == 0 && !kills.any()) {
      wind(strand);
      return;
    }
    for (int step = from; step < strand.accepted; step++) {
      accept.accept(strand.recipe(step, newValue(strand, step)));
    }
  }

  /** Puts a new value in the place of a step's. */
  void take(Strand strand, int step, Value value) {
    if (strand.ended) {
      return; // Its scope closed during the call. Reading the value will say so.
    }
    if (step < strand.accepted - 1) {
      unwind(strand);
    }
    recipes.move(Objects.requireNonNull(strand.values[step]), value);
    strand.values[step] = value;
    strand.taken.set(step);
  }

  /** Lists the values that die with the handles that have taken none. */
  void end(Strand strand, List<Value> dead) {
    strand.ended = true;
    if (strand.rest != null) {
      dead.add(strand.rest);
    }
    for (int step = strand.wound == null ? 0 : strand.accepted - 1;
        step < strand.accepted;
        step++) {
      if (!strand.taken.get(step)) {
        dead.add(Objects.requireNonNull(strand.values[step]));
      }
    }
  }

  /** Does nothing unless the strand is wound. It has not ended. */
  void unwind(Strand strand) {
    Recipe.Wound wound = strand.wound;
    if (wound == null) {
      return;
    }
    strand.wound = null;
    Value end = wound.owner;
    int last = strand.accepted - 1;
    for (int step = 0; step < last; step++) {
      attach(strand, step, newValue(strand, step), wound.spent || end == null);
    }
    if (end != null) {
      Value former = recipes.standIn(end);
      attach(strand, last, end, wound.spent);
      recipes.releaseIfUnneeded(former);
    }
    if (strand.rest != null) {
      recipes.drop(strand.rest);
      strand.rest = null;
    }
  }

  private void wind(Strand strand) {
    for (int step = 0; step < strand.accepted; step++) {
      counts.primitive(strand.opcode(step));
    }
    int constants = strand.acceptedConstants();
    View[] read = strand.acceptedInputs();
    var wound = new Recipe.Wound(strand, read, constants, newValue(strand, strand.accepted - 1));
    strand.wound = wound;
    define.accept(wound);
    if (strand.accepted > 1) {
      var rest = new Value(strand.type, strand.layout);
      var keeper = new Recipe.Wound(strand, read, constants, rest);
      keeper.spent = true; // So that no flush stores it.
      recipes.attach(rest, keeper);
      strand.rest = rest;
    }
  }

  private void attach(Strand strand, int step, Value value, boolean spent) {
    Recipe recipe = strand.recipe(step, value);
    recipe.spent = spent;
    recipes.attach(value, recipe);
  }

  private static Value newValue(Strand strand, int step) {
    var value = new Value(strand.type, strand.layout);
    strand.values[step] = value;
    return value;
  }
}
