/* AVX-512 for a processor without it, by SIMDe. What its release in Debian 12 lacks is written here, lane by lane. */

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512.h>
#define opaque(a) (a)

#define __mmask8 simde__mmask8
#define __mmask16 simde__mmask16
#ifndef _MM_FROUND_NO_EXC
#define _MM_FROUND_NO_EXC 8
#endif

#define CONVERSION(name, To, to, From, from, count, value) \
    static inline To emulated##name(From given) { \
        union { From whole; from lanes[count]; } a = {given}; \
        union { To whole; to lanes[count]; } b; \
        for (int k = 0; k < count; k++) b.lanes[k] = value(a.lanes[k]); \
        return b.whole; \
    }
#define TRUNCATED(v) (v > -2147483649.0 && v < 2147483648.0 ? (int32_t)v : INT32_MIN)
CONVERSION(_cvttps, __m512i, int32_t, __m512, float, 16, TRUNCATED)
CONVERSION(_cvttpd, __m256i, int32_t, __m512d, double, 8, TRUNCATED)
CONVERSION(_to_ps, __m512, float, __m512i, int32_t, 16, (float))
CONVERSION(_to_pd, __m512d, double, __m256i, int32_t, 8, (double))
CONVERSION(_widen, __m512i, int64_t, __m256i, int32_t, 8, (int64_t))
CONVERSION(_narrow, __m256i, int32_t, __m512i, int64_t, 8, (int32_t))
#undef _mm512_cvtepi64_epi32
#define _mm512_cvtepi64_epi32 emulated_narrow
#define _mm512_cvttps_epi32 emulated_cvttps
#define _mm512_cvttpd_epi32 emulated_cvttpd
#define _mm512_cvtepi32_ps emulated_to_ps
#define _mm512_cvtepi32_pd emulated_to_pd
#define _mm512_cvtepi32_epi64 emulated_widen
#define _mm256_cmpgt_epi32_mask(a, b) (__mmask8) _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(a, b)))
#define _mm256_cmpeq_epi32_mask(a, b) (__mmask8) _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b)))
#ifndef _mm512_shuffle_f32x4
#define _mm512_shuffle_f32x4 simde_mm512_shuffle_f32x4
#endif
