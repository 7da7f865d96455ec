"""Run a schedule over many boxes at once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qnetc.core.check import adjoint
from qnetc.core.check.rules import Rules
from qnetc.core.check.schedule import Group, Schedule
from qnetc.core.check.values import Step, Value, interleave
from qnetc.core.program import bits
from qnetc.core.program.operators import Overflow

MAX_FORKS = 4


class Run:
    """`roots` are the results. `valid` marks the boxes on which no value overflows and no index leaves its table.

    An integer that could be either of two neighbours is a fork. The first `MAX_FORKS` forks of a box go the way that
    the bits of its `choice` say, and `forks` counts them; a bound holds only once every choice has been run.
    """

    def __init__(
        self, schedule: Schedule, inputs: Mapping[int, Value], choice: np.ndarray, order: int, signs: bool = False
    ) -> None:
        self._schedule, self._inputs, self._choice = schedule, inputs, choice
        signs = signs and not schedule.has_pairs  # errors that cancel in a node need not cancel in its mirror image
        backward = schedule.is_deep and order > 0 and not signs
        self._rules = Rules(schedule.format, order, signs, schedule.program.moved_scale, backward)
        self.valid, self.forks = np.ones(len(choice), bool), np.zeros(len(choice), int)
        values: dict[int, Value] = {}
        steps = []
        for g, group in enumerate(schedule.groups):
            operands = [operand.read(values) for operand in group.operands]
            rule = getattr(self._rules, f"{group.row.rule}", None) or getattr(self, f"_{group.row.rule}")
            values[g] = rule(group, *operands)
            self._require_range(group, values[g])
            if backward:
                steps.append(values[g].step or Step((), 0, 0 if values[g].error is None else values[g].error))
            for done in group.last_read:
                del values[done]
        self.roots = [root.read(values) for root in schedule.roots]
        for k, value in enumerate(self.roots):
            if backward and value.error is not None:
                error = adjoint.error_of(schedule.roots[k], schedule, steps, len(choice))
                self.roots[k] = replace(value, error=np.fmin(value.error, error))

    def _require(self, holds: np.ndarray) -> None:
        self.valid &= holds.all(axis=0)

    def _require_range(self, group: Group, value: Value) -> None:
        if group.nodes[0].dtype.kind != "f":  # within 32 bits, every integer type is exact, and so is float64
            self._require((value.low > -(2.0**31)) & (value.high < 2.0**31))
        elif group.row.overflow is Overflow.NEVER:
            self._require(value.low <= value.high)
        elif group.row.overflow is not Overflow.STORED:
            self._require(np.isfinite(value.low) & np.isfinite(value.high))

    def _input(self, group: Group) -> Value:
        parts = [(np.array([row]), self._inputs[node.data]) for row, node in enumerate(group.nodes)]
        return parts[0][1] if len(parts) == 1 else interleave(parts, len(parts))

    def _constant(self, group: Group) -> Value:
        values = np.array([[node.data] for node in group.nodes], self._schedule.format.dtype)
        return self._rules.between(values, values)

    def _whole(self, group: Group) -> Value:
        values = np.array([[node.data] for node in group.nodes], float)
        return Value(values, values, {})

    def _forked(self, low: np.ndarray, high: np.ndarray) -> Value:
        fork = np.broadcast_to(high == low + 1, (len(low), len(self.forks)))
        if fork.any():
            position = self.forks + np.cumsum(fork, axis=0) - 1
            fork = fork & (position < MAX_FORKS)
            chosen = low + ((self._choice >> np.clip(position, 0, MAX_FORKS)) & 1)
            low, high = np.where(fork, chosen, low), np.where(fork, chosen, high)
            self.forks = self.forks + fork.sum(axis=0)
        return Value(low, high, {})

    def _less(self, group: Group, a: Value, b: Value) -> Value:
        return self._forked((a.high < b.low).astype(float), (a.low < b.high).astype(float))

    def _to_integer(self, group: Group, a: Value) -> Value:
        rounding = group.nodes[0].data
        return self._forked(rounding(a.low).astype(float), rounding(a.high).astype(float))

    def _int_add(self, group: Group, a: Value, b: Value) -> Value:
        return Value(a.low + b.low, a.high + b.high, {})

    def _int_mul(self, group: Group, a: Value, b: Value) -> Value:
        corners = np.array([a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high])
        return Value(corners.min(axis=0), corners.max(axis=0), {})

    def _int_max(self, group: Group, a: Value, b: Value) -> Value:
        return Value(np.maximum(a.low, b.low), np.maximum(a.high, b.high), {})

    def _to_real(self, group: Group, a: Value) -> Value:
        dtype = self._schedule.format.dtype
        return self._rules.between(a.low.astype(dtype), a.high.astype(dtype))

    def _top_bits(self, group: Group, a: Value) -> Value:
        counts = np.array([[node.data] for node in group.nodes])
        low, high = bits.top_bits_between(self._schedule.format, a.low, a.high, counts)
        return self._forked(low.astype(float), high.astype(float))

    def _from_top_bits(self, group: Group, a: Value) -> Value:
        counts = np.array([[node.data] for node in group.nodes])
        return self._rules.between(*bits.floats_between(self._schedule.format, a.low, a.high, counts))

    def _lookup(self, group: Group, index: Value) -> Value:
        """An index that is not one number still gives one entry if it stays within a run of equal entries."""
        lows, highs = [], []
        for node, first, last in zip(group.nodes, index.low, index.high, strict=True):
            table = self._schedule.program.tables[node.data]
            self.valid &= (first >= 0) & (last < len(table))
            first, last = (np.clip(np.nan_to_num(end), 0, len(table) - 1).astype(np.intp) for end in (first, last))
            low: Any = table[first]
            high = low
            if (first != last).any():
                runs, least, most = self._schedule.summary(node.data)
                same = runs[first] == runs[last]
                low, high = np.where(same, low, least), np.where(same, low, most)
            lows.append(low)
            highs.append(high)
        if lows[0].dtype.kind == "f":
            return self._rules.between(np.array(lows), np.array(highs))
        return Value(np.array(lows, float), np.array(highs, float), {})
