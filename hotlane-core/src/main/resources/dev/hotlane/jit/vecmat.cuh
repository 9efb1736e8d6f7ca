// A product with one row, where everything is of one type and lies in order: the commonest small
// task. It gives the same bits as matvec.cuh, which takes every other case, by the same steps.
//
// A lone warp runs branching code at about ten cycles an instruction, and that, not memory, is what
// such a task waits for. Here the type is known and every address is ready before the wait.
#pragma once
#include "matvec.cuh"

template <int Type>
struct Typed {
  static constexpr int BYTES = Type == TYPE_F32 ? 4 : 2;

  static HL_METHOD u32 request(const char* at) {
    return Type == TYPE_F32 ? *(const u32*)at : *(const u16*)at;
  }

  static HL_METHOD Bytes16 request_four(const char* at) {
    if (Type == TYPE_F32) return *(const Bytes16*)at;
    Bytes8 half = *(const Bytes8*)at;
    return {{half.word[0], half.word[1], 0, 0}};
  }

  static HL_METHOD Four four(const Bytes16& bytes) { return unpack(Type, bytes, 0); }

  static HL_METHOD void store_four(char* at, const Four& values) {
    const float(&x)[4] = values.at;
    if (Type == TYPE_F32) {
      *(Bytes16*)at = {{bits_of(x[0]), bits_of(x[1]), bits_of(x[2]), bits_of(x[3])}};
    } else if (Type == TYPE_BF16) {
      *(Bytes8*)at = {{to_bfloat_pair(x[0], x[1]), to_bfloat_pair(x[2], x[3])}};
    } else {
      *(Bytes8*)at = {{to_half(x[0]) | (u32)to_half(x[1]) << 16, to_half(x[2]) | (u32)to_half(x[3]) << 16}};
    }
  }
};

// This thread's place in an optional vector of the product's type; null if there is none.
template <int Type>
HL_INLINE const char* place_in(const Operand* vector, u32 index) {
  return vector ? (const char*)vector->address + (u64)index * Typed<Type>::BYTES : nullptr;
}

// Stages the row. With a normalization it is at most one run of four for each thread.
template <int Type, class Form>
struct RowStager {
  typedef Typed<Type> T;
  Code prologue;
  const char* inputs[VEC_MAT_INPUTS];
  const char *weight, *bias;
  u32 depth;
  bool normalizes, centered;
  float epsilon;

  HL_METHOD explicit RowStager(const MatVec& t) : prologue(*t.x()), depth(t.depth) {
    const Expression& e = *t.x();
    const Normalization* n = t.normalization();
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      inputs[i] = place_in<Type>(i < Form::inputs(e.input_count) ? &input_of(e, i) : nullptr, 4 * thread_id());
    }
    normalizes = n;
    centered = n && n->centered;
    epsilon = n ? n->epsilon : 0;
    weight = place_in<Type>(n ? n->weight() : nullptr, 4 * thread_id());
    bias = place_in<Type>(n ? n->bias() : nullptr, 4 * thread_id());
  }

  HL_METHOD Four evaluate(u32 skip) const {
    Bytes16 bytes[VEC_MAT_INPUTS] = {};
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      if (inputs[i]) bytes[i] = T::request_four(inputs[i] + skip);
    }
    if (Form::length(prologue.length) == 0) return T::four(bytes[0]);
    Registers<Form, Four> registers;
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      if (inputs[i]) registers[i] = T::four(bytes[i]);
    }
    return Form::run(prologue, registers);
  }

  HL_METHOD void stage() const {
    char* to = staging() + X_AT + 4 * thread_id() * T::BYTES;
    bool mine = 4 * thread_id() < depth;
    Bytes16 weights = {}, biases = {};
    if (mine && weight) weights = T::request_four(weight);
    if (mine && bias) biases = T::request_four(bias);
    Four y = {};
    HL_NO_UNROLL
    for (u32 k = 0; k + 4 * thread_id() < depth; k += 4 * block_threads()) {
      y = evaluate(k * T::BYTES);
      T::store_four(to + k * T::BYTES, y);
    }
    if (!normalizes) return;
    // Threads without a run add zeros, so the whole block gives what a smaller team would.
    Team team(block_threads());
    float mean = 0, squares = 0;
    if (centered) {
      HL_UNROLL
      for (int v = 0; v < 4; v++) mean += y.at[v];
      mean = team.reduce(mean, Sum()) / (float)depth;
    }
    HL_UNROLL
    for (int v = 0; v < 4; v++) squares = fmaf(y.at[v] - mean, y.at[v] - mean, squares);
    squares = team.reduce(mine ? squares : 0, Sum());
    if (!mine) return;
    standardize(y, Type, centered, mean, reciprocal_root(squares / (float)depth + epsilon));
    if (weight) apply_floating(Fixed<OP_MUL>(), y.at, T::four(weights).at);
    if (bias) apply_floating(Fixed<OP_ADD>(), y.at, T::four(biases).at);
    T::store_four(to, y);
  }
};

