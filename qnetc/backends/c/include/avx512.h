/* The primitives of plain.h for AVX-512 F, DQ and VL. A truth value is one bit of a mask register. */

#if REAL_BITS == 32
typedef __m512 v_real;
typedef __m512i v_int;
typedef __mmask16 v_truth;
#define ON_REALS(name) _mm512_##name##_ps
#define COMPARE _mm512_cmp_ps_mask
#define ON_INTS(name) _mm512_##name
#else
typedef __m512d v_real;
typedef __m256i v_int;
typedef __mmask8 v_truth;
#define ON_REALS(name) _mm512_##name##_pd
#define COMPARE _mm512_cmp_pd_mask
#define ON_INTS(name) _mm256_##name
#endif
enum { v_lanes = 512 / REAL_BITS };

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
PRIMITIVE v_real v_round(v_real a) { return ON_REALS(roundscale)(a, QUIETLY(TO_NEAREST_INT)); }
PRIMITIVE v_real v_floor(v_real a) { return ON_REALS(roundscale)(a, QUIETLY(TO_NEG_INF)); }
PRIMITIVE v_real v_ceil(v_real a) { return ON_REALS(roundscale)(a, QUIETLY(TO_POS_INF)); }

PRIMITIVE v_truth v_less(v_real a, v_real b) { return COMPARE(a, b, _CMP_LT_OQ); }
PRIMITIVE v_truth v_less_equal(v_real a, v_real b) { return COMPARE(a, b, _CMP_LE_OQ); }
PRIMITIVE v_truth v_equal(v_real a, v_real b) { return COMPARE(a, b, _CMP_EQ_OQ); }
PRIMITIVE v_real v_select(v_truth when, v_real a, v_real b) { return ON_REALS(mask_mov)(b, when, a); }

/* If either operand is NaN, these instructions give the second. */
PRIMITIVE v_real v_at_least(v_real a, v_real limit) { return ON_REALS(max)(limit, a); }
PRIMITIVE v_real v_at_most(v_real a, v_real limit) { return ON_REALS(min)(limit, a); }
PRIMITIVE v_real v_max(v_real a, v_real b) { return v_select(v_equal(b, b), v_at_least(a, b), b); }
PRIMITIVE v_real v_min(v_real a, v_real b) { return v_select(v_equal(b, b), v_at_most(a, b), b); }

PRIMITIVE v_int v_int_splat(int32_t a) { return ON_INTS(set1_epi32)(a); }
PRIMITIVE v_int v_int_add(v_int a, v_int b) { return ON_INTS(add_epi32)(a, b); }
PRIMITIVE v_int v_int_sub(v_int a, v_int b) { return ON_INTS(sub_epi32)(a, b); }
PRIMITIVE v_int v_int_mul(v_int a, v_int b) { return ON_INTS(mullo_epi32)(a, b); }
PRIMITIVE v_int v_int_max(v_int a, v_int b) { return ON_INTS(max_epi32)(a, b); }
PRIMITIVE v_int v_int_min(v_int a, v_int b) { return ON_INTS(min_epi32)(a, b); }
PRIMITIVE v_int v_int_within(v_int a, v_int last) { return ON_INTS(min_epu32)(a, last); }
PRIMITIVE v_int v_int_abs(v_int a) { return ON_INTS(abs_epi32)(a); }
PRIMITIVE v_truth v_int_less(v_int a, v_int b) { return ON_INTS(cmpgt_epi32_mask)(b, a); }
PRIMITIVE v_truth v_int_equal(v_int a, v_int b) { return ON_INTS(cmpeq_epi32_mask)(a, b); }
PRIMITIVE v_int v_int_select(v_truth when, v_int a, v_int b) { return ON_INTS(mask_mov_epi32)(b, when, a); }
PRIMITIVE v_int v_int_of(v_truth a) { return v_int_select(a, v_int_splat(1), v_int_splat(0)); }

PRIMITIVE v_truth v_and(v_truth a, v_truth b) { return a & b; }
PRIMITIVE v_truth v_or(v_truth a, v_truth b) { return a | b; }
PRIMITIVE v_truth v_xor(v_truth a, v_truth b) { return a ^ b; }
PRIMITIVE v_truth v_not(v_truth a) { return (v_truth)~a; }
PRIMITIVE int v_any(v_truth a) { return a != 0; }

#if REAL_BITS == 32

