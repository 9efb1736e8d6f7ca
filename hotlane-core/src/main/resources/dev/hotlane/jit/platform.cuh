// Everything that only a GPU can do: intrinsics and inline PTX. No other device source uses them,
// so the tests can swap this header for one that runs the same worker on the host.
#pragma once

#define HL_INLINE static __device__ __forceinline__
#define HL_METHOD __device__ __forceinline__
// A real call saves up to 60 registers for each of 512 threads, which is more memory traffic than
// a small task has. So it is for rare or long work only.
#define HL_COLD static __device__ __noinline__
// Native code saves only a few. This must precede both the function and the call. NVRTC 13.0 rejects
// it where a function and a table that holds it are in one unit, as the worker's own operators are.
#if __CUDACC_VER_MAJOR__ >= 13
#define HL_LIGHT_CALL _Pragma("nv_abi preserve_n_data(8) preserve_n_control(2)")
#else
#define HL_LIGHT_CALL
#endif
#define HL_TABLE static __device__ const
#define HL_LINKED_TABLE extern __constant__ const
#define HL_LINKED_FUNCTION HL_LIGHT_CALL extern "C" __device__
#define HL_KERNEL(threads) extern "C" __global__ __launch_bounds__(threads, 1)
#define HL_UNROLL _Pragma("unroll")
#define HL_NO_UNROLL _Pragma("unroll 1")
#define HL_IN_ARENA(pointer) __builtin_assume(__isShared(pointer))

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

struct alignas(16) Bytes16 {
  u32 word[4];
};

extern __shared__ Bytes16 shared_arena[];

HL_INLINE char* arena() { return (char*)shared_arena; }
HL_INLINE int thread_id() { return threadIdx.x; }
HL_INLINE int block_id() { return blockIdx.x; }
HL_INLINE int block_threads() { return blockDim.x; }

HL_INLINE void block_sync() { __syncthreads(); }
HL_INLINE void warp_sync() { __syncwarp(); }

// All 32 threads of the warp take part in these.
HL_INLINE u32 ballot(bool vote) { return __ballot_sync(~0u, vote); }
template <class T>
HL_INLINE T shuffle_xor(T value, int mask) {
  return __shfl_xor_sync(~0u, value, mask);
}
template <class T>
HL_INLINE T from_first_thread(T value) {
  return __shfl_sync(~0u, value, 0);
}

// Ordered accesses between the warps of a block, between blocks, and with the host.
#define HL_ORDERED(scope, suffix)                                                              \
  HL_INLINE u32 acquire_##suffix(const u32* at) {                                              \
    u32 value;                                                                                 \
    asm volatile("ld.acquire." scope ".u32 %0, [%1];" : "=r"(value) : "l"(at) : "memory");     \
    return value;                                                                              \
  }                                                                                            \
  HL_INLINE void release_##suffix(u32* at, u32 value) {                                        \
    asm volatile("st.release." scope ".u32 [%0], %1;" : : "l"(at), "r"(value) : "memory");     \
  }
HL_ORDERED("cta", block)
HL_ORDERED("gpu.global", device)
HL_ORDERED("sys.global", system)
#undef HL_ORDERED

HL_INLINE u64 acquire_device(const u64* at) {
  u64 value;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
  return value;
}
HL_INLINE u64 acquire_system(const u64* at) {
  u64 value;
  asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
  return value;
}
HL_INLINE void release_device(u64* at, u64 value) {
  asm volatile("st.release.gpu.global.u64 [%0], %1;" : : "l"(at), "l"(value) : "memory");
}
HL_INLINE void release_add(u32* at, u32 amount) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" : : "l"(at), "r"(amount) : "memory");
}
// Whole, but in no order with other accesses. It works on host memory too.
template <class T>
HL_INLINE void store_relaxed(T* at, T value) {
  *(volatile T*)at = value;
}

// Loads that no cache of the multiprocessor serves or keeps. They work on host memory too.
template <class T>
HL_INLINE T load_fresh(const T* at) {
  return *(const volatile T*)at;
}
HL_INLINE Bytes16 load_fresh(const Bytes16* at) {
  Bytes16 v;
  asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])
               : "l"(at));
  return v;
}

// How the shared cache treats weights. Those that are `passing` are the first that it gives up.
HL_INLINE u64 cache_policy(bool passing) {
  u64 first, normal;
  asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
  return passing ? first : normal;
}
HL_INLINE Bytes16 load_weights(const Bytes16* at, u64 policy) {
  Bytes16 v;
  asm volatile("ld.relaxed.gpu.global.L2::cache_hint.v4.u32 {%0, %1, %2, %3}, [%4], %5;"
               : "=r"(v.word[0]), "=r"(v.word[1]), "=r"(v.word[2]), "=r"(v.word[3])
               : "l"(at), "l"(policy));
  return v;
}

// Copies 16 bytes to shared memory through no register. A thread's copies have arrived once it has
// awaited them.
HL_INLINE void start_copy(char* to, const char* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"((u32)__cvta_generic_to_shared(to)), "l"(from) : "memory");
}
HL_INLINE void await_copies() { asm volatile("cp.async.wait_all;" : : : "memory"); }

// Into the cache that all multiprocessors share, which is coherent: safe even before a wait.
HL_INLINE void prefetch_shared_cache(const void* at) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(at));
}

// The tensor cores' product of 16 lines by 8 lines, each of 16 halves. Thread 4g + q holds the q-th
// four halves of line g + 8i in words i and i + 2 of `a`, and those of the other side's line g in `b0`
// and `b1`. It gets, added to `sums[2i + j]`, the product of line g + 8i with line 2q + j. The whole
// warp calls.
#define HL_MULTIPLY(type)                                                \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32"      \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])       \
      : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(b0), "r"(b1))
HL_INLINE void multiply_halves(bool bfloat, const Bytes16& a, u32 b0, u32 b1, float (&sums)[4]) {
  if (bfloat) {
    HL_MULTIPLY("bf16");
  } else {
    HL_MULTIPLY("f16");
  }
}
#undef HL_MULTIPLY

HL_INLINE u64 now_nanos() {
  u64 nanos;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanos));
  return nanos;
}
HL_INLINE void sleep_nanos(u32 nanos) { __nanosleep(nanos); }
// Marks each turn of a polling loop.
HL_INLINE void spin() {}

HL_INLINE int lowest_set_bit(u32 bits) { return __ffs(bits) - 1; }
HL_INLINE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
HL_INLINE float as_float(u32 bits) { return __uint_as_float(bits); }
HL_INLINE u32 bits_of(float value) { return __float_as_uint(value); }
HL_INLINE double as_double(u64 bits) { return __longlong_as_double(bits); }
HL_INLINE u64 bits_of(double value) { return __double_as_longlong(value); }

// Within two units in the last place. The exact ones call a function for their rare cases, and a call
// leaves half the registers.
HL_INLINE float near_quotient(float a, float b) {
  float quotient;
  asm("div.full.f32 %0, %1, %2;" : "=f"(quotient) : "f"(a), "f"(b));
  return quotient;
}
HL_INLINE float near_reciprocal_root(float x) { return rsqrtf(x); }

HL_INLINE float from_half(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
HL_INLINE u16 to_half(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
HL_INLINE u32 to_bfloat_pair(float low, float high) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
HL_INLINE u16 to_bfloat(float value) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
