// The meaning of each opcode, for `V` elements at once. Opcode.java is the table. `Op` is an int in
// the interpreter, and `Fixed` in native code.
#pragma once
#include "elements.cuh"

HL_INLINE float reciprocal_root(float x) { return 1.0f / sqrtf(x); }
HL_INLINE double reciprocal_root(double x) { return 1.0 / sqrt(x); }
HL_INLINE double near_quotient(double a, double b) { return a / b; }

// An opcode that is known beforehand, so that the compiler spends no time on the other cases.
template <int Opcode>
struct Fixed {
  HL_METHOD constexpr operator int() const { return Opcode; }
};
template <class Op, int Opcode>
constexpr bool MAY_BE = true;
template <int Known, int Opcode>
constexpr bool MAY_BE<Fixed<Known>, Opcode> = Known == Opcode;

// An opcode that is known to be one of BRIEF_OPCODES, none of which is a long function.
struct Brief {
  int opcode;
  HL_METHOD operator int() const { return opcode; }
};
template <int Opcode>
constexpr bool MAY_BE<Brief, Opcode> = BRIEF_OPCODES >> Opcode & 1;
template <class Op>
constexpr bool MAY_BE_LONG = true;
template <>
constexpr bool MAY_BE_LONG<Brief> = false;

#define HL_CASE(opcode, result)              \
  case OP_##opcode:                          \
    if constexpr (MAY_BE<Op, OP_##opcode>) { \
      HL_UNROLL                              \
      for (int v = 0; v < V; v++) {          \
        T a = as[v];                         \
        [[maybe_unused]] T b = bs[v];        \
        as[v] = (T)(result);                 \
      }                                      \
    }                                        \
    break;

#define HL_COMPARISONS     \
  HL_CASE(EQ, a == b)      \
  HL_CASE(NE, a != b)      \
  HL_CASE(LT, a < b)       \
  HL_CASE(LE, a <= b)      \
  HL_CASE(GT, a > b)       \
  HL_CASE(GE, a >= b)

// Whether what truncated division leaves lies on the other side of zero from the divisor.
template <class T>
HL_INLINE bool crosses_zero(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

// FMOD, REMAINDER or FLOOR_DIVIDE. floor(a / b) would be one too many where the quotient rounds up.
template <class T>
HL_INLINE T divide_floating(int opcode, T a, T b) {
  T rest = fmod(a, b);
  bool crosses = crosses_zero(rest, b);
  if (opcode != OP_FLOOR_DIVIDE) return opcode == OP_REMAINDER && crosses ? rest + b : rest;
  if (b == 0) return a / b;
  T quotient = (a - rest) / b - (T)crosses;
  return quotient == 0 ? copysign(T(0), a / b) : rint(quotient);
}

// The long functions stay out of line, which keeps the interpreter small.
template <class Op, class T>
HL_COLD T apply_long_function(Op opcode, T first, T second) {
  constexpr int V = 1;
  T as[V] = {first};
  [[maybe_unused]] T bs[V] = {second};
  switch (opcode) {
    HL_CASE(POW, pow(a, b))
    HL_CASE(LOG, log(a))
    HL_CASE(SIN, sin(a))
    HL_CASE(COS, cos(a))
    HL_CASE(ERF, erf(a))
    HL_CASE(GELU, a * T(0.5) * (1 + erf(a * T(0.70710678118654752440))))
    HL_CASE(GELU_TANH,
            a * T(0.5) * (1 + tanh(T(0.79788456080286535588) * (a + T(0.044715) * a * a * a))))
    HL_CASE(LOG1P, log1p(a))
    HL_CASE(EXPM1, expm1(a))
    HL_CASE(LOG2, log2(a))
    HL_CASE(LOG10, log10(a))
    HL_CASE(EXP2, exp2(a))
    HL_CASE(TAN, tan(a))
    HL_CASE(ASIN, asin(a))
    HL_CASE(ACOS, acos(a))
    HL_CASE(ATAN, atan(a))
    HL_CASE(SINH, sinh(a))
    HL_CASE(COSH, cosh(a))
    HL_CASE(FLOOR, floor(a))
    HL_CASE(CEIL, ceil(a))
    HL_CASE(TRUNC, trunc(a))
    HL_CASE(ROUND, rint(a))
    HL_CASE(ATAN2, atan2(a, b))
    HL_CASE(SIGN, (a > 0) - (a < 0))
    HL_CASE(LEAKY_RELU, a > 0 ? a : a * b)
    HL_CASE(ELU, a > 0 ? a : expm1(a) * b)
    HL_CASE(SOFTPLUS, a > 20 ? a : log1p(exp(a)))
    case OP_FMOD:
    case OP_REMAINDER:
    case OP_FLOOR_DIVIDE:
      if constexpr (MAY_BE<Op, OP_FMOD> || MAY_BE<Op, OP_REMAINDER> || MAY_BE<Op, OP_FLOOR_DIVIDE>) {
        return divide_floating(opcode, first, second);
      }
  }
  return as[0];
}

// Leaves the results in `as`. A comparison gives 0 or 1. CAST and WHERE are left to the caller.
template <class Op, class T, int V>
HL_INLINE void apply_floating(Op opcode, T (&as)[V], const T (&bs)[V]) {
  switch (opcode) {
    case OP_CAST:
      break;
      HL_CASE(ADD, a + b)
      HL_CASE(SUB, a - b)
      HL_CASE(MUL, a * b)
      HL_CASE(DIV, a / b)
      HL_CASE(MAXIMUM, a != a || a >= b ? a : b)
      HL_CASE(MINIMUM, a != a || a <= b ? a : b)
      HL_COMPARISONS
      HL_CASE(LOGICAL_AND, a != 0 && b != 0)
      HL_CASE(LOGICAL_OR, a != 0 || b != 0)
      HL_CASE(LOGICAL_NOT, a == 0)
      HL_CASE(NEG, -a)
      HL_CASE(ABS, fabs(a))
      HL_CASE(RELU, a < 0 ? T(0) : a)
      HL_CASE(EXP, exp(a))
      HL_CASE(SQRT, sqrt(a))
      HL_CASE(RSQRT, reciprocal_root(a))
      HL_CASE(RECIPROCAL, 1 / a)
      HL_CASE(TANH, tanh(a))
      HL_CASE(SIGMOID, near_quotient(T(1), 1 + exp(-a)))
      HL_CASE(SILU, near_quotient(a, 1 + exp(-a)))
    default:
      if constexpr (MAY_BE_LONG<Op>) {
        HL_UNROLL
        for (int v = 0; v < V; v++) as[v] = apply_long_function(opcode, as[v], bs[v]);
      }
  }
}

HL_INLINE i64 integer_power(i64 base, i64 exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent & 1 ? base : 1) : 0;
  u64 result = 1;
  for (u64 square = base; exponent != 0; exponent >>= 1, square *= square) {
    if (exponent & 1) result *= square;
  }
  return result;
}

