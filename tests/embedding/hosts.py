"""Small hosts and pieces for the tests of embedding."""

import json
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper

import qnetc
from qnetc.cli import main

FLOAT, DOUBLE = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE
EXP = {"name": "f", "function": "exp(x)", "domain": {"x": [-2, 2]}, "tolerance": 1e-5}
PAIR = {
    "name": "f",
    "polynomial": {"u": "a*b", "v": "a - b"},
    "domain": {"a": [-2, 2], "b": [-2, 2]},
    "tolerance": 1e-5,
}
BALL = {"name": "f", "radial": "exp(-r^2)", "dimension": 3, "domain": {"r": [0, 4]}, "tolerance": 1e-5}


@cache
def exp_piece():
    return qnetc.build(EXP)


def node(op, inputs="x", outputs="y", **attributes):
    """A lower-case operator is a placeholder."""
    attributes.setdefault("domain", "qnetc" if op.islower() else None)
    return helper.make_node(op, inputs.split(), outputs.split(), **attributes)


def value(name, shape=None, kind=FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def host(*nodes, inputs=None, outputs=None, shape=("n",), kind=FLOAT, opset=17, constants=None, functions=()):
    tensors = [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()]
    inputs, outputs = inputs or [value("x", shape, kind)], outputs or [value("y", shape, kind)]
    domains = {"qnetc", *(function.domain for function in functions)}
    opsets = [helper.make_opsetid("", opset), *(helper.make_opsetid(domain, 1) for domain in sorted(domains))]
    graph = helper.make_graph(nodes or [node("f", name="the_node")], "host", inputs, outputs, tensors)
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, functions=functions)


def branching(then_nodes, else_nodes):
    """y is the last tensor of one branch or the other, by the input `which`."""
    branches = {
        f"{side}_branch": helper.make_graph(nodes, side, [], [value(nodes[-1].output[0], ["n"])])
        for side, nodes in (("then", then_nodes), ("else", else_nodes))
    }
    inputs = [value("x", ["n"]), value("which", [], onnx.TensorProto.BOOL)]
    return host(node("If", "which", **branches), inputs=inputs)


def embedded(model, *pieces, **options):
    result = qnetc.embed(model, pieces, **options)
    onnx.checker.check_model(result.onnx, full_check=True)
    assert result.report.verdict == "proved"
    return result


def points(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def command(capsys, *arguments):
    """The exit status, and what `--json` printed."""
    try:
        main([*map(str, arguments), "--json"])
    except SystemExit as stop:
        return stop.code, json.loads(capsys.readouterr().out)
    raise AssertionError("the command did not exit")
