// The relay: block 0, the only one that talks to the host. Ring.java describes the protocol.
//
// Its first warp alone polls host memory. It copies slots to the device's ring and releases
// `forwarded`, and it decides when to park. Its second warp watches the counters, retires slots in
// order, and stores `retired` for the host. Where a retired task may have stored in host memory,
// that store is a release, which carries the task's own along. Results in device memory need none:
// whatever the host then submits reaches the lanes through the first warp, after `state.retired`.
#pragma once
#include "lane.cuh"

// Shared by the two warps. Each word has one writer.
struct RelayState {
  u32 forwarded;
  u32 closing;
  u32 retired;
  u32 stuck;
  u32 targets[MAX_AHEAD];  // Of each slot's counter, plus 1 if its task may store on the host.
};

HL_INLINE RelayState& relay_state() { return *(RelayState*)staging(); }

// One word tells the lanes of this stay how far they may go, and whether that is the end.
HL_INLINE u64 forwarded_word(const Launch& launch, u32 position, bool closing) {
  return (u64)(launch.stay << 1 | closing) << 32 | position;
}

// A value that the first thread reads, for the whole warp to branch on.
template <class Read>
HL_INLINE auto warp_reads(Read read) -> decltype(read()) {
  decltype(read()) value = thread_id() % WARP == 0 ? read() : 0;
  warp_sync();
  return from_first_thread(value);
}

// The position of the lane that is furthest behind in reading the device's ring.
HL_INLINE u32 slowest_lane(const Launch& launch, u32 forwarded) {
  u32 behind = 0;
  for (u32 lane = thread_id(); lane < launch.lanes; lane += WARP) {
    u32 distance = forwarded - acquire_device((const u32*)launch.cursors + lane);
    behind = distance > behind ? distance : behind;
  }
  for (int mask = WARP / 2; mask > 0; mask /= 2) {
    u32 other = shuffle_xor(behind, mask);
    behind = other > behind ? other : behind;
  }
  warp_sync();
  return forwarded - behind;
}

// Up to a warp's worth of slots, fetched from the host in one trip over the bus.
struct Cargo {
  static constexpr int CHUNKS = SLOT_BYTES / 16;

  Bytes16 chunks[CHUNKS] = {};
  u64 mark = 0;

  static HL_METHOD u32 place(const Launch& launch, u32 position, int i) {
    return (position * CHUNKS + i * WARP + thread_id()) & (launch.capacity * CHUNKS - 1);
  }
  static HL_METHOD bool holds(u32 count, int i) { return (u32)(i * WARP + thread_id()) < count * CHUNKS; }

  HL_METHOD void request(const Launch& launch, u32 position, u32 count) {
    HL_UNROLL
    for (int i = 0; i < CHUNKS; i++) {
      if (holds(count, i)) chunks[i] = load_fresh((const Bytes16*)launch.host_slots + place(launch, position, i));
    }
    u32 slot = (position + thread_id()) & (launch.capacity - 1);
    if ((u32)thread_id() < count) mark = load_fresh((const u64*)launch.host_marks + slot);
  }

  // Whether any of the first `count` slots, at most EARLY_SLOTS, was read before it was written.
  HL_METHOD bool has_gaps(u32 count) const {
    bool gap = (u32)thread_id() < count && (u32)(mark >> 32) == CLEARED;
    HL_UNROLL
    for (int i = 0; i * WARP < EARLY_SLOTS * CHUNKS; i++) {
      gap |= holds(count, i) && (chunks[i].word[1] == CLEARED || chunks[i].word[3] == CLEARED);
    }
    return ballot(gap) != 0;
  }

  // Stores slots in the device's ring. Returns how many count, stopping after one that is marked as
  // a cut, or before a task whose operator cannot be run: the host runs that.
  HL_METHOD u32 unload(const Launch& launch, u32 position, u32 count, bool& cut) const {
    HL_UNROLL
    for (int i = 0; i < CHUNKS; i++) {
      if (holds(count, i)) ((Bytes16*)launch.slots)[place(launch, position, i)] = chunks[i];
    }
    u32 me = thread_id();
    Mark mine = {me < count ? (u32)mark : 0, me < count ? (u32)(mark >> 32) : 0};
    bool refused = mine.operation >= OPERATOR_COUNT || !(launch.runnable >> mine.operation & 1);
    if (me < count && !refused) {
      relay_state().targets[(position + me) % MAX_AHEAD] =
          (mine.target & ~MARK_CUT) | (OPERATORS_THAT_STORE_ON_HOST >> mine.operation & 1);
    }
    u32 stops = ballot(refused || (mine.target & MARK_CUT));
    warp_sync();
    if (stops == 0) return count;
    cut = true;
    int first = lowest_set_bit(stops);
    if (!(ballot(refused) >> first & 1)) return first + 1;
    if (me == 0) release_system(&((HostControl*)launch.host_control)->refused, launch.stay);
    return first;
  }
};

