"""Mutants of the limits that plain bounds do not find, and of the asymptotes of the function table."""

RULES, TRENDS, TABLE = "core/formula/test_trend_rules", "core/formula/test_trends", "core/formula/test_asymptotes"

# fmt: off
GROUPS = [
    ("core/formula/trends.py", RULES, [
        ("if high < 0 if", "if low < 0 if"),
        ("if high < 0 if", "if high <= 0 if"),
        ("grows = low > 0 if", "grows = low >= 0 if"),
        ("else _sign_of(self.factor)\n", "else True\n"),
        ("if grows and self.sign else None", "if grows else None"),
        ("if grows and self.sign else None", "if self.sign else None"),
        ("gap and gap.sign == way", "gap and gap.sign"),
        ("lambda node: not is_strict(node)", "lambda node: False"),
        ("low if _sign_of(self.factor) else NEG_INF", "low"),
        ("exact_ends(arb(self.scale[k]))", "exact_ends(arb(1))"),
        ("ZERO if own.factor[0] > NEG_INF else NEG_INF", "ZERO"),
        ("ZERO if own.factor[1] < INF else INF", "ZERO"),
        ("scale, a.sign * b.sign, True)", "scale, a.sign, True)"),
        ("sign = a.sign * (a.sign == b.sign)", "sign = a.sign"),
        ("max(first[1], second[1])", "min(first[1], second[1])"),
        ("self.times(small, inverse).limit() == (ZERO, ZERO)", "self.times(small, inverse).limit()"),
        ("if not (u.sign > 0 or u.sign and n == -1):", "if not u.sign:"),
        ("if not (u.sign > 0 or u.sign and n == -1):", "if u.sign < 0 and n != -1:"),
        ("intervals.times(u.factor, exact_ends(arb(n)))", "u.factor"),
        ("mirrored(u.factor) if", "u.factor if"),
        ("sign=abs(u.sign)", "sign=u.sign"),
        ("u.factor if u.is_exponential else intervals.magnitudes", "intervals.magnitudes"),
        ("args[lead.sign < 0]", "args[lead.sign > 0]"),
        ("if lead and lead.sign else None", "if lead else None"),
        ("Signs(value.sign < 0, value.sign > 0)", "Signs(value.sign > 0, value.sign < 0)"),
        ("if value and value.sign else UNKNOWN", "if value and value.sign else Signs(zero=True)"),
        ('name == "log" and u.sign > 0', 'name == "log"'),
        ("u.scale > _LEVEL and not u.is_exponential", "u.scale > _LEVEL"),
        ("if not _holds(node.data.domain(), far):", "if False:"),
        ("gap.limit() == (ZERO, ZERO) and ", ""),
        (" and (p < end if gap.sign > 0 else p > start)", ""),
        ("ball(limit) + arb(0, _NEAR)", "ball(limit)"),
        ("if not _holds(node.data.domain(), around):", "if False:"),
        ("limit == (ZERO, ZERO) and value.is_zero()", "value.is_zero()"),
        ("limit == (ZERO, ZERO) and value.is_zero()", "limit == (ZERO, ZERO)"),
        ("return self.times(u, factor)", "return u"),
    ]),
    ("core/targets/limits.py", f"{TRENDS} not model", [
        ("node.data.coeffs()[::-1]", "node.data.coeffs()"),
        ("fmpq(0), side)", "fmpq(0), 1)"),
    ]),
    ("core/formula/functions/asymptotes.py", TABLE, [
        ('"-exp(-x)"', '"exp(-x)"'),
        ('"cospi(n)*exp(-x)"', '"exp(-x)"'),
        ('"1/(x*sqrt(pi))"', '"1/x"'),
        ('"2/3*x^(3/2)"', '"x^(3/2)"'),
        ('"1 - 2*sigmoid(-2*x)"', '"1 - 2*sigmoid(-x)"'),
        ('"cospi(p)/(gamma(1 - p)*(x - p))"', '"cospi(p)/(x - p)"'),
        ('"2/pi*log(x)"', '"log(x)"'),
        ("p <= 0 and name", "name"),
        ("(own, (n,), 0) == (name, parameters, p)", "(own, 0) == (name, p)"),
    ]),
]
UNKILLABLE = [
    ("core/formula/trends.py", " if sign else NEG_INF", "with no sign, a trend is never taken to grow, nor divided by"),
]
# fmt: on
