/* What a loaded kernel offers on arrays. */

void qnetc_rows(size_t n, const real *x, real *y) { evaluate_rows(n, x, y); }

#if INPUTS > 1
/* The same from one array for each input. */
void qnetc_columns(size_t n, const real *const *x, real *y) {
    size_t i = 0;
#ifdef BLOCK
    BUFFER(columns, INPUTS);
    for (int points; (points = next_block(n - i)); i += points) {
        for (int k = 0; k < INPUTS; k++)
            for (int j = 0; j < points; j += v_lanes) v_store(columns + k * STRIDE + j, v_load(x[k] + i + j));
        evaluate_to_rows(points, columns, y + i * OUTPUTS);
    }
#endif
    for (; i < n; i++) {
        real row[INPUTS];
        for (int k = 0; k < INPUTS; k++) row[k] = x[k][i];
        s_evaluate(1, row, y + i * OUTPUTS);
    }
}
#endif
