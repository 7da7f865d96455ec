"""Whether an exported file agrees with its module on the example arguments. This is a run, and no proof.

No fixed tolerance tells a wrong operator from rounding: a module may magnify its roundings without limit, and a
comparison may turn one into a jump. So where the outputs are not close, the exported operators are replayed in PyTorch
with other roundings, to see how far the outputs move. Where that does not explain the difference, each operator is
judged alone, on the inputs that the file itself gave it, so that nothing before it counts against it.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
from torch.fx import Node

from qnetc.errors import InputError, RefutedError
from qnetc.pytorch import rounding
from qnetc.pytorch.eager import outputs_of, same_chance
from qnetc.pytorch.exported import UNCHECKED, ExportedFile
from qnetc.pytorch.replay import Replay, operator_of, title
from qnetc.pytorch.rounding import EXACT, MARGIN, closeness, differs, epsilon, is_inexact, largest, size, spread

_Fault = tuple[Node, torch.Tensor | None, str]  # an operator, its wrong elements or None for its shape, and a sentence
_REPLAYS = 6  # with other roundings
# Each is x times a gate, or may be a gate, and is right to a few ulps of 1 + |x| but not of its own value.
_GATED = ("sigmoid", "silu", "glu", "gelu", "hardsigmoid", "hardswish")
_OWN_FORM = "a placeholder of your own gives zeros outside an export, so the module needs an eager form beside it"


def require_agreement(module: Any, program: Any, path: Path) -> str:
    """`program` is the exporter's, and `path` the file with its pieces. Gives a line that says what was compared."""
    captured = program.exported_program
    replay = Replay(captured)
    file = ExportedFile(path, program.model.graph, replay)
    actual = file.outputs()
    try:
        eager = module.module() if isinstance(module, torch.export.ExportedProgram) else module
        leaves = outputs_of(eager, *captured.example_inputs)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"the module itself fails on args: {error}", hint=UNCHECKED) from error
    if len(leaves) != len(replay.results):
        cause = f"the module gives {len(leaves)} outputs on args, but {len(replay.results)} when it is exported"
        raise RefutedError(cause, hint=UNCHECKED)
    expected = [
        torch.as_tensor(y).cpu() for y, node in zip(leaves, replay.results, strict=True) if isinstance(node, Node)
    ]
    comparison = _Comparison(replay, file)
    try:
        with same_chance():
            for name, (node, y), reference in zip(file.output_names, actual, expected, strict=True):
                comparison.require_same(f"output '{name}'", node, y, reference)
            comparison.require_same_before_draws()
    except RefutedError as error:
        if isinstance(module, torch.nn.Module) and module.training:
            error.hint = f"the module is in training mode, which module.eval() ends; {error.hint}"
        raise
    return "on args, the file agrees with the module" + ", apart from its random draws" * bool(replay.drawing)


