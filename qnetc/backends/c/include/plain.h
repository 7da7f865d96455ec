/* The primitives on single numbers, in plain C. This file states what each means; the vector headers do the same in
   every lane, under the prefix v_, and `v_any` says whether a truth value holds in some lane. No argument makes one
   undefined. REAL_BITS is 32 or 64. */

#ifndef __CUDACC_RTC__
#include <float.h>
#include <stddef.h>
#include <stdint.h>
#endif

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "the proof does not hold under -ffast-math"
#endif
#if defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__) || defined(_M_FP_FAST)
#error "the proof does not hold under any part of -ffast-math that changes results"
#endif
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16
#error "the proof does not hold with excess precision"
#endif

#if REAL_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#define LEAST_NORMAL FLT_MIN
#define BUILTIN(name) __builtin_##name##f
#define ON_DEVICE(name) __f##name##_rn
#define WHOLE_FROM 0x1p23f /* from here on, every float is a whole number */
#else
typedef double real;
typedef uint64_t real_bits;
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define LEAST_NORMAL DBL_MIN
#define BUILTIN(name) __builtin_##name
#define ON_DEVICE(name) __d##name##_rn
#define WHOLE_FROM 0x1p52
#endif

#if defined(__CUDACC__)
#define INLINE static inline __host__ __device__
#define PRIMITIVE INLINE __attribute__((unused))
#define OUT_OF_LINE static __noinline__ __host__ __device__
#elif defined(__GNUC__)
#define INLINE static inline
#define PRIMITIVE static inline __attribute__((always_inline, unused))
#define OUT_OF_LINE static __attribute__((noinline, unused))
#else
#define INLINE static inline
#define PRIMITIVE static inline
#define OUT_OF_LINE static
#endif

#ifdef __GNUC__
#define REAL_INFINITY BUILTIN(huge_val)()
#define REAL_NAN BUILTIN(nan)("")
#else
#ifndef NAN
#include <math.h> /* for two constants only */
#endif
#define REAL_INFINITY ((real)INFINITY)
#define REAL_NAN ((real)NAN)
#endif

#if (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)) && defined(__OPTIMIZE__) && !defined(__CUDACC__)
#define EACH(k, count) _Pragma("GCC unroll 16") for (int k = 0; k < (count); k++)
#else
#define EACH(k, count) for (int k = 0; k < (count); k++)
#endif
#define COLUMNS (128 / REAL_BITS) /* how many neighbours in a row are read at once */

typedef real s_real;
typedef int32_t s_int;
typedef int s_truth;
enum { s_lanes = 1 };
#define s_in_each_lane
#define v_in_each_lane __attribute__((vector_size(sizeof(v_real))))

PRIMITIVE real s_load(const real *from) { return *from; }
PRIMITIVE void s_store(real *to, real a) { *to = a; }
PRIMITIVE real s_splat(real a) { return a; }
PRIMITIVE real s_add(real a, real b) { return a + b; }
PRIMITIVE real s_sub(real a, real b) { return a - b; }
PRIMITIVE real s_mul(real a, real b) { return a * b; }
PRIMITIVE real s_neg(real a) { return -a; }

PRIMITIVE real s_div(real a, real b) {
#ifdef __CUDA_ARCH__
    return ON_DEVICE(div)(a, b);
#else
    return a / b;
#endif
}

/* Rounded to nearest, with no library. With a = m 4^e and m in [1, 4), long division finds the root of m to one digit
   more than is kept, and `rest` stays below 2^(FRACTION_BITS + 5). No root lies halfway between two floats. */
