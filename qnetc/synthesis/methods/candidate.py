"""What every construction is given, and what it yields."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from qnetc.synthesis.network import Linear, Machine, Network, NetworkBuilder
from qnetc.targets import Target


@dataclass(frozen=True, eq=False)
class Candidate:
    """A network that may meet the tolerance. Only the checker can say that it does."""

    method: str
    network: Network
    degree: int | None = None
    notes: tuple[str, ...] = ()  # the decomposition, for `inspect`


@dataclass(frozen=True)
class Method:
    """`objection` says why the method does not apply to a target, if it does not.

    `candidates` is given the machine too, and yields the most desirable first. It is asked for no more once
    one is proved. It may raise `InputError` for a size limit, or `UnmetError` if it knows that it cannot succeed.
    """

    objection: Callable[[Target], str | None]
    candidates: Callable[[Target, Machine], Iterator[Candidate]]
    has_sigmoid: bool = False


def builder_for(target: Target) -> NetworkBuilder:
    return NetworkBuilder(target.variables if target.reduced else target.width, target.format.name)


def sole_variable(net: NetworkBuilder, target: Target) -> Linear:
    """The input of a one-variable target. For a radial one, it is the neuron that computes s = |x|²."""
    return net.neuron(Linear(), norm=1.0, activation="relu") if target.is_radial else net.input(0)


def interval(target: Target, k: int = 0) -> tuple[float, float]:
    return float(target.domain.low[k, 0]), float(target.domain.high[k, 0])
