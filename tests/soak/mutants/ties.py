"""Mutants of the decision of ties, open and closed, and of the value at a point where a part needs a limit."""

SIGNS, TIES = "core/formula/test_signs", "core/formula/test_ties"
SIDES, DRAGGED = f"{TIES} one_side", f"{TIES} drag"
POINTS = "core/formula/test_points_and_sides"

# fmt: off
GROUPS = [
    ("core/formula/ties.py", SIGNS, [
        ("    if comparison.is_open:", "    if False:"),
        ("    if comparison.is_open:", "    if True:"),
        ("signs.negative | signs.tied", "signs.negative"),
        ("signs.positive | signs.tied", "signs.positive"),
        ("signs.zero | signs.tied", "signs.zero"),
        ("signs.zero | signs.touching | signs.tied", "signs.zero | signs.tied"),
        ("signs.zero | signs.touching | signs.tied", "signs.zero | signs.touching"),
        ("(True, False, False)", "(True, True, False)"),
        ("(False, True, False)", "(False, True, True)"),
        ("Truth(holds, fails, signs.undefined)", "Truth(holds, fails)"),
        ("None if self.may_lack or ", "None if "),
        ("truth.may_hold, truth.may_lack)", "truth.may_hold)"),
        ("truth.may_hold | truth.may_lack for", "truth.may_hold for"),
        ("    if not comparison.is_open:", "    if True:"),
        ("negative=rises == is_upper_end, positive=rises != is_upper_end", "negative=not rises, positive=rises"),
    ]),
    ("core/formula/existence.py", POINTS, [
        ("moves(node) and node.op in DEFINED", "False"),
        ("moves(node) and node.op in TIES", "node.op in TIES"),
        ("moves(node) and node.op in TIES", "moves(node) and node.op in TIES - {MathOp.FLOOR}"),
    ]),
    ("core/targets/coupled/formulas.py", SIDES, [("first == self.domain.high[k, 0]", "False")]),
    ("core/targets/coupled/evaluation.py", POINTS, [
        (" & ((whole < low) | (not node.is_open))", ""),
        ("high < whole + 1", "high <= whole + 1"),
        ("tied=(low <= 0) & (high >= 0)", "tied=(low < 0) & (high >= 0)"),
        ("tied=(low <= 0) & (high >= 0)", "tied=(low <= 0) & (high > 0)"),
        ("tied=(low <= 0)", "zero=(low <= 0)"),
    ]),
    ("core/formula/plain_intervals.py", POINTS, [
        ("tied=bool(value[0] <= 0 <= value[1])", "tied=bool(value[0] < 0 < value[1])"),
        ("join(*args[1:]) if", "args[1] if"),
    ]),
    ("core/formula/series.py", POINTS, [
        ("Signs(tied=True) if self.offset.is_zero() else Signs(zero=True)", "Signs(zero=True)"),
        ("is_below(node.args[0], n, node.is_open)", "is_below(node.args[0], n)"),
    ]),
    ("core/formula/leading_order.py", POINTS, [
        ("touching=may_vanish and not self.expansion.punctured", "touching=False"),
        ("if self.width.is_zero() and may_vanish and comparison.is_open:", "if False:"),
        ("bool(high > 0), may_vanish)", "bool(high > 0))"),
        ('is_near and self.expansion.is_zero_at_anchor(node.args[0] + call("exp", number(-1)))', "is_near"),
        ("most.fmpq(), node.is_open)", "most.fmpq())"),
    ]),
    ("core/formula/bounds.py", DRAGGED, [
        ("[sides[side] for sides in ex.fold(roots, rule)]", "[self._limit(root, side) or root for root in roots]"),
    ]),
    ("core/formula/bounds.py", POINTS, [
        ("self._without_steps(new, side) or ", ""),
        ("if limit and other and not ball", "if False and not ball"),
        ("            results.append(found)\n        elif", "            pass\n        elif"),
        ('elif clip == "never":', "elif False:"),
        ('fault.kind in ("undefined", "unsettled")', "False"),
    ]),
    ("core/formula/derivative.py", POINTS, [("if has_moving_jump(body, 0, k):", "if False:")]),
]
UNKILLABLE = [
    ("core/formula/bounds.py", ' or found.kind == "undefined"', "`Limits` gives an undefined part no limit either"),
]
# fmt: on
