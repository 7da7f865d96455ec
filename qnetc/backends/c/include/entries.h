/* The functions on arrays. `v_evaluate` takes up to BLOCK vectors, in steps of COPIES, from columns that are STRIDE
   numbers apart. `s_evaluate` takes the points that are left, one by one. Both give the same numbers. */

#ifdef BLOCK
#define STRIDE (BLOCK * v_lanes)
#define STEP (COPIES * v_lanes)
#define BUFFER(name, columns) real name[(columns) * STRIDE] __attribute__((aligned(64)))

PRIMITIVE int next_block(size_t points) { return points < STRIDE ? (int)points / STEP * STEP : STRIDE; }

static void evaluate_to_rows(int points, const real *columns, real *y) {
#if OUTPUTS == 1
    v_evaluate(points / v_lanes, columns, y);
#else
    BUFFER(results, OUTPUTS);
    v_evaluate(points / v_lanes, columns, results);
    for (int i = 0; i < points; i++) EACH(k, OUTPUTS) y[i * OUTPUTS + k] = results[k * STRIDE + i];
#endif
}

/* It reads each row up to a multiple of COLUMNS, which reaches at most into the next row. */
PRIMITIVE void transpose(int points, const real *x, real *columns) {
    uint32_t offsets[v_lanes];
    EACH(i, v_lanes) offsets[i] = i * INPUTS;
    for (int i = 0; i < points; i += v_lanes)
        for (int first = 0; first < INPUTS; first += COLUMNS) {
            const uintptr_t ahead = (uintptr_t)(x + i * INPUTS + first * v_lanes) + 4096;
            EACH(line, (v_lanes + 3) / 4) __builtin_prefetch((const void *)(ahead + 64 * line));
            v_real read[COLUMNS];
            v_columns(x + i * INPUTS + first, offsets, read);
            EACH(k, COLUMNS) if (k < INPUTS) v_store(columns + (first + k) * STRIDE + i, read[k]);
        }
}
#endif

/* From [n, INPUTS] to [n, OUTPUTS]. */
PRIMITIVE void evaluate_rows(size_t n, const real *x, real *y) {
    size_t i = 0;
#ifdef BLOCK
#if INPUTS == 1
    for (int points; (points = next_block(n - i)); i += points) evaluate_to_rows(points, x + i, y + i * OUTPUTS);
#else
    BUFFER(columns, INPUTS + COLUMNS);
    for (int points; i < n && (points = next_block(n - i - (INPUTS % COLUMNS != 0))); i += points) {
        transpose(points, x + i * INPUTS, columns);
        evaluate_to_rows(points, columns, y + i * OUTPUTS);
    }
#endif
#endif
    for (; i < n; i++) s_evaluate(1, x + i * INPUTS, y + i * OUTPUTS);
}
