"""Mutants of the top bits of floats."""

BITS = "core/program/test_bits"

# fmt: off
GROUPS = [
    ("core/program/bits.py", BITS, [
        ("(low >= format.tiny) &", "(low >= 0) &"),
        ("(low >= format.tiny) &", "(low > 0) &"),
        ("itemsize - count) - 1", "itemsize - count - 1) - 1"),
        ("format.ordinal(high) >> count", "format.ordinal(low) >> count"),
        ("format.ordinal(low) >> count", "format.ordinal(high) >> count"),
        ("(low >= 0) & (low <= high)", "(low <= high)"),
        (" & (high <= format.ordinal(format.largest) >> count)", ""),
        ("width - 31 <= (count", "width - 32 <= (count"),
        ("item()) < width", "item()) <= width"),
        ("to == emitter.dtype(x.source) == _INT32 and", "emitter.dtype(x.source) == _INT32 and"),
    ]),
    ("core/check/rules.py", BITS, [
        (" & (low - a.low == b.low)", ""),
        (" & (low - b.low == a.low)", ""),
    ]),
    ("core/check/rules.py", "core/check/test_rules", [
        ("gives_back = (a.low == a.high) & (b.low == b.high) &", "gives_back ="),
    ]),
]
UNKILLABLE = []
