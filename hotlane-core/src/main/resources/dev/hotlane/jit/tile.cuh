// One warp's share of a product with several rows.
//
// It sums a tile of 16 or 8 rows by 16 columns, straight from memory, in steps of 64 bytes of depth. `splits`
// warps share a tile by taking the steps in turn, and each leaves its sums in its own part of the staging.
#pragma once
#include "epilogue.cuh"
#include "normedrows.cuh"

constexpr int STEP_BYTES = 64;
constexpr int TILE_PITCH = TILE + 1;
constexpr int TILE_BYTES = TILE * TILE_PITCH * 8;
static_assert(MAX_THREADS / WARP * TILE_BYTES + MAX_REGISTERS * ArenaRegisters<One>::BYTES_EACH <= WORKSPACE_BYTES,
              "sums of f64 and an epilogue's registers must fit");
static_assert(MAX_THREADS / WARP * TILE_BYTES <= NormedRows::AT, "so must normalised rows, in the registers' place");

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

// The rows or the columns of one product.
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

  // The q-th chunk of a step. Elements past the depth read as zero.
  template <bool Aligned, class Load>
  HL_METHOD Bytes16 chunk(const char* line, u32 step, u32 q, Load load) const {
    u64 at = (u64)step * STEP_BYTES + q * 16;
    if (!Aligned && !aligned) return gather_chunk<Size>(line, along, at, bytes);
    Bytes16 chunk = {};
    if (at < bytes) chunk = load((const Bytes16*)(line + at));
    return chunk;
  }
};

// A thread loads the q-th chunk of each step, of rows and of columns g and g + 8.
template <int Size>
struct Tile {
  typedef typename Summed<Size>::Sum Value;

  Lines<Size> x, weights;
  const char *rows[2], *columns[2];
  u32 g, q, row, first_step, steps, splits;
  u64 policy;
  bool bfloat;
  bool tall;  // Whether it has more than 8 rows.

  HL_METHOD Tile(const MatMul& t, u32 product, u32 first_row, u32 end_row, u32 first_turn, u32 split)
      : x(t, *t.x(), product, end_row, t.x_aligned), weights(t, *t.weights(), product, t.columns, t.weights_aligned),
        row(first_row), first_step(split), steps(ceil_div(t.depth, STEP_BYTES / Size)),
        splits(1 << t.split_shift), policy(cache_policy(t.passing)), bfloat(t.out()->type == TYPE_BF16),
        tall(first_row + 8 < end_row) {
    // The tensor cores want thread 4g + q. Shared memory is twice as quick if neighbours read the same.
    u32 me = (u32)thread_id() % WARP;
    g = Size == 2 ? me / 4 : me / 8 * 2 + me % 2;
    q = Size == 2 ? me % 4 : me / 2 % 4;
    if (row > x.last || first_turn > weights.last) first_step = steps;
    Order order(t.epilogue());
    HL_UNROLL
    for (int i = 0; i < 2; i++) {
      rows[i] = t.normalization() ? NormedRows{t}.row(smaller(g + 8 * i, x.last - row)) : x.line(row + g + 8 * i);
      columns[i] = weights.line(order.column(first_turn + g + 8 * i));
    }
  }

