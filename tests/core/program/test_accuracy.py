"""The assumed accuracies hold, with room, in each form that a runtime gives an operator."""

import mpmath
import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from oracles.smooth import FUNCTIONS, FUSED_FORMS, arguments, flat_model, fused_model, model_of, one_thread_runner

from qnetc.core.program.accuracy import ACCURACIES

MEASURED = [(name, dtype) for name, row in ACCURACIES.items() for dtype in row if name != "Pow"]


def require_within_half(accuracy, f, x, results):
    with mpmath.workprec(90):
        for a, *computed in zip(x.tolist(), *(y.tolist() for y in results), strict=True):
            value = f(mpmath.mpf(a))
            allowed = accuracy.absolute + accuracy.relative * abs(value) + accuracy.of_argument * abs(a)
            assert all(abs(y - value) <= allowed / 2 for y in computed), a


def in_every_way(model, x):
    """onnxruntime has other code for a lone element than for a vector."""
    run = one_thread_runner(model)
    with np.errstate(all="ignore"):
        return run(x), np.concatenate(list(map(run, x[:, None]))), *ReferenceEvaluator(model).run(None, {"x": x})


@pytest.mark.parametrize(("name", "dtype"), MEASURED)
def test_standard_operators(name, dtype):
    accuracy = ACCURACIES[name][dtype]
    x = arguments(accuracy, dtype, 60)
    require_within_half(accuracy, FUNCTIONS[name].precisely, x, in_every_way(model_of(name, dtype), x))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("p", [2, 3, 7, -1, 0.5, -2.25])
def test_powers(p, dtype):
    accuracy = ACCURACIES["Pow"][dtype]
    x = arguments(accuracy, dtype, 30)
    x = x[(np.abs(x) > 1e-5) & (np.abs(x) < 1e5) & ((x > 0) | (p % 1 == 0))]
    require_within_half(accuracy, lambda a: a**p, x, in_every_way(flat_model(lambda g: g.Pow("x", p), dtype), x))


@pytest.mark.parametrize(("op", "name"), [(op, name) for name, forms in FUSED_FORMS.items() for op in forms])
def test_fused_gelus(op, name):
    accuracy = ACCURACIES[name]["float32"]
    x = arguments(accuracy, "float32", 60)
    run = one_thread_runner(fused_model(op, len(x)))
    require_within_half(accuracy, FUNCTIONS[name].precisely, x, [run(x)])
