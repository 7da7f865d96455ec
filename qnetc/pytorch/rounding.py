"""How far two right computations of one tensor may lie apart."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

MARGIN = 4  # times the largest change that was seen under a few random roundings
_CLOSE = {64: 1e-12, 32: 1e-5}  # by the bits of the dtype: ten times the tolerance of a built-in piece


@dataclass(frozen=True)
class Error:
    """What a piece's tolerance allows."""

    absolute: float = 0.0
    relative: float = 0.0


EXACT = Error()


def is_inexact(x: torch.Tensor) -> bool:
    return bool(x.is_floating_point() or x.is_complex())


def epsilon(x: torch.Tensor) -> float:
    return float(torch.finfo(x.dtype).eps) if is_inexact(x) else 0.0


def _wide(x: torch.Tensor) -> torch.Tensor:
    return x.cpu().to(torch.complex128 if x.is_complex() else torch.float64)


def size(x: torch.Tensor) -> torch.Tensor:
    """|x| in float64, and 0 where that is not finite."""
    return _wide(x).abs().nan_to_num(0, 0)


def largest(x: torch.Tensor) -> float:
    return float(size(x).max()) if x.numel() else 0.0


def closeness(x: torch.Tensor) -> torch.Tensor:
    """What one operator may be off by. A runtime may flush what is below the least normal float."""
    if not is_inexact(x):
        return torch.zeros(x.shape, dtype=torch.float64)
    info = torch.finfo(x.dtype)
    return _CLOSE.get(info.bits, 2 * info.eps) * size(x) + 8 * min(info.tiny, 2.0**-24)


def spread(x: torch.Tensor, others: Iterable[torch.Tensor]) -> torch.Tensor:
    """The largest finite distance of each element from its place in the others."""
    distances = (size(_wide(x) - _wide(other)) for other in others if other.shape == x.shape)
    return torch.stack([torch.zeros(x.shape, dtype=torch.float64), *distances]).amax(0)


def differs(x: torch.Tensor, reference: torch.Tensor, allowed: torch.Tensor | float) -> torch.Tensor:
    """For each element. NaN agrees with NaN, and an infinity with itself."""
    x, reference = x.cpu(), reference.cpu()
    return ~((x == reference) | x.isnan() & reference.isnan() | ((_wide(x) - _wide(reference)).abs() < allowed))


def shaken(x: torch.Tensor, chance: torch.Generator, error: Error = EXACT) -> torch.Tensor:
    """In float64, moved at random by about one rounding of its own dtype, and by that error."""
    reach = (epsilon(x) + error.relative) * size(x) + error.absolute
    return (_wide(x) + reach * torch.randn(x.shape, generator=chance, dtype=torch.float64, device="cpu")).to(x.device)


def rounded_otherwise(x: torch.Tensor, chance: torch.Generator, error: Error) -> torch.Tensor:
    """As another runtime might have computed it. A small whole number is most likely exact, and stays."""
    if not is_inexact(x):
        return x
    moved = shaken(x, chance, error).to(x.dtype)
    if error != EXACT or x.is_complex():
        return moved
    return torch.where((x == x.round()) & (x.abs() < 1 / (16 * epsilon(x))), x, moved)
