/* Numbers of 16 bits, as their bit patterns. Widening is exact, and narrowing rounds to nearest, ties to even. */

PRIMITIVE uint32_t bits_of(float a) { union { float number; uint32_t bits; } both = {a}; return both.bits; }
PRIMITIVE float float_of(uint32_t a) { union { uint32_t bits; float number; } both = {a}; return both.number; }

/* a / 2^shift. Just under a half is added, or a whole half where the quotient is odd. */
PRIMITIVE uint32_t rounded_shift(uint32_t a, uint32_t shift) {
    return (a + ((uint32_t)1 << (shift - 1)) - 1 + ((a >> shift) & 1)) >> shift;
}

PRIMITIVE float from_bfloat16(uint16_t a) { return float_of((uint32_t)a << 16); }
PRIMITIVE uint16_t to_bfloat16(float a) { return (uint16_t)(a == a ? rounded_shift(bits_of(a), 16) : 0x7fc0); }

/* The biases of the two exponents differ by 112. A subnormal float16 is a multiple of 2^-24. */
PRIMITIVE float from_float16(uint16_t a) {
#ifdef __CUDA_ARCH__
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a));
    return wide;
#else
    const uint32_t size = a & 0x7fffu, sign = (uint32_t)(a >> 15) << 31;
    if (size < 0x400) return float_of(sign | bits_of((float)size * 0x1p-24f));
    return float_of(sign | ((size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000)));
#endif
}

PRIMITIVE uint16_t to_float16(float a) {
#ifdef __CUDA_ARCH__
    uint16_t narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(a));
    return narrow;
#else
    const uint32_t size = bits_of(a) & 0x7fffffff, sign = (bits_of(a) >> 16) & 0x8000;
    if (size >= 0x47800000) return (uint16_t)(a == a ? sign | 0x7c00 : 0x7e00);               /* from 2^16 */
    if (size >= 0x38800000) return (uint16_t)(sign | rounded_shift(size - 0x38000000, 13)); /* from 2^-14 */
    if (size < 0x33000000) return (uint16_t)sign;                                           /* below 2^-25 */
    return (uint16_t)(sign | rounded_shift((size & 0x7fffff) | 0x800000, 126 - (size >> 23)));
#endif
}
