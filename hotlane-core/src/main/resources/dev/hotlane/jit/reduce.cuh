// Reductions. A long row is cut into parts for several lanes, and a second task joins the parts.
#pragma once
#include "expression.cuh"
#include "team.cuh"

// A sum, a product, or the best element so far with its position, which is -1 before any element.
template <class T>
struct Partial {
  T value;
  int position;
};
static_assert(sizeof(Partial<double>) <= PARTIAL_BYTES, "the host sizes the scratch by this");

template <class T>
HL_INLINE Partial<T> exchange(Partial<T> partial, int mask) {
  return {shuffle_xor(partial.value, mask), shuffle_xor(partial.position, mask)};
}

template <class T>
HL_INLINE T plus(T a, T b) {
  return a + b;
}
HL_INLINE i64 plus(i64 a, i64 b) { return (u64)a + (u64)b; }
template <class T>
HL_INLINE T times(T a, T b) {
  return a * b;
}
HL_INLINE i64 times(i64 a, i64 b) { return (u64)a * (u64)b; }

struct Fold {
  int reduction;

  template <class T>
  HL_METHOD Partial<T> operator()(Partial<T> a, Partial<T> b) const {
    if (reduction == REDUCE_SUM || reduction == REDUCE_MEAN) return {plus(a.value, b.value), 0};
    if (a.position < 0 || b.position < 0) return a.position < 0 ? b : a;
    if (reduction == REDUCE_PROD) return {times(a.value, b.value), 0};
    bool a_nan = a.value != a.value, b_nan = b.value != b.value;
    if (a_nan != b_nan) return a_nan ? a : b;
    if (a_nan || a.value == b.value) return a.position < b.position ? a : b;
    bool largest = reduction == REDUCE_AMAX || reduction == REDUCE_ARGMAX;
    return (a.value > b.value) == largest ? a : b;
  }
};

HL_INLINE void from_cell(u64 cell, float& value) { value = as_float((u32)cell); }
HL_INLINE void from_cell(u64 cell, double& value) { value = as_double(cell); }
HL_INLINE void from_cell(u64 cell, i64& value) { value = cell; }
HL_INLINE u64 to_cell(float value) { return bits_of(value); }
HL_INLINE u64 to_cell(double value) { return bits_of(value); }
HL_INLINE u64 to_cell(i64 value) { return value; }

template <class T>
HL_INLINE void finish(const Reduce& t, u32 row, Partial<T> result) {
  bool position = t.reduction == REDUCE_ARGMAX || t.reduction == REDUCE_ARGMIN;
  T value = t.reduction == REDUCE_MEAN ? result.value / (T)t.length : result.value;
  store_cell(t.out()->type, element(*t.out(), row), position ? result.position : to_cell(value));
}

template <class T>
HL_INLINE Partial<T>& partial_of(const Reduce& t, u32 unit) {
  return *(Partial<T>*)(t.partials + (u64)unit * PARTIAL_BYTES);
}

// Folds a run of four, which starts at position `k`, into a total.
template <class T>
HL_INLINE Partial<T> fold_four(Fold fold, Partial<T> total, const T (&values)[4], u32 k, u32 end) {
  Partial<T> four = {0, -1};
  HL_UNROLL
  for (int v = 0; v < 4; v++) {
    if (k + v < end) four = fold(four, {values[v], (int)(k + v)});
  }
  return fold(total, four);
}

// What `fold_values` does, for the sum of a row that lies in order in memory, with several loads in flight.
HL_INLINE float sum_plain(const Team& team, int type, const char* row, u32 begin, u32 end) {
  constexpr int U = 4;
  Partial<float> total = {0, -1};
  u32 step = 4 * team.size;
  HL_NO_UNROLL
  for (u32 k = begin + 4 * team.rank; k < end; k += U * step) {
    Bytes16 bytes[U] = {};
    HL_UNROLL
    for (int u = 0; u < U; u++) {
      if (k + u * step < end) bytes[u] = word_around<Bytes16>(row + ((u64)(k + u * step) << size_log2(type)));
    }
    int place = (u32)(u64)row + (k << size_log2(type)) & 15;
    HL_UNROLL
    for (int u = 0; u < U; u++) {
      if (k + u * step < end) total = fold_four({REDUCE_SUM}, total, unpack(type, bytes[u], place).at, k + u * step, end);
    }
  }
  return total.value;
}

