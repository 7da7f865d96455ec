"""Mutants of `outside: ieee`: the cut of the floats, and the proof of the special values."""

SPANS, CUT, WHOLE = "core/check/test_special", "core/targets/test_special", "commands/test_ieee"

# fmt: off
GROUPS = [
    ("core/check/special.py", SPANS, [
        ("run.value - low) + run.doubt)", "run.value - low))"),
        ("max(high - run.value, run.value - low)", "(high - run.value)"),
        ("y.is_infinity and y.low == run.value", "y.is_infinity"),
        ("if y == ONLY_NAN if", "if y.nan if"),
        ("a.low < 0 or a.high >= len(table)", "a.high >= len(table)"),
        ("a.low < 0 or a.high >= len(table)", "a.low < 0 or a.high > len(table)"),
        ("may_be_nan or a.high >= b.low", "a.high >= b.low"),
        ("may_be_nan or a.high > b.low", "a.high > b.low"),
        ("may_be_numbers and a.low <= b.high, ", "may_be_numbers and a.low < b.high, "),
        ("0.0 if 0 < a.low < tiny else a.low", "a.low"),
        ("0.0 if -tiny < a.high < 0 else a.high", "a.high"),
        ("max(-low, high) > self._format.largest", "high > self._format.largest"),
        ("abs(total) < largest + ulp / 2", "abs(total) <= largest + ulp / 2"),
        ("len(numbers) < len(entries)", "False"),
        ("if op is Op.MUL else rounded", "if op is Op.DIV else rounded"),
        (" and not args[1].low <= 0 <= args[1].high", " and 0 not in args[1][:2]"),
        ("ONLY_NAN if math.isnan(total) else FloatSpan(total, total)", "FloatSpan(total, total)"),
        ("first - error.absolute - error.relative * abs(first)", "first"),
        ("last + error.absolute + error.relative * abs(last)", "last"),
        ("accuracy.low <= args[0].low and", "0 < args[0].low and"),
        ("span = _any_of(instruction.dtype)", "pass"),
        ("for n in program.matrix_operands", "for n in ()"),
        ("for n in program.open_clips", "for n in ()"),
        ("self._flushed(FloatSpan(low, high))", "FloatSpan(low, high)"),
    ]),
    ("core/targets/special.py", CUT, [
        ("float(allowance.at(below)) * 0.999", "float(allowance.at(below)) * 3"),
        ("return [None] * self._is_cut(a, b)", "return []"),
        ("Part(x, x, value, doubt) if is_close", "Part(x, x, value) if is_close"),
        ("if is_close else Part(x, x, math.nan)", "if True else Part(x, x, math.nan)"),
        ("if is_signed and not all(", "if not all("),
    ]),
    ("core/targets/every_float.py", CUT, [("(*special_runs(parts), NAN_INPUT)", "special_runs(parts)")]),
    ("core/formula/leading_order.py", CUT, [
        ("is_near and self.expansion.is_zero_at_anchor(node.args[0] - number(edge.fmpq()))", "is_near"),
    ]),
    ("core/check/prove.py", f"{WHOLE} proved or bound", [
        ("for stretch in target.stretches:", "for stretch in target.stretches[:1]:"),
        ("    if target.special:", "    if False:"),
        ("if graph.optimized and not proofs[-1].obstacle:", "if False:"),
        ("max(ratios, default=0.0)", "0.0"),
    ]),
]
# fmt: on

UNKILLABLE: list[tuple[str, str, str]] = []
