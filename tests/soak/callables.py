"""Random callables with jumps, kinks, cusps and peaks. Each is its own oracle, on points that crowd its features."""

import random
from functools import partial

import numpy as np
from oracles import judge

import qnetc
from qnetc.errors import InputError

_FEATURES = {
    "jump": lambda u, width: u > 0,
    "kink": lambda u, width: np.abs(u),
    "cusp": lambda u, width: np.abs(u) ** 0.75,
    "peak": lambda u, width: np.exp(-((u / width) ** 2)),
    "front": lambda u, width: np.tanh(u / width),
}
_NARROWEST = (1e-4, 5e-3, 3e-2)  # as a share of the domain, by the number of variables: about the first look's step
_POINTS = 20_000


def random_callable(rng, box):
    """The function, and for each feature its kind, axis, place, width and height."""
    (low, high), count = box.T, len(box)
    slopes, phase = [rng.uniform(-4, 4) / count for _ in box], rng.uniform(0, 6)
    features = []
    for _ in range(rng.randint(0, 4 - count)):
        k, width = rng.randrange(count), _NARROWEST[count - 1] * 10 ** rng.uniform(0, 1)
        at = low[k] + (high[k] - low[k]) * rng.choice([rng.random(), rng.random(), 0.5, 0.25])
        features.append((rng.choice(list(_FEATURES)), k, float(at), width, rng.choice([-1, 1, 0.01])))

    def function(*x):
        wave = np.sin(phase + sum(slope * (x[k] - low[k]) / (high[k] - low[k]) for k, slope in enumerate(slopes)))
        for kind, k, at, width, height in features:
            wave = wave + height * _FEATURES[kind]((x[k] - at) / (high[k] - low[k]), width)
        return wave

    return function, features


def _points(seed, box, features, dtype):
    rng = np.random.default_rng(seed)
    x = rng.uniform(*box.T, (_POINTS, len(box)))
    for n, (_, k, at, _, _) in enumerate(features):
        near = x[n :: len(features) + 1]
        near[:, k] = at + np.ptp(box[k]) * rng.normal(size=len(near)) * 10 ** rng.uniform(-18, 0, len(near))
    return np.clip(x, *box.T).astype(dtype).T


def measured(seed, seconds=None):
    """A measured bound is no proof, but no feature here is too narrow to be seen."""
    rng = random.Random(f"callable {seed}")
    count, dtype = rng.choice([1, 1, 1, 2, 2, 3]), rng.choice(["float32", "float64"])
    box = np.array([rng.choice([(0, 1), (-1, 1), (-3, 5), (2, 50), (0, 2**-10)]) for _ in range(count)], float)
    function, features = random_callable(rng, box)
    tolerance = 10.0 ** -rng.randint(2, {"float32": 5, "float64": 10}[dtype] if count == 1 else 6 - count)
    spec = {"domain": dict(zip("xyz", box.tolist(), strict=False)), "tolerance": tolerance, "dtype": dtype}
    plain = float if count == 1 and rng.random() < 0.3 else partial(np.asarray, dtype=float)

    def given(*x):
        """Either conversion stops a trace."""
        return function(*map(plain, x))

    try:
        model = qnetc.build({"function": given, **spec}, lowering=rng.choice(["fast", "kernel"]), time_limit=seconds)
    except InputError as error:
        raise judge.BoundExceededError(f"a fair callable is refused: {error.cause}\n  {spec}, {features}") from None
    x, report = _points(seed, box, features, dtype), model.report
    errors = np.abs(model(*x) - function(*x.astype(float)))
    text = f"the error is {errors.max()!r} at {x[:, errors.argmax()].tolist()}, against {report.bound!r}"
    judge.require(errors.max() <= report.bound <= tolerance, lambda: f"{text}\n  {spec}, {features}")
    return report.verdict


KINDS = {"callable": measured}
