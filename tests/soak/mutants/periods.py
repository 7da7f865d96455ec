"""Mutants of the period of a formula, and of the bounds on a graph's residue."""

REDUCTION = "core/check/test_reduction"

# fmt: off
GROUPS = [
    ("core/formula/periods.py", f"{REDUCTION} test_the_period", [
        ("return a * (a / b).q", "return max(a, b)"),
        ("if any(own.powers != monomials[0].powers for own in monomials):", "if False:"),
        ("any(own.factor for own in ex.fold(roots, slope)) or not asked", "not (ex.fold(roots, slope) and asked)"),
        (" and sum(bool(arg.variables) for arg in node.args) == 1", ""),
        ("            asked.append(moving[0] ** -1)\n", ""),
    ]),
    ("core/targets/residues.py", f"{REDUCTION} computed_residue or truncation", [
        ("error += rounding", "pass"),
        ("error += unit * most_k * abs(part)", "pass"),
        ("Range(spread, error + most_k * (abs(rest) + period.doubt),", "Range(spread, error,"),
        ("low * self.scale + self.shift < blur or ", ""),
        ("lag + size * slip", "lag"),
        ("lag = max(", "lag = min("),
        ("self.shift + 1)) + blur", "self.shift + 1))"),
        ("quantum = min(quantum, own)", "pass"),
    ]),
    ("core/targets/periodic.py", f"{REDUCTION} last_rounding or by_hand or values_of", [
        ("np.where(size >= self._exact_below, size * format.unit, 0)", "0 * size"),
        ("rounding = self._absolute + ", "rounding = "),
        ("np.finfo(format.work).nmant - int(self.turns + 2).bit_length()", "53"),
    ]),
    ("core/check/reduction.py", f"{REDUCTION} also_reads or computed_residue", [
        ("(scale, shift, -minus_offset, ", "(scale, shift, minus_offset, "),
    ]),
]
UNKILLABLE = []
# fmt: on
