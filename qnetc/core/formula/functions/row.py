"""A row of the function table, and the contract that it keeps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from flint import arb, ctx, fmpq

from qnetc.core.numerics.intervals import EVERYTHING, INF, NEG_INF, Interval
from qnetc.core.numerics.power_series import unknown
from qnetc.core.numerics.precision import precision

# The domain at parameters that the table does not cover.
NOWHERE: Interval = (INF, NEG_INF)
MAX_ORDER = 256


class Irrational(Protocol):
    @property
    def formula(self) -> Any:
        """The constant formula whose value it is."""

    def ball(self) -> arb:
        """An enclosure, as accurate as `flint.ctx.prec` asks."""


Parameter: TypeAlias = fmpq | Irrational


def ball_of(parameter: Parameter) -> arb:
    return arb(parameter) if isinstance(parameter, fmpq) else parameter.ball()


@dataclass(frozen=True)
class Function:
    """A real function f. Each callable ends with the values of its `parameters`.

    The one called `n` is an order, and an `fmpq`. Any other is a `Parameter`.

    `series(x, terms)` gives exactly `terms` balls, of which the k-th holds f⁽ᵏ⁾(ξ)/k! for every ξ in the ball `x`.
    One at least is not finite if f is not analytic on all of `x`, or if that could not be established.

    `bounds(low, high)` gives exact ends, perhaps infinite, between which f stays on [low, high]. The arguments are
    exact too, and lie in the closure of the domain. Where a pole may lie between them, both ends are infinite.

    `domain()` gives the ends of the real domain, poles included. At parameters that the table does not cover it is
    empty: (+∞, -∞). `covered` says in words which it does.

    `derivative` is f' as a formula in `x` and the parameters.

    Accuracy follows `flint.ctx.prec`.
    """

    name: str
    aliases: tuple[str, ...]
    series: Callable[..., list[arb]]
    bounds: Callable[..., Interval]
    domain: Callable[..., Interval]
    derivative: str
    parameters: tuple[str, ...]
    covered: str


def whole_line() -> Interval:
    return EVERYTHING


def row(
    names: str,
    series: Callable[..., list[arb]],
    bounds: Callable[..., Interval],
    derivative: str,
    domain: Callable[..., Interval] = whole_line,
    parameters: str = "",
    covered: str = "",
) -> Function:
    """Make a row from its names, canonical first. `series` only sees finite balls strictly inside the domain."""

    def checked_series(x: arb, terms: int, *values: Parameter) -> list[arb]:
        start, end = domain(*values)
        if terms < 1 or not (x.is_finite() and start < x < end):
            return unknown(terms)
        with precision(ctx.prec):
            return series(x, terms, *values)

    def checked_bounds(low: arb, high: arb, *values: Parameter) -> Interval:
        start, end = domain(*values)
        if not (start < end and low <= high):
            return EVERYTHING
        with precision(ctx.prec):
            return bounds(low, high, *values)

    name, *aliases = names.split()
    return Function(
        name, tuple(aliases), checked_series, checked_bounds, domain, derivative, tuple(parameters.split()), covered
    )
