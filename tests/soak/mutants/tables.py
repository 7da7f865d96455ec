"""Steps, ties, steep pieces and logarithmic scales."""

KINDS = "core/targets/test_table_kinds"

GROUPS = [
    ("core/targets/tables/logarithmic.py", KINDS, [
        ("(q[0].radius + tail) * UP", "q[0].radius * UP"),
        ("(1 / (degree + 1), 1, 3)", "(0.5 / (degree + 1), 1, 3)"),
        ("(1 / (degree + 1), 1, 3)", "(1 / (degree + 1), 0.5, 3)"),
        ("(1 / (degree + 1), 1, 3)", "(1 / (degree + 1), 1, 1)"),
        (" / (1 - rho), np.inf)", ", np.inf)"),
        ("rest.magnitude() + rounding", "0.9 * rest.magnitude() + rounding"),
        ("largest * doubt / (1 - doubt)", "doubt / (1 - doubt)"),
        ("largest * doubt / (1 - doubt)", "largest * doubt"),
    ]),
    ("core/targets/tables/interpolation_rules.py", KINDS, [
        ("3 * np.minimum(size[1:], size[:-1])", "2 * np.minimum(size[1:], size[:-1])"),
        ("total > _AKIMA_CUTOFF * total.max(axis=0)", "total > 0"),
    ]),
    ("core/targets/tables/pieces.py", KINDS, [
        ("np.nextafter(np.maximum(last, left), np.inf)", "np.maximum(last, left)"),
        ("np.ldexp(m * n, (i + j) % 2)", "m * n"),
    ]),
    ("core/targets/tables/steep_pieces.py", KINDS, [
        ("= from_right.middle, from_right.radius", "= from_right.middle, 0 * from_right.radius"),
        ("np.append(~spans.jumps[1:], False)", "np.append(spans.jumps[1:] | True, False)"),
    ]),
]  # fmt: skip

UNKILLABLE = [
    ("core/targets/tables/logarithmic.py", " + rounding + ",
     "the ball of exp(Σ|p|) has more to spare than real roundings"),
]  # fmt: skip
