"""Mutants of the proofs that use those rules."""

PROOFS = "core/check/test_proofs"
RELATIVE = "core/check/test_relative"

# fmt: off
GROUPS = [
    ("core/check/direct.py", f"{PROOFS} exhaustive or gap or forks or mean_error or squared_norm", [
        ("lost + value.error[0] + remainder", "lost + remainder"),
        ("(apart + lost + ", "(apart / 2 + lost + "),
        ("lost + value.error[0] + remainder", "lost + value.error[0]"),
        ("most[k, which] - value.low[0]", "0"),
        ("choice[again] | 1 << bit", "choice[again]"),
        ("* 1.05)", "* 0.5)"),
    ]),
    ("core/check/stages.py", f"{RELATIVE} factor or through_a_part", [
        ("(1 + own.relative) * rest", "0 * rest"),
        ("(1 + off) + off)", "(1 + off))"),
        ("aim.scaled(proof.ratio * UP)", "aim.scaled(proof.ratio / 2)"),
        ("given[1][k])), drift[k]", "given[1][k])), 0 * drift[k]"),
    ]),
    ("core/check/stages.py", f"{PROOFS} part or clip or exactly", [
        ("(v.error + apart + zero)", "(v.error + zero)"),
        ("(v.error + apart + zero)", "(apart + zero)"),
        ("(own + envelope.drift(*both, error))", "(own)"),
        ("(own + envelope.drift(*both, error))", "(envelope.drift(*both, error))"),
        (" or limit > (span.low if side > 0 else -span.high)", ""),
    ]),
]
UNKILLABLE = [
]
# fmt: on
