"""Mutants of the proof of integer models, and of their C."""

PROOF, PRINTED = "core/check/test_every_code", "backends/c/test_integers"

# fmt: off
GROUPS = [
    ("core/check/every_code.py", PROOF, [
        ("(np.abs(y - f) + doubt) * UP", "np.abs(y - f) * UP"),
        ("error = max(y - low, high - y)", "error = y - low"),
        ("error = max(y - low, high - y)", "error = high - y"),
        ("graph.with_dead_nodes()", "graph"),
        (" and all(map(np.array_equal, first.tables, second.tables))", ""),
        ("np.maximum(np.abs(f) - doubt, 0)", "np.abs(y)"),
    ]),
    ("core/program/integers.py", PROOF, [
        ("(value >= least) & (value <= most)", "value >= least"),
        ("(value >= least) & (value <= most)", "value <= most"),
        ("(index >= -len(table)) & (index < len(table))", "(index >= -len(table)) & (index <= len(table))"),
        (" * np.sign(a) * np.sign(b)", " * np.sign(a)"),
        ("np.abs(a.astype(float) * b) < 2.0**62", "np.abs(a * b) < 2.0**62"),
        ("(value >= -_LARGEST) & (value <= _LARGEST)", "value >= -_LARGEST"),
        ("count < min(8", "count <= min(8"),
    ]),
    ("core/check/prove.py", PROOF, [("if graph.optimized and not every_code", "if False and not every_code")]),
    ("backends/c/integers.py", PRINTED, [
        ("if own.op in _RING and not is_within(", "if False and not is_within("),
        ("if -count <= low and high < count else", "if True else"),
        ("if low < 0 else row", "if False else row"),
        (" or self._ranges[operands[0]][0] >= 0", " or True"),
        (' * is_narrow + names[0]', ' * False + names[0]'),
    ]),
]
UNKILLABLE = []
