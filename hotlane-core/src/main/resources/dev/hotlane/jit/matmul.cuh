// Products with several rows: those too small for cuBLAS, or all of them where it is missing.
//
// A warp sums a tile of 16 rows by 16 columns, straight from memory, in steps of 64 bytes of depth.
// `splits` warps share a tile by taking the steps in turn, and a unit is as many tiles as the block
// then has room for. The staging holds each warp's sums, which are added in the order of the warps.
#pragma once
#include "epilogue.cuh"
#include "team.cuh"

constexpr int STEP_BYTES = 64;
constexpr int TILE_PITCH = TILE + 1;
static_assert(MAX_THREADS / WARP * TILE * TILE_PITCH * 8 + MAX_REGISTERS * ArenaRegisters<One>::BYTES_EACH <= WORKSPACE_BYTES,
              "sums of f64 and an epilogue's registers must fit");

// What elements of a size are summed in.
template <int Size>
struct Summed {
  typedef float Sum;
  static HL_METHOD float get(const Bytes16& chunk, int i) { return as_float(chunk.word[i]); }
};

template <>
struct Summed<8> {
  typedef double Sum;
  static HL_METHOD double get(const Bytes16& chunk, int i) {
    return as_double((u64)chunk.word[2 * i + 1] << 32 | chunk.word[2 * i]);
  }
};

// The rows or the columns of one product. Thread 4g + q of a warp reads the q-th chunk of a step.
template <int Size>
struct Lines {
  const char* base;
  u32 across, along, last;
  u64 bytes;
  bool aligned;

  HL_METHOD Lines(const MatMul& t, const Operand& from, u32 product, int lines, bool in_chunks)
      : base(element(from, offset_of(product, t.batch(), t.batch_rank, from.strides))),
        across(from.strides[t.batch_rank]), along(from.strides[t.batch_rank + 1]), last(lines - 1),
        bytes((u64)t.depth * Size), aligned(in_chunks) {}

  // A line past the last reads as the last, and its sums are dropped.
  HL_METHOD const char* line(u32 index) const { return base + (u64)(smaller(index, last) * across) * Size; }

  // Elements past the depth read as zero.
  template <bool Aligned>
  HL_METHOD Bytes16 chunk(const char* line, u32 step) const {
    u64 at = (u64)step * STEP_BYTES + thread_id() % 4 * 16;
    if (!Aligned && !aligned) return gather_chunk<Size>(line, along, at, bytes);
    Bytes16 chunk = {};
    if (at < bytes) chunk = *(const Bytes16*)(line + at);
    return chunk;
  }
};

// One warp's share of one tile.
template <int Size>
struct Tile {
  typedef typename Summed<Size>::Sum Value;

  Lines<Size> x, weights;
  const char* columns[2];
  u32 row, first_step, steps, splits;
  bool bfloat;
  bool tall;  // Whether it has more than 8 rows.

  HL_METHOD Tile(const MatMul& t, u32 product, u32 first_row, u32 first_turn, u32 split)
      : x(t, *t.x(), product, t.rows, t.x_aligned), weights(t, *t.weights(), product, t.columns, t.weights_aligned),
        row(first_row), first_step(split), steps(ceil_div(t.depth, STEP_BYTES / Size)),
        splits(1 << t.split_shift), bfloat(t.out()->type == TYPE_BF16), tall(first_row + 8 < (u32)t.rows) {
    u32 turn = first_turn + thread_id() % WARP / 4;
    Order order(t.epilogue());
    columns[0] = weights.line(order.column(turn));
    columns[1] = weights.line(order.column(turn + 8));
  }

