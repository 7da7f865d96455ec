/* A kernel on a GPU: two loops around `s_evaluate`. launch.h starts them. It is C, so that tests can run it as that.

   An operand is the array of one input or one output. With ROWS, all inputs are in one, along a last axis.
   Its numbers are of the type `stored`, which WIDEN and NARROW convert from and to. */

#define GIVEN (ROWS ? 1 : INPUTS)
#define OPERANDS (GIVEN + OUTPUTS)
#define ENTRY EXPORTED __global__ void __launch_bounds__(THREADS)

/* Steps are in bytes, and the last axis is the fastest. */
typedef struct {
    int64_t count, rank, row_step, sizes[MOST_AXES];
    struct { char *data; int64_t steps[MOST_AXES]; } operands[OPERANDS];
} Strided;

/* Each thread takes STRIDED_POINTS, which lie THREADS apart so that a warp's reads are neighbours. All are read before
   any is computed, which keeps memory busy. A thread past the end repeats the last point, and writes nothing. */
ENTRY qnetc_strided(const __grid_constant__ Strided all) {
    const int64_t first = (int64_t)blockIdx.x * (THREADS * STRIDED_POINTS) + threadIdx.x;
    real x[STRIDED_POINTS][INPUTS], y[OUTPUTS];
    char *at[STRIDED_POINTS][OPERANDS];
    UNROLLED for (int j = 0; j < STRIDED_POINTS; j++) {
        uint64_t rest = (uint64_t)(first + j * THREADS < all.count ? first + j * THREADS : all.count - 1);
        UNROLLED for (int k = 0; k < OPERANDS; k++) at[j][k] = all.operands[k].data;
        ROLLED for (int axis = (int)all.rank - 1; axis >= 0; axis--) {
            const uint64_t size = (uint64_t)all.sizes[axis], outer = axis ? rest / size : 0;
            UNROLLED for (int k = 0; k < OPERANDS; k++)
                at[j][k] += (int64_t)(rest - outer * size) * all.operands[k].steps[axis];
            rest = outer;
        }
        UNROLLED for (int k = 0; k < INPUTS; k++)
            x[j][k] = WIDEN(*(const stored *)(ROWS ? at[j][0] + k * all.row_step : at[j][k % GIVEN]));
    }
    UNROLLED for (int j = 0; j < STRIDED_POINTS; j++) {
        s_evaluate(1, x[j], y);
        if (first + j * THREADS < all.count) {
            UNROLLED for (int k = 0; k < OUTPUTS; k++) *(stored *)at[j][GIVEN + k] = NARROW(y[k]);
        }
    }
}

#if DENSE_VECTORS
#define IN_A_VECTOR (16 / (int)sizeof(stored))
typedef struct ALIGNED(16) { stored numbers[IN_A_VECTOR]; } Vector;
typedef struct { Vector *operands[OPERANDS]; } Dense;

/* For operands that are contiguous and aligned, and fill whole blocks. A thread moves 16 bytes at a time. */
ENTRY qnetc_dense(const Dense all) {
    const int64_t first = (int64_t)blockIdx.x * (THREADS * DENSE_VECTORS) + threadIdx.x;
    Vector read[DENSE_VECTORS][INPUTS], results[OUTPUTS];
    UNROLLED for (int j = 0; j < DENSE_VECTORS; j++) {
        UNROLLED for (int k = 0; k < INPUTS; k++) read[j][k] = all.operands[k][first + j * THREADS];
    }
    UNROLLED for (int j = 0; j < DENSE_VECTORS; j++) {
        UNROLLED for (int i = 0; i < IN_A_VECTOR; i++) {
            real x[INPUTS], y[OUTPUTS];
            UNROLLED for (int k = 0; k < INPUTS; k++) x[k] = WIDEN(read[j][k].numbers[i]);
            s_evaluate(1, x, y);
            UNROLLED for (int k = 0; k < OUTPUTS; k++) results[k].numbers[i] = NARROW(y[k]);
        }
        UNROLLED for (int k = 0; k < OUTPUTS; k++) all.operands[INPUTS + k][first + j * THREADS] = results[k];
    }
}
#endif
