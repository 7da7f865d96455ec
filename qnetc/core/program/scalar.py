"""One row of a graph as it was written: typed scalar instructions, with every guard, in the graph's order.

It holds for any input. A back end prints it, and the checker specialises a copy to the domain.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from qnetc.core.program.layout import Tensor
from qnetc.core.program.operators import Op

MAX_NODES = 2_000_000


class Instruction(NamedTuple):
    op: Op
    args: tuple[int, ...]  # the indices of earlier instructions
    dtype: np.dtype
    data: Any


@dataclass
class ScalarProgram:
    """A DOT has at least one operand, and its weights are normal numbers. Tables are flat.

    The instructions before `first_varying` are the inputs, and the nodes that depend on constants alone.
    """

    instructions: list[Instruction] = field(default_factory=list)
    tables: list[np.ndarray] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)  # the ONNX operator behind each instruction
    matrix_operands: dict[int, str] = field(default_factory=dict)  # with their operator; a zero weight leaves no term
    open_clips: list[int] = field(default_factory=list)  # the results of each Clip that leaves out an end
    tensors: dict[str, Tensor] = field(default_factory=dict)
    first_varying: int = 0
    scaled_dots: dict[int, float] = field(default_factory=dict)  # with the factor that was rounded into their weights
