// Copies between device memory and the host's staging.
#pragma once
#include "lane.cuh"

template <class Unit>
HL_INLINE void copy_units(char* to, const char* from, u32 begin, u32 end) {
  u32 step = block_threads();
  for (u32 i = begin + thread_id(); i < end; i += 4 * step) {
    Unit units[4] = {};
    HL_UNROLL
    for (int v = 0; v < 4; v++) {
      if (i + v * step < end) units[v] = load_fresh((const Unit*)from + i + v * step);
    }
    HL_UNROLL
    for (int v = 0; v < 4; v++) {
      if (i + v * step < end) ((Unit*)to)[i + v * step] = units[v];
    }
  }
}

// Copies bytes to or from host memory. The two addresses are equal modulo 16.
HL_INLINE void run_transfer(int at, int tile) {
  const Header& task = header_at(at);
  const Transfer& t = body_of<Transfer>(task);
  char* to = (char*)t.to;
  const char* from = (const char*)t.from;
  int head = smaller((int)(0 - t.from) & 15, t.bytes), units = (t.bytes - head) / 16;
  Share share(units, task.width, tile, WARP);
  await_inputs(task);
  copy_units<Bytes16>(to + head, from + head, share.begin, share.end);
  if (tile == 0) {
    copy_units<u8>(to, from, 0, head);
    copy_units<u8>(to, from, head + units * 16, t.bytes);
  }
}

// Sends each word of a few bytes with a flag beside it, in one store. So the host needs no fence to
// see them arrive, and does not wait for the task to be retired.
HL_INLINE void run_small_read(int at, int) {
  const Header& task = header_at(at);
  const Transfer& t = body_of<Transfer>(task);
  await_inputs(task);
  if (4 * thread_id() < t.bytes && !lane_state().stuck) {
    store_relaxed((u64*)t.to + thread_id(), 1ull << 32 | ((const u32*)t.from)[thread_id()]);
  }
}
