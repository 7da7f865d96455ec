/* The primitives of plain.h for AVX2 with FMA. A truth value fills its lane with ones or zeros. In float64, an integer
   stands in both halves of its lane, so the same 32-bit instructions serve both formats. */

#if REAL_BITS == 32
typedef __m256 v_real;
#define ON_REALS(name) _mm256_##name##_ps
#define BITS_OF _mm256_castps_si256
#else
typedef __m256d v_real;
#define ON_REALS(name) _mm256_##name##_pd
#define BITS_OF _mm256_castpd_si256
#endif
typedef __m256i v_int;
typedef __m256i v_truth;
enum { v_lanes = 256 / REAL_BITS };

PRIMITIVE v_real v_load(const real *from) { return ON_REALS(loadu)(from); }
PRIMITIVE void v_store(real *to, v_real a) { ON_REALS(storeu)(to, a); }
PRIMITIVE v_real v_splat(real a) { return ON_REALS(set1)(a); }
PRIMITIVE v_real v_add(v_real a, v_real b) { return ON_REALS(add)(a, b); }
PRIMITIVE v_real v_sub(v_real a, v_real b) { return ON_REALS(sub)(a, b); }
PRIMITIVE v_real v_mul(v_real a, v_real b) { return ON_REALS(mul)(a, b); }
PRIMITIVE v_real v_div(v_real a, v_real b) { return ON_REALS(div)(a, b); }
PRIMITIVE v_real v_sqrt(v_real a) { return ON_REALS(sqrt)(a); }
PRIMITIVE v_real v_fma(v_real a, v_real b, v_real c) { return ON_REALS(fmadd)(a, b, c); }
PRIMITIVE v_real v_neg(v_real a) { return -a; }
PRIMITIVE v_real v_abs(v_real a) { return ON_REALS(andnot)(v_splat(-0.0), a); }
PRIMITIVE v_real v_round(v_real a) { return ON_REALS(round)(a, QUIETLY(TO_NEAREST_INT)); }
PRIMITIVE v_real v_floor(v_real a) { return ON_REALS(round)(a, QUIETLY(TO_NEG_INF)); }
PRIMITIVE v_real v_ceil(v_real a) { return ON_REALS(round)(a, QUIETLY(TO_POS_INF)); }

PRIMITIVE v_truth v_less(v_real a, v_real b) { return BITS_OF(ON_REALS(cmp)(a, b, _CMP_LT_OQ)); }
PRIMITIVE v_truth v_less_equal(v_real a, v_real b) { return BITS_OF(ON_REALS(cmp)(a, b, _CMP_LE_OQ)); }
PRIMITIVE v_truth v_equal(v_real a, v_real b) { return BITS_OF(ON_REALS(cmp)(a, b, _CMP_EQ_OQ)); }
PRIMITIVE v_real v_select(v_truth when, v_real a, v_real b) { return ON_REALS(blendv)(b, a, ON_REALS(castsi256)(when)); }

/* If either operand is NaN, these instructions give the second. */
PRIMITIVE v_real v_at_least(v_real a, v_real limit) { return ON_REALS(max)(limit, a); }
PRIMITIVE v_real v_at_most(v_real a, v_real limit) { return ON_REALS(min)(limit, a); }
PRIMITIVE v_real v_max(v_real a, v_real b) { return v_select(v_equal(b, b), v_at_least(a, b), b); }
PRIMITIVE v_real v_min(v_real a, v_real b) { return v_select(v_equal(b, b), v_at_most(a, b), b); }

PRIMITIVE v_int v_int_splat(int32_t a) { return _mm256_set1_epi32(a); }
PRIMITIVE v_int v_int_add(v_int a, v_int b) { return _mm256_add_epi32(a, b); }
PRIMITIVE v_int v_int_sub(v_int a, v_int b) { return _mm256_sub_epi32(a, b); }
PRIMITIVE v_int v_int_mul(v_int a, v_int b) { return _mm256_mullo_epi32(a, b); }
PRIMITIVE v_int v_int_max(v_int a, v_int b) { return _mm256_max_epi32(a, b); }
PRIMITIVE v_int v_int_min(v_int a, v_int b) { return _mm256_min_epi32(a, b); }
PRIMITIVE v_int v_int_within(v_int a, v_int last) { return _mm256_min_epu32(a, last); }
PRIMITIVE v_int v_int_abs(v_int a) { return _mm256_abs_epi32(a); }
PRIMITIVE v_truth v_int_less(v_int a, v_int b) { return _mm256_cmpgt_epi32(b, a); }
PRIMITIVE v_truth v_int_equal(v_int a, v_int b) { return _mm256_cmpeq_epi32(a, b); }

