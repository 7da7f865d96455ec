"""Trials of integer models: their programs against ONNX's reference, and their builds against mpmath."""

import random
from fractions import Fraction

import numpy as np
from onnx.reference import ReferenceEvaluator
from oracles import judge
from oracles.integers import every_code, random_graph
from soak.differential import processor_limit, random_case

from qnetc.backends.c.native import compile_model
from qnetc.commands.build import compile_spec
from qnetc.core.program.graph import Graph
from qnetc.core.program.importer import import_graph
from qnetc.core.program.integers import run_exactly
from qnetc.core.program.refusal import OutOfReachError
from qnetc.errors import InputError
from qnetc.readers import read_spec


def graph(seed, seconds=None):
    rng = random.Random(f"integer graph {seed}")
    is_printed = seed % 8 == 0
    model, x = random_graph(rng, is_printed), every_code("int8")
    try:
        y = run_exactly(import_graph(Graph.of(model), x.dtype), x.T.astype(np.int64)).T
    except OutOfReachError:
        return "refused"
    runs = [lambda x: ReferenceEvaluator(model).run(None, {"x": x})[0]]
    for run in runs + [compile_model(model) for _ in range(is_printed)]:
        judge.require(np.array_equal(run(x), y), lambda run=run: f"{run} differs from the checker")
    return "agreed"


def formula(seed, seconds=None):
    rng = random.Random(f"integer formula {seed}")
    case, dtype = random_case("formula", rng), rng.choice(["uint8", "uint16"])
    ((low, high),), last = case.box, 240 if dtype == "uint8" else 6000
    scale, tolerance = rng.choice([10, 1000, 10**6]), rng.choice([0.501, 1, 3])
    case.spec = {
        "function": f"{scale}*({case.spec['function']})",
        "let": {"x": f"({low}) + ({high - low})*code/{last}"},
        "domain": {"code": [0, last]},
        "dtype": {"input": dtype, "output": "int32"},
        "outside": "clamp",
        "tolerance": tolerance,
    }
    with processor_limit(seconds):
        try:
            model = compile_spec(read_spec(case.spec), "fast")
        except InputError:
            return "refused"
        if model.report.verdict != "proved":
            return "measured"
        x = every_code(dtype)
        y = model(x[:, 0])
        judge.require((y[last:] == y[last]).all(), lambda: f"it does not clamp: {case.spec}")
        if seed % 4 == 0:
            judge.require(np.array_equal(compile_model(model.onnx)(x)[:, 0], y), lambda: f"the C differs: {case.spec}")
        marks = [round((point[0] - low) / (high - low) * last) for point in case.landmarks]
        for code in {0, last, *rng.sample(range(last), 6), *(k for k in marks if 0 <= k <= last)}:
            claim = "the model", Fraction(int(y[code]), scale), model.report.bound / scale * (1 + 2**-50)
            case.hold([low + (high - low) * Fraction(code, last)], [claim])
    return "proved"


KINDS = {"integer_graph": graph, "integer_formula": formula}
