"""A kernel on arrays in a GPU's memory, whichever library owns them."""

from collections.abc import Sequence
from typing import NamedTuple

from qnetc.artifact.origin import Callee

HALVES = ("float16", "bfloat16")


class Memory(NamedTuple):
    address: int
    shape: Sequence[int]
    steps: Sequence[int]  # in bytes


def fill(kernel: Callee, dtype: str, xs: Sequence[Memory], y: Memory, device: int, stream: int) -> None:
    """All are of that dtype, which is one of the kernel's or has 16 bits. The operands broadcast to y's points."""
    own = kernel.signature
    half = dtype if dtype in HALVES else None
    launcher = kernel.for_cuda(own.working_dtype(dtype)).launcher(own.takes_rows, half)
    rank = len(y.shape) - (own.outputs > 1)
    words = [rank, xs[0].steps[-1] if own.takes_rows else 0, *y.shape[:rank]]
    for address, shape, steps in xs:
        axes = len(shape) - own.takes_rows
        words += [address, *[0] * (rank - axes), *[steps[k] * (shape[k] > 1) for k in range(axes)]]
    for k in range(own.outputs):
        words += [y.address + (k and k * y.steps[-1]), *y.steps[:rank]]
    launcher.launch(device, stream, words)
