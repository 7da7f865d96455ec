"""A library of kernels in onnxruntime's CUDA provider."""

import numpy as np
import onnxruntime as ort
import pytest
from embedding.hosts import embedded, host, node, value
from gpu.kernels import points, require_right, spec_of

import qnetc
from qnetc.backends.c import operator_library
from qnetc.backends.c.printed import included
from qnetc.runtime.sessions import open_session

HOSTS = {
    "one": (host(shape=None), [[(300, 250)], [()], [(0, 3)]]),
    "outputs": (
        host(node("f", "a b", "u v"), inputs=[value("a"), value("b")], outputs=[value("u"), value("v")]),
        [[(70_000,)] * 2, [(4, 1, 5), (3, 1)], [(), (2,)], [(0,), (1,)]],
    ),
    "radial": (host(shape=None), [[(6, 7, 3)], [(3,)]]),
}


def require_runs(session, form):
    for shapes in HOSTS[form][1]:
        xs = [np.asarray(points(*shape) / (1 + k)) for k, shape in enumerate(shapes)]
        ys = session.run(None, {own.name: x for own, x in zip(session.get_inputs(), xs, strict=True)})
        require_right(form, np.stack(ys, -1) if len(ys) > 1 else ys[0], *xs)


def with_library(form, path):
    return qnetc.embed(HOSTS[form][0], spec_of(form), kernels=path, provider="cuda")


@pytest.mark.parametrize("form", HOSTS)
def test_the_operator_of_the_gpu_as_onnxruntime_calls_it(double, form, tmp_path, monkeypatch):
    """The two providers swap their names, so the CPU's session calls it."""
    swapped = lambda name: included(name).replace("OWN(op)->on_gpu ?", "!OWN(op)->on_gpu ?")  # noqa: E731
    monkeypatch.setattr(operator_library, "included", swapped)
    session = open_session(with_library(form, tmp_path / "ops.so").onnx, library=tmp_path / "ops.so")
    assert double.loaded.endswith(" 90")
    double.launches = 0
    require_runs(session, form)
    assert double.launches
    double.calls_until_failure = 0
    with pytest.raises(Exception, match="failed in cuStreamGetCtx"):
        require_runs(session, form)


def test_the_library_serves_the_cpu_of_a_machine_with_no_gpu(tmp_path):
    pytest.importorskip("cuda.bindings")
    model, options = with_library("one", tmp_path / "ops.so"), ort.SessionOptions()
    require_runs(open_session(model.onnx, library=tmp_path / "ops.so"), "one")
    options.register_custom_ops_library(str(tmp_path / "ops.so"))
    assert options.get_session_config_entry(f"qnetc.operator.{model.onnx.functions[0].name}.cuda") == "cuda"
    code = (tmp_path / "ops.so").read_bytes()
    assert (
        b".entry qnetc_dense" in code and code.count(b"\x7fELF") > 3 and b"passes" not in model.report.message.encode()
    )


def test_a_plain_graph_for_cuda_says_what_it_costs():
    assert "passes over memory" in embedded(host(), spec_of("one"), provider="cuda").report.message
    with pytest.raises(qnetc.QnetcError, match="unknown provider 'tpu'"):
        qnetc.embed(host(), spec_of("one"), provider="tpu")


def test_verify_runs_the_kernel_of_a_piece_on_the_gpu(gpu, tmp_path):
    model = qnetc.embed(host(), spec_of("one"), kernels=tmp_path / "ops.so")
    assert qnetc.verify(model, runtime="native", provider="cuda").verdict == "proved"
    assert not gpu or gpu.launches


@pytest.mark.parametrize("form", HOSTS)
def test_in_the_real_provider(real_gpu, form, tmp_path):
    model = with_library(form, tmp_path / "ops.so")
    require_runs(open_session(model.onnx, "cuda", save_to=tmp_path / "run.onnx", library=tmp_path / "ops.so"), form)
    assert model.onnx.functions[0].name.encode() in (tmp_path / "run.onnx").read_bytes()
    assert qnetc.verify(model, provider="cuda").verdict == "proved"
