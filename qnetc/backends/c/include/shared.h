/* Primitives that are written once, over the others. The printer fills in the prefix, as in a program's statements. */

/* The sum of the squares of a row, in eight parts that run side by side. */
PRIMITIVE @real @squared_norm(const real *x, ptrdiff_t stride) {
    @real parts[8], total = @splat(0);
    int k = 0;
    EACH(j, 8) parts[j] = total;
    for (; k + 8 <= INPUTS; k += 8) EACH(j, 8) {
        const @real a = @load(x + (k + j) * stride);
        parts[j] = @fma(a, a, parts[j]);
    }
    for (; k < INPUTS; k++) total = @fma(@load(x + k * stride), @load(x + k * stride), total);
    EACH(j, 8) total = @add(total, parts[j]);
    return total;
}

PRIMITIVE @real @sigmoid(@real a) {
    real lanes[@lanes];
    @store(lanes, a);
    for (int k = 0; k < @lanes; k++) lanes[k] = logistic(lanes[k]);
    return @load(lanes);
}
