// The sums of a product with one row. The row lies in the staging; so will the sums.
//
// Each sum is taken in one order whatever the layout: the depth is cut into chunks of 16 bytes,
// chunk c is added to partial sum c % 32, and a butterfly joins the 32.
#pragma once
#include "epilogue.cuh"
#include "team.cuh"

constexpr int PARTIAL_PITCH = WARP + 1;
constexpr int SUMS_AT = 0;
constexpr int PARTIALS_AT = SUMS_AT + SUMS * 4;
constexpr int X_AT = PARTIALS_AT + MAX_THREADS / WARP * PARTIAL_PITCH * 4;
static_assert(X_AT % 16 == 0, "the row is read 16 bytes at a time");

// The weights of a run of columns, from the turn `first` on.
struct Columns {
  const char* base;
  u64 pitch;
  u32 first;
  Order order;

  HL_METHOD const char* operator[](u32 j) const { return base + order.column(first + j) * pitch; }
  HL_METHOD Columns from(u32 j) const { return {base, pitch, first + j, order}; }
};

// A warp for each column. It takes `C` columns and `U` chunks a thread at a time, to keep enough
// loads in flight. The weights are aligned, with neighbours along the depth.
template <int Type, int C, int U>
HL_INLINE void dot_aligned(const Columns& weights, int columns, int chunks) {
  const Bytes16* x = (const Bytes16*)(staging() + X_AT);
  float* sums = (float*)(staging() + SUMS_AT);
  int lane = thread_id() % WARP, warps = block_threads() / WARP;
  for (int j = thread_id() / WARP; j < columns; j += C * warps) {
    float sum[C] = {};
    const Bytes16* column[C];
    HL_UNROLL
    for (int c = 0; c < C; c++) column[c] = (const Bytes16*)weights[smaller(j + c * warps, columns - 1)];
    HL_NO_UNROLL
    for (int first = lane; first < chunks; first += U * WARP) {
      Bytes16 w[U][C] = {};
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        HL_UNROLL
        for (int c = 0; c < C; c++) {
          if (first + u * WARP < chunks) w[u][c] = column[c][first + u * WARP];
        }
      }
      HL_UNROLL
      for (int u = 0; u < U; u++) {
        if (first + u * WARP >= chunks) break;
        Bytes16 row = x[first + u * WARP];
        HL_UNROLL
        for (int i = 0; i < Packed<Type>::COUNT; i++) {
          HL_UNROLL
          for (int c = 0; c < C; c++) {
            sum[c] = fmaf(Packed<Type>::get(w[u][c], i), Packed<Type>::get(row, i), sum[c]);
          }
        }
      }
    }
    HL_UNROLL
    for (int c = 0; c < C; c++) sum[c] = butterfly(sum[c], Sum());
    HL_UNROLL
    for (int c = 0; c < C; c++) {
      if (lane == 0 && j + c * warps < columns) sums[j + c * warps] = sum[c];
    }
  }
}

template <int Type>
HL_INLINE void dot_aligned(const Columns& weights, int columns, int chunks) {
  int warps = block_threads() / WARP;
  if (columns > 2 * warps) {
    dot_aligned<Type, 4, 4>(weights, columns, chunks);
  } else if (columns > warps) {
    dot_aligned<Type, 2, 4>(weights, columns, chunks);
  } else {
    dot_aligned<Type, 1, 8>(weights, columns, chunks);
  }
}

// Any strides. Neighbouring threads take neighbouring columns, which suits [depth, columns] weights.
template <int Type>
HL_INLINE void dot_strided(const Columns& weights, u64 step, int columns, int depth) {
  constexpr int N = Packed<Type>::COUNT;
  const Bytes16* x = (const Bytes16*)(staging() + X_AT);
  float* sums = (float*)(staging() + SUMS_AT);
  float* partials = (float*)(staging() + PARTIALS_AT);
  int warps = block_threads() / WARP, chunks = ceil_div(depth, N);
  int partial = thread_id() / warps, mine = thread_id() % warps, warp = thread_id() / WARP;
  for (int j = 0; j < columns; j += warps) {
    const char* column = weights[smaller(j + mine, columns - 1)];
    float sum = 0;
    for (int first = partial; first < chunks; first += 2 * WARP) {
      u32 w[2][N];
      HL_UNROLL
      for (int i = 0; i < 2 * N; i++) {
        const char* at = column + smaller((first + i / N * WARP) * N + i % N, depth - 1) * step;
        w[i / N][i % N] = Type == TYPE_F32 ? *(const u32*)at : *(const u16*)at;
      }
      HL_UNROLL
      for (int u = 0; u < 2; u++) {
        int chunk = first + u * WARP;
        Bytes16 row = x[smaller(chunk, chunks - 1)];
        HL_UNROLL
        for (int i = 0; i < N; i++) {
          if (chunk * N + i >= depth) break;
          sum = fmaf(decode_narrow(Type, w[u][i]), Packed<Type>::get(row, i), sum);
        }
      }
    }
    partials[mine * PARTIAL_PITCH + partial] = sum;
    block_sync();
    sum = butterfly(partials[warp * PARTIAL_PITCH + thread_id() % WARP], Sum());
    if (thread_id() % WARP == 0 && j + warp < columns) sums[j + warp] = sum;
    block_sync();
  }
}
