/* The functions on arrays. `s_evaluate` takes one point. `v_evaluate` takes VECTORS vectors of points at once, so that
   their chains of operations overlap; vector j of column k is at [k * VECTORS + j]. Both give the same numbers. */

#if VECTORS
#define STEP (VECTORS * v_lanes)

PRIMITIVE void evaluate_to_rows(const v_real *inputs, real *y) {
    v_real outputs[OUTPUTS * VECTORS];
    v_evaluate(inputs, outputs);
    if (OUTPUTS == 1) {
        EACH(j, VECTORS) v_store(y + j * v_lanes, outputs[j]);
        return;
    }
    for (int k = 0; k < OUTPUTS; k++) {
        real column[STEP];
        EACH(j, VECTORS) v_store(column + j * v_lanes, outputs[k * VECTORS + j]);
        EACH(i, STEP) y[i * OUTPUTS + k] = column[i];
    }
}

/* It reads each row up to a multiple of COLUMNS, which reaches at most into the next row. */
#define SPARE_ROWS (INPUTS == 1 || INPUTS % COLUMNS == 0 ? 0 : 1)
PRIMITIVE void load_rows(const real *x, v_real *inputs) {
    uint32_t offsets[v_lanes];
    EACH(i, v_lanes) offsets[i] = i * INPUTS;
    EACH(j, VECTORS) {
        const real *rows = x + j * v_lanes * INPUTS;
        if (INPUTS == 1) inputs[j] = v_load(rows);
        else for (int first = 0; first < INPUTS; first += COLUMNS) {
            v_real columns[COLUMNS];
            v_columns(rows + first, offsets, columns);
            EACH(k, COLUMNS) inputs[(first + k) * VECTORS + j] = columns[k];
        }
    }
}
#endif

/* From [n, INPUTS] to [n, OUTPUTS]. */
void qnetc_rows(size_t n, const real *x, real *y) {
    size_t i = 0;
#if VECTORS
    for (; n - i >= STEP + SPARE_ROWS; i += STEP) {
        v_real inputs[(INPUTS == 1 ? 1 : INPUTS + COLUMNS) * VECTORS];
        load_rows(x + i * INPUTS, inputs);
        evaluate_to_rows(inputs, y + i * OUTPUTS);
    }
#endif
    for (; i < n; i++) s_evaluate(x + i * INPUTS, y + i * OUTPUTS);
}

#if INPUTS > 1
/* The same from one array for each input. */
void qnetc_columns(size_t n, const real *const *x, real *y) {
    size_t i = 0;
#if VECTORS
    for (; n - i >= STEP; i += STEP) {
        v_real inputs[INPUTS * VECTORS];
        for (int k = 0; k < INPUTS; k++) EACH(j, VECTORS) inputs[k * VECTORS + j] = v_load(x[k] + i + j * v_lanes);
        evaluate_to_rows(inputs, y + i * OUTPUTS);
    }
#endif
    for (; i < n; i++) {
        real row[INPUTS];
        for (int k = 0; k < INPUTS; k++) row[k] = x[k][i];
        s_evaluate(row, y + i * OUTPUTS);
    }
}
#endif
