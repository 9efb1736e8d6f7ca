// Operators that move or compute elements one by one.
#pragma once
#include "expression.cuh"

template <class Form>
HL_INLINE void map_cells(const Header& task, const Expression& e, const Operand& out, Share share) {
  int type = Form::type(out.type);
  await_inputs(task);
  for (u32 i = share.begin + thread_id(); i < share.end; i += block_threads()) {
    store_cell(type, element(type, out, offset_of(i, e, out)), evaluate_cell<Form>(e, i));
  }
}

template <class Form>
HL_INLINE void map_floats(const Header& task, const Expression& e, const Operand& out, Share share) {
  int type = Form::type(out.type);
  u32 each = e.packed && share.end - share.begin > 4 * WARP ? 4 : 1;
  Evaluation<Form> evaluation(e);
  u32 step = each * block_threads();
  bool flat = each == 4 && e.flat;
  char* to = nullptr;
  Gate gate(task);
  for (u32 i = share.begin + each * thread_id();; i += step) {
    if (i >= share.end) {
      to = nullptr;
    } else if (flat && to) {
      evaluation.sources.advance(step);
      to += step << size_log2(type);
    } else {
      evaluation.aim(i);
      to = element(type, out, offset_of(i, e, out));
    }
    // One load for each thread and input would not keep the memory busy.
    if (flat && to && 3 * step < share.end - i) evaluation.sources.prefetch(3 * step);
    gate.pass();
    if (!to) return;
    if (each == 4) {
      store_four(type, to, evaluation.template run<Four>(), share.end - i);
    } else {
      store_narrow(type, to, evaluation.template run<One>().at[0]);
    }
  }
}

template <class Form>
HL_INLINE void run_map(int at, int tile) {
  const Header& task = header_at(at);
  const Map& map = body_of<Map>(task);
  const Expression& e = *map.value();
  Share share(e.count, task.width, tile, WARP);
  if (Form::wide(e.wide)) {
    if constexpr (Form::MAY_BE_WIDE) map_cells<Form>(task, e, *map.out(), share);
  } else if constexpr (Form::MAY_BE_NARROW) {
    map_floats<Form>(task, e, *map.out(), share);
  }
}

HL_INLINE void run_index(int at, int tile) {
  const Header& task = header_at(at);
  const Index& t = body_of<Index>(task);
  const Operand &table = *t.table(), &index = *t.index(), &flat = *t.flat();
  Share share(t.count, task.width, tile, WARP);
  await_inputs(task);
  for (u32 i = share.begin + thread_id(); i < share.end; i += block_threads()) {
    const char* cell = element(index, offset_of(i, t.axes(), t.rank, index.strides));
    i64 position = index.type == TYPE_I64 ? *(const i64*)cell : *(const int*)cell;
    if (position < 0 || position >= t.bound) {
      *(volatile i64*)t.fault = position;
      continue;
    }
    u32 offset = offset_of(i, t.axes(), t.rank, table.strides) + (u32)position * t.stride;
    char* in_table = element(table, offset);
    char* in_flat = element(flat, offset_of(i, t.axes(), t.rank, flat.strides));
    const char* from = t.scatter ? in_flat : in_table;
    u64 bits = word_around<u64>(from) >> bit_in_word<u64>(from);
    store_bits(size_log2(table.type), t.scatter ? in_table : in_flat, bits);
  }
}
