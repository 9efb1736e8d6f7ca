// A product with one row, where everything is of one type and lies in order: the commonest small
// task. It gives the same bits as matvec.cuh, which takes every other case, by the same steps.
//
// A lone warp runs branching code at about ten cycles an instruction, and that, not memory, is what
// such a task waits for. Here every address is ready before the wait, as are the first weights.
#pragma once
#include "floating.cuh"
#include "matvec.cuh"

// The addresses that a task works out before its wait. They lie in the staging, since the weights
// that have been fetched meanwhile leave no registers for them.
struct RowPlaces {
  const char* inputs[VEC_MAT_INPUTS];
  const char *weight, *bias;
  Code prologue;
  u32 depth;
  bool normalizes, centered;
  float epsilon;
};

struct SumPlaces {
  const char* inputs[VEC_MAT_INPUTS];
  const char* bias;
  char *sum, *target;
};
static_assert(sizeof(RowPlaces) + SUMS * sizeof(SumPlaces) <= PLACES_BYTES, "they must fit");

HL_INLINE RowPlaces& row_places() { return *(RowPlaces*)(staging() + PLACES_AT); }
HL_INLINE SumPlaces& sum_places(u32 slot) { return ((SumPlaces*)(&row_places() + 1))[slot]; }

template <class Form>
HL_INLINE void place_row(const MatVec& t, Floating type) {
  RowPlaces& places = row_places();
  const Expression& e = *t.x();
  const Normalization* n = t.normalization();
  HL_UNROLL
  for (int i = 0; i < VEC_MAT_INPUTS; i++) {
    places.inputs[i] = type.place(i < Form::inputs(e.input_count) ? &input_of(e, i) : nullptr, 0);
  }
  places.weight = type.place(n ? n->weight() : nullptr, 0);
  places.bias = type.place(n ? n->bias() : nullptr, 0);
  places.prologue = Code(e);
  places.depth = t.depth;
  places.normalizes = n;
  places.centered = n && n->centered;
  places.epsilon = n ? n->epsilon : 0;
}

template <class Form>
HL_INLINE void place_sum(const MatVec& t, Floating type, u32 slot, u32 column, bool exists) {
  SumPlaces& places = sum_places(slot);
  places.sum = type.place(t.out(), column);
  places.bias = type.place(t.bias(), column);
  const Epilogue* epilogue = exists ? t.epilogue() : nullptr;
  places.target = nullptr;
  if (!epilogue) return;
  const Expression& e = *epilogue->value();
  places.target = element(*epilogue->out(), offset_of(column, e, *epilogue->out()));
  HL_NO_UNROLL
  for (int i = 0; i < VEC_MAT_INPUTS; i++) {
    bool loaded = i < Form::inputs(e.input_count) && !is_product(input_of(e, i).kind);
    places.inputs[i] = loaded ? element(input_of(e, i), offset_of(column, e, input_of(e, i))) : nullptr;
  }
}

// A run of four of each of a prologue's inputs, as it was loaded.
template <class Form>
struct RawRun {
  Bytes16 inputs[VEC_MAT_INPUTS];

  static HL_METHOD bool has(int i) { return i < Form::inputs(VEC_MAT_INPUTS) && row_places().inputs[i]; }

  HL_METHOD void request(Floating type, u32 k) {
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      if (has(i)) inputs[i] = type.request_four(row_places().inputs[i] + k * type.bytes());
    }
  }

  HL_METHOD Four evaluate(Floating type) const {
    const Code& prologue = row_places().prologue;
    if (Form::length(prologue.length) == 0) return type.four(inputs[0]);
    Registers<Form, Four> registers;
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      if (has(i)) registers[i] = type.four(inputs[i]);
    }
    // A call here would make the whole kernel spill the registers that hold the weights.
    return Form::template run<Brief>(Code(prologue), registers);
  }
};

// Native code knows how few registers its inputs take, and so has several runs in flight.
template <class Form>
HL_INLINE void stage_prologue(Floating type) {
  constexpr int WORDS = Form::inputs(VEC_MAT_INPUTS) * (Form::type(TYPE_F32) == TYPE_F32 ? 4 : 2);
  constexpr int U = WORDS <= 4 ? 4 : WORDS <= 8 ? 2 : 1;
  u32 depth = row_places().depth, step = 4 * block_threads();
  HL_NO_UNROLL
  for (u32 k = 4 * thread_id(); k < depth;) {
    RawRun<Form> runs[U] = {};
    HL_UNROLL
    for (int u = 0; u < U; u++) {
      if (k + u * step < depth) runs[u].request(type, k + u * step);
    }
    HL_NO_UNROLL
    for (int left = U; left > 0 && k < depth; left--, k += step) {
      store_aligned(type.id, staging() + X_AT + k * type.bytes(), runs[0].evaluate(type));
      HL_UNROLL
      for (int u = 1; u < U; u++) runs[u - 1] = runs[u];
    }
  }
}

