// Sums and means of rows that lie side by side in memory, as the columns of a matrix do.
//
// It gives the bits of reduce.cuh, whose threads it plays one after another. A unit is one part of
// 32 rows, and each thread of a warp takes one of those rows, so that a warp's loads are neighbours.
#pragma once
#include "reduce.cuh"

constexpr int PLAYED_PITCH = WARP + 1;
static_assert(MAX_THREADS * PLAYED_PITCH * 4 <= WORKSPACE_BYTES, "a sum for each thread and row must fit");

// What the thread of that rank in a team would have summed of a row.
template <int Type>
HL_INLINE float play_thread(const char* row, u64 pitch, u32 rank, u32 team, Share part) {
  constexpr int U = 4;
  float total = 0;
  HL_NO_UNROLL
  for (u32 k = part.begin + 4 * rank; k < part.end; k += 4 * U * team) {
    u32 words[U][4] = {};
    HL_UNROLL
    for (int i = 0; i < 4 * U; i++) {
      u32 position = k + i / 4 * 4 * team + i % 4;
      const char* at = row + position * pitch;
      if (position < part.end) words[i / 4][i % 4] = Type == TYPE_F32 ? *(const u32*)at : *(const u16*)at;
    }
    HL_UNROLL
    for (int u = 0; u < U; u++) {
      float four = 0;  // No sum from zero is minus zero, so zeros past the end change nothing.
      HL_UNROLL
      for (int v = 0; v < 4; v++) four += decode_narrow(Type, words[u][v]);
      total += four;
    }
  }
  return total;
}

// The butterflies of `Team::reduce`, by one warp, over the sums of one row.
HL_INLINE float join_played(const float* sums, int team) {
  int lane = thread_id() % WARP, warps = team / WARP;
  float mine = 0;
  for (int w = 0; w < warps; w++) {
    float sum = butterfly(sums[(w * WARP + lane) * PLAYED_PITCH], Sum());
    if ((lane & (warps - 1)) == w) mine = sum;
  }
  return butterfly(mine, Sum(), 1, warps);
}

HL_INLINE void run_sum_across(int at, int tile) {
  const Header& task = header_at(at);
  const Reduce& t = body_of<Reduce>(task);
  const Expression& e = *t.value();
  const Operand& in = *e.inputs();
  float* sums = (float*)staging();
  u32 lane = thread_id() % WARP, warp = thread_id() / WARP, warps = block_threads() / WARP;
  u64 pitch = (u64)in.strides[e.rank - 1] << size_log2(in.type);
  await_inputs(task);
  for (u32 unit = tile; unit < (u32)ceil_div(t.rows, WARP) * t.parts; unit += task.width) {
    u32 first = unit / t.parts * WARP, number = unit % t.parts;
    const char* row = element(in, offset_of(smaller(first + lane, t.rows - 1u) * t.length, e, in));
    Share part(t.length, t.parts, number, 4);
    for (u32 rank = warp; rank < t.team; rank += warps) {
      sums[rank * PLAYED_PITCH + lane] = in.type == TYPE_F32    ? play_thread<TYPE_F32>(row, pitch, rank, t.team, part)
                                         : in.type == TYPE_BF16 ? play_thread<TYPE_BF16>(row, pitch, rank, t.team, part)
                                                                : play_thread<TYPE_F16>(row, pitch, rank, t.team, part);
    }
    block_sync();
    for (u32 r = warp; r < WARP && first + r < (u32)t.rows; r += warps) {
      Partial<float> total = {join_played(sums + r, t.team), 0};
      if (lane != 0) continue;
      if (t.parts > 1) {
        partial_of<float>(t, (first + r) * t.parts + number) = total;
      } else {
        finish(t, first + r, total);
      }
    }
    block_sync();
  }
}
