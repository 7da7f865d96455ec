/* Primitives that are written once, over the others, for single numbers and for vectors. */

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

/* Within 8 units of roundoff u of the logarithm, as a share of it. A subnormal argument counts as zero.

   With a = 2^e m and m in [1/sqrt(2), sqrt(2)), log a = e ln 2 + 2 (s + s^3/3 + ...) for s = (m - 1)/(m + 1). Here m - 1
   is exact, so s has two roundings, and the series two more and a trace of the inner ones: 4.1 u. As s^2 < 0.0295, the
   terms that are left out are under 1.5 u of the sum. Both parts may cancel, but |log m| <= |log a|; the constant, its
   product (exact up to |e| = 2) and the last sum add under 2 u. */
PRIMITIVE @real @log(@real a) {
    typedef real_bits bits @in_each_lane;
    const real_bits fraction = ((real_bits)1 << FRACTION_BITS) - 1, one = (real_bits)EXPONENT_BIAS << FRACTION_BITS;
    const real_bits least = (real_bits)(0x3fe6a09e667f3bcdu << 12 >> (64 - FRACTION_BITS)) + one - fraction - 1;
    union { @real number; bits pattern; } m = {a}, e;
    const bits moved = m.pattern + (one - least);
    m.pattern = (moved & fraction) + least;
    e.pattern = (moved >> FRACTION_BITS) + (one + ((real_bits)FRACTION_BITS << FRACTION_BITS)); /* WHOLE_FROM + it */
    const @real s = @div(@sub(m.number, @splat(1)), @add(m.number, @splat(1))), square = @mul(s, s);
    const int last = REAL_BITS == 32 ? 3 : 10;
    @real series = @splat(s_div(2, (real)(2 * last + 1)));
    EACH(k, last) series = @fma(series, square, @splat(s_div(2, (real)(2 * (last - k) - 1))));
    const @real exponent = @sub(e.number, @splat(WHOLE_FROM + EXPONENT_BIAS)), infinity = @splat(REAL_INFINITY);
    const @real logarithm = @fma(exponent, @splat((real)0x1.62e42fefa39efp-1), @mul(s, series));
    const @real small = @select(@less(a, @splat(0)), @splat(REAL_NAN), @neg(infinity));
    return @select(@less(a, @splat(LEAST_NORMAL)), small, @select(@less(a, infinity), logarithm, a));
}
