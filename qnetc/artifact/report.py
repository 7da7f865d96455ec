"""The result of a build or a verification."""

import math
from dataclasses import asdict, dataclass, field
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from qnetc.core.spec import Spec
    from qnetc.core.targets import Allowance

PASSING = ("proved", "measured")
WORST_FIRST = ("refuted", "undecided", "measured", "proved")
FAITHFUL_COMPILER = "the C compiler and the processor carry out the printed operations as they are written"
_MOST_RANGES = 4
_STATUS = {"proved": 0, "measured": 0, "refuted": 1, "unmet": 1, "error": 2, "undecided": 3}
_OUTSIDE = {
    "clamp": "inputs beyond the domain are clamped to it",
    "nan": "inputs beyond the domain give NaN",
    "extrapolate": "inputs beyond the domain are extrapolated, with no bound",
    "ieee": "infinity at a pole and on overflow; NaN where the target is undefined, and beyond the domain",
}


@dataclass(frozen=True)
class Terms:
    """What a person needs beside a report's figures: the parts of the allowance, and what happens outside."""

    absolute: float
    relative: float
    domain: str
    outside: str
    ulps: float = 0.0
    is_tolerance: bool = True  # or else the allowance is only what the build reached, and nobody asked for it

    @classmethod
    def of(cls, spec: "Spec", allowance: "Allowance", is_own: bool = True) -> "Terms":
        """Only a model that was built from the spec is known to follow its `outside`."""
        from qnetc.core.targets.promise import Promise, promise_of  # so that a report alone loads no numerics

        outside = _OUTSIDE[spec.outside] if is_own else "nothing is known of inputs beyond the domain"
        if spec.integers and spec.outside != "clamp":
            outside = "every code is in the domain"
        promise = promise_of(spec, allowance)
        ulps = promise.ulps if isinstance(promise, Promise) else 0.0
        relative = promise.relative if spec.norm == "max" else 0.0
        return cls(promise.absolute, relative, written_domain(spec), outside, ulps, has_tolerance(spec))


@dataclass(frozen=True)
class GraphSize:
    nodes: int
    constant_bytes: int
    has_neurons: bool  # it is dense layers, which the report's counts describe


class Aim(TypedDict):
    """What a build aims at where its spec has no tolerance, in the parts that a tolerance has."""

    abs: float
    rel: float
    ulp: float
    met: bool


def has_tolerance(spec: "Spec") -> bool:
    """Of the user's own: under `outside: ieee`, a target's spec is given one."""
    return "tolerance" in spec.document


def written_domain(spec: "Spec") -> str:
    """As the spec has it, or else the range of its samples; with the dtype."""
    axes = zip(spec.inputs, spec.grid.axes, strict=True) if spec.grid else ()
    ends = {name: (f"{axis[0]:g}", f"{axis[-1]:g}") for name, axis in axes} | spec.document.get("domain", {})
    ranges = [f"{name} in [{str(low).strip()}, {str(high).strip()}]" for name, (low, high) in ends.items()]
    ranges[_MOST_RANGES:] = [f"and {len(ranges) - _MOST_RANGES:,} more"] * (len(ranges) > _MOST_RANGES)
    return ", ".join([*ranges, str(spec.integers or spec.edge_dtype)])


def judged_aim(spec: "Spec", aim: "Allowance | None", allowance: "Allowance", bound: float, used: float) -> Aim | None:
    """The error is proved to be at most `bound`, and at most `used` times the allowance."""
    if aim is None or has_tolerance(spec):
        return None
    wanted, held = Terms.of(spec, aim), Terms.of(spec, allowance)
    pairs = (held.absolute, wanted.absolute), (held.relative, wanted.relative), (held.ulps, wanted.ulps)
    is_met = bound <= wanted.absolute or all(used * own <= most for own, most in pairs if own)
    return Aim(abs=wanted.absolute, rel=wanted.relative, ulp=wanted.ulps, met=bool(is_met))


def written_aim(aim: Aim) -> str:
    if not (aim["rel"] or aim["ulp"]):
        return f"{aim['abs']:.3g}"
    sizes = {"ulp": aim["ulp"], "relative": aim["rel"], "absolute": aim["abs"]}
    return " + ".join(f"{size:.3g} {unit}" for unit, size in sizes.items() if size)


def written_bound(bound: float, used: float | None, terms: Terms | None) -> str:
    """In the parts of the allowance, if it has a relative one: the plain bound is then set by the largest values."""
    if not (terms and (terms.relative or terms.ulps) and used):
        return upward(bound)
    sizes = {"ulp": terms.ulps, "relative": terms.relative, "absolute": terms.absolute}
    return " + ".join(f"{upward(math.nextafter(used * n, math.inf))} {unit}" for unit, n in sizes.items() if n)


@dataclass(frozen=True)
class Report:
    """The keys of `--json`. One that does not apply is None."""

    verdict: str
    name: str | None = None
    bound: float | None = None
    tolerance_used: float | None = None
    against: str | None = None
    assumes: tuple[str, ...] = ()
    observed: float | None = None
    worst_input: list[float] | None = None
    witness: list[float] | None = None
    method: str | None = None
    degree: int | None = None
    depth: int | None = None
    width: int | None = None
    neurons: int | None = None
    weights: int | None = None
    message: str | None = None  # why the verdict is not `proved`, or what else a reader should know
    pieces: tuple["Report", ...] | None = None
    constant_bytes: int | None = None
    aim: Aim | None = None
    _terms: Terms | None = field(default=None, repr=False, compare=False)  # for the printed form; not a key
    _graph: GraphSize | None = field(default=None, repr=False, compare=False)  # likewise

    def to_json(self) -> dict[str, Any]:
        """As JSON values; an infinite figure, which JSON cannot hold, becomes None."""
        values = {key: None if isinstance(v, float) and not math.isfinite(v) else v for key, v in asdict(self).items()}
        del values["_terms"], values["_graph"]
        for key, point in (("worst_input", self.worst_input), ("witness", self.witness)):
            values[key] = point and [x if math.isfinite(x) else None for x in point]
        return values | {"assumes": list(self.assumes), "pieces": self.pieces and [p.to_json() for p in self.pieces]}


def exit_status(report: Report) -> int:
    return _STATUS[report.verdict]


def upward(bound: float) -> str:
    """Three digits, rounded up, so that what is printed is a bound too."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal_from_float(bound)):.3g}"
