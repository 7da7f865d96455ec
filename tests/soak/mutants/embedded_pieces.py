"""Mutants of the cut of an embedded piece."""

ALTERED = "embedding/test_altered"
EDITED = "embedding/test_verify_pieces pinned"

# fmt: off
GROUPS = [
    ("core/program/cut.py", ALTERED, [
        ("if len(set(inputs)) < len(inputs):", "if False:"),
        ("if not sizes or sizes[1:] != trailing:", "if False:"),
        ("_is_reshape(definition.maker) or definition.maker is None and definition.scope.outer is None", "True"),
        ("all(map(_is_reshape, outside)) and not leaves_a_body", "True"),
    ]),
    ("core/program/cut.py", EDITED, [
        ("if len(found) > 1:", "if False:"),
        ("if any(function.domain in STANDARD for function in self._host.functions):", "if False:"),
    ]),
    ("embedding/uses.py", ALTERED, [
        ("or not any(cut.bare):", "or True:"),
    ]),
]
# fmt: on
UNKILLABLE = []
