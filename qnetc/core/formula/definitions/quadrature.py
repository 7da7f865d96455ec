"""The integral of a body over its bound variable, as a polynomial in the argument and a bound on the rest.

The range is cut into panels. On a panel of width w where the body has a series, Gauss's rule with n points errs by
w^(2n + 1)·(n!)⁴/((2n + 1)·((2n)!)²) times a Taylor coefficient of order 2n (DLMF 3.5.19). Any other panel is bounded
plainly, and is cut until that is negligible.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from flint import arb, arb_series, ctx, fmpq

from qnetc.core.formula.definitions.contract import Failure, Series, Stretch
from qnetc.core.formula.definitions.ends import plain_integral
from qnetc.core.formula.definitions.rewriting import damped
from qnetc.core.formula.definitions.slices import Body, bounds_of, halves, nodes_of, series_of, simpler_end, slope_of
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.leading_order import Fault
from qnetc.core.formula.series import Expansion
from qnetc.core.numerics.intervals import INF, ZERO, ball, within
from qnetc.core.numerics.power_series import coefficients
from qnetc.core.numerics.precision import precision
from qnetc.core.progress import require_time_left

_MOST_PANELS = 3000
_LEAST = arb(2) ** -1200  # an error that no float can show
_MOST_DOUBTS = 250  # rounds in which some panel has no bound at all


class Integrand:
    """`is_tail` says that its variable is the reciprocal of the user's."""

    def __init__(self, formula: Expr, is_tail: bool = False) -> None:
        self.is_tail = is_tail
        self.written, self.damped = Body(formula), Body(damped(formula))
        self.slope = Body(slope_of(self.damped.formula, 1))
        self._at_nodes: dict[tuple[Stretch, int, int], list[dict[Expr, Series] | None]] = {}

    def gauss(self, piece: Stretch, n: int, argument: dict[Expr, arb_series], terms: int) -> arb_series | None:
        """The rule's sum, as a series in the argument, whose parts are given."""
        middle, half, rule = arb(sum(piece) / 2), arb((piece[1] - piece[0]) / 2), _legendre(n, ctx.prec)
        if (key := (piece, n, ctx.prec)) not in self._at_nodes:
            nodes = (middle + half * root for root, _ in rule)
            self._at_nodes[key] = [self.written.part_series(0, (t.lower().fmpq(), t.upper().fmpq()), 1) for t in nodes]
        total = arb_series([], prec=terms)
        for parts, (_, weight) in zip(self._at_nodes[key], rule, strict=True):
            own = {part: arb_series(series.terms, prec=terms) for part, series in (parts or {}).items()}
            found = None if parts is None else self.written.circuit.along(own | argument, terms, is_thin=True)
            if found is None:
                return None
            total += arb_series(found.terms, prec=terms) * weight
        return total * half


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
        self.gauss_error = (min(self.errors, default=INF) + self.bend).upper() if self.errors else INF
        self.error = min(self.plain_error, self.gauss_error)


class Result(NamedTuple):
    """The integral is within `slack` of a polynomial with these `terms`, and its slope within `tilt` of that one's."""

    terms: list[arb]
    slack: arb
    tilt: arb
    size: arb
    places: list[Place]
    branches: tuple[int | None, ...] = ()


