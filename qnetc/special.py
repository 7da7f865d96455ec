"""The built-in functions as kernels, under SciPy's names and PyTorch's.

Float32 arrays are computed in float32, and everything else in float64. Each function is built and proved on its first
use in a dtype, and then kept in the user's cache.
"""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from qnetc import library
from qnetc.artifact.adapters import framework_of
from qnetc.artifact.adapters.for_numpy import dtype_for
from qnetc.artifact.compiled import Compiled
from qnetc.artifact.kernel import Kernel
from qnetc.artifact.origin import Origin, Signature
from qnetc.artifact.points import with_mask
from qnetc.core.progress import announce, on_behalf_of
from qnetc.display import showing_steps
from qnetc.errors import InputError
from qnetc.library.kept import kept

__all__ = sorted({*library.NAMES, *library.OTHER_NAMES})


@dataclass(frozen=True)
class _BuiltIn:
    """The origin of a kernel. Only its name travels in a pickle."""

    name: str
    n: int = 1
    sends_models = False

    @property
    def signature(self) -> Signature:
        name = library.name_of_order(self.n) if self.name == library.ORDERED else self.name
        return Signature(f"special.{name}", name, ("float64", "float32"))

    def __str__(self) -> str:
        return self.signature.key

    def slope(self, operand: int) -> Origin:
        if self.name in library.SLOPES:
            return _BuiltIn(library.SLOPES[self.name])
        if self.name == library.ORDERED and self.n < library.HIGHEST_ORDER:
            return _BuiltIn(self.name, self.n + 1)
        from qnetc.commands.kernel import OfSpec

        documents = {dtype: library.spec_for_slopes(self.name, dtype, self.n) for dtype in self.signature.dtypes}
        return OfSpec(self.signature, documents).slope(operand)

    def compiled(self, dtype: str, lowering: str = "kernel") -> Compiled:
        spec = library.spec_of(self.name, dtype, self.n)

        def build() -> tuple[Any, ...]:
            with showing_steps(), on_behalf_of(f"first use of qnetc.{self} in {dtype}"):
                announce("loading the compiler")
                from qnetc.commands.kernel import compiled_spec

                return compiled_spec(spec, lowering).parts(lowering)

        return Compiled(*kept((lowering, spec), build))

    def for_cuda(self, dtype: str) -> Compiled:
        return self.compiled(dtype, "cuda")


def _kernel(name: str, n: int = 1) -> Kernel:
    return Kernel(_BuiltIn(name, n))


_KERNELS = {name: _kernel(name) for name in library.NAMES if name not in (library.ORDERED, *library.OTHER_NAMES)}
_OF_ORDER = [_kernel(library.ORDERED, n) if n else _KERNELS["digamma"] for n in library.ORDERS]
globals().update(_KERNELS, **{other: _KERNELS[name] for other, name in library.OTHER_NAMES.items()})
globals().update({library.name_of_order(n): kernel for n, kernel in enumerate(_OF_ORDER)})


def polygamma(n: Any, x: Any, **options: Any) -> Any:
    """The n-th derivative of digamma. Each order has a kernel, such as `polygamma_3`, which takes the options.

    An array of orders is broadcast with x, and takes no options.
    """
    if type(n) is int and 0 <= n <= library.HIGHEST_ORDER:
        return _OF_ORDER[n](x, **options)
    orders = np.asarray(n)
    if orders.dtype.kind not in "iuf" or not np.isin(orders, library.ORDERS).all():
        raise InputError(f"polygamma(n, x) has the whole orders 0 to {library.HIGHEST_ORDER}, not {n!r}")
    if not orders.ndim:
        return _OF_ORDER[int(orders)](x, **options)
    if options:
        raise InputError(f"polygamma takes {next(iter(options))}= only with a single order")
    if framework := framework_of(x):
        raise InputError(f"in {framework}, polygamma takes a single order")
    try:
        shape = np.broadcast_shapes(orders.shape, np.shape(x))
    except ValueError as error:
        raise InputError(f"the orders and x do not fit together: {error}") from None
    y = np.empty(shape, dtype_for([x]))
    for order in np.unique(orders):
        np.copyto(y, _OF_ORDER[int(order)](x), where=orders == order)
    return with_mask(y, np.broadcast_to(np.ma.getmaskarray(x), shape) if np.ma.isMaskedArray(x) else None)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Kernel:
    close = get_close_matches(name, __all__, 1)
    advice = f"did you mean '{close[0]}'?" if close else "qnetc.kernel builds other functions from their formulas"
    raise AttributeError(f"module 'qnetc.special' has no attribute '{name}'; {advice}")
