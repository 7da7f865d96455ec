"""Terms of a sum that are analytic on an interval, held there by their Taylor coefficients.

By Taylor's theorem for f⁽ᵏ⁾, with cⱼ the coefficients of f at the centre and d the distance from it,

    f⁽ᵏ⁾(centre + d)/k! = Σ_{k ≤ j < n} C(j, k)·cⱼ·dʲ⁻ᵏ + C(n, k)·(f⁽ⁿ⁾(ξ)/n!)·dⁿ⁻ᵏ,   for k ≤ n and some ξ between.

So the polynomial whose last coefficient holds every f⁽ⁿ⁾(ξ)/n! encloses the series at every point, once shifted.
"""

from dataclasses import dataclass

from flint import arb, arb_poly, arb_series, fmpq

from qnetc.core.formula.math_ops import Payload


@dataclass(frozen=True, eq=False)
class Summary(Payload):
    name: str  # equal only for the same terms on the same interval
    low: fmpq
    high: fmpq
    centre: fmpq
    coefficients: list[arb]

    def __str__(self) -> str:
        return self.name

    def series(self, at: fmpq, offset: arb, terms: int) -> arb_series:
        """At every point of at + offset."""
        shifted = arb_poly(self.coefficients)(arb_poly([offset + (at - self.centre), 1]))
        terms = min(terms, len(self.coefficients))
        return arb_series(shifted.coeffs()[:terms], prec=terms)
