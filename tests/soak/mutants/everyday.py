"""Mutants of the rules for floor, of the sign of a monotone series, and of exact comparisons of two inputs."""

VALUES, SIGNS = "core/formula/test_everyday", "core/formula/test_everyday interval or tie_at"
COMPARISONS = "core/check/test_comparisons"

# fmt: off
GROUPS = [
    ("core/formula/series.py", SIGNS, [
        ("abs(self.range(u) - n) < 1", "abs(self.range(u) - n) < 2"),
        ("n < 1 or value.ball[1].contains(0)", "n < 1"),
        ("[:n], value.ball[n]]", "[:n]]"),
        ("first > 0 and last > 0", "first > 0"),
        ("first < 0 and last < 0", "last < 0"),
    ]),
    ("core/formula/series.py", VALUES, [("int(n) - below", "int(n)")]),
    ("core/formula/plain_intervals.py", SIGNS, [("args[0][0].floor())[0]", "args[0][1].floor())[0]")]),
    ("core/formula/leading_order.py", SIGNS, [
        ("may_vanish and self.expansion.is_zero_at_anchor(argument)", "may_vanish"),
    ]),
    ("core/check/comparisons.py", f"{COMPARISONS} wrong_way or touches", [
        ("(Op.LESS, (x, y)): 0, (Op.LESS, (y, x)): 1", "(Op.LESS, (x, y)): 1, (Op.LESS, (y, x)): 0"),
        ("a.high < b.low, a.low < b.high", "a.high <= b.low, a.low < b.high"),
        ("a.high < b.low, a.low < b.high", "a.high < b.low, a.high < b.high"),
    ]),
]
UNKILLABLE = []
# fmt: on
