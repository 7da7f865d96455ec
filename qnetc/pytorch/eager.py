"""Running a user's module so that nothing shows it afterwards."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree


@contextmanager
def same_chance() -> Iterator[None]:
    """The random generators of Python, NumPy and PyTorch are left as they were, so each such block draws the same."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def unvalidated_distributions() -> Iterator[None]:
    """Their checks branch on the data, which no export can."""
    distribution = torch.distributions.Distribution
    validates = distribution._validate_args
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution.set_default_validate_args(validates)


def outputs_of(module: torch.nn.Module, args: Any, kwargs: Any) -> list[Any]:
    """As a flat list. The module works on copies of its attributes and arguments, since it may write to them."""
    copies: dict[int, Any] = {}  # so that tied weights stay tied

    def copied(leaf: Any) -> Any:
        if id(leaf) not in copies:
            copies[id(leaf)] = _copy(leaf)
        return copies[id(leaf)]

    attributes = [(vars(part), dict(vars(part))) for part in module.modules()]
    try:
        for live, kept in attributes:
            live.update(pytree.tree_map(copied, kept))
        args, kwargs = pytree.tree_map(copied, (args, kwargs))
        with same_chance():
            return [
                y.detach() if isinstance(y, torch.Tensor) else y for y in pytree.tree_leaves(module(*args, **kwargs))
            ]
    finally:
        for live, kept in attributes:
            live.clear()
            live.update(kept)


def _copy(leaf: Any) -> Any:
    if isinstance(leaf, torch.nn.Parameter):
        return torch.nn.Parameter(leaf.detach().clone(), leaf.requires_grad)
    if isinstance(leaf, torch.Tensor):
        return leaf.detach().clone()
    return leaf.clone_state() if isinstance(leaf, torch.Generator) else leaf