// FMOD, REMAINDER or FLOOR_DIVIDE. Dividing by 0 is undefined in C, and by -1 it may overflow.
HL_INLINE i64 divide_integer(int opcode, i64 a, i64 b) {
  if (b == 0) return 0;
  if (b == -1) return opcode == OP_FLOOR_DIVIDE ? 0 - (u64)a : 0;
  i64 quotient = a / b, rest = a - quotient * b;
  bool crosses = crosses_zero(rest, b);
  if (opcode == OP_FLOOR_DIVIDE) return quotient - crosses;
  return opcode == OP_REMAINDER && crosses ? rest + b : rest;
}

// Rounding leaves an integer as it is, so it has no case.
template <class Op>
HL_INLINE i64 apply_integer(Op opcode, i64 first, i64 second) {
  typedef i64 T;
  constexpr int V = 1;
  T as[V] = {first};
  [[maybe_unused]] T bs[V] = {second};
  switch (opcode) {
    HL_CASE(ADD, (u64)a + (u64)b)
    HL_CASE(SUB, (u64)a - (u64)b)
    HL_CASE(MUL, (u64)a * (u64)b)
    HL_CASE(POW, integer_power(a, b))
    HL_CASE(MAXIMUM, a > b ? a : b)
    HL_CASE(MINIMUM, a < b ? a : b)
    HL_COMPARISONS
    HL_CASE(NEG, 0 - (u64)a)
    HL_CASE(ABS, a < 0 ? 0 - (u64)a : (u64)a)
    HL_CASE(RELU, a < 0 ? 0 : a)
    HL_CASE(SIGN, (a > 0) - (a < 0))
    case OP_FMOD:
    case OP_REMAINDER:
    case OP_FLOOR_DIVIDE:
      return divide_integer(opcode, first, second);
  }
  return as[0];
}

#undef HL_COMPARISONS
#undef HL_CASE

HL_INLINE double uniform(u64 counter, u64 key) {
  u64 z = key + counter * 0x9e3779b97f4a7c15ull;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
  return (double)((z ^ (z >> 31)) >> 11) * 0x1p-53;
}

HL_INLINE u64 cell_from(double value, int type) {
  if (type == TYPE_F64) return bits_of(value);
  if (type == TYPE_BOOL) return bits_of(value != 0 ? 1.0f : 0.0f);
  if (is_narrow(type)) return bits_of(round_to(type, (float)value));
  if (value != value) return 0;
  u64 most = ~0ull >> 1;
  return wrap_to(type, value >= 0x1p63 ? most : value <= -0x1p63 ? ~most : (i64)value);
}

HL_INLINE u64 cell_from(i64 value, int type) {
  if (type == TYPE_F64) return bits_of((double)value);
  return is_narrow(type) ? bits_of(round_to(type, (float)value)) : wrap_to(type, value);
}

// One instruction on cells of any type.
template <class Op>
HL_INLINE u64 apply_to_cells(Op opcode, int type, int gives, u64 a, u64 b) {
  if (is_narrow(type)) {
    float as[1] = {as_float((u32)a)}, bs[1] = {as_float((u32)b)};
    apply_floating(opcode, as, bs);
    return cell_from((double)as[0], gives);
  }
  if (type == TYPE_F64) {
    double as[1] = {as_double(a)}, bs[1] = {as_double(b)};
    apply_floating(opcode, as, bs);
    return cell_from(as[0], gives);
  }
  if (opcode == OP_UNIFORM) return bits_of(uniform(a, b));
  return cell_from(apply_integer(opcode, a, b), gives);
}
