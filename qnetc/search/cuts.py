"""Where along each variable the graph changes course. This only chooses the first boxes: no bound depends on it."""

import numpy as np

from qnetc.core.check.interpret import Run
from qnetc.core.check.schedule import Schedule
from qnetc.core.check.values import Value
from qnetc.core.numerics.taylor import Boxes
from qnetc.core.program.accuracy import Smooth
from qnetc.core.program.operators import Op
from qnetc.core.program.specialised import Program
from qnetc.core.progress import announce

_KINK_WORK = 60_000_000  # nodes times points; past it, kinks are left to bisection
_CHUNK, _FEW_CUTS = 2**21, 2**16


def find_cuts(program: Program, roots: list[int], domain: Boxes) -> list[np.ndarray]:
    """For each variable, the floats at which an index, a comparison or the side of a kink has just changed."""
    reads: dict[int, frozenset[int]] = {}
    decisions: list[set[int]] = [set() for _ in domain.low]
    kinks: list[list[int]] = [[] for _ in domain.low]
    for n in program.ancestors(roots):
        node = program[n]
        reads[n] = frozenset([node.data] if node.op == Op.INPUT else ()).union(*(reads[abs(a)] for a in node.args))
        leaves_integers = not program.is_whole(n) or len(reads[n]) > 1
        watched = [abs(a) for a in node.args if leaves_integers and program.is_whole(a)]
        if _is_rough_log(program, n):  # its steps are far too many, and what matters is the index that it leads to
            watched = []
        for w in [*watched, n] if node.op in (Op.LESS, Op.LOOKUP) and program.is_whole(n) else watched:
            if len(reads[w]) == 1:
                decisions[min(reads[w])].add(w)
        if node.op == Op.MAX and len(reads[n]) == 1:
            kinks[min(reads[n])] += node.args
    return [_changes(program, k, sorted(decisions[k]), kinks[k], domain) for k in range(len(domain.low))]


def _is_rough_log(program: Program, n: int) -> bool:
    """The top bits of a float, less their bias, as a real."""
    if program[n].op is not Op.TO_REAL:
        return False
    return any(program[a].op is Op.TOP_BITS for a in (*program[n].args, *program[program[n].args[0]].args))


def _changes(program: Program, k: int, decisions: list[int], kinks: list[int], domain: Boxes) -> np.ndarray:
    format = domain.format
    if not decisions and not kinks:
        return np.empty(0, format.dtype)
    schedule = Schedule(program, decisions + kinks)
    mix = np.random.default_rng(0).integers(1, 2**20, len(decisions) + len(kinks) // 2).astype(float)
    step = max(64, min(2**14, _CHUNK // schedule.widest))

    # After a smooth operator or a rough log, an integer is in doubt on a sliver around each step. Both ends are cuts.
    # Fusing a product blurs a float or two. In three variables or more, halving would take too long to cut those off.
    ancestors = program.ancestors(decisions)
    is_blurred = any(isinstance(program[n].data, Smooth) or _is_rough_log(program, n) for n in ancestors)
    is_blurred |= len(domain.low) > 2

    def signature(points: np.ndarray) -> np.ndarray:
        parts = []
        for start in range(0, len(points), step):
            announce("finding where the graph changes course")
            x = points[None, start : start + step]
            run = Run(schedule, {k: Value(x, x, {}, np.zeros(x.shape))}, np.zeros(x.shape[1], int), 0)
            lows = [root.low[0] for root in run.roots]
            sides = [a >= b for a, b in zip(lows[len(decisions) :: 2], lows[len(decisions) + 1 :: 2], strict=True)]
            doubt = run.forks * is_blurred / 8
            parts.append(sum((m * v for m, v in zip(mix, lows[: len(decisions)] + sides, strict=True)), doubt))
        return np.nan_to_num(np.concatenate(parts))

    low, high, spent, found = domain.low[k], domain.high[k], 0, []
    at_low, at_high = signature(low), signature(high)
    # More changes than entries pick nothing.
    most = max([_FEW_CUTS, *((2 + 2 * is_blurred) * len(table) for table in program.tables)])
    while len(low):
        ways = max(2, min(64, 1024 // len(low)))  # few intervals are cut into many, which saves rounds
        first, last = format.ordinal(low), format.ordinal(high)
        stride = np.maximum(last // ways - first // ways, 1)
        inner = format.from_ordinal(np.minimum(first + stride * np.arange(1, ways)[:, None], last))
        points = np.vstack([low, inner, high])
        marks = np.vstack([at_low, signature(inner.ravel()).reshape(inner.shape), at_high])
        changed = marks[1:] != marks[:-1]
        low, high, at_low, at_high = points[:-1][changed], points[1:][changed], marks[:-1][changed], marks[1:][changed]
        spent += inner.size * schedule.size
        done = (format.count_between(low, high) <= 1) | (not decisions and spent > _KINK_WORK) | (len(low) > most)
        found.append(high[done])
        low, high, at_low, at_high = low[~done], high[~done], at_low[~done], at_high[~done]
    return np.concatenate(found)