class _Comparison:
    def __init__(self, replay: Replay, file: ExportedFile) -> None:
        self._replay, self._file, self._chance = replay, file, torch.Generator().manual_seed(0)

    def require_same(self, name: str, node: Node, actual: torch.Tensor, expected: torch.Tensor) -> None:
        if actual.shape == expected.shape and not differs(actual, expected, closeness(expected)).any():
            return
        if node not in self._replayed:  # a size, or another plain number
            raise RefutedError(_mismatch(name, actual, expected, None), hint=UNCHECKED)
        replayed = self._replayed[node].cpu()
        if is_drawn := node in self._replay.after(self._replay.drawing):  # only the replay has the file's own draws
            actual, expected = self._in_file[node], replayed
        if actual.shape != expected.shape or replayed.shape != expected.shape:
            raise self._refuted(_mismatch(name, actual, expected, None), node)
        noise = MARGIN * spread(replayed, [outputs[node] for outputs in self._within_tolerances])
        if not (wrong := differs(actual, expected, closeness(expected) + noise)).any():
            return
        cause = _mismatch(name, actual, expected, wrong)
        if fault := self._first_fault(node, wrong, closeness(replayed) + noise):
            raise RefutedError(f"{cause}. {fault}", hint=UNCHECKED)
        is_finite = actual.isfinite() & expected.isfinite()
        if (wrong & ~is_finite).any() and self._is_on_edge(node):
            wrong &= is_finite
        if (lost := wrong & expected.isfinite() & ~actual.isfinite()).any():
            raise self._refuted(_mismatch(name, actual, expected, lost), node, self._first_without_number(node))
        # Every operator is right. But they may not be the module's, or may go wrong when they are fused.
        allowed = closeness(expected) + MARGIN * (largest(noise) + epsilon(expected) * largest(expected))
        if (wrong & differs(replayed, expected, allowed)).any():
            raise self._refuted(cause, node)
        if not is_drawn and (wrong & differs(actual, self._in_file[node], allowed)).any():
            raise RefutedError(f"{cause}. It is right until onnxruntime fuses its operators", hint=UNCHECKED)

    def require_same_before_draws(self) -> None:
        """The replay takes each draw from the file, which would hide a fault before it, as before a dropout."""
        for node in self._replay.drawn_from():
            if node in self._in_file:
                self.require_same(f"tensor '{node.name}'", node, self._in_file[node], self._replayed[node].cpu())

    def _is_on_edge(self, output: Node) -> bool:
        """Whether rounding alone decides if there is a number, as in sqrt(a - b) with a near b."""
        others = [outputs[output].isfinite() for outputs in self._rounded_otherwise({})]
        return bool(spread(self._replayed[output].isfinite(), others).any())

    def _refuted(self, cause: str, output: Node, at_fault: str | None = None) -> RefutedError:
        """Where no operator is wrong by itself."""
        if at_fault is not None:
            return RefutedError(f"{cause}. {at_fault}", hint=UNCHECKED)
        for node in self._leading_to(output):
            if node in self._file.opaque:
                cause = f"{cause}. The first operator that may be at fault is {title(node)}"
                return RefutedError(cause, hint=f"{_OWN_FORM}, which its piece must match; {UNCHECKED}")
        shapes = (description for _, elements, description in self._faults if elements is None)
        reason = next(shapes, "The module computes something else while it is exported")
        return RefutedError(f"{cause}. {reason}", hint=UNCHECKED)

    @cached_property
    def _in_file(self) -> dict[Node, torch.Tensor]:
        return self._file.operator_results()

    def _is_taken_from_file(self, node: Node) -> bool:
        """PyTorch cannot repeat a draw or a user's placeholder, nor what follows one that the file does not show."""
        follows_unseen = not self._unseen.isdisjoint(node.all_input_nodes)
        return follows_unseen or node in self._replay.drawing or node in self._file.opaque

    @cached_property
    def _unseen(self) -> set[Node]:
        unseen: set[Node] = set()
        for node in self._replay.nodes:
            is_unknown = node in self._replay.drawing or node in self._file.opaque
            if (is_unknown or not unseen.isdisjoint(node.all_input_nodes)) and node not in self._in_file:
                unseen.add(node)
        return unseen

    def _in_pytorch(self, node: Node, value: torch.Tensor) -> torch.Tensor:
        return self._from_file(node, value) if self._is_taken_from_file(node) else value

    def _from_file(self, node: Node, value: torch.Tensor) -> torch.Tensor:
        """With the strides of PyTorch's own result, on which a later view may rely."""
        if node not in self._in_file:
            return value
        own = self._in_file[node]
        return torch.empty_like(value).copy_(own) if own.shape == value.shape else own.to(value.device)

    @cached_property
    def _replayed(self) -> dict[Node, torch.Tensor]:
        self._replay.outputs(lambda node, value: value)  # this finds the operators that draw
        return self._replay.outputs(self._in_pytorch)

    @cached_property
    def _within_tolerances(self) -> list[dict[Node, torch.Tensor]]:
        return self._rounded_otherwise(self._file.errors)

    def _rounded_otherwise(self, errors: Mapping[Node, rounding.Error]) -> list[dict[Node, torch.Tensor]]:
        def adjust(node: Node, value: torch.Tensor) -> torch.Tensor:
            value, error = self._in_pytorch(node, value), errors.get(node, EXACT)
            return torch.empty_like(value).copy_(rounding.rounded_otherwise(value, self._chance, error))

        return [self._replay.outputs(adjust) for _ in range(_REPLAYS)]

    def _leading_to(self, output: Node) -> list[Node]:
        needed = {output}
        for node in reversed(self._replay.nodes):
            if node in needed:
                needed.update(node.all_input_nodes)
        return [node for node in self._replay.nodes if node in needed]

    def _first_fault(self, output: Node, wrong: torch.Tensor, allowed: torch.Tensor) -> str | None:
        """A wrong value counts only if it shows in the output, as one that `where` discards does not."""

        def with_fault(at: Node, elements: torch.Tensor, node: Node, value: torch.Tensor) -> torch.Tensor:
            if node is not at:
                return self._in_pytorch(node, value)
            return torch.where(elements.to(value.device), self._from_file(node, value), value)

        needed = set(self._leading_to(output))
        for node, elements, description in (fault for fault in self._faults if fault[0] in needed):
            if elements is None:
                return description
            y = self._replay.outputs(partial(with_fault, node, elements))[output]
            if y.shape != wrong.shape or (wrong & differs(y, self._replayed[output], allowed)).any():
                return description
        return None

    @cached_property
    def _faults(self) -> list[_Fault]:
        return list(self._find_faults())

    def _find_faults(self) -> Iterator[_Fault]:
        """The operators that are wrong on the file's own inputs, by both PyTorch's result and that in float64."""

        def shaken(node: Node, value: torch.Tensor) -> torch.Tensor:
            if node not in self._in_file or not is_inexact(value) or self._in_file[node].shape != value.shape:
                return self._from_file(node, value)
            return torch.empty_like(value).copy_(rounding.shaken(self._in_file[node], self._chance))

        runs = [self._replay.steps(self._from_file), self._replay.steps(self._from_file, in_float64=True)]
        runs += [self._replay.steps(shaken, in_float64=True) for _ in range(_REPLAYS)]
        reach: dict[Node, tuple[float, int]] = {}  # the largest element of each tensor, and their count
        for (node, own), (_, exact), *others in zip(*runs, strict=True):
            reach[node] = largest(own), own.numel()
            if node not in self._in_file or self._is_taken_from_file(node):
                continue
            actual, own = self._in_file[node], own.cpu()
            if actual.shape != own.shape:
                yield node, None, self._fault(node, f"the shape {list(actual.shape)} for {list(own.shape)}")
                return
            given = next((reach[x] for x in operator_of(node).all_input_nodes if x in reach), (0.0, 0))
            allowed = self._allowed(node, own, spread(exact, [own, *(y for _, y in others)]), *given)
            wrong = differs(actual, own, allowed) & differs(actual, exact.to(own.dtype), allowed)
            if node in self._file.built_in:  # its numbers are proved, and some of PyTorch's have only seven digits
                wrong &= ~actual.isfinite()
            if wrong.any():
                yield node, wrong, self._fault(node, _first_pair(actual, own, wrong))

    def _allowed(self, node: Node, own: torch.Tensor, noise: torch.Tensor, reach: float, count: int) -> torch.Tensor:
        """For one operator, whose first input has `count` elements of a size up to `reach`."""
        target, error = operator_of(node).target, self._file.errors.get(node, EXACT)
        allowed = closeness(own) + MARGIN * (noise + error.absolute + error.relative * size(own))
        if node in self._file.compound:  # its pieces may be multiplied by its input
            allowed += MARGIN * (error.absolute + error.relative) * (1 + reach)
        if getattr(target, "_opname", None) in _GATED:
            return allowed + MARGIN * epsilon(own) * (1 + reach)
        if torch.Tag.pointwise in getattr(target, "tags", ()) or node in self._file.errors:
            return allowed
        # Terms may cancel, and be added in any order; 16-bit ones are added in float32.
        terms = count / max(own.numel(), 1)
        share = max(math.sqrt(epsilon(own)), min(epsilon(own), 2.0**-23) * terms / 16)
        return allowed + MARGIN * largest(noise) + share * largest(own)

    def _first_without_number(self, output: Node) -> str | None:
        needed = set(self._leading_to(output))
        for node, own in self._replay.steps(self._in_pytorch):
            actual = self._in_file.get(node, own).cpu()
            if (
                node in needed
                and actual.shape == own.shape
                and (lost := own.isfinite().cpu() & ~actual.isfinite()).any()
            ):
                return self._fault(node, _first_pair(actual, own, lost))
        return None

    def _fault(self, node: Node, values: str) -> str:
        piece = f" through the piece {self._file.piece_names[node]}" if node in self._file.piece_names else ""
        return f"The first operator at fault is {title(node)}, which{piece} gives {values}"


def _first_pair(actual: torch.Tensor, expected: torch.Tensor, wrong: torch.Tensor) -> str:
    index = tuple(wrong.nonzero()[0].tolist())
    digits = 17 if actual.element_size() >= 8 else 7
    return f"{actual[index].item():.{digits}g} for {expected[index].item():.{digits}g}" + f" at {list(index)}" * bool(
        index
    )


def _mismatch(name: str, actual: torch.Tensor, expected: torch.Tensor, wrong: torch.Tensor | None) -> str:
    start = f"on args, the exported model disagrees with the module: its {name}"
    if actual.shape != expected.shape:
        return f"{start} has the shape {list(actual.shape)} for {list(expected.shape)}"
    return f"{start} is {_first_pair(actual, expected, actual != expected if wrong is None else wrong)}"
