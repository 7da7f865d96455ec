"""Mutants of a callable's stand-in, and of its verdict."""

STORED = "callables/test_stored"

# fmt: off
GROUPS = [
    ("core/targets/kinds/stand_in.py", STORED, [
        (" or (domain.high < least.high).any()", ""),
        ("coefficients, distances, breaks", "coefficients, 0 * distances, breaks"),
    ]),
    ("artifact/report.py", STORED, [('"measured" if spec.kind == "callable" else "proved"', '"proved"')]),
]
# fmt: on
UNKILLABLE = []
