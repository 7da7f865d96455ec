"""Mutants of exact cancellation, of the Bessel functions at 0, and of the identities for sums of exponentials."""

LIMITS = "core/formula/test_cancelling_limits"
SAME = "core/formula/test_exponentials same or undefined"

# fmt: off
GROUPS = [
    ("core/targets/coupled/roots.py", "core/targets/test_coupled_edges pole", [
        ("(value.high < 0) | _is_continuous(value, slope)", "(value.high < 0) | np.isfinite(value.high - value.low)"),
        ("~_may_be_cut(inner, body, at)", ":0"),
    ]),
    ("core/targets/coupled/evaluation.py", "core/targets/test_coupled_edges no_value", [
        ("undefined=~(low <= high)", "undefined=np.False_"),
    ]),
    ("core/formula/ties.py", "core/targets/test_coupled_edges no_value", [
        ("for truth in truths), lacks)", "for truth in truths), False)"),
    ]),
    ("core/formula/exact_series.py", f"{LIMITS} closely or faint", [
        ("power >= found.start and not point.is_zero(found.terms[power - found.start])", "False"),
        ("self._point.rational(fmpq(1, k))", "self._one"),
        ("-value.start - zeros", "-value.start"),
    ]),
    ("core/formula/functions/at_zero.py", f"{LIMITS} start or closely", [
        ("sign * top * top / 4", "sign * top * top / 8"),
        ("2 ** arb(n - 1) * arb(n).gamma()", "2 ** arb(n - 1.1) * arb(n).gamma()"),
        ("arb(2).log() - arb.const_euler()", "arb(2).log() - 0.5"),
        ("(ONE, top.exp().upper())", "(ONE, ONE)"),
        ("ZERO.union(top ** arb(excess))", "ZERO"),
        ("arb.const_euler() - arb(2).log()", "0.6 - arb(2).log()"),
        ("(1 if n < 0 and n.p % 2 else -1)", "-1"),
    ]),
    ("core/formula/leading_order.py", f"{LIMITS} closely or faint", [
        ("times(scale, start.factor)", "start.factor"),
        ("times(weight, log.interval)", "(ZERO, ZERO)"),
    ]),
    ("core/formula/exponentials.py", SAME, [
        ('ex.call("sigmoid", -d)', 'ex.call("sigmoid", d)'),
        ("_HALF * _log(_ratio(a.weight, b.weight))", "ZERO"),
        ("_ratio(weight, below[u]) * shares[u]", "weight * shares[u]"),
        ("_log_of_ratio(_paired(negative), plus)", "_log_of_ratio(plus, _paired(negative))"),
    ]),
    ("core/formula/exponentials.py", "core/targets/test_long_sums", [
        ("(-abs(ends[0][k] - ends[1][k])).exp().log1p()", "0"),
        ("combined((1, node), *((1, other) for other in others))", "combined((1, node))"),
    ]),
    ("core/check/relative.py", "core/targets/test_long_sums", [
        ("(share / (1 - share))", "share"),
        ("(argument.absolute == 0) & ", ""),
    ]),
    ("core/formula/scaled_forms.py", "core/formula/test_good_forms", [
        ('case "gamma" if self._is_positive(u):', 'case "gamma":'),
        ("-rest(-u), rest(u)", "rest(-u), rest(u)"),
        ("ex.number(n) * u for part", "u for part"),
        ("restricted(total, ex.add(weights))", "total"),
        ("1 / square if is_inverse else square", "square"),
    ]),
    ("core/formula/quantities.py", "core/formula/test_good_forms", [
        ("whole.weight / own.weight**k", "whole.weight / own.weight"),
        ("if powers[atom] * power * n < 0 and not self._sign(atom):", "if False:"),
        ("weight / ratio ** int(n)", "weight"),
        (" if is_safe else None", ""),
    ]),
]
UNKILLABLE = [
    ("core/formula/functions/elementary.py", "arb(1, arb(2) ** (1 - ctx.prec))", "it is as small as the rounding"),
]
# fmt: on
