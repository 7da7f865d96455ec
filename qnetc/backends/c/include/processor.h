/* Whether the processor and the system run an instruction set: one function for each that this machine's kind has. */

static inline int runs_plain(void) { return 1; }

#if defined(__aarch64__)
static inline int runs_neon(void) { return 1; }
#elif defined(__x86_64__)
#include <cpuid.h>

/* `registers` are the bits of XCR0 by which the system promises to save them. */
static inline int runs_x86(unsigned registers, unsigned extensions) {
    const unsigned basic = bit_OSXSAVE | bit_AVX | bit_FMA;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & basic) != basic) return 0;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & registers) != registers) return 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & extensions) == extensions;
}

static inline int runs_avx2(void) { return runs_x86(0x6, bit_AVX2); }

static inline int runs_avx512(void) {
    return runs_x86(0xe6, bit_AVX2 | bit_AVX512F | bit_AVX512CD | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
}
#endif
