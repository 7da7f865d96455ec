"""Theorems 1 and 2: the size of a network for a radial function, against the dimension."""

from typing import Any

from benchmarks.reproduce.page import measure, picture, proved, section_of, table
from qnetc.artifact.plotting import new_figure

DIMENSIONS = (1, 2, 3, 4, 5, 10, 100, 1000)
TOLERANCE = 0.05
CONVENTIONAL_NORMS = {"cosine": "max", "boxes": "l1"}


def _on_ball(d: int) -> dict[str, Any]:
    """The ball holds the cube."""
    return {"radial": "exp(-r^2)", "dimension": d, "domain": {"r": [0, f"sqrt({d})"]}, "tolerance": TOLERANCE}


def _on_cube(d: int) -> dict[str, Any]:
    domain = {f"x{k}": [-1, 1] for k in range(d)}
    return {"function": f"exp(-{' - '.join(f'{x}^2' for x in domain)})", "domain": domain, "tolerance": TOLERANCE}


def _until_it_fails(method: str, norm: str) -> dict[int, Any]:
    """Neurons by dimension, and last the verdict that stopped the method."""
    found: dict[int, Any] = {}
    for d in DIMENSIONS:
        entry = measure(method, norm=norm, **_on_cube(d))
        found[d] = entry.neurons if entry.verdict == "proved" else entry.verdict
        if entry.verdict != "proved":
            break
    return found


def one_layer() -> str:
    neurons = {"shallow": {d: proved("shallow", **_on_ball(d)).neurons for d in DIMENSIONS}}
    neurons |= {method: _until_it_fails(method, norm) for method, norm in CONVENTIONAL_NORMS.items()}
    figure, reached = new_figure(6, 3.4), []
    panel = figure.subplots()
    for method, counts in neurons.items():
        points = [(d, n) for d, n in counts.items() if isinstance(n, int)]
        panel.loglog(*zip(*points, strict=True), "o-", label=method)
        reached.append(f"`{method}` goes from {points[0][1]:,} to {points[-1][1]:,} neurons at d = {points[-1][0]:,}")
    panel.set(xlabel="dimension", ylabel="neurons")
    panel.legend()
    return section_of(
        "Neurons against dimension",
        "Theorem 1: for a certain radial function, one hidden layer needs polynomially many quadratic neurons in the "
        "dimension d, but exponentially many conventional ones.",
        f"For exp(-|x|²) within {TOLERANCE} on [-1, 1]ᵈ, {'; '.join(reached)}. `shallow` covers the whole ball around "
        "the cube; `boxes` has two hidden layers and bounds only the mean error. That agrees with the theorem but does "
        "not test its lower bound, which concerns another function and every conventional network. A conventional "
        "method's last entry says what stopped it: `refused` is a size limit, `undecided` the time limit, and `unmet` "
        "a proof that did not close.",
        table(("d", *neurons), [(d, *(counts.get(d, "") for counts in neurons.values())) for d in DIMENSIONS]),
        picture(figure, "dimension", "Neurons against dimension"),
    )


def width_four() -> str:
    wendland = {"radial": "Max(0, 1 - r)^4 (4r + 1)", "domain": {"r": [0, 1.5]}, "tolerance": 1e-3}
    entries = {d: proved("narrow", dimension=d, **wendland) for d in (2, 10, 100, 1000)}
    rows = [(d, e.width, e.depth, e.weights, f"{e.bound:.2e}") for d, e in entries.items()]
    return section_of(
        "Width 4 in any dimension",
        "Theorem 2: four quadratic neurons a layer suffice for a continuous radial function of compact support.",
        f"For Wendland's function max(0, 1 - r)⁴(4r + 1) within 0.001, the widest layer of `narrow` has "
        f"{max(e.width for e in entries.values())} neurons. The dimension enters through the first neuron's weights, "
        "and through the rounding of |x|².",
        table(("d", "width", "depth", "weights", "proved bound"), rows),
    )