  // Calls `use(columns' chunks, rows' chunks)` for each of this warp's steps, with `U` in flight. The
  // first weights are asked for before `open(Aligned)`, which the whole block calls.
  template <bool Aligned, int U, class Open, class Use>
  HL_METHOD void each_step(Open open, Use use) const {
    auto of_weights = [&](const Bytes16* at) { return load_weights(at, policy); };
    auto of_rows = [](const Bytes16* at) { return *at; };
    u32 step = first_step;
    HL_NO_UNROLL
    do {
      Bytes16 w[U][2], r[U][2] = {};
      HL_UNROLL
      for (int i = 0; i < 2 * U; i++) w[i / 2][i % 2] = weights.template chunk<Aligned>(columns[i % 2], step + i / 2 * splits, q, of_weights);
      if (step == first_step) open(Aligned);
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        r[u][0] = x.template chunk<Aligned>(rows[0], step + u * splits, q, of_rows);
        if (tall) r[u][1] = x.template chunk<Aligned>(rows[1], step + u * splits, q, of_rows);
      }
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        if (step + u * splits < steps) use(w[u], r[u]);
      }
      step += U * splits;
    } while (step < steps);
  }

  template <bool Aligned, int U, class Open>
  HL_METHOD void multiply_on_tensor_cores(Open open, float* sums) const {
    float upper[4] = {}, lower[4] = {};
    each_step<Aligned, U>(open, [&](const Bytes16(&w)[2], const Bytes16(&r)[2]) {
      multiply_halves(bfloat, w, r[0], upper);
      if (tall) multiply_halves(bfloat, w, r[1], lower);
    });
    HL_UNROLL
    for (int i = 0; i < 4; i++) {
      float* at = sums + (2 * q + i % 2) * TILE_PITCH + g + i / 2 * 8;
      at[0] = upper[i];
      at[8 * TILE_PITCH] = lower[i];
    }
  }

  // A thread sums its chunks of two columns with every row. The rows' chunks reach it through the place
  // of the sums, in two buffers that take turns.
  template <bool Aligned, int U, class Open>
  HL_METHOD void multiply_plainly(Open open, Value* sums) const {
    typedef Summed<Size> S;
    constexpr int BUFFER = TILE * STEP_BYTES / 16;
    static_assert(2 * BUFFER * 16 <= TILE_BYTES, "they must fit");
    Value sum[TILE][2] = {};
    u32 buffer = 0;
    each_step<Aligned, U>(open, [&](const Bytes16(&w)[2], const Bytes16(&r)[2]) {
      Bytes16* chunks = (Bytes16*)sums + (buffer ^= BUFFER) + q;
      chunks[4 * g] = r[0];
      chunks[4 * (g + 8)] = r[1];
      warp_sync();
      HL_UNROLL
      for (int m = 0; m < TILE; m++) {
        if (m == 8 && !tall) break;
        Bytes16 chunk = chunks[4 * m];
        HL_UNROLL
        for (int i = 0; i < 32 / Size; i++) sum[m][i % 2] = fma(S::get(chunk, i / 2), S::get(w[i % 2], i / 2), sum[m][i % 2]);
      }
    });
    join_halves<8>(sum, q & 1, 2);
    join_halves<4>(sum, q & 2, 4);
    warp_sync();
    HL_UNROLL
    for (int i = 0; i < 8; i++) sums[(q % 2 * 8 + q / 2 * 4 + i / 2) * TILE_PITCH + g + i % 2 * 8] = sum[i / 2][i % 2];
  }

  // Two threads add up their sums of twice so many rows, and each keeps one half, in its first rows.
  template <int Rows>
  static HL_METHOD void join_halves(Value (&sum)[TILE][2], bool second, int partner) {
    HL_UNROLL
    for (int i = 0; i < 2 * Rows; i++) {
      Value low = sum[i / 2][i % 2], high = sum[Rows + i / 2][i % 2];
      sum[i / 2][i % 2] = (second ? high : low) + shuffle_xor(second ? low : high, partner);
    }
  }

  // Does this warp's share, and leaves its sums in the staging. The rows are read only after `open()`.
  template <class Open>
  HL_METHOD void multiply(Open open) const {
    Value* sums = (Value*)(staging() + thread_id() / WARP * TILE_BYTES);
    if constexpr (Size == 2) {
      if (x.aligned && weights.aligned) return multiply_on_tensor_cores<true, 4>(open, sums);
      multiply_on_tensor_cores<false, 2>(open, sums);
    } else {
      if (Size == 4 && x.aligned && weights.aligned) return multiply_plainly<true, 3>(open, sums);
      multiply_plainly<false, 1>(open, sums);
    }
  }
};
