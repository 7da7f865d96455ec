/* What the other headers need of C's own, which NVRTC lacks; and the words in which CUDA differs from C. */

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define INT32_MIN (-2147483647 - 1)
#define FLT_EVAL_METHOD 0
#define FLT_MIN 0x1p-126f
#define DBL_MIN 0x1p-1022
#define DBL_MANT_DIG 53
#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define NAN __builtin_bit_cast(float, 0x7fc00000u)

#define KEEPS_SUBNORMALS /* by the options in nvrtc.py */
#define EXPORTED extern "C"
#define ALIGNED(bytes) __align__(bytes)
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
