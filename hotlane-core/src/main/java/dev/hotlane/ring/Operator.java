package dev.hotlane.ring;

import java.util.Locale;

/** What a lane can run. A descriptor holds the number, never a pointer. */
enum Operator {
  /** Has no tiles. It marks a place for the worker to park at, or for the host to wait for. */
  FENCE(0),
  TRANSFER(0),
  /** A transfer to the host that shows its own arrival; see {@link Staging}. */
  SMALL_READ(0),
  MAP(1),
  /** The commonest case of {@link #MAT_VEC}; see {@link Packing#isVecMat}. */
  VEC_MAT(2),
  ATTENTION(0),
  INDEX(0),
  ROWS(1),
  REDUCE(1),
  /** A case of {@link #REDUCE}; see {@link Packing#liesAcross}. */
  SUM_ACROSS(0),
  MAT_VEC(2),
  MAT_MUL(1),
  ATTENTION_TILES(0),
  ATTENTION_JOIN(0),
  SCAN(1),
  SORT(1),
  MERGE(0);

  /** From this one on they are called through the table; those before are part of the kernel. */
  static final Operator FIRST_CALLED = INDEX;

  private final String label = name().toLowerCase(Locale.ROOT);

  /** How many expressions it can have. Its function takes the form of each. */
  private final int expressions;

  Operator(int expressions) {
    this.expressions = expressions;
  }

  int expressions() {
    return expressions;
  }

  boolean isCalled() {
    return compareTo(FIRST_CALLED) >= 0;
  }

  String label() {
    return label;
  }
}
