"""The integral of a body over its bound variable, as a polynomial in the argument and a bound on the rest.

The range is cut into panels. On a panel of width w where the body has a series, Gauss's rule with n points errs by
w^(2n + 1)·(n!)⁴/((2n + 1)·((2n)!)²) times a Taylor coefficient of order 2n (DLMF 3.5.19). Any other panel is bounded
plainly, and is cut until that is negligible. Where the cuts fall decides only how tight the result is.
"""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula.definition_contract import Approximation, Failure, FaultKind, Stretch
from qnetc.core.formula.definitions.ends import plain_integral
from qnetc.core.formula.definitions.rewriting import damped
from qnetc.core.formula.definitions.slices import (
    Body,
    bounds_of,
    halves,
    in_one_variable,
    is_vast,
    series_of,
    simpler_end,
    slope_of,
)
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.intervals import INF, ZERO, ball, within
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.precision import precision
from qnetc.core.progress import require_time_left

_MOST_PANELS = 3000
_LEAST = arb(2) ** -1200  # an error that no float can show
_MOST_DOUBTS = 64  # rounds in which some panel has no bound at all
_SPARE_TERMS = 8  # for a limit to use up


class Integrand:
    """`is_tail` says that its variable is the reciprocal of the user's."""

    def __init__(self, formula: Expr, is_tail: bool = False) -> None:
        self.is_tail = is_tail
        self.written, self.damped = Body(formula), Body(damped(formula))

    @cached_property
    def slope(self) -> Body:
        return Body(slope_of(self.damped.formula, 1))

    @cached_property
    def alone(self) -> Expr:
        """The formula, where it holds no argument."""
        return in_one_variable(self.damped.formula)

    def gauss(self, piece: Stretch, n: int, argument: dict[Expr, arb_series], terms: int) -> arb_series | None:
        """The rule's sum, as a series in the argument, whose parts are given."""
        total = arb_series([], prec=terms)
        for weight, values in _nodes(self.written, piece, n, ctx.prec):
            own = {part: arb_series([value], prec=terms) for part, value in (values or {}).items()}
            found = None if values is None else self.written.circuit.along(own | argument, terms, True)
            if found is None:
                return None
            total += arb_series(found.terms, prec=terms) * weight
        return total if all(map(arb.is_finite, total.coeffs())) else None


@lru_cache(maxsize=512)
def _nodes(body: Body, piece: Stretch, n: int, bits: int) -> list[tuple[arb, dict[Expr, arb] | None]]:
    """The weight of each, and the body's parts in the bound variable there."""
    middle, half = arb(sum(piece) / 2), arb((piece[1] - piece[0]) / 2)
    return [(weight * half, body.part_values(middle + half * root)) for root, weight in _legendre(n, bits)]


@cache
def _legendre(n: int, bits: int) -> list[tuple[arb, arb]]:
    with precision(bits):
        return [arb.legendre_p_root(n, k, weight=True) for k in range(n)]


@cache
def _gauss_factor(n: int) -> fmpq:
    return fmpq(math.factorial(n) ** 4, (2 * n + 1) * math.factorial(2 * n) ** 2)


Place = tuple[Integrand, Stretch]


@dataclass
class _Panel:
    place: Place
    plain: arb | Fault  # holds its integral
    size: arb = ZERO  # about the integral of the body's magnitude
    errors: Sequence[arb] = ()  # of Gauss's rule with 1, 2, ... points
    bend: arb = ZERO  # what the polynomial in the argument leaves out

    def __post_init__(self) -> None:
        self.plain_error = INF if isinstance(self.plain, Fault) else self.plain.rad()
        self.gauss_error = (min(self.errors) + self.bend).upper() if self.errors else INF
        self.error = min(self.plain_error, self.gauss_error)


class Panels(NamedTuple):
    """Panels that fill the range, the largest integral first."""

    panels: list[_Panel]
    size: arb

    @property
    def places(self) -> list[Place]:
        return [panel.place for panel in self.panels]


