// Products with several rows: those too small for cuBLAS, or all of them where it is missing.
//
// A unit is as many tiles as the block has warps for. The sums of the warps that share a tile are added
// in the order of the warps.
#pragma once
#include "tile.cuh"

// Where one sum of a unit lies, in the staging and in the result.
struct Outcome {
  u32 warp, place, splits, turn, column, index;
  bool exists;

  // The unit is `1 << wide_shift` columns wide.
  HL_METHOD Outcome(const MatMul& t, u32 product, u32 first_row, u32 first_turn, int wide_shift, u32 i) {
    u32 m = i >> wide_shift, j = i & ((1 << wide_shift) - 1), tile = j / TILE << t.tall_shift | m / TILE;
    warp = tile << t.split_shift;
    place = m % TILE * TILE_PITCH + j % TILE;
    splits = 1 << t.split_shift;
    turn = first_turn + j;
    column = Order(t.epilogue()).column(turn);
    index = (product * t.rows + first_row + m) * t.columns + column;
    exists = m < 1u << t.height_shift && first_row + m < (u32)t.rows && turn < (u32)t.columns;
  }

  template <class Value>
  HL_METHOD Value sum() const {
    Value sum = 0;
    HL_UNROLL
    for (u32 s = 0; s < MAX_THREADS / WARP; s++) {
      if (s < splits) sum += ((const Value*)(staging() + (warp + s) * TILE_BYTES))[place];
    }
    return sum;
  }
};

// Native code for a product with no epilogue has a form with no inputs, which only gives the type.
template <class Form>
HL_INLINE const Epilogue* epilogue_of(const MatMul& t) {
  return Form::inputs(1) == 0 ? nullptr : t.epilogue();
}

template <class Form>
HL_INLINE int type_of(const MatMul& t) {
  constexpr int GIVEN = Form::input_of_kind(KIND_PRODUCT, NO_INPUT);
  if (Form::inputs(1) == 0) return Form::type(0);
  return GIVEN == NO_INPUT ? t.out()->type : Form::input_type(GIVEN % MAX_INPUTS, 0);
}

// Stores one sum, and runs the epilogue. Making one touches no input, so the first is made before the wait.
template <class Form>
struct Finish {
  Outcome outcome;
  char* to;
  const char* bias = nullptr;
  u32 word = 0;  // Around the bias.
  Ending<Form, Registers<Form, One>> ending;

  HL_METHOD Finish(const MatMul& t, int type, const Outcome& sum)
      : outcome(sum), to(element(type, *t.out(), sum.index)),
        ending(sum.exists ? epilogue_of<Form>(t) : nullptr, {}, sum.index) {
    if (t.bias() && sum.exists) bias = element(type, *t.bias(), sum.column * t.bias()->strides[0]);
    if (bias) prefetch_shared_cache(bias);
  }

  // Asks for what it reads besides the sums, which then arrives while they are worked out.
  HL_METHOD void request() {
    if (bias) word = word_around<u32>(bias);
    ending.request();
  }

  // The whole block calls. The `first` has the barrier that brings the sums.
  HL_METHOD void run(const MatMul& t, int type, bool first) {
    if (type == TYPE_F64) {
      if (first) block_sync();
      if (outcome.exists) *(double*)to = outcome.sum<double>() + (bias ? *(const double*)bias : 0);
      return;
    }
    if (!Form::KNOWN && first && t.normalization()) block_sync();  // Its registers lie on the rows.
    ending.load();
    if (first) block_sync();
    float added = decode_float(type, word >> bit_in_word<u32>(bias));
    float sum = outcome.exists ? round_to(type, outcome.sum<float>() + added) : 0;
    if (outcome.exists) store_narrow(type, to, sum);
    const Epilogue* epilogue = epilogue_of<Form>(t);
    float partner = ProductInputs<Form>(epilogue).rotated != NO_INPUT ? shuffle_xor(sum, 1) : 0;
    ending.run(outcome.turn, sum, partner);
  }
};

template <class Form>
HL_INLINE void run_mat_mul(int at, int tile) {
  const Header& task = header_at(at);
  const MatMul& t = body_of<MatMul>(task);
  int type = type_of<Form>(t);
  u32 warp = thread_id() / WARP, mine = warp >> t.split_shift, split = warp & ((1 << t.split_shift) - 1);
  int wide_shift = lowest_set_bit(block_threads() / WARP * TILE) - t.split_shift - t.tall_shift;
  u32 down = ((t.rows - 1) >> t.height_shift) + 1, across = ((t.columns - 1) >> wide_shift) + 1;
  if (t.normalization()) prefetch_parameters(*t.normalization(), t.depth);
  Gate gate(task);
  HL_NO_UNROLL
  for (u32 unit = tile; unit < t.units; unit += task.width) {
    u32 product = unit / (down * across);
    u32 first_row = unit % down << t.height_shift, first_turn = unit / down % across << wide_shift;
    u32 row = first_row + (mine & ((1 << t.tall_shift) - 1)) * TILE, turn = first_turn + (mine >> t.tall_shift) * TILE;
    u32 height = smaller(1u << t.height_shift, t.rows - first_row), end_row = first_row + height;
    u32 sums = height << wide_shift;
    HL_NO_UNROLL
    for (u32 done = 0; done < sums; done += block_threads()) {
      Finish<Form> finish(t, type, Outcome(t, product, first_row, first_turn, wide_shift, done + thread_id()));
      auto open = [&](bool aligned) {
        gate.pass();
        finish.request();
        if (aligned && t.normalization()) NormedRows{t}.stage({type}, first_row, height);
      };
      if (!t.weights_final) gate.pass();
      if (done > 0) {
        finish.request();
      } else if (size_log2(type) == 1) {
        Tile<2>(t, product, row, end_row, turn, split).multiply(open);
      } else if (type == TYPE_F32) {
        Tile<4>(t, product, row, end_row, turn, split).multiply(open);
      } else if constexpr (!Form::KNOWN) {
        Tile<8>(t, product, row, end_row, turn, split).multiply(open);
      }
      finish.run(t, type, done == 0);
    }
    if (unit + task.width < t.units) block_sync();
  }
}