HL_INLINE void forward(const Launch& launch) {
  constexpr u64 EAGER_NANOS = 100000;  // After this long with nothing to do, polling backs off.
  RelayState& state = relay_state();
  const HostControl& host = *(const HostControl*)launch.host_control;
  u32 forwarded = launch.start, tail = launch.start, slowest = launch.start, cleared = 0;
  u32 ahead = smaller(launch.capacity, (u32)MAX_AHEAD);
  u64 began = warp_reads(now_nanos), busy = began;
  bool closing = false;
  while (!closing) {
    Cargo cargo;
    u32 early = tail == forwarded ? cleared : 0;
    cargo.request(launch, forwarded, early);
    u64 now = warp_reads(now_nanos);
    closing = warp_reads([&] { return acquire_block(&state.stuck); });
    if (tail == forwarded) {
      u64 commit = warp_reads([&] { return acquire_system(&host.commit); });
      tail = (u32)commit;
      cleared = (u32)(commit >> 32);
    }
    u32 retired = warp_reads([&] { return acquire_block(&state.retired); });
    u32 count = smaller(smaller(tail - forwarded, retired + ahead - forwarded), (u32)WARP);
    if (count > slowest + launch.capacity - forwarded) {
      slowest = slowest_lane(launch, forwarded);
      count = smaller(count, slowest + launch.capacity - forwarded);
    }
    if (count > 0) {
      if (count > early || cargo.has_gaps(count)) cargo.request(launch, forwarded, count);
      forwarded += cargo.unload(launch, forwarded, count, closing);
    }

    if (retired != tail) busy = now;
    closing |= now - busy > launch.idle_nanos;
    closing |= now - began > launch.stay_nanos && retired != launch.start;
    if (thread_id() == 0 && (count > 0 || closing)) {
      release_device(&control_of(launch).forwarded, forwarded_word(launch, forwarded, closing));
      release_block(&state.forwarded, forwarded);
      if (closing) release_block(&state.closing, 1);
    }
    if (now - busy > EAGER_NANOS) sleep_nanos(1000);
    spin();
  }
}

// Passes the finished slots among the next `pending`, and tells the host. Returns how many.
HL_INLINE u32 retire_some(const Launch& launch, u32 retired, u32 pending) {
  RelayState& state = relay_state();
  u32 me = thread_id() % WARP, slot = retired + me;
  u32 target = me < pending ? state.targets[slot % MAX_AHEAD] : 0;
  bool done = me < pending && reached(acquire_device(counter_of(launch, slot & (launch.capacity - 1))), target & ~1u);
  u32 undone = ballot(!done);
  u32 count = undone ? lowest_set_bit(undone) : WARP;
  bool stored_on_host = ballot(me < count && (target & 1));
  warp_sync();
  if (count > 0 && me == 0) {
    u32* for_host = &((HostControl*)launch.host_control)->retired;
    release_block(&state.retired, retired + count);
    if (stored_on_host) {
      release_system(for_host, retired + count);
    } else {
      store_relaxed(for_host, retired + count);
    }
  }
  return count;
}

HL_INLINE void retire(const Launch& launch) {
  // The lanes seldom need `retired`, and its release is slow, so that waits for a lull.
  constexpr u32 LULL_TURNS = 4;
  RelayState& state = relay_state();
  HostControl& host = *(HostControl*)launch.host_control;
  DeviceControl& control = control_of(launch);
  u32 me = thread_id() % WARP, retired = launch.start, told = retired, idle_turns = 0;
  u64 progressed = 0;
  bool stuck = false;
  while (!stuck) {
    // Read in this order, `deserted` means that the counters below are final.
    bool closing = warp_reads([&] { return acquire_block(&state.closing); });
    bool deserted =
        closing && warp_reads([&] { return acquire_device(&control.left); }) == launch.all_left;
    u32 pending = warp_reads([&] { return acquire_block(&state.forwarded); }) - retired;
    u32 count = pending > 0 ? retire_some(launch, retired, pending) : 0;
    if (count == 0 && deserted) break;
    retired += count;
    idle_turns = count > 0 ? 0 : idle_turns + 1;
    if (retired != told && (idle_turns >= LULL_TURNS || retired - told >= 2 * WARP)) {
      if (me == 0) release_device(&control.retired, retired);
      told = retired;
    }
    if (idle_turns % 64 == 63) {
      u64 now = warp_reads(now_nanos);
      if (idle_turns < 64) progressed = now;
      stuck = now - progressed > launch.deadline_nanos;
    }
    spin();
  }
  if (me != 0) return;
  if (retired != told) release_device(&control.retired, retired);
  if (stuck) {
    release_block(&state.stuck, 1);
    release_system(&host.stuck, 1);
  }
  release_system(&host.stays, launch.stay);
}

HL_INLINE void run_relay(const Launch& launch) {
  if (thread_id() == 0) {
    RelayState& state = relay_state();
    state.forwarded = state.retired = launch.start;
    state.closing = state.stuck = 0;
  }
  block_sync();
  if (thread_id() < WARP) {
    forward(launch);
  } else if (thread_id() < 2 * WARP) {
    retire(launch);
  }
}
