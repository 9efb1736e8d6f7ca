// A product's type, f32, f16 or bf16, with loads and stores for elements that lie in order.
#pragma once
#include "expression.cuh"

struct Floating {
  int id;

  HL_METHOD u32 bytes() const { return id == TYPE_F32 ? 4 : 2; }

  // A thread's place in an optional vector; null if there is none.
  HL_METHOD char* place(const Operand* vector, u32 index) const {
    return vector ? (char*)vector->address + (u64)index * bytes() : nullptr;
  }

  HL_METHOD u32 request(const char* at) const { return id == TYPE_F32 ? *(const u32*)at : *(const u16*)at; }

  HL_METHOD Bytes16 request_four(const char* at) const {
    if (id == TYPE_F32) return *(const Bytes16*)at;
    Bytes8 half = *(const Bytes8*)at;
    return {{half.word[0], half.word[1], 0, 0}};
  }

  HL_METHOD float one(u32 bits) const { return decode_float(id, bits); }

  HL_METHOD Four four(const Bytes16& bytes) const {
    Four values;
    HL_UNROLL
    for (int v = 0; v < 4; v++) values.at[v] = one(id == TYPE_F32 ? bytes.word[v] : bytes.word[v / 2] >> v % 2 * 16);
    return values;
  }

  HL_METHOD u32 encode(float value) const {
    u32 bfloat = to_bfloat(value), half = to_half(value);
    return id == TYPE_F32 ? bits_of(value) : id == TYPE_BF16 ? bfloat : half;
  }

  HL_METHOD void store(char* at, u32 bits) const {
    if (id == TYPE_F32) {
      *(u32*)at = bits;
    } else {
      *(u16*)at = (u16)bits;
    }
  }
};