PRIMITIVE real s_sqrt(real a) {
#if defined(__CUDA_ARCH__)
    return ON_DEVICE(sqrt)(a);
#elif defined(__NO_MATH_ERRNO__) && (defined(__x86_64__) || defined(__aarch64__))
    return BUILTIN(sqrt)(a);
#else
    if (!(a > 0 && a < REAL_INFINITY)) return a < 0 ? REAL_NAN : a;
    real scale = 1 / WHOLE_FROM;
    if (a < LEAST_NORMAL) a *= (real)0x1p64, scale /= (real)0x1p32;
    for (; a < 1; a *= 4) scale /= 2;
    for (; a >= 4; a /= 4) scale *= 2;
    real_bits rest = (real_bits)(a * WHOLE_FROM) * 2, root = 0;
    for (real_bits digit = (real_bits)2 << FRACTION_BITS; digit; digit /= 2, rest *= 2)
        if (rest >= 2 * root + digit) rest -= 2 * root + digit, root += digit;
    return (real)((root + 1) / 2) * scale;
#endif
}

/* a*b + c, with one rounding where the processor has that. The proof allows both. */
PRIMITIVE real s_fma(real a, real b, real c) {
#if defined(__CUDA_ARCH__)
    return REAL_BITS == 32 ? (real)__fmaf_rn((float)a, (float)b, (float)c) : (real)__fma_rn(a, b, c);
#elif defined(__clang__) && (defined(__arm__) || !__STDC_HOSTED__) /* there its builtin calls the math library */
    return a * b + c;
#elif defined(__GNUC__) && (defined(__FMA__) || defined(__aarch64__))
    return BUILTIN(fma)(a, b, c);
#elif defined(__GNUC__) && defined(__ARM_FEATURE_FMA) && defined(__ARM_FP) && __ARM_FP & REAL_BITS / 8
    return BUILTIN(fma)(a, b, c);
#else
    return a * b + c;
#endif
}

/* No macro tells of nvcc's --use_fast_math, under which its own comparisons would take a subnormal number for zero. */
#if defined(__CUDA_ARCH__) && REAL_BITS == 32 && !defined(KEEPS_SUBNORMALS)
#define ANSWER(test, name) int all; asm("set." name ".s32.f32 %0, %1, %2;" : "=r"(all) : "f"(a), "f"(b)); return all & 1
#else
#define ANSWER(test, name) return test
#endif
PRIMITIVE s_truth s_less(real a, real b) { ANSWER(a < b, "lt"); }
PRIMITIVE s_truth s_less_equal(real a, real b) { ANSWER(a <= b, "le"); }
PRIMITIVE s_truth s_equal(real a, real b) { ANSWER(a == b, "eq"); }
PRIMITIVE real s_select(s_truth when, real a, real b) { return when ? a : b; }

/* These keep a NaN in a, and the limit must not be one. `max` and `min` keep either. */
PRIMITIVE real s_at_least(real a, real limit) { return s_less(a, limit) ? limit : a; }
PRIMITIVE real s_at_most(real a, real limit) { return s_less(limit, a) ? limit : a; }
PRIMITIVE real s_max(real a, real b) { return b == b ? s_at_least(a, b) : b; }
PRIMITIVE real s_min(real a, real b) { return b == b ? s_at_most(a, b) : b; }

PRIMITIVE real s_abs(real a) {
    union { real number; real_bits pattern; } both = {a};
    both.pattern &= ~(real_bits)0 >> 1;
    return both.number;
}

/* To nearest, ties to even: the sum has no digits left for a fraction. */
PRIMITIVE real s_round(real a) {
    const real shift = a < 0 ? -WHOLE_FROM : WHOLE_FROM;
    return s_abs(a) < WHOLE_FROM ? (a + shift) - shift : a;
}
PRIMITIVE real s_floor(real a) { return s_round(a) - (real)(s_round(a) > a); }
PRIMITIVE real s_ceil(real a) { return s_round(a) + (real)(s_round(a) < a); }

/* Within 8e-16, before the result is rounded to `real`. With |a| = k ln 2 - r, exp(-|a|) = exp(r)/2^k. The first part
   of ln 2 has 32 bits, so r is within 2^-54; the series leaves out under 5e-18 of exp(r), as |r| < 0.35, and its
   roundings add under 4 * 2^-53 of it. The quotient moves by at most a quarter of that, and is rounded twice. */
