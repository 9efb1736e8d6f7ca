package dev.hotlane.fuse;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The latest recipes of one thread, oldest first. Each thread has its own, so that flushing for one
 * does not undo the fusion of another. Only the thread that is running the fuser may call.
 *
 * <p>A value must know its readers only when it is overwritten or freed under them, and most
 * recipes are gone before then. So only those that are left when someone asks, or when the log is
 * full, are linked to what they read.
 */
public final class RecipeLog {
  private static final int FIRST_ROOM = 16;
  private static final int ROOM = 512;

  /** Whether {@link Recipes} has it among those to link. */
  boolean listed;

  private Recipe[] recipes = new Recipe[FIRST_ROOM];
  private int size;
  private int linked;
  private int flushed;

  /** Whether any recipe has yet to be considered by a flush. */
  public boolean hasUnflushed() {
    return flushed < size;
  }

  boolean hasUnlinked() {
    return linked < size;
  }

  void add(Recipe recipe) {
    if (size == recipes.length) {
      startAfresh();
    }
    recipes[size++] = recipe;
  }

  void link() {
    for (; linked < size; linked++) {
      Recipe recipe = recipes[linked];
      if (recipe.owner != null) {
        link(recipe.a, recipe);
        link(recipe.b, recipe);
        link(recipe.c, recipe);
        for (int i = 1; recipe instanceof Recipe.Wound wound && i < wound.inputs.length; i++) {
          link(wound.inputs[i], recipe);
        }
      }
    }
  }

  /**
   * The next lazy value that nothing has used, or null. Each recipe is considered once.
   *
   * @param spared how many of the newest recipes are left for later
   */
  @Nullable Value nextUnused(int spared) {
    int end = size - spared;
    for (int i = flushed; i < end; i++) {
      Recipe recipe = recipes[i];
      Value value = recipe.owner;
      if (value != null && value.uses == 0 && !recipe.spent) {
        flushed = i + 1;
        return value;
      }
    }
    flushed = Math.max(flushed, end);
    if (flushed == size) {
      forgetDropped();
    }
    return null;
  }

  /** Takes them off the end now, while they are still in the cache. */
  private void forgetDropped() {
    int kept = size;
    while (kept > 0 && recipes[kept - 1].owner == null) {
      kept--;
    }
    size = kept;
    flushed = kept;
    linked = Math.min(linked, kept);
  }

  /** Those that no flush has considered move on, and need not be linked yet. */
  private void startAfresh() {
    int end = size;
    size = flushed;
    link();
    size = end - flushed;
    linked -= flushed;
    recipes = Arrays.copyOfRange(recipes, flushed, flushed + Math.max(ROOM, 2 * size));
    flushed = 0;
  }

  private static void link(@Nullable Argument argument, Recipe reader) {
    if (argument != null && argument.value != null) {
      argument.value.link(reader);
    }
  }
}
