"""Lemma 8: ReLU quadratic neurons whose every weight and bias is 0 or ±1/2, and the constants that they can make."""

import math
from functools import cached_property

from qnetc.synthesis.network import Linear, NetworkBuilder

HALF = Linear((), 0.5)


class Halves:
    """Every form that goes in or comes out has weights of ±1/2. Forms may be added if they share no signal."""

    def __init__(self, net: NetworkBuilder) -> None:
        self.net = net
        self._powers: dict[int, Linear] = {}

    def neuron(self, r: Linear, g: Linear = HALF, norm: float = 0.0) -> Linear:
        """relu(r·g)/2, as a later neuron reads it. There is always a g, since the default one would be a constant 1."""
        return self.net.neuron(r, g, norm=norm, activation="relu") * 0.5

    @cached_property
    def _quarters(self) -> list[Linear]:
        """Sixteen distinct forms of value 1/4. Products only shrink numbers below 2, so sums must get beyond."""
        return [self.net.neuron(Linear(), HALF, 0.5, activation="relu", shared=False) * 0.5 for _ in range(16)]

    def power(self, exponent: int) -> Linear:
        """2^exponent as one signal, at a depth of about log₂|exponent|."""
        if exponent not in self._powers:
            a, b = (exponent + 1) // 2, (exponent + 2) // 2  # the neuron is 2^a·2^b, and is read at half of that
            if -2 <= a <= b <= 2:
                r, g = (sum(self._quarters[: 4 * 2**n if n >= 0 else 4 >> -n], Linear()) for n in (a, b))
            else:
                r, g = self.power(a), self.power(b)
            self._powers[exponent] = self.neuron(r, g)
        return self._powers[exponent]

    def digits(self, value: float) -> Linear:
        """A float that is not negative, as the sum of its binary digits."""
        total = Linear()
        while value:
            exponent = math.frexp(value)[1] - 1
            total, value = total + self.power(exponent), value - 2.0**exponent
        return total

    def constant(self, value: float) -> Linear:
        """Any float as one signal, so that a sum that it joins is rounded only once."""
        return self.neuron(self.digits(4 * abs(value))) * math.copysign(1, value) if value else Linear()
