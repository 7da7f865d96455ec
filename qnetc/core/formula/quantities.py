"""One spelling for a quantity that a formula repeats, as q·R in (sin(q·R) - q·R·cos(q·R))/(q³·R³).

Its parts then form one stage, and cancel in that stage's atlas and not in floats. Products are compared as a rational
times powers of atoms, which are the irreducible factors of polynomials and whatever else is no product.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from qnetc.core.formula import expr as ex
from qnetc.core.formula.constants import sign_of
from qnetc.core.formula.decomposition import quantity_finder
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.math_ops import TESTS, MathOp
from qnetc.core.formula.polynomials import expand, irrational_constants, ring, written_out

_MOST_TERMS = 500  # that a polynomial may have, to be factored
_MOST_POWER, _MOST_ATOMS = 64, 16


class _Monomial(NamedTuple):
    """weight·Π atom^power. Only an atom that is positive on the domain has a power that is not whole."""

    weight: fmpq
    powers: dict[Expr, fmpq]

    @property
    def varying(self) -> dict[Expr, fmpq]:
        return {atom: power for atom, power in self.powers.items() if atom.variables}

    @property
    def size(self) -> fmpq:
        return sum(map(abs, self.varying.values()), fmpq(0))

    @property
    def direction(self) -> frozenset[tuple[Expr, fmpq]]:
        """The same for all its powers and constant multiples."""
        varying = self.varying
        return frozenset((atom, p / varying[min(varying, key=lambda a: a.key)]) for atom, p in varying.items())


def with_shared_quantities(roots: Sequence[Expr], signs: Mapping[int, int]) -> list[Expr]:
    """The same values on the same domain, on which each variable has its sign, or 0 if it may have any."""
    rewriter = _Rewriter(roots, signs)
    return ex.fold(roots, rewriter.rule) if rewriter.shared else list(roots)


class _Rewriter:
    def __init__(self, roots: Sequence[Expr], signs: Mapping[int, int]) -> None:
        self._signs, self._quantity = signs, quantity_finder()
        self._monomials: dict[Expr, _Monomial] = {}
        self._atoms: dict[Expr, tuple[Expr, fmpq]] = {}  # an irreducible polynomial: its first spelling, over it
        nodes = list(ex.walk(roots))
        has_tests = any(node.op in TESTS for node in nodes)  # inputs are compared exactly only as x - y is written
        self.shared: dict[frozenset[tuple[Expr, fmpq]], Expr] = {}  # of the arguments of calls, the lowest powers
        for node in nodes:
            u = self._quantity(node.args[0]) if node.function not in ("", "power") else None
            if u and len(u.variables) > 1 and not (has_tests and u.degree == 1):
                own = self._monomial(u)
                constants = own.powers.keys() - own.varying.keys()
                is_usable = own.weight and own.size and all(map(self._sign, constants))
                if is_usable and own.size < self._monomial(self.shared.setdefault(own.direction, u)).size:
                    self.shared[own.direction] = u
        self._chosen = set(self.shared.values())

    def rule(self, node: Expr, args: list[Expr]) -> Expr:
        node = ex.rebuild(node, args)
        if node in self._chosen or node.op not in (MathOp.SUM, MathOp.PRODUCT) or self._quantity(node) != node:
            return node
        return self._as_power(node) or (self._sum if node.op is MathOp.SUM else self._product)(node) or node

    def _as_power(self, node: Expr) -> Expr | None:
        """As a constant times a whole power of a shared quantity."""
        own = self._monomial(node)
        if not (u := self.shared.get(own.direction)):
            return None
        found = self._divided(own, u)
        return ex.multiply([*_factors(found[1]), found[0]]) if found and not found[1].varying else None

    def _sum(self, node: Expr) -> Expr | None:
        """Beside a function of a quantity, the polynomial terms may add up to a power of it."""
        terms = ex.operands(node, MathOp.SUM)
        plain, others = [term for term in terms if term.degree], [term for term in terms if not term.degree]
        if len(plain) < 2 or not (power := self._as_power(ex.add(plain))):
            return None
        return ex.add([power, *others]) if self._quantity(power) in map(self._quantity, others) else None

    def _product(self, node: Expr) -> Expr | None:
        """Beside a function of a quantity, the other factors may hold a power of it."""
        own = self._monomial(node)
        for u in dict.fromkeys(map(self._quantity, own.varying)):
            if u and u in self._chosen and (found := self._divided(own, u)):
                power, factors = found[0], _factors(found[1])
                inner = [factor for factor in factors if self._quantity(factor) in (u, None)]
                if any(factor.variables for factor in inner):
                    return ex.multiply([ex.multiply([*inner, power]), *(f for f in factors if f not in inner)])
        return None

    def _divided(self, whole: _Monomial, u: Expr) -> tuple[Expr, _Monomial] | None:
        """The highest whole power of u, positive or negative, that the monomial holds, and what is left."""
        own = self._monomial(u)
        ratios = [whole.powers.get(atom, fmpq(0)) / power for atom, power in own.varying.items()]
        k = int(min(ratios).floor()) if min(ratios) > 0 else min(int(max(ratios).ceil()), 0)
        if not 0 < abs(k) <= _MOST_POWER:
            return None
        if k < 0 and not all(self._sign(atom) for atom, power in own.powers.items() if power < 0):
            return None  # y/x has a value at y = 0, and 1/(x/y) has none
        powers = {atom: whole.powers.get(atom, 0) - k * own.powers.get(atom, 0) for atom in whole.powers | own.powers}
        return ex.power(u, k), _Monomial(whole.weight / own.weight**k, {atom: p for atom, p in powers.items() if p})

    def _sign(self, atom: Expr) -> int:
        return self._signs.get(atom.data, 0) if atom.op is MathOp.VARIABLE else sign_of(atom)

    def _monomial(self, root: Expr) -> _Monomial:
        known = self._monomials
        for node in ex.walk([root], lambda n: n in known or n.op is MathOp.SUM):
            if node not in known:
                found = self._factored(node) if node.op is MathOp.SUM else self._combined(node)
                known[node] = found or _Monomial(fmpq(1), {node: fmpq(1)})
        return known[root]

    def _combined(self, node: Expr) -> _Monomial | None:
        args = [self._monomials[arg] for arg in node.args]
        if node.op is MathOp.NUMBER:
            return _Monomial(node.data, {})
        if node.op is MathOp.PRODUCT:
            return self._multiplied((arg, 1) for arg in args)
        if node.op is MathOp.POWER and node.data <= _MOST_POWER:
            return self._multiplied([(args[0], node.data)])
        if node.op is MathOp.RECIPROCAL and args[0].weight:  # 1/(1/x) has no value at 0
            is_safe = all(self._sign(atom) for atom, power in args[0].powers.items() if power < 0)
            return self._multiplied([(args[0], -1)]) if is_safe else None
        if node.function == "power" and args[0].weight > 0 and all(self._sign(atom) > 0 for atom in args[0].powers):
            powers = args[0].powers | ({ex.number(args[0].weight): fmpq(1)} if args[0].weight != 1 else {})
            return self._multiplied([(_Monomial(fmpq(1), powers), node.data.parameters[0])])
        return None

    def _multiplied(self, factors: Iterable[tuple[_Monomial, Any]]) -> _Monomial | None:
        """Only a monomial of weight 1 comes with a power that is not whole. An atom cancels only if it is never 0."""
        weight, powers = fmpq(1), defaultdict[Expr, fmpq](fmpq)
        for factor, n in factors:
            if factor.weight.height_bits() * abs(n) > ex.MAX_NUMBER_BITS // _MOST_POWER:
                return None
            weight *= factor.weight**n if factor.weight != 1 else 1
            for atom, power in factor.powers.items():
                if powers[atom] * power * n < 0 and not self._sign(atom):
                    return None
                powers[atom] += power * n
        if len(powers) > _MOST_ATOMS or any(abs(power) > _MOST_POWER for power in powers.values()):
            return None
        return _Monomial(weight, {atom: power for atom, power in powers.items() if power})

    def _factored(self, node: Expr) -> _Monomial | None:
        degree, leaves = node.degree, [ex.variable(k) for k in sorted(node.variables)]
        if len(leaves) < 2 or not degree or math.comb(len(leaves) + degree, degree) > _MOST_TERMS:
            return None
        if irrational_constants([node]):
            return None
        context = ring(len(leaves))
        (whole,) = expand([node], dict(zip(leaves, context.gens(), strict=True)), context.constant(1))
        weight, factors = whole.factor()
        powers = {}
        for factor, n in factors:
            plain = written_out(factor, leaves)
            is_all = len(factors) == n == 1 and len(factor) > 1
            atom, ratio = self._atoms.setdefault(plain, (node, weight) if is_all else (plain, fmpq(1)))
            weight, powers[atom] = weight / ratio ** int(n), fmpq(int(n))
        return _Monomial(weight, powers) if powers else None


def _factors(monomial: _Monomial) -> list[Expr]:
    return [
        ex.number(monomial.weight),
        *(ex.power(atom, int(p.p)) if p.q == 1 else ex.call("power", atom, p) for atom, p in monomial.powers.items()),
    ]
