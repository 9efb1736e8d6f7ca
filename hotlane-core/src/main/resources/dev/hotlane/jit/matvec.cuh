// Products with one row, whose time goes on reading the weights.
//
// A unit of work is a run of columns of one product. The staging holds
//
//   | sums and partial sums | the row | the epilogue's registers | weights fetched ahead |
#pragma once
#include "dot.cuh"
#include "rows.cuh"

constexpr int EPILOGUE_REGISTER_BYTES = MAX_REGISTERS * ArenaRegisters<One, SUMS>::BYTES_EACH;
static_assert(MAX_PROLOGUE_REGISTERS * ArenaRegisters<Four>::BYTES_EACH <= MAX_REGISTERS * ArenaRegisters<One>::BYTES_EACH,
              "the check below covers both kinds of prologue");
static_assert(X_AT + MAX_ROW_BYTES + EPILOGUE_REGISTER_BYTES + MAX_REGISTERS * ArenaRegisters<One>::BYTES_EACH <=
                  WORKSPACE_BYTES,
              "the row and all registers must fit");

HL_INLINE int row_bytes(const MatVec& t) {
  return ((t.depth << size_log2(t.weights()->type)) + 15) & ~15;
}

// Where a unit lies. Its columns are those of the turns from `first` on.
struct Unit {
  u32 product;
  int first;
  int columns;
  Columns weights;

  HL_METHOD Unit(const MatVec& t, u32 unit) : weights{nullptr, 0, 0, Order(t.epilogue())} {
    const Operand& w = *t.weights();
    product = t.units_each > unit ? 0 : unit / t.units_each;
    first = (unit - product * t.units_each) * t.span;
    columns = smaller(t.span, t.columns - first);
    weights.base = element(w, offset_of(product, t.batch(), t.batch_rank, w.strides));
    weights.pitch = (u64)w.strides[t.batch_rank] << size_log2(w.type);
    weights.first = first;
  }
};

// Starts about that many bytes of a unit's aligned weights on their way to the shared cache. The
// columns are shared out among `warps` warps, of which the caller's is number `warp`.
HL_INLINE void prefetch_weights(const MatVec& t, const Unit& unit, int most, int warp, int warps) {
  int bytes = row_bytes(t);
  for (int j = warp; j < unit.columns && j * bytes < most; j += warps) prefetch_range(unit.weights[j], bytes);
}

// Uses the wait to fetch weights: into shared memory if they fit and are already final, else as
// many as is useful into the shared cache.
HL_INLINE void fetch_ahead(const Header& task, const MatVec& t, Unit& unit) {
  int bytes = row_bytes(t), chunks = bytes / 16, used = X_AT + bytes + EPILOGUE_REGISTER_BYTES;
  int registers = t.x()->length == 0 && t.x()->plain && task.operation == OPERATOR_VEC_MAT ? 0 : register_bytes(*t.x());
  if (task.wait_count == 0 || !t.weights_final || (u64)unit.columns * bytes > (u64)(WORKSPACE_BYTES - registers - used)) {
    prefetch_weights(t, unit, 128 * 1024, thread_id() / WARP, block_threads() / WARP);
    return;
  }
  Bytes16* held = (Bytes16*)(staging() + used);
  int total = unit.columns * chunks, step = block_threads();
  for (int first = thread_id(); first < total; first += 6 * step) {
    Bytes16 w[6];
    HL_UNROLL
    for (int u = 0; u < 6; u++) {
      int i = smaller(first + u * step, total - 1), j = i / chunks;
      w[u] = load_fresh((const Bytes16*)unit.weights[j] + (i - j * chunks));
    }
    HL_UNROLL
    for (int u = 0; u < 6; u++) {
      if (first + u * step < total) held[first + u * step] = w[u];
    }
  }
  unit.weights = {(const char*)held, (u64)bytes, 0, Order(nullptr)};
}

// A lane's first unit, with all that it will need on its way to the caches.
HL_INLINE Unit first_unit(const Header& task, const MatVec& t, int tile) {
  Unit unit(t, tile);
  if (task.wait_count > 0) {
    if (const Normalization* n = t.normalization()) {
      prefetch_vector(n->weight(), 0, t.depth);
      prefetch_vector(n->bias(), 0, t.depth);
    }
    prefetch_vector(t.bias(), unit.first, unit.first + unit.columns);
  }
  if (t.aligned) fetch_ahead(task, t, unit);
  return unit;
}

template <class Form>
HL_INLINE void stage_row(const MatVec& t, u32 product) {
  Team team(t.team);
  if (team.index > 0) return;
  RowReader<Form> reader(team, *t.x(), product, t.depth, staging() + X_AT, t.normalization());
  reader.read(team);
  const Row& row = reader.row;
  if (!reader.normalizes && row.first < row.length) row.put(row.first, row.held);
}

template <int Type>
HL_INLINE void dot(const MatVec& t, const Columns& weights, int columns) {
  if (t.aligned) {
    dot_aligned<Type, 2, 4>(weights, columns, t.depth / Packed<Type>::COUNT);
  } else {
    u64 step = (u64)t.weights()->strides[t.batch_rank + 1] << size_log2(Type);
    dot_strided<Type>(weights, step, columns, t.depth);
  }
}

// Rounds the sums of `columns` columns from `first` on, stores them, and runs the epilogue, which
// does not rotate.
template <class Form>
HL_INLINE void finish_columns(const MatVec& t, u32 product, int first, int columns) {
  int slot = thread_id(), column = first + slot;
  if (slot >= columns) return;
  const Operand &out = *t.out(), *bias = t.bias();
  u32 index = product * t.columns + column;
  float added = bias ? load_narrow(*bias, column * bias->strides[0]) : 0;
  float sum = round_to(out.type, ((const float*)(staging() + SUMS_AT))[slot] + added);
  store_narrow(out.type, element(out, index), sum);
  if (!t.epilogue()) return;
  Registers<Form, One, SUMS> registers(staging() + X_AT + row_bytes(t) + EPILOGUE_REGISTER_BYTES, slot);
  run_epilogue<Form>(*t.epilogue(), registers, index, 0, sum, 0);
}

template <class Before, class After>
HL_INLINE void run_mat_vec(int at, int tile) {
  const Header& task = header_at(at);
  const MatVec& t = body_of<MatVec>(task);
  int type = Before::type(t.weights()->type), most = smaller(SUMS, block_threads());
  Unit unit = first_unit(task, t, tile);
  await_inputs(task);
  for (u32 next = tile + task.width;; next += task.width) {
    stage_row<Before>(t, unit.product);
    for (int done = 0; done < unit.columns; done += most) {
      int columns = smaller(most, unit.columns - done);
      Columns weights = unit.weights.from(done);
      block_sync();
      if (type == TYPE_BF16) {
        if constexpr (MAY_HAVE<Before, 1 << TYPE_BF16>) dot<TYPE_BF16>(t, weights, columns);
      } else if (type == TYPE_F16) {
        if constexpr (MAY_HAVE<Before, 1 << TYPE_F16>) dot<TYPE_F16>(t, weights, columns);
      } else if constexpr (MAY_HAVE<Before, 1 << TYPE_F32>) {
        dot<TYPE_F32>(t, weights, columns);
      }
      block_sync();
      finish_columns<After>(t, unit.product, unit.first + done, columns);
    }
    if (next >= t.units) return;
    unit = Unit(t, next);
  }
}