class Quadrature:
    """For every argument in a stretch, to about `bits` bits of the integral of the body's magnitude.

    With several `terms`, the polynomial is in the distance from the stretch's middle. With one, it is a wide ball.
    """

    def __init__(self, name: str, stretch: Stretch, bits: int, terms: int = 1) -> None:
        self._name, self._stretch, self._bits, self._terms = name, stretch, bits, terms
        self._reach, self._points = arb((stretch[1] - stretch[0]) / 2), bits // 3 + 1
        self._formulas: dict[Body, Expr | Fault] = {}
        self._arguments: dict[Integrand, dict[Expr, arb_series] | None] = {}

    def cover(self, places: list[Place], beside: arb = ZERO, most: int = _MOST_PANELS) -> Panels | Failure:
        """`beside` is the size of what the result will be added to. With several terms, it is the result's own."""
        panels: list[_Panel] = []
        doubts, is_curve, size = 0, self._terms > 1, beside
        most += 4 * (len(places) - 1)  # a table's pieces come as places
        while places:
            for place in places:
                require_time_left()
                with self._precision(place[1]):
                    panels.append(panel := self._bounded(*place))
                if isinstance(panel.plain, Fault) and panel.plain.kind == "undefined":
                    return self._failure(panel)
                if is_curve and self._is_hopeless(panel, self._allowed(size)):
                    return Failure("doubtful", "changes too fast")
            size = beside if is_curve else sum((panel.size for panel in panels), beside)
            worst = max(panels, key=lambda panel: panel.error)
            doubts += not worst.error.is_finite()
            if len(panels) > most or doubts > _MOST_DOUBTS:
                if is_curve or not worst.error.is_finite():
                    return self._failure(worst)
                break
            # Small errors wait for the large ones, which may yet show the integral to be larger.
            limit = max(self._allowed(size), (worst.error * 2**-12).lower()) if worst.error.is_finite() else INF
            cut = [p for p in panels if p.error > limit or not p.error.is_finite()]
            places = [(p.place[0], half) for p in cut for half in halves(p.place[1], is_rough=not p.errors)]
            panels = [p for p in panels if not (p.error > limit or not p.error.is_finite())]
        return Panels(sorted(panels, key=lambda panel: panel.size, reverse=True), size)

    def summed(self, cover: Panels) -> Approximation | Failure:
        total, allowed = arb_series([], prec=self._terms), self._allowed(cover.size)
        smooth_slack, plain_slack, tilt = ZERO, ZERO, ZERO
        for panel in cover.panels:
            found = None
            if panel.errors and panel.gauss_error <= max(allowed, panel.error):
                enough = max(allowed, min(panel.errors))
                n = next(n for n, error in enumerate(panel.errors, 1) if error <= enough)
                found = self._gauss(*panel.place, n)
            if found is not None:
                total, smooth_slack = total + found, smooth_slack + panel.errors[n - 1] + panel.bend
            elif isinstance(panel.plain, Fault):
                return self._failure(panel)
            else:
                total, plain_slack = total + panel.plain.mid(), plain_slack + panel.plain.rad()
                tilt += self._plain_slope(*panel.place) if self._terms > 1 else ZERO
        if self._terms > 1:
            # On the smooth panels, let T be the integral's Taylor polynomial, with N terms, P ours, and h the reach.
            # The slope of T's remainder is at most N·bend/h. |T - P| ≤ slack + bend ≤ 2·slack on the stretch, so by
            # Markov's inequality the slope of T - P is at most 2(N - 1)²·slack/h.
            tilt += 2 * self._terms**2 * smooth_slack / self._reach
        slack = smooth_slack + plain_slack
        if not (slack.is_finite() and tilt.is_finite()):
            return Failure("doubtful", "could not be bounded")
        return Approximation(coefficients(total), within(slack), within(tilt))

    def _precision(self, piece: Stretch) -> AbstractContextManager[None]:
        """Enough to tell the points of a narrow piece apart."""
        width = piece[1] - piece[0]
        return precision(ctx.prec + (max(map(abs, piece)) / width).floor().bit_length() // 32 * 32)

    def _allowed(self, size: arb) -> arb:
        return (size * arb(2) ** (-self._bits - 3) + _LEAST).upper()

    def _failure(self, panel: _Panel) -> Failure:
        integrand, piece = panel.place
        lost: FaultKind = "unsettled" if self._stretch[0] == self._stretch[1] else "doubtful"
        is_undefined = isinstance(panel.plain, Fault) and panel.plain.kind == "undefined"
        t = sum(piece) / 2 if is_undefined else simpler_end(piece)
        if integrand.is_tail and t == 0:
            hint = "it may diverge; if not, write a finite limit beyond which the rest is negligible"
            return Failure(lost, "has a tail that could not be bounded", hint)
        where = f"{self._name} = {float(1 / t if integrand.is_tail else t):.7g}" if self._name else "some point"
        if is_undefined:
            reason = f"has an integrand that is undefined near {where},"
            return Failure("undefined", reason, "change the limits or the domain")
        hint = "it may diverge there; if not, split it at that point, or change its variable"
        return Failure(lost, f"could not be bounded near {where},", hint)

    def _along(self, body: Body) -> Expr | Fault:
        if body not in self._formulas:
            self._formulas[body] = body.along(0, self._stretch)
        return self._formulas[body]

    def _bounded(self, integrand: Integrand, piece: Stretch) -> _Panel:
        place = integrand, piece
        if isinstance(formula := self._along(integrand.damped), Fault):
            return _Panel(place, formula)
        if not is_vast(piece) and (smooth := self._by_series(integrand, piece, formula)):
            return smooth
        found = plain_integral(formula, piece, simpler_end(piece))
        return _Panel(place, found) if isinstance(found, Fault) else _Panel(place, ball(found), ball(found).abs_lower())

    def _by_series(self, integrand: Integrand, piece: Stretch, formula: Expr) -> _Panel | None:
        place, terms = (integrand, piece), 2 * self._points + 1
        body, middle = integrand.damped, sum(piece) / 2
        if rough := body.rough_series(0, piece, self._stretch, terms):
            centre = body.rough_series(0, (middle, middle), (sum(self._stretch) / 2,) * 2, 1)
            return self._smooth(place, rough, centre[0] if centre else ZERO, rough[0])
        for anchor, spare in ((middle, 0), (simpler_end(piece), _SPARE_TERMS))[body.is_plain :]:
            expansion = Expansion([formula], *piece, anchor, terms + spare, punctured=bool(spare))
            local = expansion.of(formula)
            if local and local.point[0].is_finite() and (whole := expansion.range(local)).is_finite():
                return self._smooth(place, coefficients(local.ball)[:terms], local.point[0], whole)
        return None

    def _smooth(self, place: Place, series: list[arb], typical: arb, whole: arb) -> _Panel:
        """The body lies in `whole` on the panel, and `series` holds its coefficients at every point."""
        width = arb(place[1][1] - place[1][0])
        errors = ((abs(c) * width ** (2 * n + 1) * _gauss_factor(n)).upper() for n, c in enumerate(series[2::2], 1))
        finite = [error if error.is_finite() else INF for error in errors]
        return _Panel(place, whole * width, (abs(typical) * width).upper(), finite, self._bend(*place, width))

    def _bend(self, integrand: Integrand, piece: Stretch, width: arb) -> arb:
        """Lagrange's remainder at each point of the piece, times the rule's weights, which sum to the width."""
        if self._terms == 1:
            return ZERO
        series = integrand.damped.rough_series(1, self._stretch, piece, self._terms + 1)
        if not series and not isinstance(formula := integrand.damped.along(1, piece), Fault):
            found = series_of(formula, self._stretch, self._terms + 1)
            series = found and found.terms
        return (abs(series[-1]) * self._reach**self._terms * width).upper() if series else INF

    def _is_hopeless(self, panel: _Panel, allowed: arb) -> bool:
        """Whether the remainder in the argument is too large even at the panel's middle alone."""
        integrand, (low, high) = panel.place
        if not (panel.bend > allowed and panel.error > allowed):
            return False
        return self._bend(integrand, ((low + high) / 2,) * 2, arb(high - low)) > allowed

    def _argument(self, integrand: Integrand) -> dict[Expr, arb_series] | None:
        parts, middle = integrand.written.parts[1], sum(self._stretch) / 2
        if self._terms > 1:
            series = integrand.written.part_series(1, (middle, middle), self._terms) or {}
            found = {part: own.terms for part, own in series.items()}
        else:
            ranges = {part: bounds_of(formula, self._stretch) for part, formula in parts.items()}
            found = {part: [ball(ends)] for part, ends in ranges.items() if not isinstance(ends, Fault)}
        if len(found) < len(parts):
            return None
        return {part: arb_series(terms, prec=self._terms) for part, terms in found.items()}

    def _gauss(self, integrand: Integrand, piece: Stretch, n: int) -> arb_series | None:
        if integrand not in self._arguments:
            self._arguments[integrand] = self._argument(integrand)
        with self._precision(piece):
            argument = self._arguments[integrand]
            return None if argument is None else integrand.gauss(piece, n, argument, self._terms)

    def _plain_slope(self, integrand: Integrand, piece: Stretch) -> arb:
        """A bound on the slope of a panel's integral, as the integral of a bound on the body's."""
        formula = self._along(integrand.slope)
        with self._precision(piece):
            found = formula if isinstance(formula, Fault) else plain_integral(formula, piece, simpler_end(piece))
        return INF if isinstance(found, Fault) else ball(found).abs_upper()
