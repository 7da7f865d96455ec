"""Mutants of the function table, and of limits, ties and domains in one variable."""

POINTS = "core/formula/test_single_points"
TABLE = "core/formula/test_functions"

# fmt: off
GROUPS = [
    ("core/formula/leading_order.py", f"{POINTS} takes_its_limit", [
        ("needs_limit and self._limit_of_branch(node, condition) or value", "value"),
        ("key=lambda side: not side[0]", "key=lambda side: 0"),
        ('"<=": (True, True, False)', '"<=": (True, False, False)'),
    ]),
    ("core/formula/leading_order.py", f"{POINTS} pass_over", [
        (' or self.width.is_zero()\n\n    def _source', '\n\n    def _source'),
        ("self._pole(node, argument, low == 0) or ", ""),
        ('Fault("doubtful", node) if self.clip == "never" else None', "None"),
    ]),
    ("core/formula/derivative.py", f"{POINTS} same_side", [
        ('between_ties(Expr("<", args))', 'Expr("<", args)'),
        ('between_ties(Expr("<", (args[0] - args[1],)))', 'Expr("<", (args[0] - args[1],))'),
        ("between_ties(args[0]) if index", "args[0] if index"),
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
    ("core/targets/univariate/jumps.py", f"{POINTS} no_value", [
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