// The sum over the block that any team would give, since warps without a part of the row leave
// their zeros. Those only pass the barrier. There is room for two such sums.
HL_INLINE float add_up(float value, bool has_part, int which) {
  Four* sums = (Four*)(staging() + NORM_SUMS_AT + which * NORM_SUMS_BYTES / 2);
  if (has_part) {
    value = butterfly(value, Sum());
    if (thread_id() % WARP == 0) ((float*)sums)[thread_id() / WARP] = value;
  }
  block_sync();
  if (!has_part) return 0;
  static_assert(MAX_THREADS / WARP == 16, "this is the butterfly over the warps");
  Four a = sums[0], b = sums[1], c = sums[2], d = sums[3];
  HL_UNROLL
  for (int v = 0; v < 4; v++) a.at[v] = (a.at[v] + c.at[v]) + (b.at[v] + d.at[v]);
  return (a.at[0] + a.at[2]) + (a.at[1] + a.at[3]);
}

// The row is plain, and at most one run of four for each thread.
HL_INLINE void stage_normalized(Floating type) {
  const RowPlaces& places = row_places();
  u32 skip = 4 * thread_id() * type.bytes();
  bool mine = 4u * thread_id() < places.depth, has_part = 4u * (thread_id() & ~(WARP - 1)) < places.depth;
  Bytes16 weights = {}, biases = {};
  Four y = {};
  if (mine) {
    Bytes16 x = type.request_four(places.inputs[0] + skip);
    if (places.weight) weights = type.request_four(places.weight + skip);
    if (places.bias) biases = type.request_four(places.bias + skip);
    y = type.four(x);
  }
  float mean = 0, squares = 0;
  if (places.centered) {
    HL_UNROLL
    for (int v = 0; v < 4; v++) mean += y.at[v];
    mean = mean_of(add_up(mean, has_part, 0), places.depth);
  }
  HL_UNROLL
  for (int v = 0; v < 4; v++) squares = fmaf(y.at[v] - mean, y.at[v] - mean, squares);
  squares = add_up(mine ? squares : 0, has_part, 1);
  if (!mine) return;
  standardize(y, type.id, places.centered, mean, scale_of(squares, places.depth, places.epsilon));
  if (places.weight) apply_floating(Fixed<OP_MUL>(), y.at, type.four(weights).at);
  if (places.bias) apply_floating(Fixed<OP_ADD>(), y.at, type.four(biases).at);
  store_aligned(type.id, staging() + X_AT + skip, y);
}

// With an epilogue, a lane has no more columns than it sums at a time. The sums fall to the last
// threads, which are the least likely to have a part of the row to stage.
template <class Before, class After>
HL_INLINE void run_vec_mat(int at, int tile) {
  const Header& task = header_at(at);
  const MatVec& t = body_of<MatVec>(task);
  Floating type = {Before::type(t.weights()->type)};
  u32 slot = block_threads() - 1 - thread_id(), all = Unit(t, tile).columns;
  Dot<true> dot(t, type.id);
  {
    Unit unit(t, tile);
    dot.aim(unit, 0);
    if (t.weights_final) dot.request_first();
    prefetch_for(task, t, unit);
    if (slot < SUMS) place_sum<After>(t, type, slot, unit.order.column(unit.first + slot), slot < all);
    if (thread_id() == 0) place_row<Before>(t, type);
  }
  clear_sums();
  if (task.wait_count == 0) block_sync();
  await_inputs(task);
  if (!t.weights_final) dot.request_first();
  Registers<After, One, SUMS> registers(staging() + EPILOGUE_REGISTERS_END, slot);
  if (slot < SUMS && sum_places(slot).target) {
    const SumPlaces& places = sum_places(slot);
    u32 words[VEC_MAT_INPUTS];
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) words[i] = places.inputs[i] ? type.request(places.inputs[i]) : 0;
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) registers[i] = {{type.one(words[i])}};
  }
  if (row_places().normalizes) {
    stage_normalized(type);
  } else {
    stage_prologue<Before>(type);
  }
  u32 bits = 0;
  HL_NO_UNROLL
  for (u32 done = 0; done < all;) {
    u32 columns = smaller((u32)t.tiles * TILE, all - done), skip = done * type.bytes();
    u32 added = slot < columns && sum_places(slot).bias ? type.request(sum_places(slot).bias + skip) : 0;
    block_sync();
    dot.sum();
    done += columns;
    if (done < all) {
      dot.aim(Unit(t, tile), done);
      dot.request_first();
    }
    block_sync();
    if (slot >= columns) continue;
    bits = type.encode(add_partials(dot.pitch, slot) + type.one(added));
    type.store(sum_places(slot).sum + skip, bits);
  }
  const Epilogue* epilogue = t.epilogue();
  if (!epilogue || (slot & ~(WARP - 1)) >= all) return;
  float sum = type.one(bits), partner = shuffle_xor(sum, 1);
  if (slot >= all) return;
  ProductInputs<After>(epilogue).put(registers, slot, sum, partner);
  type.store(sum_places(slot).target, type.encode(After::run(Code(*epilogue->value()), registers).at[0]));
}
