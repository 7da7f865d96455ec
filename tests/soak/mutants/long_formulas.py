"""Mutants of the shortening of long formulas, and of the proof of a repeated part."""

SECTIONS, LONG = "core/targets/test_sections", "core/formula/test_long_formulas"

# fmt: off
GROUPS = [
    ("core/formula/shortening.py", f"{SECTIONS} narrow or distance or every_break or users_terms", [
        (" or not expansion.is_above(known[best], known[arg])", ""),
        ("arg == best or arg not in known or not", "arg == best or arg in known and not"),
        ("p[1] ** 2 == 4 * p[0] * p[2]", "p[1] ** 2 <= 4 * p[0] * p[2]"),
        ("else -new[node.args[0]]", "else new[node.args[0]]"),
    ]),
    ("core/formula/shortening.py", f"{SECTIONS} blur", [("[:degree], last]", "[:degree], arb(0)]")]),
    ("core/targets/univariate/assembly.py", f"{SECTIONS} two_cells_meet", [
        ("found.add(right.low)", "pass"),
    ]),
    ("core/formula/long_formulas.py", f"{LONG} long_piecewise", [
        ('branches.append((Expr(MathOp.AND, (so_far, condition)), value))', "branches.append((condition, value))"),
    ]),
    ("core/program/specialised.py", f"{LONG} differs", [
        ("(table.dtype, table.tobytes()) for k", "table.dtype for k"),
        ("return nodes, frozenset", "return len(nodes), frozenset"),
    ]),
]
UNKILLABLE = []
# fmt: on
