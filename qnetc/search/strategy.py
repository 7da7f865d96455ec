"""When to stop splitting. Work is counted in boxes, not seconds, so a proof is repeatable."""

import numpy as np

from qnetc.core.numerics.taylor import Boxes
from qnetc.search.plans import SearchPlan

TIGHTENING_WORK = 1_200_000  # nodes times boxes to spend on a bound that already holds, or cannot
MOST_WORK = 400_000_000
FEW_BOXES = 192
_FEW_FLOATS, _SLACK, _MANY_VARIABLES = 4096, 1.1, 24
_WINDOW, _MANY_FAILED, _FAR_OFF = 8, 2048, 1e4


def steps_across(boxes: Boxes) -> np.ndarray:
    return boxes.format.count_between(boxes.low, boxes.high)


class Strategy:
    """Which boxes to settle. No split brings a box below the bound at one of its points, so probes set a floor."""

    def __init__(self, plan: SearchPlan) -> None:
        self._plan, self.hopeless = plan, plan.at_peaks > 1
        self._floor = plan.at_peaks * self.hopeless
        self._tightened = self._loose = self._work_left = self._most_open = 0
        self._rounds: list[tuple[int, float]] = []  # how many boxes failed, and the largest ratio

    def start(self, boxes: Boxes) -> None:
        # Where halving each variable once would take all the work there is, splitting gains next to nothing.
        most = MOST_WORK // 64 if len(self._plan.splittable) >= _MANY_VARIABLES else MOST_WORK
        self._work_left = most + 8 * len(boxes) * self._plan.size
        self._most_open = max(2 * len(boxes), MOST_WORK // 16 // self._plan.size, FEW_BOXES)

    def goal(self, ratio: np.ndarray, probed: Boxes, of_probed: np.ndarray, at_probe: np.ndarray) -> float:
        """Boxes whose ratio is at most this are settled."""
        plan = self._plan
        work = len(ratio) * plan.size + plan.steps
        self._work_left -= work
        self._tightened += work * (self.hopeless or bool(ratio.max() <= 1))
        self._floor = max(self._floor, at_probe.max())
        too_many_to_enumerate = plan.over_reals | ((steps_across(probed) + 1.0).prod(axis=0) > _FEW_FLOATS)
        stuck = (at_probe > 1) & (of_probed > 1) & ~(of_probed > 1.3 * at_probe)
        self.hopeless |= bool((stuck & too_many_to_enumerate).any())
        goal = self._floor * _SLACK if self.hopeless else min(self._floor * _SLACK, 1)
        affordable = max(TIGHTENING_WORK - self._tightened, 0) // (4 * plan.size)
        if (ratio > goal).sum() > affordable:
            goal = min(np.sort(ratio)[-1 - affordable], max(2 * self._floor, 1) if self.hopeless else 1)
        is_spent = self._work_left < 0 or (self.hopeless and self._tightened > 4 * TIGHTENING_WORK)
        self._rounds.append((int((ratio > 1).sum()), float(ratio.max())))
        if self._is_stalled():
            self.hopeless = is_spent = True
        return np.inf if is_spent or (ratio > goal).sum() > self._most_open else goal

    def _is_stalled(self) -> bool:
        """Whether the boxes that fail multiply along a surface, as where a root's argument is 0, and gain little."""
        if not self._plan.is_aim or len(self._rounds) <= _WINDOW:
            return False
        (before, worst_before), (count, worst) = self._rounds[-1 - _WINDOW], self._rounds[-1]
        return max(4 * before, _MANY_FAILED) < count < 64 * before and _FAR_OFF < worst < worst_before < 16 * worst

    def is_loose(self, error: np.ndarray) -> np.ndarray:
        """Under a relative tolerance a box can hold, yet give an absolute bound far above any that is needed."""
        loose = error > self._plan.ceiling
        self._loose += int(loose.sum()) * self._plan.size
        return loose & (self._loose < MOST_WORK // 16) & (not self.hopeless)