  // The half types, with `U` steps in flight.
  template <bool Aligned, int U>
  HL_METHOD void multiply_on_tensor_cores(float* sums) const {
    int g = thread_id() % WARP / 4, q = thread_id() % 4;
    const char* rows[2] = {x.line(row + g), x.line(row + g + 8)};
    float upper[4] = {}, lower[4] = {};
    HL_NO_UNROLL
    for (u32 step = first_step; step < steps; step += U * splits) {
      Bytes16 w[U][2], r[U][2] = {};
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        w[u][0] = weights.template chunk<Aligned>(columns[0], step + u * splits);
        w[u][1] = weights.template chunk<Aligned>(columns[1], step + u * splits);
        r[u][0] = x.template chunk<Aligned>(rows[0], step + u * splits);
        if (tall) r[u][1] = x.template chunk<Aligned>(rows[1], step + u * splits);
      }
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        if (step + u * splits >= steps) break;
        multiply_halves(bfloat, w[u], r[u][0], upper);
        if (tall) multiply_halves(bfloat, w[u], r[u][1], lower);
      }
    }
    HL_UNROLL
    for (int i = 0; i < 4; i++) {
      float* at = sums + (2 * q + i % 2) * TILE_PITCH + g + i / 2 * 8;
      at[0] = upper[i];
      at[8 * TILE_PITCH] = lower[i];
    }
  }

  // The others. A thread sums its chunks of two columns with `R` rows, and a butterfly joins four.
  template <bool Aligned, int R>
  HL_METHOD void multiply_plainly(Value* sums) const {
    typedef Summed<Size> S;
    HL_NO_UNROLL
    for (u32 first = 0; first < TILE && row + first <= x.last; first += R) {
      Value sum[R][2] = {};
      HL_NO_UNROLL
      for (u32 step = first_step; step < steps; step += splits) {
        Bytes16 w[2], r[R];
        w[0] = weights.template chunk<Aligned>(columns[0], step);
        w[1] = weights.template chunk<Aligned>(columns[1], step);
        HL_UNROLL
        for (int m = 0; m < R; m++) r[m] = x.template chunk<Aligned>(x.line(row + first + m), step);
        HL_UNROLL
        for (int i = 0; i < 16 / Size; i++) {
          HL_UNROLL
          for (int j = 0; j < 2 * R; j++) {
            sum[j / 2][j % 2] = fma(S::get(r[j / 2], i), S::get(w[j % 2], i), sum[j / 2][j % 2]);
          }
        }
      }
      HL_UNROLL
      for (int j = 0; j < 2 * R; j++) {
        Value total = sum[j / 2][j % 2];
        total += shuffle_xor(total, 1);
        total += shuffle_xor(total, 2);
        if (thread_id() % 4 == 0) sums[(first + j / 2) * TILE_PITCH + thread_id() % WARP / 4 + j % 2 * 8] = total;
      }
    }
  }

  HL_METHOD void multiply(Value* sums) const {
    if constexpr (Size == 2) {
      if (x.aligned && weights.aligned) return multiply_on_tensor_cores<true, 4>(sums);
      multiply_on_tensor_cores<false, 2>(sums);
    } else if constexpr (Size == 4) {
      if (x.aligned && weights.aligned) return multiply_plainly<true, 8>(sums);
      multiply_plainly<false, 4>(sums);
    } else {
      multiply_plainly<false, 2>(sums);
    }
  }

  // Does this warp's share once the gate is open, and leaves its sums in the staging.
  HL_METHOD void run(const MatMul& t, u32 first_turn, Gate& gate) const {
    if (!gate.open && gate.task.wait_count && weights.aligned && row == 0) {
      HL_NO_UNROLL
      for (u32 j = first_step; j < TILE && first_turn + j <= weights.last; j += splits) {
        prefetch_range(weights.line(Order(t.epilogue()).column(first_turn + j)), (u32)smaller(weights.bytes, 8192ull));
      }
    }
    gate.pass();
    if (row <= x.last && first_turn <= weights.last) multiply((Value*)staging() + thread_id() / WARP * TILE * TILE_PITCH);
  }
};

// Where one sum of a unit lies, in the staging and in the result.
struct Outcome {
  u32 partial, splits, turn, column, index;
  bool exists;

  // The unit is `1 << wide_shift` columns wide.
  HL_METHOD Outcome(const MatMul& t, u32 product, u32 first_row, u32 first_turn, int wide_shift, u32 i) {
    u32 m = i >> wide_shift, j = i & ((1 << wide_shift) - 1), tile = j / TILE << t.tall_shift | m / TILE;
    partial = ((tile << t.split_shift) * TILE + m % TILE) * TILE_PITCH + j % TILE;
    splits = 1 << t.split_shift;
    turn = first_turn + j;
    column = Order(t.epilogue()).column(turn);
    index = (product * t.rows + first_row + m) * t.columns + column;
    exists = m < (u32)TILE << t.tall_shift && first_row + m < (u32)t.rows && turn < (u32)t.columns;
  }

