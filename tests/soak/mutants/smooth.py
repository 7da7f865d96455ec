"""Mutants of the rules for division, roots and smooth operators, and of the proof of deep networks."""

RULES = "core/check/test_rules"
SMOOTH = "core/numerics/test_smooth"
LAYERS = "core/check/test_layers"
DEEP = "core/check/test_deep_networks"

# fmt: off
GROUPS = [
    ("core/check/rules.py", LAYERS, [
        ("shares * b.magnitude + 2", "shares * b.magnitude / 2 + 2"),
        ("reach = distance + self.eps", "reach = distance / 2 + self.eps"),
    ]),
    ("core/program/composites.py", f"{LAYERS} assumed", [
        ("data=share / math.sqrt(4 * n)", "data=share / math.sqrt(400 * n)"),
        ("data=share / (4 * n)", "data=share / (40 * n)"),
    ]),
    ("core/check/rules.py", RULES, [
        ("(a.low == self._tiny) | (a.high == -self._tiny)", "(a.low > 0) | (a.high < 0)"),
        ("(f.magnitude - np.abs(end))", "f.magnitude"),
    ]),
    ("core/check/schedule.py", RULES, [("== 0.5).all())", "== 0.5).any())")]),
    ("core/numerics/elementary.py", f"{SMOOTH} elementary", [
        ("8 * _eps(x) * value + np.sqrt(info.tiny)", "8 * _eps(x) * value"),
        ("8 * _eps(x) * value + np.sqrt(info.tiny)", "np.sqrt(info.tiny) + 0 * value"),
        ("8 * _eps(x) * np.abs(value))", "0 * value)"),
        (" + 4 * np.abs(x))", ")"),
        ("np.full_like(value, 8 * _eps(x))", "0 * value"),
        ("for n in range(16)", "for n in range(11)"),
    ]),
    ("core/numerics/smooth.py", f"{SMOOTH} anywhere or each_term or underflow", [
        ("elementary.exp(high).magnitude()", "elementary.exp(low).magnitude()"),
        ("[1 / low] * k", "[1 / high] * k"),
        (" + np.finfo(low.dtype).tiny", ""),
        ("at_ends = np.maximum(", "at_ends = np.minimum("),
        ("flatness = 4 * _decay", "flatness = 2 * _decay"),
        ("(1, 0.7699, 2, 4.086, 16, 52.27)", "(1, 0.76, 2, 4.086, 16, 52.27)"),
        ("(1, 0.7699, 2, 4.086, 16, 52.27)", "(1, 0.7699, 2, 4.086, 15, 52.27)"),
        ("/ 2 ** (k + 1)", "/ 2 ** (k + 2)"),
        ("largest_term(low, high, k - 1) / k", "largest_term(low, high, k - 1) / (k + 1)"),
        ("return 1.1284 *", "return 0.7 *"),
        ("return 0.399 *", "return 0.3 *"),
        ("_gelu_tanh_terms()[k])", "_gelu_tanh_terms()[k] / 2)"),
        ("np.full_like(low, 1 / math.factorial(k))", "np.full_like(low, 0.9 / math.factorial(k))"),
    ]),
    ("core/numerics/smooth.py", f"{SMOOTH} range", [
        ("(high - low) / 8 * UP", "(high - low) / 10 * UP"),
        ("np.minimum(least, self._at_zero)", "least"),
        (", -0.16998, least)", ", -0.1699, least)"),
        (", -0.17005, least)", ", -0.17, least)"),
    ]),
    ("core/check/expansion.py", f"{RULES} smooth_operators or quotients", [
        ("f.largest_term(low, high, degree + 1) + tiny", "f.largest_term(low, high, degree + 1) / 2"),
        ("r = np.maximum(high - c, c - low) * UP", "r = np.maximum(high - c, c - low) / 2"),
        ("bend * (error + slip)", "0"),
        ("lost * far + cut + rounding", "lost * far + rounding"),
        ("np.where(flat, spread, fresh)", "np.where(flat, spread / 2, fresh)"),
    ]),
    ("core/check/rules.py", f"{RULES} smooth_operators or undefined", [
        ("[(f.slope, a)], f.fresh + assumed", "[(f.slope, a)], f.fresh + assumed / 2"),
        ("[(f.slope, a)], f.fresh + assumed", "[(f.slope / 2, a)], f.fresh + assumed"),
        ("accuracy.absolute + accuracy.relative * f.magnitude", "accuracy.absolute + 0 * f.magnitude"),
        ("if accuracy.of_argument else", "if False else"),
        ("(low >= accuracy.low) & (high <= accuracy.high)", "high <= accuracy.high"),
        ("(b.low > 0) | (b.high < 0)", "True"),
    ]),
    ("core/check/rules.py", f"{RULES} quotients", [
        ("f.fresh + self._half_ulp(high)", "f.fresh + self._half_ulp(high) / 2"),
        ("fresh = lost + off_w * a.error + ", "fresh = lost + "),
        ("(off_a + a.error) * of_w", "0"),
        ("np.abs(mid_a) * (w.fresh + ", "np.abs(mid_a) * ("),
        ("self._half_ulp(np.maximum(-low, high)) + underflow", "self._half_ulp(np.maximum(-low, high))"),
        ("self._half_ulp(np.maximum(-low, high)) + underflow", "underflow"),
    ]),
    ("core/check/adjoint.py", f"{RULES} single and (opposed or chain or dot)", [
        ("magnitude * step.fresh", "magnitude * step.fresh / 2"),
        ("size * step.private", "magnitude * step.private"),
        ("signed * factor\n", "signed * factor / 2\n"),
        ("group.weights.magnitudes.T @ magnitude", "0 * group.weights.magnitudes.T @ magnitude"),
    ]),
    ("core/check/adjoint.py", f"{DEEP} every_run", [
        ("signed = signed * operand.signs", "signed = -np.abs(signed) * operand.signs"),
        ("group.weights.signed.T @ signed", "group.weights.signed.T @ signed / 2"),
    ]),
    ("core/targets/superposition/high_order.py", f"{DEEP} high_order", [
        ("(total.error + distance) * UP", "total.error * UP"),
        ("(total.error + distance) * UP", "distance * UP"),
        ("np.maximum.reduceat(apart", "np.minimum.reduceat(apart"),
        ("np.where(covered, np.maximum.reduceat", "np.where(True, np.maximum.reduceat"),
    ]),
]
UNKILLABLE = [
    ("core/check/adjoint.py", "np.full(boxes, schedule.format.work_floor)", "any underflow is charged more"),
    ("core/check/expansion.py", "np.abs(slope) * slip", "the charge for Horner's rounding has room for it"),
]
# fmt: on
