// The processor's widest vectors. All that differs between processors is here.

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PIECES(count, size) (((count) + (size) - 1) / (size))

// A product works on a tile of rows by vectors, whose sums fill most of the registers.
#ifdef __AVX512BW__
#define X86(name) _mm512_##name
enum { LANES = 16, TILE_VECTORS = 4, DOT_ROWS = 4 };
#else
#define X86(name) _mm256_##name
enum { LANES = 8, TILE_VECTORS = 2, DOT_ROWS = 3 };
#endif
enum { TILE_ROWS = 6, TILE_WIDTH = TILE_VECTORS * LANES };

typedef float floats __attribute__((ext_vector_type(LANES), aligned(4)));
typedef int32_t ints __attribute__((ext_vector_type(LANES), aligned(4), may_alias));
typedef _Float16 halves __attribute__((ext_vector_type(LANES), aligned(2)));
typedef float four_floats __attribute__((ext_vector_type(4), aligned(4)));

#define AT(pointer) (*(floats *)(pointer))
#define FMA __builtin_elementwise_fma

// `add_products` adds four unsigned bytes times four signed ones to each lane of `Partial` sums.
// LEVELS is an input's steps on each side of zero.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
enum { LEVELS = 127, SUMS_IN_16_BITS = false };
typedef ints Partial;
INLINE Partial add_products(Partial sums, ints x, ints weights) {
    return (ints)X86(dpbusd_epi32)(sums, x, weights);
}
INLINE ints widened(Partial sums) { return sums; }
#else
// Widening a sum costs as much as multiplying, so two steps share it. `pack` sees that they fit.
enum { LEVELS = 90, SUMS_IN_16_BITS = true };
typedef int16_t Partial __attribute__((ext_vector_type(2 * LANES)));
INLINE Partial add_products(Partial sums, ints x, ints weights) {
    sums += (Partial)X86(maddubs_epi16)(x, weights);
    __asm__("" : "+v"(sums));  // or the compiler makes all products first, and runs out of registers
    return sums;
}
INLINE ints widened(Partial sums) { return (ints)X86(madd_epi16)(sums, X86(set1_epi16)(1)); }
#endif

// The total of each of four vectors.
INLINE four_floats totals(floats a, floats b, floats c, floats d) {
    floats ab = X86(unpacklo_ps)(a, b) + X86(unpackhi_ps)(a, b);
    floats cd = X86(unpacklo_ps)(c, d) + X86(unpackhi_ps)(c, d);
    floats abcd = X86(shuffle_ps)(ab, cd, 0x44) + X86(shuffle_ps)(ab, cd, 0xee);
#ifdef __AVX512BW__
    __auto_type half = abcd.lo + abcd.hi;
#else
    floats half = abcd;
#endif
    return half.lo + half.hi;
}

INLINE float total(floats v) { return totals(v, v, v, v).x; }
INLINE floats larger(floats a, floats b) { return X86(max_ps)(a, b); }

INLINE float largest(floats v) {
#ifdef __AVX512BW__
    return _mm512_reduce_max_ps(v);
#else
    four_floats half = _mm_max_ps(v.lo, v.hi);
    return MAX(MAX(half.x, half.y), MAX(half.z, half.w));
#endif
}

// `v` in the first `count` lanes, and `rest` in the others.
INLINE floats first_lanes(floats v, int count, float rest) {
    static const int32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    ints kept = *(const ints *)lanes < count;
    return (floats)(((ints)v & kept) | ((ints)(floats)rest & ~kept));
}

static const float ROUNDER = 0x1.8p23f;  // added to a float, it leaves its integer in the low bits

// To a few units in the last place. Below -50 it is 0, since denormal numbers are slow.
INLINE floats exponential(floats x) {
    x = X86(min_ps)((floats)80.0f, x);
    floats rounded = x * 1.44269504f + ROUNDER, twos = rounded - ROUNDER;
    floats r = x - twos * 0.693359375f + twos * 2.12194440e-4f;  // ln 2, in two parts
    floats series =
        1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f))))));
    floats power = (floats)(((ints)rounded + 127) << 23);
    return (floats)((ints)(series * power) & ~(x < -50.0f));
}
