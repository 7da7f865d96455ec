"""Hosts after real optimizers, converters and quantizers."""

import copy
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from embedding.hosts import BALL, EXP, PAIR, branching, embedded, host, node, points, value
from interop.examples import OPTIMIZERS, optimized
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, quantize_static
from onnxruntime.transformers.float16 import convert_float_to_float16

import qnetc
from qnetc.runtime.others import openvino_core
from qnetc.runtime.sessions import fed_inputs, open_session

SIN = EXP | {"name": "g", "function": "sin(x)"}
MANY = {
    "name": "f",
    "function": "exp(a)*b + sin(c - 2*d) + tanh(u)",
    "domain": {name: [-1, 1] for name in "abcdu"},
    "tolerance": 1e-4,
}
MIXED = {"name": "f", "function": "a*exp(b)", "domain": {"a": [-1, 1], "b": [-2, 1]}, "tolerance": 1e-4}
SHAPES = {"flat": [6], "flat-dynamic": ["n"], "static": [4, 6], "dynamic": ["n", 6]}
WEIGHTS = {"w": points(6, 6) / 6, "half": np.float32(0.5)}


def values(names, shape):
    return [value(name, shape) for name in names.split()]


def torch_host(shape):
    import torch

    class Head(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(6, 6)

        def forward(self, x):
            a = torch.nn.functional.softplus(self.linear(x)) + 0.5
            return torch.lgamma(a) - torch.digamma(a) * torch.lgamma(a + 1)

    from qnetc.pytorch import translation_table

    torch.manual_seed(0)
    dynamic = ({0: "n"},) if shape[0] == "n" else None
    options = {"dynamo": True, "custom_translation_table": translation_table(), "dynamic_shapes": dynamic}
    return torch.onnx.export(Head().eval(), (torch.zeros(4, 6),), **options).model_proto


def gamma(name):
    return {
        "name": name,
        "function": f"{name}(x)",
        "domain": {"x": [1e-3, 1e3]},
        "tolerance": {"abs": 1e-5, "rel": 1e-5},
    }


HOSTS = {
    "alone": lambda s: (host(shape=s), EXP),
    "chain": lambda s: (
        host(node("Neg", "x", "m"), node("g", "m", "k"), node("f", "k", "l"), node("f", "l"), shape=s),
        EXP,
        SIN,
    ),
    "side by side": lambda s: (host(node("f", "x", "k"), node("g", "x", "l"), node("Mul", "k l"), shape=s), EXP, SIN),
    "sums": lambda s: (host(node("Sigmoid", "x", "m"), node("f", "m", "k"), node("Add", "k x"), shape=s), EXP),
    "products": lambda s: (
        host(node("MatMul", "x w", "m"), node("f", "m", "k"), node("MatMul", "k w"), shape=s, constants=WEIGHTS),
        EXP,
    ),
    "pair": lambda s: (host(node("f", "p q", "y z"), inputs=values("q p", s), outputs=values("z y", s)), PAIR),
    "mixed": lambda s: (host(node("f", "p q"), inputs=values("q p", s), shape=s), MIXED),
    "many": lambda s: (host(node("f", "a b c d u"), inputs=values("a b c d u", s), shape=s), MANY),
    "ball": lambda s: (host(inputs=values("x", [*s, 3]), shape=s), BALL),
    "branches": lambda s: (branching([node("f", "x", "t")], [node("Neg", "x", "m"), node("f", "m", "e")]), EXP),
    "torch": lambda s: (torch_host(s), gamma("lgamma"), gamma("digamma")),
}
ONLY = {"branches": ["flat-dynamic"], "torch": ["static", "dynamic"]}
CASES = [(name, shape) for name in HOSTS for shape in ONLY.get(name, SHAPES)]
SOME = [("alone", "flat"), *((name, "dynamic") for name in ("products", "pair", "many", "ball", "torch"))]


@cache
def _filled(name, shape, **keys):
    model, *specs = HOSTS[name](SHAPES[shape])
    return embedded(model, *(spec | keys for spec in specs)).onnx


def filled(name, shape, **keys):
    return copy.deepcopy(_filled(name, shape, **keys))


def require(verdict, model):
    report = qnetc.verify(model)
    assert {piece.verdict for piece in report.pieces} == {verdict}, [piece.message for piece in report.pieces]
    return report


class Calibration(CalibrationDataReader):
    def __init__(self, model):
        shapes = {v.name: [dim.dim_value or 9 for dim in v.type.tensor_type.shape.dim] for v in fed_inputs(model)}
        self.feeds = iter([{name: points(*shape) for name, shape in shapes.items()}])

    def get_next(self):
        return next(self.feeds, None)


def quantized(model, folder, **options):
    onnx.save(model, folder / "host.onnx")
    quantize_static(folder / "host.onnx", folder / "quantized.onnx", Calibration(model), **options)
    return onnx.load(folder / "quantized.onnx")


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(("name", "shape"), CASES)
def test_an_optimized_piece_is_proved(name, shape, optimizer):
    require("proved", optimized(filled(name, shape), optimizer))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_an_optimized_host_of_the_first_release_is_followed_by_elimination(optimizer):
    model = onnx.load(Path(__file__).parents[1] / "fixtures/embedded-format-1.onnx")
    single, several = qnetc.verify(optimized(model, optimizer)).pieces
    assert (single.verdict, several.verdict) == ("proved", "undecided")  # its node names do not tell the outputs apart


@pytest.mark.parametrize("keep_io_types", [True, False])
@pytest.mark.parametrize(("name", "shape"), [*SOME, ("branches", "flat-dynamic")])
def test_a_halved_piece_is_refuted(name, shape, keep_io_types):
    require("refuted", convert_float_to_float16(filled(name, shape), keep_io_types=keep_io_types))


def test_the_float16_converter_rounds_between_the_nodes_that_it_spares():
    model, x = filled("alone", "dynamic"), points(50, 6).astype(np.float16)
    model = convert_float_to_float16(model, node_block_list=qnetc.piece_nodes(model))
    (y,) = open_session(model).run(None, {"x": x})
    assert (np.abs(y - np.exp(x, dtype=float)) > np.spacing(y) / 2 + 1e-5).any()
    require("refuted", model)


def test_a_piece_that_is_embedded_after_float16_conversion_is_proved():
    model = convert_float_to_float16(torch_host(SHAPES["dynamic"]), op_block_list=["lgamma", "digamma"])
    require("proved", qnetc.embed(model, [gamma("lgamma"), gamma("digamma")]).onnx)


@pytest.mark.parametrize("form", QuantFormat)
@pytest.mark.parametrize(("name", "shape"), SOME)
def test_a_quantized_piece_is_refuted_unless_it_is_spared(name, shape, form, tmp_path):
    """In the QDQ format, the quantizer itself stops at a constant that is NaN, so the piece that it ruins clamps."""
    require("refuted", quantized(filled(name, shape, outside="clamp"), tmp_path, quant_format=form))
    model = filled(name, shape)
    require("proved", quantized(model, tmp_path, quant_format=form, nodes_to_exclude=qnetc.piece_nodes(model)))


def test_openvino_keeps_the_tables_only_if_told_to(tmp_path):
    import openvino

    model, x = filled("alone", "dynamic"), points(50, 6)
    onnx.save(model, tmp_path / "host.onnx")
    errors = []
    for compress in (False, True):
        path = tmp_path / f"{compress}.xml"
        openvino.save_model(openvino.convert_model(tmp_path / "host.onnx"), path, compress_to_fp16=compress)
        run = openvino_core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        errors.append(np.abs(run(x)[0] - np.exp(x)).max())
    assert errors[0] < 1e-5 < errors[1]