PRIMITIVE v_int v_truncate(v_real a) { return _mm512_cvttps_epi32(opaque(a)); }
PRIMITIVE v_real v_convert(v_int a) { return _mm512_cvtepi32_ps(a); }
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { _mm512_storeu_si512(to, a); KEEP_IN_MEMORY(to); }
PRIMITIVE __m512i v_lane_wide(v_int a) { return a; }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) { return _mm512_srli_epi32(_mm512_castps_si512(a), dropped); }
PRIMITIVE v_real v_from_top_bits(v_int a, int dropped) { return _mm512_castsi512_ps(_mm512_slli_epi32(a, dropped)); }

PRIMITIVE void v_transpose_quarters(const __m512 *rows, v_real *columns) {
    const v_real a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    const v_real ab01 = _mm512_shuffle_ps(a, b, 0x44), ab23 = _mm512_shuffle_ps(a, b, 0xee);
    const v_real cd01 = _mm512_shuffle_ps(c, d, 0x44), cd23 = _mm512_shuffle_ps(c, d, 0xee);
    columns[0] = _mm512_shuffle_ps(ab01, cd01, 0x88), columns[1] = _mm512_shuffle_ps(ab01, cd01, 0xdd);
    columns[2] = _mm512_shuffle_ps(ab23, cd23, 0x88), columns[3] = _mm512_shuffle_ps(ab23, cd23, 0xdd);
}

#else

PRIMITIVE v_int v_truncate(v_real a) { return _mm512_cvttpd_epi32(opaque(a)); }
PRIMITIVE v_real v_convert(v_int a) { return _mm512_cvtepi32_pd(a); }
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { _mm256_storeu_si256((__m256i *)to, a); KEEP_IN_MEMORY(to); }
PRIMITIVE __m512i v_lane_wide(v_int a) { return _mm512_cvtepi32_epi64(a); }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) {
    return _mm512_cvtepi64_epi32(_mm512_srli_epi64(_mm512_castpd_si512(a), dropped));
}
PRIMITIVE v_real v_from_top_bits(v_int a, int dropped) {
    return _mm512_castsi512_pd(_mm512_slli_epi64(v_lane_wide(a), dropped));
}

PRIMITIVE void v_transpose_quarters(const __m512 *rows, v_real *columns) {
    const v_real a = _mm512_castps_pd(rows[0]), b = _mm512_castps_pd(rows[1]);
    columns[0] = _mm512_unpacklo_pd(a, b), columns[1] = _mm512_unpackhi_pd(a, b);
}

#endif

/* Quarter q of vector k takes 16 bytes of the row of lane q * COLUMNS + k. */
#define ROW(k, q) ((const float *)(from + offsets[(q) * COLUMNS + (k)]))

PRIMITIVE void v_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    __m512 rows[COLUMNS];
    HIDE(from);
    EACH(k, COLUMNS) {
        __m512 own = _mm512_insertf32x4(_mm512_castps128_ps512(_mm_loadu_ps(ROW(k, 0))), _mm_loadu_ps(ROW(k, 1)), 1);
        own = _mm512_insertf32x4(own, _mm_loadu_ps(ROW(k, 2)), 2);
        rows[k] = _mm512_insertf32x4(own, _mm_loadu_ps(ROW(k, 3)), 3);
    }
    v_transpose_quarters(rows, columns);
}

/* Loads bound the time of a read, and this takes half as many for each column. */
PRIMITIVE void v_wide_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    __m512 low[COLUMNS], high[COLUMNS], pairs[2];
    HIDE(from);
    EACH(k, COLUMNS) {
        EACH(j, 2) {
            const __m512 first = _mm512_castps256_ps512(_mm256_loadu_ps(ROW(k, 2 * j)));
            pairs[j] = _mm512_insertf32x8(first, _mm256_loadu_ps(ROW(k, 2 * j + 1)), 1);
        }
        low[k] = _mm512_shuffle_f32x4(pairs[0], pairs[1], 0x88);
        high[k] = _mm512_shuffle_f32x4(pairs[0], pairs[1], 0xdd);
    }
    v_transpose_quarters(low, columns);
    v_transpose_quarters(high, columns + COLUMNS);
}

PRIMITIVE v_real v_permute(const real *table, v_int index) {
    return ON_REALS(permutex2var)(v_load(table), v_lane_wide(index), v_load(table + v_lanes));
}
PRIMITIVE v_real v_pick(const real *table, int size, v_int index) {
    if (size == v_lanes) return ON_REALS(permutexvar)(v_lane_wide(index), v_load(table));
    if (size == 2 * v_lanes) return v_permute(table, index);
    const v_truth is_upper = ON_INTS(test_epi32_mask)(index, v_int_splat(2 * v_lanes));
    return v_select(is_upper, v_permute(table + 2 * v_lanes, index), v_permute(table, index));
}
