/* The compiler must carry out each operation as it is written, whatever its flags. */

#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma clang diagnostic ignored "-Wignored-pragmas"
#ifndef __CUDACC__
#pragma float_control(except, on, push) /* an error here: the proof does not hold under any part of -ffast-math */
#pragma float_control(pop)
#pragma float_control(precise, on)
#endif
#pragma clang fp reassociate(off)
#elif !defined(__GNUC__) && !defined(_MSC_VER)
#pragma STDC FP_CONTRACT OFF
#endif

#include <float.h>
#if REAL_BITS == 32
#if FLT_RADIX != 2 || FLT_MANT_DIG != 24
#error "the proof needs the float of IEEE 754"
#endif
#else
#if FLT_RADIX != 2 || DBL_MANT_DIG != 53
#error "the proof needs the double of IEEE 754"
#endif
#endif
typedef char the_proof_needs_constants_of_full_precision[sizeof 0.5 == sizeof(double) ? 1 : -1];

/* It hides where a value came from, so that no compiler can fuse a product into a later sum. */
#if !defined(__GNUC__)
#define KEEP_ROUNDED(a)
#elif defined(__AVX512F__)
#define KEEP_ROUNDED(a) __asm__("" : "+v"(a))
#elif defined(__SSE2__)
#define KEEP_ROUNDED(a) __asm__("" : "+x"(a))
#elif defined(__aarch64__)
#define KEEP_ROUNDED(a) __asm__("" : "+w"(a))
#elif defined(__ARM_FP) && __ARM_FP && REAL_BITS == 32
#define KEEP_ROUNDED(a) __asm__("" : "+t"(a))
#else
#define KEEP_ROUNDED(a) __asm__("" : "+m"(a))
#endif
