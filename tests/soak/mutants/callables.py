"""Mutants of a callable's stand-in, and of its verdict."""

STORED = "callables/test_stored"

# fmt: off
GROUPS = [
    ("core/targets/kinds/stand_in.py", STORED, [
        (" or (domain.high < least.high).any()", ""),
        ("coefficients, distances, breaks", "coefficients, 0 * distances, breaks"),
    ]),
    ("targets/target.py", STORED, [('"measured" if self.guesses else "proved"', '"proved"')]),
]
# fmt: on
UNKILLABLE = []