class Quadrature:
    """For every argument in a stretch, to about `bits` bits of the integral of the body's magnitude.

    With several `terms`, the polynomial is in the distance from the stretch's middle. With one, it is a wide ball.
    """

    def __init__(self, name: str, stretch: Stretch, bits: int, terms: int = 1) -> None:
        self._name, self._stretch, self._bits, self._terms = name, stretch, bits, terms
        self._reach = arb((stretch[1] - stretch[0]) / 2)
        self._formulas: dict[Body, Expr | Fault] = {}
        self._panels: dict[Place, _Panel] = {}
        self._sums: dict[tuple[Place, int], arb_series | None] = {}
        self._arguments: dict[Integrand, dict[Expr, Series] | None] = {}

    def integrate(self, places: list[Place], size: arb | None = None, most: int = _MOST_PANELS) -> Result | Failure:
        """`size` is that of a result nearby. Several terms need it, since they give up on what no cut would cure."""
        panels: list[_Panel] = []
        doubts = 0
        while places:
            for place in places:
                panels.append(panel := self.panel(place))
                if isinstance(panel.plain, Fault) and panel.plain.kind == "undefined":
                    return self._failure(panel)
                if size is not None and self._is_hopeless(panel, self._allowed(size)):
                    return Failure("doubtful", "changes too fast")
            total = sum((panel.size for panel in panels), ZERO) if size is None else size
            allowed, worst = self._allowed(total), max(panels, key=lambda panel: panel.error)
            doubts += not worst.error.is_finite()
            if len(panels) > most or doubts > _MOST_DOUBTS:
                if size is not None or not worst.error.is_finite():
                    return self._failure(worst)
                break
            # Small errors wait for the large ones, which may yet show the integral to be larger.
            limit = max(allowed, (worst.error * 2**-12).lower()) if worst.error.is_finite() else None
            cut = [p for p in panels if (p.error > limit if limit is not None else not p.error.is_finite())]
            places = [(p.place[0], half) for p in cut for half in halves(p.place[1], is_rough=not p.errors)]
            panels = [p for p in panels if not (p.error > limit if limit is not None else not p.error.is_finite())]
        return self._summed(panels, total) or Failure("doubtful", "could not be bounded")

    def _allowed(self, size: arb) -> arb:
        return (size * arb(2) ** (-self._bits - 3) + _LEAST).upper()

    def _failure(self, panel: _Panel) -> Failure:
        integrand, piece = panel.place
        lost = "unsettled" if self._stretch[0] == self._stretch[1] else "doubtful"
        kind = panel.plain.kind if isinstance(panel.plain, Fault) else "doubtful"
        t = sum(piece) / 2 if kind == "undefined" else simpler_end(piece)
        if integrand.is_tail and t == 0:
            hint = "it may diverge; if not, write a finite limit beyond which the rest is negligible"
            return Failure(lost, "has a tail that could not be bounded", hint)
        where = f"{self._name} = {float(1 / t if integrand.is_tail else t):.7g}" if self._name else "some point"
        if kind == "undefined":
            return Failure(kind, f"has an integrand that is undefined near {where},", "change the limits or the domain")
        hint = "it may diverge there; if not, split it at that point, or change its variable"
        return Failure(lost, f"could not be bounded near {where},", hint)

    def _along(self, body: Body) -> Expr | Fault:
        if body not in self._formulas:
            self._formulas[body] = body.along(0, self._stretch)
        return self._formulas[body]

    def panel(self, place: Place) -> _Panel:
        if place not in self._panels:
            require_time_left()
            with precision(max(ctx.prec, max(end.q.bit_length() for end in place[1]) + self._bits)):
                self._panels[place] = self._bounded(*place)
        return self._panels[place]

    def _bounded(self, integrand: Integrand, piece: Stretch) -> _Panel:
        formula, place, width = self._along(integrand.damped), (integrand, piece), arb(piece[1] - piece[0])
        if isinstance(formula, Fault):
            return _Panel(place, formula)
        nodes, points = nodes_of(formula), self._bits // 4 + 1
        for anchor, spare in ((sum(piece) / 2, 0), (simpler_end(piece), 8)):
            expansion = Expansion(nodes, *piece, anchor, 2 * points + 1 + spare, punctured=bool(spare))
            if local := expansion.regular(expansion.values[formula]):
                terms = coefficients(local.ball)[2 : 2 * points + 1 : 2]
                errors = [(abs(c) * width ** (2 * n + 1) * _gauss_factor(n)).upper() for n, c in enumerate(terms, 1)]
                errors = [error if error.is_finite() else INF for error in errors]
                plain = expansion.range(local) * width
                size = (abs(local.point[0]) * width).upper()
                if size.is_finite() and plain.is_finite():
                    bend = self._bend(integrand, piece, width)
                    return _Panel(place, plain, size, errors, bend)
        found = plain_integral(formula, piece, simpler_end(piece))
        return _Panel(place, found) if isinstance(found, Fault) else _Panel(place, ball(found), ball(found).abs_lower())

    def _bend(self, integrand: Integrand, piece: Stretch, width: arb) -> arb:
        """Lagrange's remainder at each point of the piece, times the rule's weights, which sum to the width."""
        if self._terms == 1:
            return ZERO
        formula = integrand.damped.along(1, piece)
        found = None if isinstance(formula, Fault) else series_of(formula, self._stretch, self._terms + 1)
        return (abs(found.terms[-1]) * self._reach**self._terms * width).upper() if found else INF

    def _is_hopeless(self, panel: _Panel, allowed: arb) -> bool:
        """Whether the remainder in the argument is too large even at the panel's middle alone."""
        integrand, (low, high) = panel.place
        if not (panel.bend > allowed and panel.error > allowed):
            return False
        return self._bend(integrand, ((low + high) / 2,) * 2, arb(high - low)) > allowed

    def _argument(self, integrand: Integrand) -> dict[Expr, Series] | None:
        if integrand not in self._arguments:
            parts, middle = integrand.written.parts[1], sum(self._stretch) / 2
            if self._terms > 1:
                found = integrand.written.part_series(1, (middle, middle), self._terms)
            else:
                ranges = {part: bounds_of(formula, self._stretch) for part, formula in parts.items()}
                found = {part: Series([ball(ends)]) for part, ends in ranges.items() if not isinstance(ends, Fault)}
            self._arguments[integrand] = found if found is not None and len(found) == len(parts) else None
        return self._arguments[integrand]

    def _gauss(self, place: Place, n: int) -> arb_series | None:
        if (place, n) not in self._sums:
            parts = self._argument(place[0])
            argument = {part: arb_series(series.terms, prec=self._terms) for part, series in (parts or {}).items()}
            with precision(max(ctx.prec, max(end.q.bit_length() for end in place[1]) + self._bits)):
                self._sums[place, n] = None if parts is None else place[0].gauss(place[1], n, argument, self._terms)
        return self._sums[place, n]

    def _summed(self, panels: list[_Panel], size: arb) -> Result | None:
        total, allowed = arb_series([], prec=self._terms), self._allowed(size)
        smooth_slack, plain_slack, tilt = ZERO, ZERO, ZERO
        for panel in panels:
            found = None
            if panel.gauss_error <= max(allowed, panel.error) and panel.errors:
                enough = max(allowed, min(panel.errors))
                n = next(n for n, error in enumerate(panel.errors, 1) if error <= enough)
                found = self._gauss(panel.place, n)
            if found is not None:
                total, smooth_slack = total + found, smooth_slack + panel.errors[n - 1] + panel.bend
            elif isinstance(panel.plain, Fault):
                return None
            else:
                total, plain_slack = total + panel.plain.mid(), plain_slack + panel.plain.rad()
                tilt += self._plain_slope(*panel.place) if self._terms > 1 else ZERO
        if self._terms > 1:
            # On the smooth panels, let T be the integral's Taylor polynomial, with N terms, P ours, and h the reach.
            # The slope of T's remainder is at most N·bend/h. |T - P| ≤ slack + bend ≤ 2·slack on the stretch, so by
            # Markov's inequality the slope of T - P is at most 2(N - 1)²·slack/h.
            tilt += 2 * self._terms**2 * smooth_slack / self._reach
        slack, arguments = smooth_slack + plain_slack, self._arguments.values()
        branches = tuple(b for parts in arguments for series in (parts or {}).values() for b in series.branches)
        places = [panel.place for panel in sorted(panels, key=lambda panel: panel.size, reverse=True)]
        result = Result(coefficients(total), within(slack), within(tilt), size, places, branches)
        return result if slack.is_finite() and tilt.is_finite() else None

    def _plain_slope(self, integrand: Integrand, piece: Stretch) -> arb:
        """A bound on the slope of a panel's integral, as the integral of a bound on the body's."""
        formula = self._along(integrand.slope)
        found = formula if isinstance(formula, Fault) else plain_integral(formula, piece, simpler_end(piece))
        return INF if isinstance(found, Fault) else ball(found).abs_upper()
