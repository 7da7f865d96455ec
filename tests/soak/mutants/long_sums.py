"""Mutants of the budget of UP: a long sum that does not pay for its own roundings."""

SUMS = "core/numerics/test_long_sums"

# fmt: off
GROUPS = [
    ("core/numerics/formats.py", SUMS, [("terms * 2.0**-51", "terms * 2.0**-54"), ("2**20, 2**14", "2**21, 2**14")]),
    ("core/numerics/taylor.py", SUMS, [
        ("if key), len(p))", "if key), 0)"),
        ("p.values()), len(p))", "p.values()), 0)"),
        ("summed(lost, len(a) + len(b))", "lost"),
        ("summed(sum(means), len(p))", "sum(means)"),
    ]),
    ("core/check/schedule.py", SUMS, [
        ("max(len(node.args) for node in nodes))", "0)"),
        ("self._most_readers() < UP_ROUNDINGS", "True"),
    ]),
    ("core/check/adjoint.py", SUMS, [("len(schedule.program.nodes)", "0")]),
    ("core/check/rules.py", SUMS, [("value.loose, depth)", "value.loose, 0)"), ("len(pairs)", "0")]),
    ("core/check/algebra.py", SUMS, [("summed(total, len(terms))", "total")]),
    ("core/check/relative.py", SUMS, [("len(errors))", "0)")]),
    ("core/check/cover.py", SUMS, [("axis=1), len(self._bounded))", "axis=1), 0)")]),
    ("core/targets/envelope.py", SUMS, [("len(order))", "0)")]),
]
# fmt: on

UNKILLABLE: list[tuple[str, str, str]] = []
