"""An embedded piece is proved from the host's own nodes, so no edit of them can keep a false `proved`."""

import copy
import json
import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from embedding.hosts import branching, embedded, exp_piece, host, node, value
from onnx import TensorProto, external_data_helper, helper, numpy_helper

import qnetc
from qnetc.core.program.scopes import scopes
from qnetc.embedding.records import read_pieces
from qnetc.embedding.result import Embedded
from qnetc.errors import InputError, QnetcError


@pytest.fixture
def model():
    """The piece is used once in each branch."""
    return embedded(branching([node("f", "x", "t")], [node("f", "x", "e")]), exp_piece()).onnx


def table(model):
    return max(
        (t for t in model.graph.initializer if t.data_type == TensorProto.FLOAT), key=lambda t: math.prod(t.dims)
    )


def scaled(tensor, name=None):
    return numpy_helper.from_array(numpy_helper.to_array(tensor) * np.float32(1.5), name or tensor.name)


def last_branch(model):
    return scopes(model.graph)[-1].graph


def entrance(model):
    (piece,) = read_pieces(model, "")
    return next(n for n in last_branch(model).node if n.output[0] == piece.uses[-1].prefix + piece.inputs[0])


def test_an_edited_table_is_refuted_with_a_real_witness(model):
    table(model).CopyFrom(scaled(table(model)))
    report = qnetc.verify(model)
    assert report.verdict == report.pieces[0].verdict == "refuted"
    x = np.float32(report.witness)
    run = Embedded(model, report)
    assert abs(run(x, True) - np.exp(x)) > 1e-5


def test_an_edit_of_one_use_is_refuted(model):
    next(n for n in reversed(last_branch(model).node) if n.op_type == "Add").op_type = "Sub"
    report = qnetc.verify(model)
    assert (
        report.verdict == "refuted" and f"in place of '{last_branch(model).output[0].name}'" in report.pieces[0].message
    )


def overridable(model):
    model.graph.input.append(value(table(model).name, table(model).dims))


def shadowed_by_an_initializer(model):
    last_branch(model).initializer.append(scaled(table(model)))


def shadowed_by_a_node(model):
    last_branch(model).node.insert(0, node("Constant", "", table(model).name, value=scaled(table(model))))


def shadowed_by_a_sparse_tensor(model):
    indices = numpy_helper.from_array(np.arange(table(model).dims[0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(scaled(table(model)), indices, table(model).dims))


def external(model):
    tensor = table(model)
    external_data_helper.set_external_data(tensor, "table.bin")
    tensor.ClearField("raw_data")


def reads_the_host(model):
    next(n for n in last_branch(model).node if n.op_type == "Mul").input[1] = "x"


def foreign_operator(model):
    next(n for n in last_branch(model).node if n.op_type == "Mul").domain = "other"


def redefined_operator(model):
    model.functions.append(helper.make_function("", "Mul", ["a", "b"], ["y"], [node("Add", "a b")], model.opset_import))


def renamed(model):
    model.CopyFrom(onnx.compose.add_prefix(model, "other."))


def no_reshape_before(model):
    first = entrance(model)
    first.CopyFrom(node("Identity", "x", first.output[0]))


def no_reshape_after(model):
    last = last_branch(model).node[-1]
    last.CopyFrom(node("Identity", last.input[0], last.output[0]))


def bypassed(model):
    last_branch(model).node[-1].input[0] = "x"


def unread(model):
    last = last_branch(model).node[-1]
    last.CopyFrom(node("Identity", "x", last.output[0]))


def other_dtype(model):
    model.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16


EDITS = {
    overridable: "fed from outside",
    shadowed_by_an_initializer: "more than once",
    shadowed_by_a_node: "more than once",
    shadowed_by_a_sparse_tensor: "fed from outside",
    external: "stored outside",
    reads_the_host: "fed from outside",
    foreign_operator: "does not load",
    redefined_operator: "redefines",
    renamed: "is gone",
    no_reshape_before: "may fuse",
    no_reshape_after: "may fuse",
    bypassed: "fed from outside",
    unread: "no node of the host reads",
    other_dtype: "does not load",
}


@pytest.mark.parametrize(("edit", "message"), EDITS.items())
def test_a_piece_that_cannot_be_pinned_down_is_undecided(model, edit, message):
    edit(model)
    report = qnetc.verify(model)
    assert (report.verdict, report.bound) == ("undecided", None)
    assert message in report.pieces[0].message


def test_a_model_given_as_a_piece_is_not_believed(tmp_path):
    piece = copy.deepcopy(exp_piece().onnx)
    table(piece).CopyFrom(scaled(table(piece)))
    with pytest.raises(QnetcError) as failure:
        qnetc.embed(host(), piece, tmp_path / "out.onnx")
    assert (failure.value.verdict, failure.value.status) == ("refuted", 1) and failure.value.figures["witness"]
    assert not list(tmp_path.iterdir())


def test_a_later_format_asks_for_an_upgrade(model):
    (entry,) = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | {"format": 2})
    with pytest.raises(InputError, match="upgrade"):
        qnetc.verify(model)


def test_a_host_of_format_1_still_verifies():
    path = Path(__file__).parents[1] / "fixtures/embedded-format-1.onnx"
    report = qnetc.verify(path)
    assert [(piece.name, piece.verdict) for piece in report.pieces] == [("f", "proved"), ("g", "proved")]


def test_the_time_limit_covers_pieces(model):
    report = qnetc.verify(model, time_limit=0)
    assert report.verdict == "undecided" and "time limit" in report.pieces[0].message


def test_a_piece_can_be_plotted_and_run_elsewhere(model, tmp_path):
    assert qnetc.verify(model, runtime="reference", plot=tmp_path / "piece.svg").verdict == "proved"
    assert "<svg" in (tmp_path / "piece.svg").read_text()