// With an epilogue, a lane has no more columns than it can sum at a time.
template <int Type, class Before, class After>
HL_INLINE void vec_mat(const Header& task, const MatVec& t, const Unit& unit) {
  typedef Typed<Type> T;
  RowStager<Type, Before> stager(t);
  int slot = block_threads() - 1 - thread_id(), most = smaller(SUMS, block_threads());
  int chunks = (u32)t.depth / Packed<Type>::COUNT;
  ProductInputs<After> product(t.epilogue());
  u32 column = Order(t.epilogue()).column(unit.first + slot);
  char* sum_to = (char*)place_in<Type>(t.out(), column);
  const char* bias = place_in<Type>(t.bias(), column);
  const Epilogue* epilogue = slot < unit.columns ? t.epilogue() : nullptr;
  Code code(epilogue ? *epilogue->value() : *t.x());
  Registers<After, One, SUMS> registers(staging() + X_AT + chunks * 16 + EPILOGUE_REGISTER_BYTES, slot);
  char* target = nullptr;
  const char* inputs[VEC_MAT_INPUTS] = {};
  if (epilogue) {
    const Expression& e = *epilogue->value();
    target = element(*epilogue->out(), offset_of(column, e, *epilogue->out()));
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) {
      if (i >= After::inputs(e.input_count) || i == product.straight || i == product.rotated) continue;
      inputs[i] = element(input_of(e, i), offset_of(column, e, input_of(e, i)));
    }
  }
  await_inputs(task);
  u32 words[VEC_MAT_INPUTS] = {};
  HL_UNROLL
  for (int i = 0; i < VEC_MAT_INPUTS; i++) {
    if (inputs[i]) words[i] = T::request(inputs[i]);
  }
  stager.stage();
  if (target) {
    HL_UNROLL
    for (int i = 0; i < VEC_MAT_INPUTS; i++) registers[i] = {{decode_narrow(Type, words[i])}};
  }
  HL_NO_UNROLL
  for (int done = 0; done < unit.columns; done += most) {
    int columns = smaller(most, unit.columns - done);
    u32 added = bias && slot < columns ? T::request(bias + (u64)done * T::BYTES) : 0;
    block_sync();
    dot_aligned<Type>(unit.weights.from(done), columns, chunks);
    block_sync();
    if ((slot & ~(WARP - 1)) >= columns) continue;
    float sum = slot < columns ? ((const float*)(staging() + SUMS_AT))[slot] : 0;
    sum = round_to(Type, sum + decode_narrow(Type, added));
    float partner = product.rotated == NO_INPUT ? 0 : shuffle_xor(sum, 1);
    if (slot < columns) store_narrow(Type, sum_to + (u64)done * T::BYTES, sum);
    if (!target) continue;
    product.put(registers, slot, sum, partner);
    store_narrow(Type, target, After::run(code, registers).at[0]);
  }
}

template <class Before, class After>
HL_INLINE void run_vec_mat(int at, int tile) {
  const Header& task = header_at(at);
  const MatVec& t = body_of<MatVec>(task);
  Unit unit = first_unit(task, t, tile);
  int type = Before::type(t.weights()->type);
  if (type == TYPE_BF16) {
    if constexpr (MAY_HAVE<Before, 1 << TYPE_BF16>) vec_mat<TYPE_BF16, Before, After>(task, t, unit);
  } else if (type == TYPE_F16) {
    if constexpr (MAY_HAVE<Before, 1 << TYPE_F16>) vec_mat<TYPE_F16, Before, After>(task, t, unit);
  } else if constexpr (MAY_HAVE<Before, 1 << TYPE_F32>) {
    vec_mat<TYPE_F32, Before, After>(task, t, unit);
  }
}
