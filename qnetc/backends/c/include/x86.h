/* What AVX2 and AVX-512 share. */

#include <immintrin.h>

/* Where it knows the operand, gcc works out a conversion itself, and saturates as the instruction does not. */
#ifndef opaque
#define opaque(a) __extension__({ v_real hidden = (a); __asm__("" : "+v"(hidden)); hidden; })
#endif

#define QUIETLY(rounding) (_MM_FROUND_##rounding | _MM_FROUND_NO_EXC)

/* Left alone, the compiler takes a stored vector apart in registers, which is slower than loading its lanes. */
#define KEEP_IN_MEMORY(lanes) __asm__("" : "+m"(*(uint32_t(*)[v_lanes])(lanes)))

/* gcc's time and memory grow steeply with the number of reads whose addresses it knows to differ by constants. */
#define HIDE(pointer) __asm__("" : "+r"(pointer))