// What `fold_values` does, for native code and a flat expression, whose addresses are worked out only once.
template <class Form>
HL_INLINE Partial<float> fold_flat(Fold fold, const Expression& e, const Team& team, u32 first, u32 begin, u32 end) {
  Partial<float> total = {0, -1};
  u32 step = 4 * team.size, k = begin + 4 * team.rank;
  Evaluation<Form> evaluation(e);
  if (k < end) evaluation.aim(first + k);
  HL_NO_UNROLL
  for (; k < end; k += step) {
    if (3 * step < end - k) evaluation.sources.prefetch(3 * step);
    total = fold_four(fold, total, evaluation.template run<Four>().at, k, end);
    evaluation.sources.advance(step);
  }
  return total;
}

// Folds positions `begin` to `end` of the row that starts at `first`, for one thread of a team.
template <class Form, class T>
HL_INLINE Partial<T> fold_values(const Reduce& t, const Team& team, u32 first, u32 begin, u32 end) {
  const Expression& e = *t.value();
  Fold fold = {t.reduction};
  if constexpr (sizeof(T) == sizeof(float) && !Form::KNOWN) {
    bool sums = t.reduction == REDUCE_SUM || t.reduction == REDUCE_MEAN;
    if (e.plain && e.packed && team.size >= WARP && sums) {
      return {sum_plain(team, e.type, element(*e.inputs(), first), begin, end), 0};
    }
  } else if constexpr (sizeof(T) == sizeof(float) && Form::MAY_BE_NARROW) {
    if (e.flat) return fold_flat<Form>(fold, e, team, first, begin, end);
  }
  Partial<T> total = {0, -1};
  for (u32 k = begin + 4 * team.rank; k < end; k += 4 * team.size) {
    // Only floats can come from an expression that is not wide.
    bool wide = sizeof(T) > sizeof(float) || Form::wide(e.wide);
    T values[4] = {};
    if constexpr (Form::MAY_BE_NARROW && sizeof(T) == sizeof(float)) {
      if (!wide) {
        Runs<Form> runs(e);
        runs.aim(first + k);
        Four narrow = runs.take(first + end);
        HL_UNROLL
        for (int v = 0; v < 4; v++) values[v] = (T)narrow.at[v];
      }
    }
    if constexpr (Form::MAY_BE_WIDE) {
      HL_UNROLL
      for (int v = 0; v < 4; v++) {
        if (wide && k + v < end) from_cell(evaluate_cell<Form>(e, first + k + v), values[v]);
      }
    }
    total = fold_four(fold, total, values, k, end);
  }
  return total;
}

// With an expression, folds its parts; without, joins the parts that an earlier task left.
template <class Form, class T>
HL_INLINE void reduce_as(int at, int tile) {
  const Header& task = header_at(at);
  const Reduce& t = body_of<Reduce>(task);
  Team team(t.team);
  Fold fold = {t.reduction};
  int parts = t.value() ? t.parts : 1;
  Share share(t.rows * parts, task.width, tile, 1);
  await_inputs(task);
  for (u32 unit = share.begin + team.index; unit < share.end; unit += team.count) {
    u32 row = unit / parts;
    Partial<T> total = {0, -1};
    if (t.value()) {
      Share part(t.length, parts, unit - row * parts, 4);
      total = fold_values<Form, T>(t, team, row * t.length, part.begin, part.end);
    } else {
      HL_NO_UNROLL
      for (int p = team.rank; p < t.parts; p += team.size) {
        total = fold(total, partial_of<T>(t, row * t.parts + p));
      }
    }
    total = team.reduce(total, fold);
    if (team.rank != 0) continue;
    if (parts > 1) {
      partial_of<T>(t, unit) = total;
    } else {
      finish(t, row, total);
    }
  }
}

template <class Form>
HL_INLINE void run_reduce(int at, int tile) {
  int type = body_of<Reduce>(header_at(at)).type;
  if (is_narrow(Form::type(type))) {
    if constexpr (MAY_HAVE<Form, NARROW_TYPES>) reduce_as<Form, float>(at, tile);
  } else if (Form::type(type) == TYPE_F64) {
    if constexpr (MAY_HAVE<Form, 1 << TYPE_F64>) reduce_as<Form, double>(at, tile);
  } else if constexpr (MAY_HAVE<Form, WHOLE_TYPES>) {
    reduce_as<Form, i64>(at, tile);
  }
}
