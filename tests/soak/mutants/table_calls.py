"""Mutants of the tables that formulas call."""

TESTS = "core/targets/test_table_calls"

# fmt: off
GROUPS = [
    ("core/formula/table_calls.py", f"{TESTS} not random", [
        ("_exactly(c) + arb(0, _exactly(radius))", "_exactly(c)"),
        ("side < 0 or self.is_open or not self.may_jump(k + 1)", "True"),
        ("k if self.order > self.pieces.smoothness else int(self.pieces.jumps_before[k])", "0"),
        ("touched[2] : touched[-2]", "touched[2] : touched[3]"),
        ("is_monotone or slope > 0 or slope < 0", "True"),
        ("self.is_monotone and self.samples[k] == self.samples[k + 1]", "self.samples[k] == self.samples[k + 1]"),
    ]),
    ("core/formula/series.py", f"{TESTS} not random", [
        (" and self._stays(node, u, k, 1)", ""),
        ("not (self.offset.is_zero() and table.is_open_within(end, end))", "True"),
    ]),
    ("core/formula/leading_order.py", f"{TESTS} past", [
        ("node.data.pieces.reach", "(NEG_INF, INF)"),
    ]),
    ("core/formula/existence.py", f"{TESTS} past", [("node.op in PARTIAL", "node.op in PARTIAL - {MathOp.TABLE}")]),
    ("core/targets/tables/named.py", f"{TESTS} not random", [
        ('"monotone": 1', '"monotone": 2'),
        ("_END_SLACK = 2.0**-50", "_END_SLACK = 2.0**-9"),
    ]),
]
UNKILLABLE = []
# fmt: on
