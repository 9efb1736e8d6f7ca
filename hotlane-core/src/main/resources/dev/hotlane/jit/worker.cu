// The resident kernel. Block 0 is the relay, and every other block is a lane.
//
// All lanes read every descriptor, in order, and run a tile of those that include them. A lane
// acquires `forwarded` before it reads slots, and ends a tile by adding to the task's counter with
// a release, which the acquire in a later task's `await_inputs` pairs with.
#include <platform.cuh>

#include "attention.cuh"
#include "attentiontiles.cuh"
#include "map.cuh"
#include "matmul.cuh"
#include "matvec.cuh"
#include "reduce.cuh"
#include "relay.cuh"
#include "rows.cuh"
#include "scan.cuh"
#include "sort.cuh"
#include "sumacross.cuh"
#include "table.cuh"
#include "transfer.cuh"
#include "vecmat.cuh"

template <Operator Run>
HL_COLD void called(int at, int tile) {
  Run(at, tile);
  end_tile(at);
}

HL_TABLE Operator called_operators[OPERATOR_COUNT - FIRST_CALLED] = {CALLED_OPERATORS};

// The worker is built twice: whole, and with HL_LINKED, to be linked with native code. A task whose
// code is not in this stay's table is interpreted, with the same result.
HL_INLINE Operator native_code([[maybe_unused]] const Header& task) {
#ifdef HL_LINKED
  const NativeEntry& entry = native_table[task.native % NATIVE_ENTRIES];
  if (task.native != 0 && entry.id == task.native) return entry.run;
#endif
  return nullptr;
}

// A call through a pointer makes the callee save and restore its registers, which takes a lane a
// microsecond. So the operators that small tasks use most are part of the kernel.
HL_INLINE void dispatch(const Header& task, int at, int tile) {
  int operation = task.operation;
  if (Operator native = native_code(task)) {
    HL_LIGHT_CALL native(at, tile);
    return;
  }
  if (operation >= FIRST_CALLED) return called_operators[operation - FIRST_CALLED](at, tile);
  if (operation == OPERATOR_VEC_MAT) {
    run_vec_mat<Interpreted, Interpreted>(at, tile);
  } else if (operation == OPERATOR_MAP) {
    run_map<Interpreted>(at, tile);
  } else if (operation == OPERATOR_SMALL_READ) {
    run_small_read(at, tile);
  } else if (operation == OPERATOR_ATTENTION) {
    run_attention(at, tile);
  } else if (operation == OPERATOR_TRANSFER) {
    run_transfer(at, tile);
  }
  end_tile(at);
}

// Waits for the relay to say something other than `known` in this stay. A lane that has long had no
// tile naps between its looks, which saves power.
HL_INLINE void await_news(LaneState& lane, u64 known) {
  constexpr u32 UNUSED_SLOTS = 256, NAP_NANOS = 1000;
  const Launch& launch = lane.launch;
  bool naps = (u32)known - lane.used > UNUSED_SLOTS;
  Patience patience;
  while (true) {
    u64 word = acquire_device(&control_of(launch).forwarded);
    if (word != known && word >> 33 == known >> 33) {
      lane.forwarded = word;
      return;
    }
    if (patience.exhausted(launch)) {
      lane.stuck = 1;
      return;
    }
    if (naps) sleep_nanos(NAP_NANOS);
  }
}

// This comes after the release, so that no other task waits for it. The host reads the record only
// once the stay has ended.
HL_INLINE void trace(const Header& task, int tile) {
  const LaneState& lane = lane_state();
  u32 nanos = (u32)smaller(now_nanos() - lane.started, (u64)~0u);
  u32 code = lane.launch.table_version << 1 | (native_code(task) != nullptr);
  ((Tracepoint*)*task.tracepoints())[tile] = {lane.started, nanos, code};
}

// Runs this lane's tiles of the whole tasks among `count` fetched slots. Returns the slots passed.
HL_INLINE u32 run_batch(u32 count) {
  LaneState& lane = lane_state();
  u32 passed = 0;
  while (passed < count) {
    const Header& task = header_at(passed * SLOT_BYTES);
    if (passed + task.slots > count) break;
    int tile = tile_of(task);
    // The relay has checked the operator's id in the slot's mark. Should the descriptor's differ
    // and not exist, the task is never done, and so is reported as stuck.
    if (tile < task.width && task.operation < OPERATOR_COUNT) {
      if (task.tracepoints_at && reports()) lane.started = now_nanos();
      dispatch(task, passed * SLOT_BYTES, tile);
      if (lane.stuck) break;
      if (thread_id() == 0) lane.used = lane.position;
      if (task.tracepoints_at && reports()) trace(task, tile);
    }
    passed += task.slots;
  }
  return passed;
}

HL_INLINE void run_lane(const Launch& launch) {
  constexpr int CHUNKS = SLOT_BYTES / 16;
  LaneState& lane = lane_state();
  u32 position = launch.start;
  u64 known = forwarded_word(launch, position, false);
  if (thread_id() == 0) {
    lane.launch = launch;
    lane.used = position;
    lane.stuck = 0;
  }
  bool caught_up = true;
  while (true) {
    if (caught_up && thread_id() == 0) await_news(lane, known);
    block_sync();
    if (lane.stuck) return;
    known = lane.forwarded;
    u32 count = smaller((u32)known - position, (u32)BATCH_SLOTS);
    caught_up = count == (u32)known - position;
    for (u32 i = thread_id(); i < count * CHUNKS; i += block_threads()) {
      u32 chunk = (position * CHUNKS + i) & (launch.capacity * CHUNKS - 1);
      ((Bytes16*)arena())[i] = load_fresh((const Bytes16*)launch.slots + chunk);
    }
    if (thread_id() == 0) lane.position = position;
    block_sync();
    position += run_batch(count);
    block_sync();
    if (lane.stuck) return;
    // The slots below have arrived in shared memory, so the relay may overwrite them.
    if (thread_id() == 0) store_relaxed((u32*)launch.cursors + block_id() - 1, position);
    if (caught_up && (known >> 32 & 1)) break;
  }
  if (thread_id() == 0) release_add(&control_of(launch).left, 1);
}

HL_KERNEL(MAX_THREADS) void hotlane_worker(Launch launch) {
  if (block_id() == 0) {
    run_relay(launch);
  } else {
    run_lane(launch);
  }
}
