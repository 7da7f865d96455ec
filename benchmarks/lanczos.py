"""The built-in lgamma as a plain graph, beside the Lanczos formula that one would write by hand."""

import math
from functools import partial
from itertools import count

import numpy as np
import onnx
from onnx import helper, numpy_helper
from scipy import special

import qnetc
from benchmarks.measure import BATCH, race, runner, table, times, uniform

_SHIFT, _TERMS = 5, 6  # Lanczos's g, and the number of poles
_RANGES = {"1e-35 to 1e36": (1e-35, 1e36), "1e-3 to 1e6": (1e-3, 1e6)}  # beyond the first, the formula overflows


def _coefficients() -> np.ndarray:
    """Γ(x+1) = t^(x+½) e^(-t) (c₀ + Σ cₖ/(x+k)) with t = x+g+½, made exact at the first integers as Lanczos does."""
    x = np.arange(_TERMS + 1.0)
    t = x + _SHIFT + 0.5
    basis = np.column_stack([np.ones_like(x), *(1 / (x + k) for k in range(1, _TERMS + 1))])
    return np.linalg.solve(basis, np.exp(special.gammaln(x + 1) + t - (x + 0.5) * np.log(t)))


def _model(nodes: list[onnx.NodeProto], constants: list[onnx.TensorProto]) -> onnx.ModelProto:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n"]) for name in ("x", nodes[-1].output[0]))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("qnetc", 1)]
    return helper.make_model(helper.make_graph(nodes, "g", [x], [y], constants), opset_imports=opsets, ir_version=8)


def lanczos_graph() -> onnx.ModelProto:
    """For positive x only: it has no reflection, and no care for special values."""
    nodes, constants, names = [], [], (f"t{k}" for k in count())

    def op(op_type: str, *inputs: str | float) -> str:
        given = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.float32([value]), next(names)))
            given.append(value if isinstance(value, str) else constants[-1].name)
        nodes.append(helper.make_node(op_type, given, [next(names)]))
        return nodes[-1].output[0]

    total, *residues = _coefficients()
    for k, residue in enumerate(residues, 1):
        total = op("Add", op("Div", residue, op("Add", "x", k)), total)
    t = op("Add", "x", _SHIFT + 0.5)
    power = op("Sub", op("Mul", op("Add", "x", 0.5), op("Log", t)), t)
    op("Add", power, op("Log", op("Div", total, "x")))
    return _model(nodes, constants)


def main() -> None:
    models = qnetc.embed(_model([helper.make_node("lgamma", ["x"], ["y"], domain="qnetc")], [])).onnx, lanczos_graph()
    runs, rows = [runner(model) for model in models], []
    for label, ends in _RANGES.items():
        x = np.exp(uniform([list(map(math.log, ends))])[:, 0])
        true = special.gammaln(x.astype(float))
        errors = [np.abs(run(x) - true) / np.maximum(1, np.abs(true)) for run in runs]
        own, theirs = race(*(partial(run, x) for run in runs))
        speeds = [f"{seconds / BATCH * 1e9:.1f}" for seconds in (own, theirs)]
        rows.append([label, *speeds, times(theirs / own), *(f"{error.max():.1e}" for error in errors)])
    header = ["Inputs, even in log x", "qnetc, ns", "Lanczos, ns", "Speed", "qnetc's error", "Lanczos's error"]
    table("lgamma as a plain graph beside a Lanczos graph; errors are relative to max(1, |f|)", header, rows)
