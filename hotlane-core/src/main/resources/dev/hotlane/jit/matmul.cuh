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

template <int Type>
struct Summed {
  typedef float Sum;
  static HL_METHOD float get(const Bytes16& chunk, int i) { return as_float(chunk.word[i]); }
  static HL_METHOD float load(const char* at) { return load_narrow(Type, at); }
  static HL_METHOD float round(float sum) { return round_to(Type, sum); }
  static HL_METHOD void store(char* at, float sum) { store_narrow(Type, at, sum); }
};

template <>
struct Summed<TYPE_F64> {
  typedef double Sum;
  static HL_METHOD double get(const Bytes16& chunk, int i) {
    return as_double((u64)chunk.word[2 * i + 1] << 32 | chunk.word[2 * i]);
  }
  static HL_METHOD double load(const char* at) { return *(const double*)at; }
  static HL_METHOD double round(double sum) { return sum; }
  static HL_METHOD void store(char* at, double sum) { *(double*)at = sum; }
};

// The rows or the columns of one product. Thread 4g + q of a warp reads the q-th chunk of a step.
template <int Type>
struct Lines {
  static constexpr int SIZE = 1 << (TYPE_SIZE_LOG2 >> 2 * Type & 3), COUNT = 16 / SIZE;

  const char* base;
  u32 across, along, last, depth;
  bool aligned;

  HL_METHOD Lines(const MatMul& t, const Operand& from, u32 product, int lines, bool in_chunks)
      : base(element(Type, from, offset_of(product, t.batch(), t.batch_rank, from.strides))),
        across(from.strides[t.batch_rank]), along(from.strides[t.batch_rank + 1]), last(lines - 1),
        depth(t.depth), aligned(in_chunks) {}

  // A line past the last reads as the last, and its sums are dropped.
  HL_METHOD const char* line(u32 index) const { return base + (u64)(smaller(index, last) * across) * SIZE; }

  // Elements past the depth read as zero.
  template <bool Aligned>
  HL_METHOD Bytes16 chunk(const char* line, u32 step) const {
    u32 k = (4 * step + thread_id() % 4) * COUNT;
    Bytes16 chunk = {};
    if (Aligned || aligned) {
      if (k < depth) chunk = *(const Bytes16*)(line + (u64)k * SIZE);
      return chunk;
    }
    HL_UNROLL
    for (int i = 0; i < (SIZE == 2 ? 8 : 4); i++) {
      u32 at = k + (SIZE == 8 ? i / 2 : i);
      if (at >= depth) continue;
      const char* from = line + (u64)(at * along) * SIZE;
      if constexpr (SIZE == 2) {
        chunk.word[i / 2] |= (u32) * (const u16*)from << (i % 2 * 16);
      } else {
        chunk.word[i] = ((const u32*)from)[SIZE == 8 ? i % 2 : 0];
      }
    }
    return chunk;
  }
};

// One warp's share of one tile.
template <int Type>
struct Tile {
  typedef typename Summed<Type>::Sum Value;

  Lines<Type> x, weights;
  const char* columns[2];
  u32 row, first_step, steps, splits;
  bool tall;  // Whether it has more than 8 rows.