OUT_OF_LINE real logistic(real a) {
#if DBL_MANT_DIG != 53
#error "the sigmoid needs a double of 64 bits"
#endif
    if (a != a) return a;
    const double size = (double)s_at_most(s_abs(a), 42);
    const int k = (int)(size * 1.4426950408889634 + 0.5);
    const double r = (k * 0x1.62e42feep-1 - size) + k * 0x1.a39ef35793c76p-33;
    double small = 1;
    for (int n = 13; n > 0; n--) small = 1 + small * (r / n);
    small = size < 42 ? small / (double)((int64_t)1 << k) : 0;
    return (real)((a < 0 ? small : 1) / (1 + small));
}

/* Integers wrap. What no int32 holds, NaN included, is truncated to the least one, as x86 does. */
PRIMITIVE s_int s_truncate(real a) { return s_abs(a) < (real)0x1p31 ? (s_int)a : INT32_MIN; }
PRIMITIVE real s_convert(s_int a) { return (real)a; }
PRIMITIVE s_int s_int_splat(int32_t a) { return a; }
PRIMITIVE s_int s_int_add(s_int a, s_int b) { return (s_int)((uint32_t)a + (uint32_t)b); }
PRIMITIVE s_int s_int_sub(s_int a, s_int b) { return (s_int)((uint32_t)a - (uint32_t)b); }
PRIMITIVE s_int s_int_mul(s_int a, s_int b) { return (s_int)((uint32_t)a * (uint32_t)b); }
PRIMITIVE s_int s_int_max(s_int a, s_int b) { return a > b ? a : b; }
PRIMITIVE s_int s_int_min(s_int a, s_int b) { return a < b ? a : b; }
PRIMITIVE s_int s_int_abs(s_int a) { return s_int_max(a, s_int_sub(0, a)); }
PRIMITIVE s_truth s_int_less(s_int a, s_int b) { return a < b; }
PRIMITIVE s_truth s_int_equal(s_int a, s_int b) { return a == b; }
PRIMITIVE s_int s_int_select(s_truth when, s_int a, s_int b) { return when ? a : b; }
PRIMITIVE s_int s_int_of(s_truth a) { return a; }
PRIMITIVE void s_int_store(uint32_t *to, s_int a) { *to = (uint32_t)a; }

/* A float's bit pattern without its last bits, of which at most 31 are left; and the float that such a pattern starts. */
PRIMITIVE s_int s_top_bits(real a, int dropped) {
    union { real number; real_bits pattern; } both = {a};
    return (s_int)(both.pattern >> dropped);
}
PRIMITIVE real s_from_top_bits(s_int a, int dropped) {
    union { real_bits pattern; real number; } both = {(real_bits)a << dropped};
    return both.number;
}

PRIMITIVE s_truth s_not(s_truth a) { return !a; }
PRIMITIVE s_truth s_and(s_truth a, s_truth b) { return a & b; }
PRIMITIVE s_truth s_or(s_truth a, s_truth b) { return a | b; }
PRIMITIVE s_truth s_xor(s_truth a, s_truth b) { return a ^ b; }

/* An index from 0 to `last` stays as it is, and any other becomes `last`. */
PRIMITIVE s_int s_int_within(s_int a, s_int last) { return (uint32_t)a < (uint32_t)last ? a : last; }

/* An entry of a small table. Its size is a power of two, and only the index's low bits count. */
PRIMITIVE real s_pick(const real *table, int size, s_int index) { return table[index & (size - 1)]; }

/* An entry of a compact table. The index is in range. */
PRIMITIVE real s_entry(const real *table, int count, s_int index) { return (void)count, table[index]; }

/* For each lane, the COLUMNS numbers from its own offset on. */
PRIMITIVE void s_columns(const real *from, const uint32_t *offsets, real *columns) {
    for (int k = 0; k < COLUMNS; k++) columns[k] = from[offsets[0] + k];
}

/* Twice as many. Only the instruction sets that gain by it have this one. */
PRIMITIVE void s_wide_columns(const real *from, const uint32_t *offsets, real *columns) {
    for (int k = 0; k < 2 * COLUMNS; k++) columns[k] = from[offsets[0] + k];
}
