"""Mutants of the reduced stretches: the identities far from zero, and the check of the graph's reduced variable."""

FORMS, PROOFS = "core/targets/test_reduced far_form or reflected", "core/targets/test_reduced wrong"

# fmt: off
GROUPS = [
    ("core/formula/far_forms.py", FORMS, [
        ("    if u.slope > 0:\n        return None\n", ""),
        ("-u.level / u.slope, 2", "fmpq(0), 2"),
        ("scale, cycles = ex.number(40), 1", "scale, cycles = ex.number(40), 2"),
        ("ex.number((-1) ** n) * ", ""),
        ("(known + rest)", "known"),
        ("(-1) ** int(order.p % 2)", "1"),
    ]),
    ("core/targets/reduced.py", "core/targets/test_reduced no_float", [
        ("boxes.low[0].astype(self.format.work) * self.format.unit", "boxes.low[0] * 4 * self.format.unit"),
        ("(low <= 0) & (high >= 0) | ", ""),
        ("float(binade(period.length / 4)) * format.unit", "float(binade(period.length)) * 4 * format.unit"),
    ]),
    ("core/targets/residues.py", PROOFS, [("return self == plain and", "return self.rounds and")]),
    ("core/check/reduction.py", PROOFS, [
        ("factor == scale_of_subnormals(format)", "factor > 1"),
        (" if residue.reach + error <= reduced.parts[0].high else None", ""),
    ]),
    ("core/check/stagewise.py", PROOFS, [("if cut_error := self._trace.cut_error:", "if cut_error := 0:")]),
    ("core/check/prove.py", PROOFS, [("target.reduced_parts if part.runs)", "target.reduced_parts if False)")]),
]
# fmt: on
UNKILLABLE = []
