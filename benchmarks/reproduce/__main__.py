"""Measure every claim, and write docs/reproduction.md with its figures."""

import sys

from benchmarks.reproduce import factors, quantization, radial, rings
from benchmarks.reproduce.page import DOCS, SECONDS

SECTIONS = (rings.section, radial.one_layer, radial.width_four, factors.depth, factors.learned, quantization.section)

INTRODUCTION = f"""\
# The sources' claims, measured

`make reproduce` writes this page. "The paper" is Fan, Xiong and Wang, *Universal Approximation with Quadratic Deep
Networks*; "the notes" are the lecture notes *3-layer networks, 2-layer networks*. [Methods](methods.md) describes
each construction.

Every network that qnetc built for this page was proved to meet its tolerance, with `--lowering layers` and, unless
stated, in float32. A build may take {SECONDS} s. The figures are counts and bounds, not timings.
A size is that of our construction: it shows what suffices, and is never a lower bound.
"""


def main() -> None:
    (DOCS / "figures").mkdir(parents=True, exist_ok=True)
    parts = [INTRODUCTION]
    for section in SECTIONS:
        parts.append(section())
        print(parts[-1].splitlines()[0], file=sys.stderr)
    (DOCS / "reproduction.md").write_text("\n".join(parts), encoding="utf-8")


if __name__ == "__main__":
    main()
