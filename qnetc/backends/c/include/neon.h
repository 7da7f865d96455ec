/* The primitives of plain.h for NEON on little-endian AArch64. A truth value fills its lane with ones or zeros. In
   float64, an integer stands in both halves of its lane, so the same 32-bit instructions serve both formats. */

#include <arm_neon.h>

#if REAL_BITS == 32
typedef float32x4_t v_real;
typedef uint32x4_t v_bits;
#define ON_REALS(name) name##_f32
#else
typedef float64x2_t v_real;
typedef uint64x2_t v_bits;
#define ON_REALS(name) name##_f64
#endif
typedef int32x4_t v_int;
typedef uint32x4_t v_truth;
enum { v_lanes = 128 / REAL_BITS };

PRIMITIVE v_real v_load(const real *from) { return ON_REALS(vld1q)(from); }
PRIMITIVE void v_store(real *to, v_real a) { ON_REALS(vst1q)(to, a); }
PRIMITIVE v_real v_splat(real a) { return ON_REALS(vdupq_n)(a); }
PRIMITIVE v_real v_add(v_real a, v_real b) { return ON_REALS(vaddq)(a, b); }
PRIMITIVE v_real v_sub(v_real a, v_real b) { return ON_REALS(vsubq)(a, b); }
PRIMITIVE v_real v_mul(v_real a, v_real b) { return ON_REALS(vmulq)(a, b); }
PRIMITIVE v_real v_div(v_real a, v_real b) { return ON_REALS(vdivq)(a, b); }
PRIMITIVE v_real v_sqrt(v_real a) { return ON_REALS(vsqrtq)(a); }
PRIMITIVE v_real v_fma(v_real a, v_real b, v_real c) { return ON_REALS(vfmaq)(c, a, b); }
PRIMITIVE v_real v_neg(v_real a) { return ON_REALS(vnegq)(a); }
PRIMITIVE v_real v_abs(v_real a) { return ON_REALS(vabsq)(a); }
PRIMITIVE v_real v_round(v_real a) { return ON_REALS(vrndnq)(a); }
PRIMITIVE v_real v_floor(v_real a) { return ON_REALS(vrndmq)(a); }
PRIMITIVE v_real v_ceil(v_real a) { return ON_REALS(vrndpq)(a); }

PRIMITIVE v_truth v_less(v_real a, v_real b) { return (v_truth)ON_REALS(vcltq)(a, b); }
PRIMITIVE v_truth v_less_equal(v_real a, v_real b) { return (v_truth)ON_REALS(vcleq)(a, b); }
PRIMITIVE v_truth v_equal(v_real a, v_real b) { return (v_truth)ON_REALS(vceqq)(a, b); }
PRIMITIVE v_real v_select(v_truth when, v_real a, v_real b) { return ON_REALS(vbslq)((v_bits)when, a, b); }

/* These instructions keep a NaN in either operand. */
PRIMITIVE v_real v_max(v_real a, v_real b) { return ON_REALS(vmaxq)(a, b); }
PRIMITIVE v_real v_min(v_real a, v_real b) { return ON_REALS(vminq)(a, b); }
PRIMITIVE v_real v_at_least(v_real a, v_real limit) { return v_max(a, limit); }
PRIMITIVE v_real v_at_most(v_real a, v_real limit) { return v_min(a, limit); }

/* The compiler takes signed overflow to be impossible in vectors too. */
#define WRAPPING(name, a, b) (v_int) name##q_u32((uint32x4_t)(a), (uint32x4_t)(b))
PRIMITIVE v_int v_int_splat(int32_t a) { return vdupq_n_s32(a); }
PRIMITIVE v_int v_int_add(v_int a, v_int b) { return WRAPPING(vadd, a, b); }
PRIMITIVE v_int v_int_sub(v_int a, v_int b) { return WRAPPING(vsub, a, b); }
PRIMITIVE v_int v_int_mul(v_int a, v_int b) { return WRAPPING(vmul, a, b); }
PRIMITIVE v_int v_int_max(v_int a, v_int b) { return vmaxq_s32(a, b); }
PRIMITIVE v_int v_int_min(v_int a, v_int b) { return vminq_s32(a, b); }
PRIMITIVE v_int v_int_within(v_int a, v_int last) { return WRAPPING(vmin, a, last); }
PRIMITIVE v_int v_int_abs(v_int a) { return v_int_max(a, v_int_sub(v_int_splat(0), a)); }
PRIMITIVE v_truth v_int_less(v_int a, v_int b) { return vcltq_s32(a, b); }
PRIMITIVE v_truth v_int_equal(v_int a, v_int b) { return vceqq_s32(a, b); }
PRIMITIVE v_int v_int_select(v_truth when, v_int a, v_int b) { return vbslq_s32(when, a, b); }
PRIMITIVE v_int v_int_of(v_truth a) { return v_int_sub(v_int_splat(0), (v_int)a); }

