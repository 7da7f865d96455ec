"""Mutants of the checks on what a guide or a stored hint proposes: cells, boxes, pieces, residues and stages."""

ASSEMBLY, GUIDES = "core/targets/test_assembly one_variable", "core/targets/test_wrong_guides"
DIGESTS, SHAPES = "core/formula/test_digests", "core/check/test_reduction_shapes"

# fmt: off
GROUPS = [
    ("core/targets/univariate/assembly.py", ASSEMBLY, [
        ("if [low, *(cell.high for", "if [cells[0].low, *(cell.high for"),
        ("for cell in cells), high]", "for cell in cells), cells[-1].high]"),
        ("[low, *(cell.high for cell in cells)]", "[low, *(cell.low for cell in cells[1:]), cells[-1].high]"),
    ]),
    ("core/targets/univariate/assembly.py", f"{GUIDES} cell or gap", [
        ("cell.source.whole is not formulas or ", ""),
        (" or cells[-1].is_gap", ""),
        ("cell.low <= cell.high and ", ""),
        (" and cell.source.covers(rational(cell.low), rational(cell.high))", ""),
    ]),
    ("core/targets/univariate/formulas.py", f"{GUIDES} section", [
        ("self.span[0] <= low and ", ""),
        (" and high <= self.span[1]", ""),
    ]),
    ("core/targets/univariate/cells.py", f"{GUIDES} flat", [('anchor, "never")', 'anchor, "partly")')]),
    ("core/targets/coupled/assembly.py", f"{GUIDES} boxes", [
        ("axis.starts[1:]) > 1", "axis.starts[1:]) > 2"),
        (" or axis.starts[0] > low", ""),
        (" or axis.ends[-1] < high", ""),
        (" or (owners == len(boxes)).any()", ""),
    ]),
    ("core/targets/coupled/integrals.py", f"{GUIDES} pieces", [
        ("is_first, low == 0, low", "is_first, True, low"),
        ("low == np.roll(high, 1)", "low >= np.roll(high, 1)"),
        (" & (~is_last | (high == 1))", ""),
        (" & (low < high)", ""),
        (" & ((low == 0) | (high <= 2 * low))", ""),
        ("np.where(counts > 0, error, np.nan)", "error"),
    ]),
    ("core/check/reduction.py", SHAPES, [
        ("k in (0, own[2]) and ", ""),
        ("rest == x and parts", "parts"),
        ("rest == x and parts", "abs(rest) == x and parts"),
        (" if variable == x else None", ""),
        ("parts.insert(0, -weight)", "parts.append(-weight)"),
        ("if n < 0 or ", "if "),
        ("if whole < 0 or ", "if "),
        (" or program[whole].data not in (np.trunc, np.rint)", ""),
        ("factor * sign(ref) * sign(other)", "factor * sign(other)"),
    ]),
    ("core/check/reduction.py", "core/check/test_reduction also_reads", [
        ("any(program[n].op is Op.INPUT for n in program.ancestors(roots, {abs(residue)}))", "False"),
    ]),
    ("core/formula/digests.py", DIGESTS, [
        ("sorted(args) if node.op in (MathOp.SUM, MathOp.PRODUCT) else args", "args"),
        ("sorted(args) if node.op in (MathOp.SUM, MathOp.PRODUCT) else args", "sorted(args)"),
        ("node.op.text, *_words(node)", "*_words(node)"),
        ("(data.body, data.low, data.high)", "(data.body, data.low)"),
        ("for p in data.parameters", "for p in ()"),
        ("else [str(data)]", "else []"),
    ]),
    ("core/formula/decomposition.py", DIGESTS, [
        ("digests_of([stage.argument], leaves)", "digests_of([stage.argument])"),
        ('f"{function} of {argument}"', "function"),
    ]),
    ("core/check/stagewise.py", "artifact/test_migration any_order", [
        ("sorted(hints, key=lambda hint: hint.stage)", "hints"),
    ]),
]
UNKILLABLE = []
# fmt: on
