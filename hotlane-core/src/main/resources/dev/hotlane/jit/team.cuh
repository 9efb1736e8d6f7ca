// The threads that work on one row together: one thread, a warp, or the whole block. The host picks
// the size from the shapes, and with it the order of every sum.
#pragma once
#include "lane.cuh"

struct Sum {
  HL_METHOD float operator()(float a, float b) const { return a + b; }
};

// Passes over NaN; the sums that follow a maximum bring it back.
struct Largest {
  HL_METHOD float operator()(float a, float b) const { return fmaxf(a, b); }
};

template <class T>
HL_INLINE T exchange(T value, int mask) {
  return shuffle_xor(value, mask);
}

// Combines the values of threads whose numbers differ in the bits from `low` up to, but without,
// `high`. As `combine` commutes, they all get the same bits.
template <class T, class Combine>
HL_INLINE T butterfly(T value, Combine combine, int low = 1, int high = WARP) {
  if constexpr (sizeof(T) > sizeof(float)) {
    HL_NO_UNROLL
    for (int mask = high / 2; mask >= low; mask /= 2) value = combine(value, exchange(value, mask));
  } else {
    HL_UNROLL
    for (int mask = WARP / 2; mask > 0; mask /= 2) {
      if (mask >= low && mask < high) value = combine(value, exchange(value, mask));
    }
  }
  return value;
}

struct Team {
  int size;
  int rank;   // Of this thread in its team.
  int index;  // Of this team in the block.
  int count;  // Teams in the block.
  int turn = 0;

  HL_METHOD explicit Team(int threads) : size(threads) {
    int shift = lowest_set_bit(threads);
    rank = thread_id() & (threads - 1);
    index = thread_id() >> shift;
    count = block_threads() >> shift;
  }

  HL_METHOD void sync() const {
    if (size > WARP) {
      block_sync();
    } else {
      warp_sync();
    }
  }

  // Gives every member the combination of all their values.
  template <class T, class Combine>
  HL_METHOD T reduce(T value, Combine combine) {
    static_assert(sizeof(T) <= 16, "two turns of 16 warps fill the scratch");
    if (size == 1) return value;
    value = butterfly(value, combine);
    if (size == WARP) return value;
    // Two buffers take turns, so one barrier is enough: nobody gets two barriers ahead.
    T* scratch = (T*)(arena() + TEAM_SCRATCH_AT + 256 * (turn++ & 1));
    int warps = size / WARP;
    if (rank % WARP == 0) scratch[rank / WARP] = value;
    block_sync();
    return butterfly(scratch[rank & (warps - 1)], combine, 1, warps);
  }
};
