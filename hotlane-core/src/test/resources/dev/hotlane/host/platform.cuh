// Stands in for the product's platform.cuh, so that g++ can build the worker.
#pragma once
#include <math.h>

#include "fibers.h"
#include "lag.h"

#define HL_INLINE static inline
#define HL_METHOD inline
#define HL_COLD static __attribute__((noinline))
#define HL_LIGHT_CALL
#define HL_TABLE static const
#define HL_LINKED_TABLE extern const
#define HL_LINKED_FUNCTION extern "C"
#define HL_KERNEL(threads) static
#define HL_UNROLL
#define HL_NO_UNROLL
#define HL_IN_ARENA(pointer)

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

struct alignas(16) Bytes16 {
  u32 word[4];
};

template <class To, class From>
HL_INLINE To same_bits(From from) {
  To to = {};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

HL_INLINE char* arena() { return Block::current->arena.data(); }
HL_INLINE int thread_id() { return Block::current->running; }
HL_INLINE int block_id() { return Block::current->id; }
HL_INLINE int block_threads() { return Block::current->threads; }

HL_INLINE void block_sync() { Block::current->sync_block(); }
HL_INLINE void warp_sync() { Block::current->sync_warp(); }

HL_INLINE u32 ballot(bool vote) {
  const uint64_t* votes = Block::current->exchange(vote);
  u32 bits = 0;
  for (int i = 0; i < 32; i++) bits |= (u32)votes[i] << i;
  return bits;
}
template <class T>
HL_INLINE T shuffle_xor(T value, int mask) {
  int from = (thread_id() ^ mask) % 32;
  return same_bits<T>(Block::current->exchange(same_bits<u64>(value))[from]);
}
template <class T>
HL_INLINE T from_first_thread(T value) {
  return same_bits<T>(Block::current->exchange(same_bits<u64>(value))[0]);
}

template <class T>
HL_INLINE void store_relaxed(T* at, T value) {
  if (block_id() == 0 && thread_id() >= 32) lag("retiring");
  __atomic_store_n(at, value, __ATOMIC_RELEASE);
}

#define HL_ORDERED(suffix, T)                                                                 \
  HL_INLINE T acquire_##suffix(const T* at) { return __atomic_load_n(at, __ATOMIC_ACQUIRE); } \
  HL_INLINE void release_##suffix(T* at, T value) { store_relaxed(at, value); }
HL_ORDERED(block, u32)
HL_ORDERED(device, u32)
HL_ORDERED(device, u64)
HL_ORDERED(system, u32)
HL_ORDERED(system, u64)
#undef HL_ORDERED

HL_INLINE void release_add(u32* at, u32 amount) {
  lag("lanes");
  __atomic_fetch_add(at, amount, __ATOMIC_RELEASE);
}

template <class T>
HL_INLINE T load_fresh(const T* at) {
  asm volatile("" : : : "memory");
  return *at;
}

HL_INLINE u64 cache_policy(bool passing) { return passing; }
HL_INLINE Bytes16 load_weights(const Bytes16* at, u64) { return load_fresh(at); }

HL_INLINE void start_copy(char* to, const char* from) { *(Bytes16*)to = load_fresh((const Bytes16*)from); }
HL_INLINE void await_copies() {}

HL_INLINE void prefetch_shared_cache(const void*) {}

HL_INLINE u64 now_nanos() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ull + now.tv_nsec;
}
HL_INLINE void spin() { Block::current->poll(); }
HL_INLINE void sleep_nanos(u32) {}

HL_INLINE int lowest_set_bit(u32 bits) { return __builtin_ffs(bits) - 1; }
HL_INLINE u32 multiply_high(u32 a, u32 b) { return (u64)a * b >> 32; }
HL_INLINE float as_float(u32 bits) { return same_bits<float>(bits); }
HL_INLINE u32 bits_of(float value) { return same_bits<u32>(value); }
HL_INLINE double as_double(u64 bits) { return same_bits<double>(bits); }
HL_INLINE u64 bits_of(double value) { return same_bits<u64>(value); }

HL_INLINE float near_quotient(float a, float b) { return a / b; }
HL_INLINE float near_reciprocal_root(float x) { return 1 / sqrtf(x); }

HL_INLINE float from_half(u16 bits) { return same_bits<_Float16>(bits); }
HL_INLINE u16 to_half(float value) { return value != value ? 0x7fff : same_bits<u16>((_Float16)value); }
HL_INLINE u16 to_bfloat(float value) {
  u32 bits = bits_of(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
HL_INLINE u32 to_bfloat_pair(float low, float high) {
  return to_bfloat(low) | (u32)to_bfloat(high) << 16;
}

HL_INLINE void multiply_halves(bool bfloat, const Bytes16& a, u32 b0, u32 b1, float (&sums)[4]) {
  u32 words[6] = {a.word[0], a.word[2], a.word[1], a.word[3], b0, b1};
  float mine[3][4];
  for (int i = 0; i < 12; i++) {
    u16 bits = words[i / 2] >> (i % 2 * 16);
    mine[i / 4][i % 4] = bfloat ? as_float((u32)bits << 16) : from_half(bits);
  }
  auto* of = (float(*const*)[4])Block::current->exchange((u64)mine);
  int g = thread_id() % 32 / 4, q = thread_id() % 4;
  for (int s = 0; s < 4; s++) {
    float sum = 0;
    for (int part = 0; part < 4; part++) {
      const float *left = of[4 * g + part][s / 2], *right = of[4 * (2 * q + s % 2) + part][2];
      for (int k = 0; k < 4; k++) sum += left[k] * right[k];
    }
    sums[s] += sum;
  }
  warp_sync();  // Until then the others may read `mine`.
}
