// A norm as the prologue of a product with several rows. A lane normalises the rows of its one unit in
// the staging, a warp to each, and gets the bits that rows.cuh gets with a block to each.
//
//   | the tiles' sums | the norm's weight | its bias | rows ...
#pragma once
#include "floating.cuh"
#include "rows.cuh"

// The runs of four that one thread has of a row.
constexpr int RUNS_EACH = MAX_NORMED_DEPTH / (4 * WARP);

// The sum that a block would give, had its j-th warp held this warp's j-th values. The first three
// exchanges leave each thread with one j.
HL_INLINE float add_as_a_block(float (&values)[RUNS_EACH]) {
  static_assert(RUNS_EACH == 8, "the exchanges are for that many");
  HL_UNROLL
  for (int kept = 4; kept > 0; kept /= 2) {
    bool second = thread_id() & 4 * kept;
    HL_UNROLL
    for (int j = 0; j < kept; j++) {
      float low = values[j], high = values[kept + j];
      values[j] = (second ? high : low) + shuffle_xor(second ? low : high, 4 * kept);
    }
  }
  return butterfly(butterfly(values[0], Sum(), 1, 4), Sum(), 4, WARP);
}

struct NormedRows {
  static constexpr int AT = WORKSPACE_BYTES - MAX_NORMED_BYTES;
  static constexpr u32 WEIGHT = 0, BIAS = 1, FIRST_ROW = 2;

  const MatMul& t;

  HL_METHOD char* line(u32 index) const { return staging() + AT + index * t.normed_pitch; }
  HL_METHOD const char* row(u32 index) const { return line(FIRST_ROW + index); }

  // The whole block calls.
  HL_METHOD void stage(Floating type, u32 first_row, u32 count) const {
    const Normalization& n = *t.normalization();
    u32 warp = (u32)thread_id() / WARP, warps = (u32)block_threads() / WARP, bytes = t.depth * type.bytes();
    HL_NO_UNROLL
    for (u32 i = warp; i < FIRST_ROW + count; i += warps) {
      const char* from = i < FIRST_ROW ? type.place(i == WEIGHT ? n.weight() : n.bias(), 0)
                                       : type.place(t.x(), (first_row + i - FIRST_ROW) * t.x()->strides[1]);
      HL_NO_UNROLL
      for (u32 at = (u32)thread_id() % WARP * 16; from && at < bytes; at += WARP * 16) start_copy(line(i) + at, from + at);
    }
    await_copies();
    block_sync();
    HL_NO_UNROLL
    for (u32 i = warp; i < count; i += warps) normalize(type, n, line(FIRST_ROW + i));
    block_sync();
  }

 private:
  // The sum over a row of what `add(sum, element)` makes of each run.
  template <class Add>
  HL_METHOD float fold(Floating type, const char* row, Add add) const {
    float sums[RUNS_EACH] = {};
    HL_UNROLL
    for (int j = 0; j < RUNS_EACH; j++) {
      int k = 4 * (j * WARP + (u32)thread_id() % WARP);
      if (k >= t.depth) break;
      Four x = type.four(type.request_four(row + k * type.bytes()));
      HL_UNROLL
      for (int v = 0; v < 4; v++) sums[j] = add(sums[j], x.at[v]);
    }
    return add_as_a_block(sums);
  }

  HL_METHOD void normalize(Floating type, const Normalization& n, char* row) const {
    float mean = n.centered ? mean_of(fold(type, row, Sum()), t.depth) : 0;
    float squares = fold(type, row, [&](float sum, float x) { return fmaf(x - mean, x - mean, sum); });
    float scale = scale_of(squares, t.depth, n.epsilon);
    bool centered = n.centered, weighted = n.weight(), biased = n.bias();
    u32 run = 4 * type.bytes(), end = t.depth * type.bytes();
    const char *weight = line(WEIGHT), *bias = line(BIAS);
    HL_NO_UNROLL
    for (u32 at = (u32)thread_id() % WARP * run; at < end; at += WARP * run) {
      Four y = type.four(type.request_four(row + at));
      standardize(y, type.id, centered, mean, scale);
      if (weighted) apply_floating(Fixed<OP_MUL>(), y.at, type.four(type.request_four(weight + at)).at);
      if (biased) apply_floating(Fixed<OP_ADD>(), y.at, type.four(type.request_four(bias + at)).at);
      store_aligned(type.id, row + at, y);
    }
  }
};
