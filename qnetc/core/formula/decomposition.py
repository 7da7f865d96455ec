"""A formula in many variables as polynomials and stages, which are functions of one quantity.

Builder and checker use the same stages, and a stored hint names its stage by its digest.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from qnetc.core.formula import expr as ex
from qnetc.core.formula.comparisons import difference_of_inputs, in_steps
from qnetc.core.formula.digests import digest, digests_of
from qnetc.core.formula.existence import values_only
from qnetc.core.formula.expr import Expr
from qnetc.core.formula.long_formulas import MANY, flattened, weighted
from qnetc.core.formula.math_ops import CONDITIONS, POLYNOMIAL_OPS, MathOp
from qnetc.core.formula.printing import show
from qnetc.core.formula.size import require_tractable
from qnetc.errors import InputError

MAX_TERMS = 3000  # a polynomial that would expand to more is cut into stages
Z = ex.variable(0)


@dataclass(frozen=True)
class Stage:
    """Functions of one quantity. Their results are the leaves numbered from `first_leaf`."""

    argument: Expr  # a polynomial in the variables and earlier leaves
    functions: tuple[Expr, ...]  # of Z; (Z,) itself keeps a large polynomial unexpanded
    first_leaf: int

    @property
    def is_identity(self) -> bool:
        return self.functions == (Z,)

    def as_comparison(self, inputs: int) -> tuple[tuple[int, int], list[Expr]] | None:
        """The two inputs whose order alone decides the functions, if it does, and each function `in_steps`."""
        pair = difference_of_inputs(self.argument, inputs)
        steps = [found for function in self.functions if pair and (found := in_steps(function))]
        return (pair, steps) if pair and len(steps) == len(self.functions) else None


@dataclass(frozen=True)
class Decomposition:
    """Leaves are numbered on from the variables, and appear in polynomials as variables do."""

    stages: tuple[Stage, ...]
    outputs: tuple[Expr, ...]
    meanings: tuple[Expr, ...]  # each leaf as a formula in the variables
    is_regrouped: bool = False  # the formula is long, and these are not its stages as written

    @cached_property
    def digests(self) -> list[str]:
        """A name for each stage, from what it computes of the inputs, and not from its place among the others."""
        leaves, names = dict[Expr, str](), []
        for stage in self.stages:
            argument, *functions = *digests_of([stage.argument], leaves), *digests_of(stage.functions)
            own = [digest(f"{function} of {argument}") for function in functions]
            leaves.update((ex.variable(k), name) for k, name in enumerate(own, stage.first_leaf))
            names.append(digest(" ".join(own)))
        return names

    def repeats(self) -> list[list[int]]:
        """The positions of many stages that apply the same functions, each to its own polynomial of the inputs."""
        inputs, groups = self.stages[0].first_leaf if self.stages else 0, defaultdict(list)
        for k, stage in enumerate(self.stages if self.is_regrouped else ()):
            if stage.argument.op is not MathOp.VARIABLE and max(stage.argument.variables, default=inputs) < inputs:
                groups[stage.functions].append(k)
        return [group for functions, group in groups.items() if len(group) >= MANY and functions != (Z,)]


def decompose(roots: Sequence[Expr], names: Sequence[str], regroup: bool = True) -> Decomposition:
    require_tractable(roots)
    decomposer, written = _Decomposer(names), values_only(roots)
    roots = decomposer.with_weights_apart(flattened(written)) if regroup else written
    return replace(decomposer.decompose(roots), is_regrouped=roots != written or bool(decomposer.repeated))


def has_one_quantity(root: Expr) -> bool:
    """Whether the formula, which is no plain quantity, depends on the variables through one part alone."""
    quantity = _Decomposer(())._quantity(root)
    return quantity is None or (quantity != root and quantity.op not in CONDITIONS)


def quantity_finder() -> Callable[[Expr], Expr | None]:
    """It gives the innermost sub-formula through which alone a node depends on the variables."""
    return _Decomposer(())._quantity


def _only_where(condition: Expr, holds: bool, branch: Expr) -> Expr:
    """The branch where the condition is as given, and zero elsewhere."""

    def switched(value: Expr) -> Expr:
        return Expr(MathOp.IF, (condition, value, ex.ZERO) if holds else (condition, ex.ZERO, value))

    # A step times a function of the same input would be one stage function, whose limit is not the branch's own.
    is_inside = branch.variables == condition.variables and branch.degree is None
    return switched(branch) if is_inside else switched(ex.ONE) * branch


class _Decomposer:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.meanings = [ex.variable(k) for k in range(len(names))]
        self.stages: list[Stage] = []
        self._quantities: dict[Expr, Expr | None] = {}
        self._polynomial_in_quantity: set[Expr] = set()
        self._terms: dict[Expr, int] = {}
        self._identities: dict[Expr, Expr] = {}
        self._unexpanded: set[Expr] = set()  # products whose factors must be computed first
        self.repeated: set[Expr] = set()  # weights times functions, whose weights stay in the polynomial

    def with_weights_apart(self, roots: Sequence[Expr]) -> list[Expr]:
        """In a sum of kernels, wᵢ·g(qᵢ), every stage then has the same function."""
        terms = [
            arg for node in ex.walk(roots) if node.op is MathOp.SUM and len(node.args) >= MANY for arg in node.args
        ]
        probe, shapes = _Decomposer(()), {}
        for term in terms:
            function = weighted(term)[1]
            if probe._is_stage_function(function) and len((quantity := probe._quantity(function) or Z).variables) > 1:
                shapes[term] = ex.substitute([function], {quantity: Z})[0]
        counts = Counter(shapes.values())
        apart = {term: ex.multiply(weighted(term)) for term, shape in shapes.items() if counts[shape] >= MANY}
        self.repeated.update(apart.values())
        return ex.substitute(roots, apart) if apart else list(roots)

    def decompose(self, roots: Sequence[Expr]) -> Decomposition:
        roots = ex.fold(roots, self._regroup)
        by_quantity: dict[Expr, list[Expr]] = defaultdict(list)
        pending, seen = list(roots), set()
        while pending:
            for node in ex.walk([pending.pop(0)], lambda n: n in seen or self._is_stage_function(n)):
                if node not in seen and self._is_stage_function(node):
                    quantity = self._quantity(node) or node
                    by_quantity[quantity].append(node)
                    pending.append(quantity)
                seen.add(node)
        leaves: dict[Expr, Expr] = {}
        for quantity in ex.walk(roots):  # arguments first, so each stage needs only earlier ones
            if nodes := by_quantity.get(quantity):
                functions = tuple(ex.substitute(nodes, {quantity: Z}))
                leaves.update(zip(nodes, self._stage(self._skeleton(quantity, leaves), functions), strict=True))
        outputs = tuple(self._skeleton(root, leaves) for root in roots)
        return Decomposition(tuple(self.stages), outputs, tuple(self.meanings))

    def _quantity(self, root: Expr) -> Expr | None:
        """The innermost sub-formula through which alone the node depends on the variables."""
        known = self._quantities
        for node in ex.walk([root], known.__contains__):
            if node not in known:
                below = {known[arg] for arg in node.args} - {None}
                known[node] = None if not node.variables else below.pop() if len(below) == 1 else node
                if node in self.repeated and node.op is MathOp.PRODUCT and node.args[0].op is MathOp.NUMBER:
                    known[node] = node
                plain = node.op in POLYNOMIAL_OPS and self._polynomial_in_quantity.issuperset(node.args)
                if plain or known[node] in (None, node):
                    self._polynomial_in_quantity.add(node)
        return known[root]

    def _is_stage_function(self, node: Expr) -> bool:
        """A function of one quantity that is no polynomial in it."""
        return self._quantity(node) is not None and node not in self._polynomial_in_quantity

    def _regroup(self, node: Expr, args: list[Expr]) -> Expr:
        """Max of two quantities becomes b + relu(a - b); terms or factors of one quantity are bracketed together."""
        node = ex.rebuild(node, args)
        if node.op is MathOp.IF and (self._quantity(args[0]) or Z).op is MathOp.AND:
            return self._switched(node)
        if node.degree is not None or self._quantity(node) != node or node.op is MathOp.AND:
            return node
        if node.op is MathOp.MAX:
            return args[1] + Expr(MathOp.MAX, (ex.ZERO, args[0] - args[1]))
        if (
            node.op is MathOp.IF and (self._quantity(args[0]) or Z).op is MathOp.VARIABLE
        ):  # an input is compared exactly
            if args[2] == ex.UNDEFINED:
                return Expr(MathOp.IF, (args[0], ex.ONE, ex.UNDEFINED)) * args[1]
            return _only_where(args[0], True, args[1]) + _only_where(args[0], False, args[2])
        if node.op is MathOp.IF:
            return self._switched(node)
        if node.op not in (MathOp.SUM, MathOp.PRODUCT):
            raise InputError(f"{show(node, self.names)} cannot be split into functions of one quantity")
        groups: dict[Expr | None, list[Expr]] = defaultdict(list)
        for arg in node.args:
            groups[self._quantity(arg)].append(arg)
        combine = ex.add if node.op is MathOp.SUM else ex.multiply
        merged = [[combine(group)] if any(map(self._is_stage_function, group)) else group for group in groups.values()]
        return combine(arg for group in merged for arg in group)

    def _switched(self, node: Expr) -> Expr:
        """Branches under a condition on a computed quantity, or on several, as products with a step."""
        condition, value, otherwise = node.args
        if otherwise == ex.UNDEFINED:
            if (self._quantity(condition) or Z).op is MathOp.AND:
                cause = f"the last condition of {show(node, self.names)} tests several quantities"
                raise InputError(cause, hint="end it with (value, True)")
            return Expr(MathOp.IF, (condition, ex.ONE, ex.UNDEFINED)) * value
        step, is_exact = self._step(condition)
        if is_exact:
            return step * value + (ex.ONE - step) * otherwise
        # Rounding may take the wrong branch, which costs their difference: little, if they meet at the boundary.
        change = Expr(MathOp.PRODUCT, (step, value - otherwise))
        self._unexpanded.add(change)
        return otherwise + change

    def _step(self, root: Expr) -> tuple[Expr, bool]:
        """1 where the condition holds and 0 elsewhere, and whether it compares only inputs."""
        steps, is_exact = dict[Expr, Expr](), True

        def is_simple(node: Expr) -> bool:
            return (self._quantity(node) or Z).op is not MathOp.AND

        for node in ex.walk([root], is_simple):
            if not is_simple(node):
                parts = [steps[arg] for arg in node.args]
                steps[node] = ex.multiply(parts) if node.op is MathOp.AND else ex.ONE - parts[0]
                continue
            quantity, test = self._quantity(node) or Z, node
            if difference_of_inputs(quantity, len(self.names)):  # the added zero gives the step a stage of its own
                (test,) = ex.substitute([node], {quantity: Expr(MathOp.SUM, (*quantity.args, ex.ZERO))})
            is_exact &= quantity.op is MathOp.VARIABLE or test != node
            steps[node] = Expr(MathOp.IF, (test, ex.ONE, ex.ZERO))
        return steps[root], is_exact

    def _stage(self, argument: Expr, functions: tuple[Expr, ...]) -> list[Expr]:
        first = len(self.meanings)
        self.stages.append(Stage(argument, functions, first))
        meaning = ex.substitute([argument], {ex.variable(k): self.meanings[k] for k in argument.variables})[0]
        self.meanings += ex.substitute(functions, {Z: meaning})
        return [ex.variable(k) for k in range(first, len(self.meanings))]

    def _skeleton(self, root: Expr, leaves: dict[Expr, Expr]) -> Expr:
        """The polynomial that is left when stages, and the factors of any too large product, are leaves."""

        def rule(node: Expr, args: list[Expr]) -> Expr:
            is_kept, node = node in self._unexpanded, ex.rebuild(node, args)
            if is_kept or (node.op is not MathOp.SUM and self._count_terms(node) > MAX_TERMS):
                for arg in args:
                    if self._count_terms(arg) > 1 and arg not in self._identities:
                        self._identities[arg] = self._stage(arg, (Z,))[0]
                node = ex.rebuild(node, [self._identities.get(arg, arg) for arg in args])
            return node

        return ex.fold([root], rule, leaves)[0]

    def _count_terms(self, root: Expr) -> int:
        """An upper estimate of the number of terms in the expansion."""
        for node in ex.walk([root], self._terms.__contains__):
            if node not in self._terms:
                counts = [self._terms[arg] for arg in node.args]
                if node.op in (MathOp.POWER, MathOp.POLYNOMIAL):
                    n = node.data if node.op is MathOp.POWER else node.data.degree()
                    count = math.comb(counts[0] + n - (node.op is MathOp.POWER), n)
                else:
                    count = sum(counts) if node.op is MathOp.SUM else math.prod(counts)
                self._terms[node] = min(count, math.comb(len(node.variables) + (node.degree or 0), node.degree or 0))
        return self._terms[root]
