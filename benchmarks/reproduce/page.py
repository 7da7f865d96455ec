"""What the sections share: a build with a time limit, and pieces of Markdown."""

import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from qnetc.artifact.plotting import save_figure
from qnetc.commands.compare import Contender, attempt
from qnetc.readers import read_spec
from qnetc.targets import Target

DOCS = Path(__file__).resolve().parents[2] / "docs"
SECONDS = 90


def measure(method: str, **spec: Any) -> Contender:
    return attempt(Target(read_spec(spec | {"outside": "extrapolate"})), method, "layers", SECONDS)


def proved(method: str, **spec: Any) -> Any:
    """For a network that the page cannot do without."""
    entry = measure(method, **spec)
    if entry.verdict != "proved":
        raise SystemExit(f"method {method} is {entry.verdict}: {entry.message}")
    return entry


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(f"{c:,}" if isinstance(c, int) else str(c) for c in row) + " |" for row in lines)


def picture(figure: Figure, name: str, description: str) -> str:
    save_figure(figure, DOCS / "figures" / f"{name}.png")
    return f"![{description}](figures/{name}.png)"


def section_of(title: str, claim: str, finding: str, *exhibits: str) -> str:
    prose = [
        textwrap.fill(text, 118, break_on_hyphens=False) for text in (f"**Claim.** {claim}", f"**Found.** {finding}")
    ]
    return "\n\n".join([f"## {title}", *prose, *exhibits]) + "\n"