PRIMITIVE v_truth v_and(v_truth a, v_truth b) { return _mm256_and_si256(a, b); }
PRIMITIVE v_truth v_or(v_truth a, v_truth b) { return _mm256_or_si256(a, b); }
PRIMITIVE v_truth v_xor(v_truth a, v_truth b) { return _mm256_xor_si256(a, b); }
PRIMITIVE v_truth v_not(v_truth a) { return v_xor(a, v_int_splat(-1)); }
PRIMITIVE int v_any(v_truth a) { return _mm256_movemask_epi8(a) != 0; }
PRIMITIVE v_int v_int_select(v_truth when, v_int a, v_int b) { return v_xor(v_and(when, v_xor(a, b)), b); }
PRIMITIVE v_int v_int_of(v_truth a) { return v_int_sub(v_int_splat(0), a); }

#if REAL_BITS == 32

PRIMITIVE v_int v_truncate(v_real a) { return _mm256_cvttps_epi32(opaque(a)); }
PRIMITIVE v_real v_convert(v_int a) { return _mm256_cvtepi32_ps(a); }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) { return _mm256_srli_epi32(BITS_OF(a), dropped); }
PRIMITIVE v_real v_from_top_bits(v_int a, int dropped) { return _mm256_castsi256_ps(_mm256_slli_epi32(a, dropped)); }
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { _mm256_storeu_si256((__m256i *)to, a); KEEP_IN_MEMORY(to); }
PRIMITIVE v_real v_permute(const real *table, v_int index) { return _mm256_permutevar8x32_ps(v_load(table), index); }

PRIMITIVE void v_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    HIDE(from);
#define ROWS(k) _mm256_loadu2_m128(from + offsets[k + 4], from + offsets[k])
    const v_real a = ROWS(0), b = ROWS(1), c = ROWS(2), d = ROWS(3);
    const v_real ab01 = _mm256_shuffle_ps(a, b, 0x44), ab23 = _mm256_shuffle_ps(a, b, 0xee);
    const v_real cd01 = _mm256_shuffle_ps(c, d, 0x44), cd23 = _mm256_shuffle_ps(c, d, 0xee);
    columns[0] = _mm256_shuffle_ps(ab01, cd01, 0x88), columns[1] = _mm256_shuffle_ps(ab01, cd01, 0xdd);
    columns[2] = _mm256_shuffle_ps(ab23, cd23, 0x88), columns[3] = _mm256_shuffle_ps(ab23, cd23, 0xdd);
}

#else

PRIMITIVE __m128i v_once_each(v_int a) {
    return _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 2, 4, 6, 0, 2, 4, 6)));
}
PRIMITIVE v_int v_truncate(v_real a) {
    const v_int whole = _mm256_castsi128_si256(_mm256_cvttpd_epi32(opaque(a)));
    return _mm256_permutevar8x32_epi32(whole, _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3));
}
PRIMITIVE v_real v_convert(v_int a) { return _mm256_cvtepi32_pd(v_once_each(a)); }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) { return _mm256_shuffle_epi32(_mm256_srli_epi64(BITS_OF(a), dropped), 0xa0); }
PRIMITIVE v_real v_from_top_bits(v_int a, int dropped) { return _mm256_castsi256_pd(_mm256_slli_epi64(a, dropped)); }
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { _mm_storeu_si128((__m128i *)to, v_once_each(a)); KEEP_IN_MEMORY(to); }
PRIMITIVE v_real v_permute(const real *table, v_int index) {
    const v_int halves = v_or(v_int_add(index, index), _mm256_setr_epi32(0, 1, 0, 1, 0, 1, 0, 1));
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(v_load(table)), halves));
}

PRIMITIVE void v_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    HIDE(from);
#define ROWS(k) _mm256_loadu2_m128d(from + offsets[k + 2], from + offsets[k])
    const v_real a = ROWS(0), b = ROWS(1);
    columns[0] = _mm256_unpacklo_pd(a, b), columns[1] = _mm256_unpackhi_pd(a, b);
}

#endif

/* A blend reads the top bit of each lane, and the bit that tells the two registers apart is shifted there. */
PRIMITIVE v_real v_pick(const real *table, int size, v_int index) {
    if (size == v_lanes) return v_permute(table, index);
    const v_truth is_upper = _mm256_slli_epi32(index, REAL_BITS == 32 ? 28 : 29);
    return v_select(is_upper, v_permute(table + v_lanes, index), v_permute(table, index));
}
