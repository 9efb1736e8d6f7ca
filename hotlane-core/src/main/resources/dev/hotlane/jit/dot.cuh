// The sums of a product with one row, which lies in the staging.
//
// A lane sums a few tiles of 16 columns at a time. The warps of a tile take the depth in turn, 128
// bytes each, and their sums are added in the order of the warps. That is so whatever the layout.
#pragma once
#include "epilogue.cuh"

constexpr int PARTIALS_AT = 0;
constexpr int PLACES_AT = PARTIALS_AT + MAX_THREADS / WARP * TILE * 4, PLACES_BYTES = 64 * SUMS;
constexpr int EPILOGUE_REGISTERS_END = PLACES_AT + PLACES_BYTES + MAX_REGISTERS * ArenaRegisters<One, SUMS>::BYTES_EACH;
constexpr int X_AT = EPILOGUE_REGISTERS_END;

HL_INLINE u32 row_bytes(const MatVec& t) { return ((t.depth << size_log2(t.weights()->type)) + 15) & ~15; }

// Where a unit lies. Its columns are those of the turns from `first` on.
struct Unit {
  u32 product;
  u32 first;
  u32 columns;
  const char* weights;
  u64 pitch;
  Order order;

  HL_METHOD Unit(const MatVec& t, u32 unit) : order(t.epilogue()) {
    const Operand& w = *t.weights();
    product = t.units_each > unit ? 0 : unit / t.units_each;
    first = (unit - product * t.units_each) * t.span;
    columns = smaller((u32)t.span, t.columns - first);
    weights = element(w, offset_of(product, t.batch(), t.batch_rank, w.strides));
    pitch = (u64)w.strides[t.batch_rank] << size_log2(w.type);
  }

  // A column past the last reads as the last, and its sum is dropped.
  HL_METHOD const char* column(u32 j) const { return weights + order.column(first + smaller(j, columns - 1)) * pitch; }
};

// One thread's share. It holds four chunks of each of two columns, and asks for the next chunk as
// soon as it has used one. So the first can be fetched before the wait, and the rest stream.
template <bool Aligned>
struct Dot {
  static constexpr int HELD = 4;

  Bytes16 held[HELD][2] = {};  // Left unset, they would count as live throughout the kernel.
  const char* columns[2];
  u32 tile, start, round, bytes;
  u32 stride, depth_bytes;
  int type;
  float* partial;

  HL_METHOD Dot(const MatVec& t, int element_type)
      : round(128 * t.splits), bytes(row_bytes(t)), stride(t.weights()->strides[t.batch_rank + 1]),
        depth_bytes(t.depth << size_log2(element_type)), type(element_type) {
    u32 warp = thread_id() / WARP, split = warp / t.tiles;
    tile = warp - split * t.tiles;
    start = split < t.splits ? 128 * split : bytes;
    partial = (float*)(staging() + PARTIALS_AT) + warp * TILE + thread_id() % WARP / 4;
  }

  HL_METHOD void aim(const Unit& unit, u32 done) {
    columns[0] = unit.column(done + tile * TILE + thread_id() % WARP / 4);
    columns[1] = unit.column(done + tile * TILE + thread_id() % WARP / 4 + 8);
  }

  // Where the warp's chunks begin that go into `held[u]`.
  HL_METHOD u32 place(u32 trip, int u) const { return trip + u / 2 * round + u % 2 * 64; }

  HL_METHOD void request(u32 trip, int u) {
    u32 at = place(trip, u) + thread_id() % 4 * 16;
    HL_UNROLL
    for (int c = 0; c < 2; c++) {
      if constexpr (Aligned) {
        held[u][c] = {};
        if (at < bytes) held[u][c] = load_fresh((const Bytes16*)(columns[c] + at));
      } else {
        held[u][c] = type == TYPE_F32 ? gather_chunk<4>(columns[c], stride, at, depth_bytes)
                                      : gather_chunk<2>(columns[c], stride, at, depth_bytes);
      }
    }
  }

  HL_METHOD void request_first() {
    if constexpr (Aligned) {
      HL_UNROLL
      for (int u = 0; u < HELD; u++) request(start, u);
    }
  }

  // Leaves the warp's sums among the partials.
  HL_METHOD void sum() {
    float sums[4] = {};
    HL_NO_UNROLL
    for (u32 trip = start; trip < bytes; trip += 2 * round) {
      Bytes16 x[HELD] = {};
      HL_UNROLL
      for (int u = 0; u < HELD; u++) {
        u32 at = place(trip, u) + thread_id() % 4 * 16;
        if (at < bytes) x[u] = *(const Bytes16*)(staging() + X_AT + at);
        if (!Aligned) request(trip, u);
      }
      HL_UNROLL
      for (int u = 0; u < HELD; u++) {
        if (type == TYPE_F32) {
          HL_UNROLL
          for (int i = 0; i < 8; i++) {
            sums[i % 2 * 2] = fmaf(as_float(held[u][i % 2].word[i / 2]), as_float(x[u].word[i / 2]), sums[i % 2 * 2]);
          }
        } else {
          multiply_halves(type == TYPE_BF16, held[u], x[u], sums);
        }
        if (Aligned && trip + 2 * round < bytes) request(trip + 2 * round, u);
      }
    }
    HL_UNROLL
    for (int c = 0; c < 2; c++) {
      float sum = sums[2 * c];
      if (type == TYPE_F32) {
        sum += shuffle_xor(sum, 1);
        sum += shuffle_xor(sum, 2);
      }
      if (thread_id() % 4 == 0) partial[8 * c] = sum;
    }
  }
};

// The sum for one of the columns that were summed at a time.
HL_INLINE float add_partials(int splits, int tiles, int slot) {
  const float* partials = (const float*)(staging() + PARTIALS_AT) + slot;
  float parts[MAX_THREADS / WARP], sum = 0;
  HL_UNROLL
  for (int s = 0; s < MAX_THREADS / WARP; s++) parts[s] = s < splits ? partials[s * tiles * TILE] : 0;
  HL_UNROLL
  for (int s = 0; s < MAX_THREADS / WARP; s += 4) sum += (parts[s] + parts[s + 1]) + (parts[s + 2] + parts[s + 3]);
  return sum;
}
