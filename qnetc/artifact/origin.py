"""What a kernel is made from, and what the adapters for each kind of array see of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from qnetc.artifact.compiled import Compiled
from qnetc.errors import InputError

A = TypeVar("A")


@dataclass(frozen=True)
class Signature:
    """What is known of a kernel before anything is built."""

    key: str  # the same in every process, and only for the same function
    name: str
    dtypes: tuple[str, ...]  # one, or both with the default first
    variables: tuple[str, ...] = ("x",)  # the coordinates of a radial function have no names
    inputs: int = 1
    outputs: int = 1
    is_slope: bool = False
    codes: str | None = None  # the type of an integer model's outputs; its one dtype is that of its inputs

    @property
    def takes_rows(self) -> bool:
        """Whether its operand is one array of rows, and not an array for each input."""
        return not self.variables and self.inputs > 1

    def working_dtype(self, given: str) -> str:
        """For floats of that dtype. Those of 16 bits are computed in 32."""
        return self.dtypes[0] if len(self.dtypes) == 1 else "float64" if given == "float64" else "float32"

    def require_codes(self, dtypes: Sequence[str]) -> None:
        """A framework may only trace its arrays, so their values cannot be checked as NumPy's are."""
        if others := [dtype for dtype in dtypes if dtype != self.dtypes[0]]:
            cause = f"{self.name} takes codes of {self.dtypes[0]}, and is given {others[0]}"
            raise InputError(cause, hint="convert it first")

    def shape_of_result(self, points: tuple[Any, ...]) -> tuple[Any, ...]:
        return points if self.outputs == 1 else (*points, self.outputs)

    def step(self, operand: Any, tangent: Any) -> Any:
        """What the operand's slope is multiplied with, to give the change of the result."""
        if not self.variables:
            tangent = (operand * tangent).sum(-1) if self.takes_rows else operand * tangent
        return tangent if self.outputs == 1 else tangent[..., None]

    def in_form(
        self, arrays: Sequence[A], apart: Callable[[A], Sequence[A]], together: Callable[[Sequence[A]], A]
    ) -> Sequence[A]:
        """Its operands, given the ways from an array of rows to its columns and back."""
        if self.is_given_rows([x.shape for x in arrays]):  # type: ignore[attr-defined]
            return arrays if self.takes_rows else apart(arrays[0])
        return [together(arrays)] if self.takes_rows else arrays

    def points_of(self, shapes: Sequence[Any], broadcast: Callable[..., Any]) -> Any:
        """The shape of the points, from those of its operands."""
        return shapes[0][:-1] if self.takes_rows else broadcast(*shapes)

    def is_given_rows(self, shapes: list[tuple[Any, ...]]) -> bool:
        """A call has one array for each input, or else one array of rows."""
        if len(shapes) == self.inputs:
            return False
        if len(shapes) != 1 or not shapes[0] or shapes[0][-1] != self.inputs:
            raise InputError(f"the kernel takes {self.inputs} arrays, or one whose last axis has length {self.inputs}")
        return True


class Origin(Protocol):
    """Where a kernel's models come from. It can be pickled."""

    @property
    def signature(self) -> Signature: ...

    @property
    def sends_models(self) -> bool:
        """Whether a pickle must hold the models that are built. `str` describes an origin that needs none."""

    def compiled(self, dtype: str) -> Compiled: ...

    def for_cuda(self, dtype: str) -> Compiled | None:
        """A model that is fitted for a GPU, and has run on one. None if the CPU's must serve there too."""

    def slope(self, operand: int) -> "Origin":
        """Of the derivative in that input. For a radial function f it is f'(r)/r, whose product with a point is the
        gradient there.
        """


class Callee(Protocol):
    """A `Kernel`."""

    signature: Signature

    def __hash__(self) -> int: ...

    def compiled(self, dtype: str) -> Compiled: ...

    def for_cuda(self, dtype: str) -> Compiled: ...

    def slope(self, operand: int) -> "Callee": ...

    def ufunc_of(self, outputs: range) -> np.ufunc: ...


# The kernels of this process, by their keys. Traced programs name them so. They stay, as their machine code does.
KNOWN: dict[str, Any] = {}


def kernel_at(path: str) -> Callee:
    """A path is a key, with `/k` for each derivative in an operand k."""
    if path in KNOWN:
        return KNOWN[path]
    parent, _, operand = path.rpartition("/")
    if not parent:
        cause = f"the program calls the kernel {path}, which this process has not made"
        raise InputError(cause, hint="make it from the same spec first, or import qnetc.special")
    return KNOWN.setdefault(path, kernel_at(parent).slope(int(operand)))