  template <class Value>
  HL_METHOD Value sum() const {
    Value sum = 0;
    HL_UNROLL
    for (u32 s = 0; s < MAX_THREADS / WARP; s++) {
      if (s < splits) sum += ((const Value*)staging())[partial + s * TILE * TILE_PITCH];
    }
    return sum;
  }
};

// Stores a sum of any type but f64, and runs the epilogue. What it reads besides the sums is asked for
// before the barrier that brings those, if `first`. The whole block calls.
template <class Form>
HL_INLINE void finish_sum(const MatMul& t, int type, const Outcome& outcome, bool first) {
  const Operand* bias = t.bias();
  const Epilogue* epilogue = outcome.exists ? t.epilogue() : nullptr;
  char* to = element(type, *t.out(), outcome.index);
  float added = bias && outcome.exists ? load_narrow(type, element(type, *bias, outcome.column * bias->strides[0])) : 0;
  Ending<Form, Registers<Form, One>> ending(epilogue, {}, outcome.index);
  if (first) block_sync();
  float sum = outcome.exists ? round_to(type, outcome.sum<float>() + added) : 0;
  if (outcome.exists) store_narrow(type, to, sum);
  float partner = t.epilogue() && t.epilogue()->rotated != NO_INPUT ? shuffle_xor(sum, 1) : 0;
  ending.run(outcome.turn, sum, partner);
}

HL_INLINE void finish_double(const MatMul& t, const Outcome& outcome, bool first) {
  if (first) block_sync();
  if (!outcome.exists) return;
  const Operand* bias = t.bias();
  double added = bias ? *(const double*)element(*bias, outcome.column * bias->strides[0]) : 0;
  *(double*)element(*t.out(), outcome.index) = outcome.sum<double>() + added;
}

template <class Form>
HL_INLINE void run_mat_mul(int at, int tile) {
  constexpr int GIVEN = Form::input_of_kind(KIND_PRODUCT, NO_INPUT);
  const Header& task = header_at(at);
  const MatMul& t = body_of<MatMul>(task);
  int type = GIVEN == NO_INPUT ? t.out()->type : Form::input_type(GIVEN % MAX_INPUTS, 0);
  u32 warp = thread_id() / WARP, mine = warp >> t.split_shift, split = warp & ((1 << t.split_shift) - 1);
  int wide_shift = lowest_set_bit(block_threads() / WARP * TILE) - t.split_shift - t.tall_shift;
  u32 down = ((t.rows - 1) / TILE >> t.tall_shift) + 1, across = ((t.columns - 1) >> wide_shift) + 1;
  Gate gate(task);
  HL_NO_UNROLL
  for (u32 unit = tile; unit < t.units; unit += task.width) {
    u32 product = unit / (down * across);
    u32 first_row = unit % down * TILE << t.tall_shift, first_turn = unit / down % across << wide_shift;
    u32 row = first_row + (mine & ((1 << t.tall_shift) - 1)) * TILE, turn = first_turn + (mine >> t.tall_shift) * TILE;
    if (size_log2(type) == 1) {
      Tile<2>(t, product, row, turn, split).run(t, turn, gate);
    } else if (type == TYPE_F32) {
      Tile<4>(t, product, row, turn, split).run(t, turn, gate);
    } else if constexpr (!Form::KNOWN) {
      Tile<8>(t, product, row, turn, split).run(t, turn, gate);
    }
    u32 sums = smaller((u32)TILE << t.tall_shift, t.rows - first_row) << wide_shift;
    HL_NO_UNROLL
    for (u32 done = 0; done < sums; done += block_threads()) {
      Outcome outcome(t, product, first_row, first_turn, wide_shift, done + thread_id());
      if (type == TYPE_F64) {
        finish_double(t, outcome, done == 0);
      } else {
        finish_sum<Form>(t, type, outcome, done == 0);
      }
    }
    if (unit + task.width < t.units) block_sync();
  }
}
