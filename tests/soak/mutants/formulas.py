"""Mutants of the function table, and of limits, ties and domains in one variable."""

POINTS = "core/formula/test_single_points"
TABLE = "core/formula/test_functions"

# fmt: off
GROUPS = [
    ("core/formula/bounds.py", f"{POINTS} takes_its_limit", [
        ("if node.op is MathOp.IF and (holds :=", "if False and (holds :="),
        ("beside([condition], self._x, own).truths[condition].decided is not holds", "0"),
    ]),
    ("core/formula/ties.py", f"{POINTS} takes_its_limit", [("(True, True, False)", "(True, False, False)")]),
    ("core/formula/leading_order.py", f"{POINTS} pass_over", [
        (' or self.width.is_zero()\n\n    def _source', '\n\n    def _source'),
        ("self._pole(node, argument, low == 0) or ", ""),
        ('Fault("doubtful", node) if self.clip == "never" else None', "None"),
    ]),
    ("core/formula/derivative.py", f"{POINTS} same_side", [
        ("opened_at_ties(slope, lambda node: index in node.variables)", "slope"),
    ]),
    ("core/formula/existence.py", f"{POINTS} same_side", [
        ("moves(node) and node.op in TIES", "moves(node) and node.op in TIES - {MathOp.LESS}"),
        ("moves(node) and node.op in TIES", "moves(node) and node.op in TIES - {MathOp.AT_MOST}"),
    ]),
    ("core/formula/existence.py", f"{POINTS} stretch and diff", [
        ("below[0] | {node.args[1]}", "below[0]"),
        ("zip((1, -1), ends", "zip((1, 1), ends"),
    ]),
    ("core/formula/exact.py", f"{POINTS} exact_zeros or cancel", [
        ("(prime, -n) for", "(prime, n) for"),
        ("(name, order, str(argument))", "(name, str(argument))"),
        ("(name, order, str(argument))", "(order, str(argument))"),
        ("(name, order, str(argument))", "(name, order)"),
    ]),
    ("core/targets/univariate/assembly.py", f"{POINTS} no_value", [
        ("a[1] < b[0] or b[1] < a[0]", "a[1] < b[0]"),
        ("a[1] < b[0] or b[1] < a[0]", "b[1] < a[0]"),
    ]),
    ("core/formula/functions/enclose.py", f"{TABLE} across_zero", [
        ("return hull(result, at_point(taylor, turn, terms))", "return result"),
        ("within(x.rad()), terms)", "within(x.rad() / 2), terms)"),
    ]),
    ("core/formula/functions/enclose.py", f"{TABLE} wide_balls_hold and exp", [
        ("at_point(taylor, x.upper(), terms))", "at_point(taylor, x.mid(), terms))"),
    ]),
    ("core/formula/functions/trigonometric.py", f"{TABLE} bounds_hold and (sin or cos)", [
        ("upper = UNIT[1]", "pass"),
        ("lower = UNIT[0]", "pass"),
    ]),
    ("core/formula/functions/elementary.py", f"{TABLE} cosh", [
        ("(*magnitudes(low, high))", "(low, high)"),
    ]),
    ("core/formula/functions/erf.py", f"{TABLE} erf and balls", [
        ("(-rate * nearest * nearest / 2).exp()", "(-rate * farthest * farthest / 2).exp()"),
    ]),
    ("core/formula/functions/airy.py", f"{TABLE} airy and bounds", [
        ("end = low if self.prime else high", "end = high if self.prime else low"),
    ]),
]
UNKILLABLE = []
# fmt: on
