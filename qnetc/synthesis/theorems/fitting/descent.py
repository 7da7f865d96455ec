"""The factors of a product of quadratics, trained from seeded starts on the mean squared error."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from qnetc.core.progress import announce
from qnetc.synthesis.theorems.fitting.survey import Survey

_STARTS, _SAMPLES, _STEPS, _RATE, _REFINING_STEPS = 24, 100, 2000, 0.03, 120


@dataclass(frozen=True, eq=False)
class Factors:
    """scale·Π(c₀ + c₁t + c₂t²), for the survey's scaled variable t."""

    coefficients: np.ndarray  # [factors, 3]
    scale: float
    training: str

    def at(self, t: np.ndarray) -> np.ndarray:
        return self.scale * np.polynomial.polynomial.polyval(t, self.coefficients.T).prod(axis=0)


class _Loss:
    """Parameters are [starts, factors, 3]. For an odd degree, the last factor stays linear."""

    def __init__(self, survey: Survey, degree: int) -> None:
        t = np.linspace(-1, 1, _SAMPLES) if survey.shares is not None else np.cos(np.linspace(0, np.pi, _SAMPLES))
        samples = survey.subset(np.minimum(np.searchsorted(survey.scaled[0], t), len(survey.values) - 1))
        self.scale = float(np.abs(survey.values).max()) or 1.0
        self.powers, self.values = samples.scaled ** np.arange(3)[:, None], samples.values / self.scale
        self.weights = samples.room.min() / samples.room
        self.free = np.ones((max((degree + 1) // 2, 1), 3))
        self.free[-1, 2] = 1 - degree % 2

    def linearized(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residuals [starts, n], and their derivatives by the value of each factor [starts, factors, n]."""
        factors = np.einsum("sfp,pn->sfn", parameters, self.powers)
        ones = np.ones_like(factors[:, :1])
        before = np.cumprod(np.concatenate([ones, factors[:, :-1]], axis=1), axis=1)
        after = np.cumprod(np.concatenate([ones, factors[:, :0:-1]], axis=1), axis=1)[:, ::-1]
        return (factors.prod(axis=1) - self.values) * self.weights, before * after * self.weights

    def of(self, parameters: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.square(self.linearized(parameters)[0]).mean(axis=1), nan=np.inf)


def train(survey: Survey, degree: int) -> Iterator[Factors]:
    """The best start after gradient descent; then, if more is asked for, after refinement."""
    loss = _Loss(survey, degree)
    parameters = np.random.default_rng(0).normal(size=(_STARTS, *loss.free.shape)) * 0.5 * loss.free
    announce(f"training factors of degree {degree}")
    parameters, training = _descend(loss, parameters), f"{_STEPS:,} steps of gradient descent"
    yield Factors(parameters[loss.of(parameters).argmin()], loss.scale, training)
    parameters, training = _refine(loss, parameters), f"{training} and {_REFINING_STEPS} of Gauss-Newton"
    yield Factors(parameters[loss.of(parameters).argmin()], loss.scale, training)


def _descend(loss: _Loss, parameters: np.ndarray) -> np.ndarray:
    """Adam, with a rate that falls to zero."""
    mean, square = np.zeros((2, *parameters.shape))
    for step in range(1, _STEPS + 1):
        residuals, others = loss.linearized(parameters)
        gradient = np.einsum("sfn,pn->sfp", others * residuals[:, None], loss.powers) * loss.free
        mean, square = 0.95 * mean + 0.05 * gradient, 0.99 * square + 0.01 * gradient**2
        direction = mean / (1 - 0.95**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-12)
        parameters = parameters - _RATE * (1 - step / _STEPS) * direction
    return parameters


def _refine(loss: _Loss, parameters: np.ndarray) -> np.ndarray:
    """Levenberg and Marquardt's method. Plain descent crawls, since roots hardly move the values on a short domain."""
    damping = np.full(len(parameters), 1e-3)
    for _ in range(_REFINING_STEPS):
        residuals, others = loss.linearized(parameters)
        jacobian = (others[:, :, None] * loss.powers * loss.free[..., None]).reshape(len(parameters), -1, _SAMPLES)
        normal = np.einsum("san,sbn->sab", jacobian, jacobian)
        normal += np.eye(loss.free.size) * (damping * (1 + np.einsum("saa->s", normal)))[:, None, None]
        step = np.linalg.solve(normal, np.einsum("san,sn->sa", jacobian, residuals)[..., None])
        trial = parameters - step.reshape(parameters.shape)
        better = loss.of(trial) < loss.of(parameters)
        parameters = np.where(better[:, None, None], trial, parameters)
        damping = np.clip(damping * np.where(better, 0.3, 3), 1e-14, 1e3)
    return parameters