  HL_METHOD Tile(const MatMul& t, u32 product, u32 first_row, u32 first_turn, u32 split)
      : x(t, *t.x(), product, t.rows, t.x_aligned), weights(t, *t.weights(), product, t.columns, t.weights_aligned),
        row(first_row), first_step(split), steps(ceil_div(t.depth, STEP_BYTES / Lines<Type>::SIZE)),
        splits(1 << t.split_shift), tall(first_row + 8 < (u32)t.rows) {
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
        multiply_halves(Type == TYPE_BF16, w[u], r[u][0], upper);
        if (tall) multiply_halves(Type == TYPE_BF16, w[u], r[u][1], lower);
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
    typedef Summed<Type> S;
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
        for (int i = 0; i < Lines<Type>::COUNT; i++) {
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
    if constexpr (Lines<Type>::SIZE == 2) {
      if (x.aligned && weights.aligned) return multiply_on_tensor_cores<true, 4>(sums);
      multiply_on_tensor_cores<false, 2>(sums);
    } else if constexpr (Type == TYPE_F32) {
      if (x.aligned && weights.aligned) return multiply_plainly<true, 8>(sums);
      multiply_plainly<false, 8>(sums);
    } else {
      multiply_plainly<false, 4>(sums);
    }
  }

  // The warps that share this tile's columns share their prefetching too.
  HL_METHOD void prefetch(const MatMul& t, u32 first_turn) const {
    u32 bytes = smaller((u32)t.depth, 4096u) * Lines<Type>::SIZE;
    for (u32 j = first_step; j < TILE && first_turn + j <= weights.last; j += splits) {
      prefetch_range(weights.line(Order(t.epilogue()).column(first_turn + j)), bytes);
    }
  }
};

// Adds up the warps' sums for a unit that is `1 << wide_shift` columns wide, and stores them.
template <int Type, class Form>
HL_INLINE void finish_unit(const MatMul& t, u32 product, u32 first_row, u32 first_turn, int wide_shift) {
  typedef Summed<Type> S;
  typedef typename S::Sum Value;
  const Operand* bias = t.bias();
  u32 rows = smaller((u32)TILE << t.tall_shift, t.rows - first_row);
  for (u32 i = thread_id(); (i & ~(WARP - 1)) < rows << wide_shift; i += block_threads()) {
    u32 m = i >> wide_shift, j = i & ((1 << wide_shift) - 1), turn = first_turn + j;
    u32 column = Order(t.epilogue()).column(turn), index = (product * t.rows + first_row + m) * t.columns + column;
    bool mine = m < rows && turn < (u32)t.columns;
    Value sum = 0;
    if (mine) {
      Value added = bias ? S::load(element(Type, *bias, column * bias->strides[0])) : 0;
      u32 tile = j / TILE << t.tall_shift | m / TILE;
      const Value* part = (const Value*)staging() + ((tile << t.split_shift) * TILE + m % TILE) * TILE_PITCH + j % TILE;
      HL_UNROLL
      for (int s = 0; s < MAX_THREADS / WARP; s++) {
        if (s >> t.split_shift == 0) sum += part[s * TILE * TILE_PITCH];
      }
      sum = S::round(sum + added);
      S::store(element(Type, *t.out(), index), sum);
    }
    if constexpr (Type != TYPE_F64) {
      if (!t.epilogue()) continue;
      float partner = t.epilogue()->rotated == NO_INPUT ? 0 : shuffle_xor(sum, 1);
      if (mine) run_epilogue<Form>(*t.epilogue(), Registers<Form, One>(), index, turn, sum, partner);
    }
  }
}

template <int Type, class Form>
HL_INLINE void multiply_as(int at, int tile) {
  const Header& task = header_at(at);
  const MatMul& t = body_of<MatMul>(task);
  u32 warp = thread_id() / WARP, mine = warp >> t.split_shift;
  int wide_shift = lowest_set_bit(block_threads() / WARP * TILE) - t.split_shift - t.tall_shift;
  u32 down = ((t.rows - 1) / TILE >> t.tall_shift) + 1, across = ((t.columns - 1) >> wide_shift) + 1;
  Gate gate(task);
  for (u32 unit = tile; unit < t.units; unit += task.width) {
    u32 product = unit / (down * across);
    u32 first_row = unit % down * TILE << t.tall_shift, first_turn = unit / down % across << wide_shift;
    u32 row = first_row + (mine & ((1 << t.tall_shift) - 1)) * TILE, turn = first_turn + (mine >> t.tall_shift) * TILE;
    Tile<Type> work(t, product, row, turn, warp & ((1 << t.split_shift) - 1));
    if (!gate.open && task.wait_count && t.weights_aligned && row == 0) work.prefetch(t, turn);
    gate.pass();
    if (row < (u32)t.rows && turn < (u32)t.columns) {
      work.multiply((typename Summed<Type>::Sum*)staging() + warp * TILE * TILE_PITCH);
    }
    block_sync();
    finish_unit<Type, Form>(t, product, first_row, first_turn, wide_shift);
    if (unit + task.width < t.units) block_sync();
  }
}

template <class Form>
HL_INLINE void run_mat_mul(int at, int tile) {
  constexpr int GIVEN = Form::input_of_kind(KIND_PRODUCT, NO_INPUT);
  int type = body_of<MatMul>(header_at(at)).out()->type;
  if (GIVEN != NO_INPUT) type = Form::input_type(GIVEN % MAX_INPUTS, type);
  if (type == TYPE_BF16) {
    multiply_as<TYPE_BF16, Form>(at, tile);
  } else if (type == TYPE_F16) {
    multiply_as<TYPE_F16, Form>(at, tile);
  } else if (type == TYPE_F32) {
    multiply_as<TYPE_F32, Form>(at, tile);
  } else if constexpr (!Form::KNOWN) {
    multiply_as<TYPE_F64, Form>(at, tile);
  }
}