PRIMITIVE v_truth v_and(v_truth a, v_truth b) { return vandq_u32(a, b); }
PRIMITIVE v_truth v_or(v_truth a, v_truth b) { return vorrq_u32(a, b); }
PRIMITIVE v_truth v_xor(v_truth a, v_truth b) { return veorq_u32(a, b); }
PRIMITIVE v_truth v_not(v_truth a) { return vmvnq_u32(a); }
PRIMITIVE int v_any(v_truth a) { return vmaxvq_u32(a) != 0; }

#if REAL_BITS == 32

PRIMITIVE v_int v_saturate(v_real a) { return vcvtq_s32_f32(a); }
PRIMITIVE v_real v_convert(v_int a) { return vcvtq_f32_s32(a); }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) { return (v_int)((v_bits)a >> dropped); }
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { vst1q_u32(to, (uint32x4_t)a); }
#define BYTES_OF_ENTRY_0 v_int_splat(0x03020100)

PRIMITIVE void v_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    const v_real a = v_load(from + offsets[0]), b = v_load(from + offsets[1]);
    const v_real c = v_load(from + offsets[2]), d = v_load(from + offsets[3]);
    const v_real ac01 = vzip1q_f32(a, c), ac23 = vzip2q_f32(a, c), bd01 = vzip1q_f32(b, d), bd23 = vzip2q_f32(b, d);
    columns[0] = vzip1q_f32(ac01, bd01), columns[1] = vzip2q_f32(ac01, bd01);
    columns[2] = vzip1q_f32(ac23, bd23), columns[3] = vzip2q_f32(ac23, bd23);
}

#else

PRIMITIVE v_int v_saturate(v_real a) {
    const v_int wide = (v_int)vcvtq_s64_f64(a);
    return vtrn1q_s32(wide, wide);
}
PRIMITIVE v_real v_convert(v_int a) { return vcvtq_f64_s64(vshrq_n_s64((int64x2_t)a, 32)); }
PRIMITIVE v_int v_top_bits(v_real a, int dropped) {
    const v_int wide = (v_int)((v_bits)a >> dropped);
    return vtrn1q_s32(wide, wide);
}
PRIMITIVE void v_int_store(uint32_t *to, v_int a) { vst1_u32(to, vmovn_u64((uint64x2_t)a)); }
#define BYTES_OF_ENTRY_0 ((v_int)vdupq_n_s64(0x0706050403020100))

PRIMITIVE void v_columns(const real *from, const uint32_t *offsets, v_real *columns) {
    const v_real a = v_load(from + offsets[0]), b = v_load(from + offsets[1]);
    columns[0] = vzip1q_f64(a, b), columns[1] = vzip2q_f64(a, b);
}

#endif

PRIMITIVE v_real v_from_top_bits(v_int a, int dropped) { return (v_real)((v_bits)a << dropped); }

PRIMITIVE v_int v_truncate(v_real a) {
    return v_int_select(v_less(v_abs(a), v_splat(0x1p31)), v_saturate(a), v_int_splat(INT32_MIN));
}

/* The instruction looks up bytes, so each lane lists those of its entry. */
PRIMITIVE v_real v_pick(const real *table, int size, v_int index) {
    const v_int start = v_int_mul(vandq_s32(index, v_int_splat(size - 1)), v_int_splat(REAL_BITS / 8 * 0x01010101));
    const uint8x16_t wanted = (uint8x16_t)v_int_add(start, BYTES_OF_ENTRY_0);
    const uint8_t *bytes = (const uint8_t *)table;
    if (size == v_lanes) return (v_real)vqtbl1q_u8(vld1q_u8(bytes), wanted);
    if (size == 2 * v_lanes) return (v_real)vqtbl2q_u8(vld1q_u8_x2(bytes), wanted);
    return (v_real)vqtbl4q_u8(vld1q_u8_x4(bytes), wanted);
}
