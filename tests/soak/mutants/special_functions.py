"""Mutants of the enclosures of the special functions, and of their parameters."""

TABLE, CALLS, IN = "core/formula/test_functions", "core/formula/test_special_calls", "core/formula/functions"
WIDE = f"{TABLE} very_wide"

# fmt: off
GROUPS = [
    (f"{IN}/hypergeometric.py", f"{TABLE} hyp", [
        ("any(self.lower > own for own in self.upper)", "True"),
        ("ends(factor * _Series", "ends(_Series"),
        ("if not last.is_zero():", "if False:"),
        ("arb_poly(self.weights(self.positive_from() + 1))", "arb_poly([])"),
    ]),
    (f"{IN}/omega.py", f"{TABLE} omega", [
        ("_in_t(_omega_bounds(*ends(x)), terms)", "_omega(x.mid(), terms)"),
    ]),
    (f"{IN}/wave_integrals.py", WIDE, [
        ("within(1 / (rate * low))", "within(0.75 / (rate * low))"),
        ("exponential(ONE, terms + 1)[1:]))", "exponential(ONE, terms + 2)[2:]))"),
        ("_sinc, arb(3)", "_sinc, arb(4)"),
        ("is_cosine=True), ONE", "is_cosine=True), 2 * ONE"),
    ]),
    (f"{IN}/faddeeva.py", WIDE, [
        ("arb(k / 2 + 1).rgamma()", "arb(k + 1).rgamma()"),
        ("arb(2).sqrt() / (x.abs_lower() + y)", "1 / (x.abs_lower() + y)"),
        (" * c + height * slope", " * c"),
        ("arb.const_sqrt_pi() * c + height", "height"),
    ]),
    (f"{IN}/zeta.py", WIDE, [
        (" * reach.gamma()", ""),
        ("[a + b for a, b in zip(regular,", "[a for a, b in zip(regular,"),
    ]),
    (f"{IN}/distributions.py", WIDE, [
        (" + logarithm[1] * within(x.rad())", ""),
        ("2 * df.rsqrt())", "df.rsqrt())"),
        ("(nearest * nearest / df).log1p()", "(farthest * farthest / df).log1p()"),
    ]),
    (f"{IN}/bessel.py", WIDE, [
        ("first + within(second)", "first"),
        ("plus(hump, times(ends(k_share(n)), falling))", "hump"),
    ]),
    (f"{IN}/at_zero.py", f"{CALLS} starts", [
        ("join(ends(scale), ends(scale * last))", "ends(scale)"),
        (" + within(top.expm1())", ""),
        ("ends(top.gamma_upper(1 - n))", "ends(arb(1 - n).gamma())"),
        ("((-top).exp().lower(), ONE)", "(ONE, ONE)"),
    ]),
    ("core/formula/calls/parameters.py", f"{CALLS} text", [("return self.formula.key.hex()", 'return ""')]),
]
UNKILLABLE = [
    (f"{IN}/zeta.py", "[c + tail for c", "these terms lie below the rounding of the two before them"),
    (f"{IN}/wave_integrals.py", "within(weights[-1])", "the series is summed until this is below the precision"),
]
# fmt: on
