/* What AVX2 and AVX-512 share. */

#include <immintrin.h>

/* Where it knows the operand, gcc works out a conversion itself, and saturates as the instruction does not. */
#ifndef opaque
#define opaque(a) __extension__({ v_real hidden = (a); __asm__("" : "+v"(hidden)); hidden; })
#endif

#define QUIETLY(rounding) (_MM_FROUND_##rounding | _MM_FROUND_NO_EXC)
