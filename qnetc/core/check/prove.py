"""The claim: for every float input in the domain, each output is finite and within the tolerance of the target.

Under `outside: ieee` that holds on each regular stretch, and every other float gives its special value.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce

import numpy as np

from qnetc.core.check import every_code, last_step, special
from qnetc.core.check.algebra import is_polynomial
from qnetc.core.check.cover import Cover, Problem, Search
from qnetc.core.check.direct import DirectProblem
from qnetc.core.check.reduction import find_reduction, reduced_variable
from qnetc.core.check.rewrites import merge_pairs, to_squared_norm
from qnetc.core.check.stagewise import Hint, StagewiseProblem, in_order_of
from qnetc.core.numerics.formats import UP
from qnetc.core.program import accuracy
from qnetc.core.program.edge_casts import between_casts
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.matching import Matching
from qnetc.core.program.operators import Meaning, Op
from qnetc.core.program.refusal import OutOfReachError
from qnetc.core.program.runtime_rewrites import MATRIX_PRODUCTS
from qnetc.core.program.specialised import Program
from qnetc.core.program.trace import Trace
from qnetc.core.progress import OutOfTimeError
from qnetc.core.targets import Allowance, ExactTarget
from qnetc.core.targets.periodic import RoundedCycle
from qnetc.core.targets.reduced import Reduced
from qnetc.core.targets.rounded_radial import RoundedRadial
from qnetc.errors import OUT_OF_TIME, InputError

_MOST_DIRECT_VARIABLES = 8
_OPTIMIZED = "in the graph as onnxruntime rewrites it, "


@dataclass(frozen=True)
class Proof:
    """`bound` and `ratio` are proved upper bounds, on the error and on the error over the allowance, met or not."""

    bound: float = math.inf
    ratio: float = math.inf
    assumes: tuple[str, ...] = ()
    obstacle: str = ""  # why there is no finite bound
    suspects: np.ndarray | None = field(default=None, compare=False)  # [variables, n]: where to look for a witness

    @property
    def holds(self) -> bool:
        return self.ratio <= 1


def prove_with(search: Search, graph: Graph, target: ExactTarget, hints: Sequence[Hint] = ()) -> Proof:
    """For the graph and for its optimized form, if it has one. Neither the search nor the hints are trusted."""
    if target.spec.integers:
        return _prove_integers(graph, target)
    proofs: list[Proof] = []
    for stretch in target.stretches:
        proofs.append(_prove_stretch(search, graph, stretch, hints))
        if proofs[-1].obstacle:
            return proofs[-1]
    if target.special:
        proofs.append(_prove_special(graph, target))
        if graph.optimized and not proofs[-1].obstacle:
            proofs.append(_as_optimized(_prove_special(graph.optimized, target)))
    return reduce(_both, proofs)


def _prove_integers(graph: Graph, target: ExactTarget) -> Proof:
    where, assumes = "", (every_code.ASSUMPTION, *target.assumptions, *target.guesses)
    try:
        program = every_code.program_of(graph, target)
        proof = Proof(*every_code.largest_errors(program, target), assumes)
        where = _OPTIMIZED
        if graph.optimized and not every_code.is_same(program, other := every_code.program_of(graph.optimized, target)):
            return _both(proof, Proof(*every_code.largest_errors(other, target)))
        return proof
    except OutOfReachError as error:
        return Proof(obstacle=f"{where}{error}")
    except OutOfTimeError:
        return Proof(obstacle=OUT_OF_TIME)


def _prove_special(graph: Graph, target: ExactTarget) -> Proof:
    try:
        program = import_graph(graph.with_dead_nodes(), target.format)
        errors = [(special.error_on(run, program, target.format), run) for run in target.special]
        for part in (part for part in target.reduced_parts if part.runs):
            x, (cut, _) = special.FloatSpan(part.low, part.high), _cut_of(graph, part)
            errors += [(special.error_on(run, program, target.format, x, cut), run) for run in part.runs]
    except OutOfReachError as error:
        return Proof(obstacle=str(error))
    ratios = [e / float(target.allowance.at(max(abs(run.value) - run.doubt, 0) / UP)) * UP for e, run in errors if e]
    return Proof(max(error for error, _ in errors), max(ratios, default=0.0), (special.ASSUMPTION,))


def _prove_stretch(search: Search, graph: Graph, target: ExactTarget, hints: Sequence[Hint]) -> Proof:
    where = ""
    try:
        with np.errstate(all="ignore"):
            trace = _trace(graph, target)
            where = _OPTIMIZED
            second = graph.optimized and _uncovered(trace, _trace(graph.optimized, target), hints)
            where = ""
            proof = _prove(trace, hints, target, search)
            where = _OPTIMIZED
            if second and not proof.obstacle:
                return _both(proof, _as_optimized(_prove(second, hints, target, search)))
            return proof
    except OutOfReachError as error:
        return Proof(obstacle=f"{where}{error}")
    except OutOfTimeError:
        return Proof(obstacle=OUT_OF_TIME)


def _prove(trace: Trace, hints: Sequence[Hint], target: ExactTarget, search: Search) -> Proof:
    mean_tolerance = target.allowance.absolute if target.spec.norm == "l1" else None
    problem = _problem(trace, target, hints, search)
    cover = Cover(problem, mean_tolerance, bounder=last_step.bounder(problem, target))
    suspects = search.settle(cover)
    result = cover.result()
    obstacle = "" if math.isfinite(result.bound) else "a value may overflow, or an index may leave its table"
    return Proof(
        result.bound, result.ratio, _assumptions(trace, target), obstacle, None if target.reduced else suspects
    )


def _uncovered(trace: Trace, optimized: Trace, hints: Sequence[Hint]) -> Trace | None:
    """The optimized graph, unless a proof of the first holds for it too."""
    matching = Matching(trace, optimized)
    if matching.first_covers_second() and optimized.cut_error <= trace.cut_error:
        return None
    matching.restore_names(name for hint in hints for name, _ in (hint.argument, *hint.results))
    return optimized


def _as_optimized(proof: Proof) -> Proof:
    return replace(proof, obstacle=proof.obstacle and _OPTIMIZED + proof.obstacle)


def _both(first: Proof, second: Proof) -> Proof:
    suspects = [proof.suspects for proof in (first, second) if proof.suspects is not None]
    return Proof(
        float(np.maximum(first.bound, second.bound)),
        float(np.maximum(first.ratio, second.ratio)),
        tuple(dict.fromkeys(first.assumes + second.assumes)),
        first.obstacle or second.obstacle,
        np.hstack(suspects) if suspects else None,
    )


def _trace(graph: Graph, target: ExactTarget) -> Trace:
    if sum(math.prod(shape) for shape in graph.inputs.values()) != target.width:
        raise OutOfReachError(f"the graph does not take {target.width} columns")
    ranges = list(zip(target.domain.low[:, 0].tolist(), target.domain.high[:, 0].tolist(), strict=True))
    graph = between_casts(graph, target.spec.half) if target.spec.half else graph
    if target.reduced:
        trace = _reduced_trace(graph, target.reduced, ranges[-1])
    else:
        trace = Trace(graph, target.format, [(-math.inf, math.inf)] * target.width if target.is_radial else ranges)
    if len(trace.outputs) != len(target.spec.outputs):
        raise OutOfReachError(f"the graph does not give {len(target.spec.outputs)} columns")
    if target.spec.outside == "ieee":  # the networks of the other stretches run too, and need only never fail
        bounded = trace.instructions_of(set(trace.program.ancestors(trace.outputs)))
        if special.never_fails(special.FloatSpan(*target.input_ends), trace.original, target.format, bounded):
            trace.excuse_unread()
    return trace


def _cut_of(graph: Graph, reduced: Reduced) -> tuple[list[int], float]:
    """The instructions that hold the reduced variable, and how far they may be from its true value."""
    whole = Trace(graph, reduced.format, [(reduced.low, reduced.high)])
    ref, error = reduced_variable(whole.program, whole.outputs, reduced)
    if not (cut := whole.instructions_of({ref})):
        raise OutOfReachError("the graph holds only the negative of its reduced variable")
    return cut, error


def _reduced_trace(graph: Graph, reduced: Reduced, ends: tuple[float, float]) -> Trace:
    """Its inputs are the reduced variables, of which the last lies between these ends."""
    cut, error = _cut_of(graph, reduced)
    trace = Trace(graph, reduced.format, [(reduced.low, reduced.high), ends], cut)
    x, variable = trace.inputs
    trace.inputs, trace.cut_error = [reduced.side * x, variable] if reduced.period else [variable], error
    return trace


def _problem(trace: Trace, target: ExactTarget, hints: Sequence[Hint], search: Search) -> Problem:
    program = trace.program
    unread = trace.unread(program.ancestors(trace.outputs))
    if superposition := target.superposition:
        hints = in_order_of(target.stage_names, hints)
        if hints or not (superposition.enclosures or unread) and is_polynomial(*merge_pairs(program, trace.outputs)):
            return StagewiseProblem(trace, target, hints, search)
        if target.reduced:
            raise OutOfReachError(
                "far from zero, the graph is proved part by part, and there are no hints of its parts"
            )
        if target.variables > _MOST_DIRECT_VARIABLES:
            raise OutOfReachError(
                f"without hints, a graph in over {_MOST_DIRECT_VARIABLES} variables must be a polynomial"
            )
    half = program.append(Op.CONSTANT, data=0.5)  # arithmetic on an unread node shows whether it is finite
    roots = [*trace.outputs, *(n if program.is_whole(n) else program.append(Op.MUL, [half, n]) for n in unread)]
    allowances = [target.allowance] * len(trace.outputs)
    if target.is_radial:
        program, roots = to_squared_norm(program, roots, target.width)
        if target.spec.norm == "max" and (total := _only_sum_of_squares(program, roots)):
            rounded = RoundedRadial(target.atlas, target.width)
            return DirectProblem(*program.extract(roots, {total: 0}), rounded, rounded.domain, allowances, search)
    if target.reduced:
        program, roots = program.extract(roots, {trace.inputs[0]: 0})
    if target.periodic:
        return _periodic_problem(program, roots, target, allowances, search)
    return DirectProblem(program, roots, target.enclosure, target.domain, allowances, search, target.is_radial)


def _periodic_problem(
    program: Program, roots: Sequence[int], target: ExactTarget, allowances: Sequence[Allowance], search: Search
) -> Problem:
    """Over one period if the graph reduces its input, and else over them all."""
    assert target.periodic
    low, high = Fraction(target.domain.low.item()), Fraction(target.domain.high.item())
    ref, reduction = find_reduction(program, roots) or (0, None)
    if reduction and (residue := reduction.residue(target.periodic.period, low, high, target.format)):
        cycle = RoundedCycle(target.periodic, residue, is_signed=low < 0)
        return DirectProblem(*program.extract(roots, {ref: 0}), cycle, cycle.domain, allowances, search)
    try:
        return DirectProblem(program, roots, target.atlas, target.domain, allowances, search)
    except InputError as error:
        raise OutOfReachError(f"the graph does not reduce its input to one period, and {error.cause}") from None


def _only_sum_of_squares(program: Program, roots: Sequence[int]) -> int | None:
    """If the graph sums the squares just once, that one float is the variable of all the rest."""
    readers = [n for n in program.ancestors(roots) if any(program[a].op == Op.SQUARES for a in program[n].args)]
    squares = [n for n in program.ancestors(roots) if program[n].op == Op.SQUARES and program[n].data == 1]
    if squares and not any(program[n].row.form is Meaning.SUM for n in readers):  # a lone square that no sum can fuse
        return squares[0]
    alone = len(readers) == 1 and not any(program[root].op == Op.SQUARES for root in roots)
    return readers[0] if alone and program[readers[0]].op == Op.DOT and program[readers[0]].data == (1.0,) else None


def _assumptions(trace: Trace, target: ExactTarget) -> tuple[str, ...]:
    name = target.format.name
    assumes = [
        f"IEEE 754 {name} arithmetic, rounded to nearest, in the graph's order, with or without fused multiply-add",
        "subnormal numbers are kept or flushed, but comparisons see a subnormal input as it is",
    ]
    if trace.operators.intersection(MATRIX_PRODUCTS):
        assumes.append(f"matrix products sum in any order at full {name} precision: on CUDA, set use_tf32 to 0")
    assumes += last_step.assumptions(target)
    return (*assumes, *accuracy.assumptions(trace.original.instructions, name), *target.assumptions, *target.guesses)
