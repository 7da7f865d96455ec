"""One kernel in PyTorch, JAX and Dask. Polynomials build at once, and plain arithmetic is their oracle."""

import copy
import pickle
import runpy
import sys
from pathlib import Path

import dask.array as da
import distributed
import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pytest
import scipy.special
import torch
import xarray as xr

import qnetc
import qnetc.pytorch
from qnetc import library, special
from qnetc.artifact.adapters import for_numpy

BOX = {"a": [-4, 4], "b": [-4, 4]}


def cubic(a, b):
    return a * a * b + b**3


def pair(a, b, stack=torch.stack):
    return stack([a * b, a + b * b + 0 * a], -1)


def quartic(x):
    return (x * x).sum(-1) ** 2


@pytest.fixture(scope="module")
def f():
    return qnetc.kernel({"polynomial": "a^2*b + b^3", "domain": BOX})


@pytest.fixture(scope="module")
def two():
    return qnetc.kernel({"polynomial": {"p": "a*b", "s": "a + b^2"}, "domain": BOX, "dtype": "float32"})


@pytest.fixture(scope="module")
def radial():
    return qnetc.kernel({"radial": "r^4", "dimension": 3, "domain": {"r": [0, 2]}, "dtype": "float32"})


def tensors(*shapes, dtype=torch.float32):
    chance = torch.Generator().manual_seed(0)
    return [torch.rand(shape, generator=chance, dtype=dtype).requires_grad_() for shape in shapes]


def same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


def with_gradients(function, *xs):
    y = function(*xs)
    return y, torch.autograd.grad(y.square().sum(), xs)


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, a, b):
        return self.function(a, b)


def test_values_and_gradients_in_pytorch(f, two, radial):
    for xs in (tensors((3, 70), (3, 70)), tensors((3, 1), (70,)), tensors((), (2,)), tensors((0, 2), (2,))):
        same(with_gradients(f, *xs), with_gradients(cubic, *xs))
        same(with_gradients(two, *xs), with_gradients(pair, *xs))
    rows, points = tensors((5, 2), (5, 3))
    same(with_gradients(f, rows), with_gradients(lambda x: cubic(*x.T), rows))
    same(with_gradients(radial, points), with_gradients(quartic, points))
    same(with_gradients(lambda x: radial(*x.T), points), with_gradients(quartic, points))
    same(with_gradients(lambda x: f(b=x.T, a=2), rows), with_gradients(lambda x: cubic(2, x.T), rows))
    same(f({"b": rows, "a": np.float32([1, 2])}), cubic(torch.tensor([1, 2]), rows))


def test_second_and_forward_derivatives(f, two, radial):
    xs = tensors((2, 1), (3,), dtype=torch.float64)
    assert torch.autograd.gradcheck(f, xs, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(f, xs, check_fwd_over_rev=True)
    a, b, x = tensors((2,), (2,), (3,))
    same(torch.func.jacfwd(two, (0, 1))(a, b), torch.func.jacrev(pair, (0, 1))(a, b))
    same(torch.func.hessian(radial)(x), torch.func.hessian(quartic)(x))


def test_vmap(f, two):
    a, b = tensors((4, 5), (2, 4))
    for axes, xs in (((1, None), (a, b)), ((0, 1), (a[:, :2], b)), ((0, None), (a[0], b))):
        same(torch.vmap(f, axes)(*xs), torch.vmap(cubic, axes)(*xs))
        same(torch.vmap(two, axes)(*xs), torch.vmap(pair, axes)(*xs))


def test_the_dtypes_of_tensors(f):
    for dtype in (torch.float16, torch.bfloat16):
        a = torch.tensor([1.5, 2], dtype=dtype, requires_grad=True)
        same(with_gradients(lambda a: f(a, 2), a), with_gradients(lambda a: cubic(a, 2), a))
    same(f(torch.tensor([1, 2]), torch.tensor(2)), torch.tensor([10.0, 16]))
    assert f(torch.ones(2), torch.tensor(2.0, dtype=torch.float64)).dtype == torch.float32
    assert f(torch.ones(2, device="meta"), 1).device.type == "meta"


def test_bad_calls_on_tensors(f):
    x = torch.ones(3)
    for arrays, options, message in (
        ((x * 1j, x), {}, "complex"),
        ((x, x[:2]), {}, "do not fit"),
        ((x,), {}, "takes 2 arrays"),
        ((x.to_sparse(), x), {}, "dense"),
        ((x, x), {"threads": 2}, "for NumPy arrays"),
    ):
        with pytest.raises(qnetc.QnetcError, match=message):
            f(*arrays, **options)


def test_pytorchs_threads_are_used(f, monkeypatch):
    monkeypatch.setattr(for_numpy, "_WORK_A_THREAD", 100)
    pools, pool, (a, b) = [], for_numpy._pool, tensors((999,), (999,))
    monkeypatch.setattr(for_numpy, "_pool", lambda process: (pools.append(process), pool(process))[1])
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        same(f(a, b), cubic(a, b))
        assert len(pools) == (threads > 1)


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile(f, two, radial, dynamic):
    def step(f, two, radial, a, b):
        return f(b=b, a=a) + two(a, b).sum(-1) + radial(a)[:, None] + f(a, 0.5) + torch.vmap(f, (0, None))(a, b)

    xs, compiled = tensors((4, 3), (3,)), torch.compile(step, fullgraph=True, backend="aot_eager", dynamic=dynamic)
    expected = with_gradients(lambda *xs: step(cubic, pair, quartic, *xs), *xs)
    same(with_gradients(lambda *xs: compiled(f, two, radial, *xs), *xs), expected)


def test_tracers_record_the_call_or_fail(f):
    example, other = (torch.zeros(3), torch.zeros(3)), tensors((3,), (3,))
    for traced in (
        torch.export.export(Calling(f), example).module(),
        torch.export.export(Calling(f), example, strict=True).module(),
        torch.fx.experimental.proxy_tensor.make_fx(Calling(f))(*example),
        torch.jit.trace(Calling(f), example),
    ):
        same(traced(*other), cubic(*other))
    with pytest.raises(qnetc.QnetcError, match="cannot record"):
        torch.fx.symbolic_trace(Calling(f))


def test_modules_travel(f):
    module, xs = Calling(f), tensors((3,), (3,))
    same(copy.deepcopy(module)(*xs), pickle.loads(pickle.dumps(module))(*xs))
    loader = torch.utils.data.DataLoader(
        torch.ones(4, 2), None, num_workers=1, collate_fn=f, multiprocessing_context="spawn"
    )
    assert [y.item() for y in loader] == [2] * 4


def test_the_tails():
    for kernel, x, slope in ((special.log_ndtr, -1e4, 1e4), (special.expm1, -40.0, np.exp(-40))):
        ours = torch.func.grad(kernel)(torch.tensor(x)).item(), float(jax.grad(kernel)(x))
        assert ours == pytest.approx([slope] * 2, rel=3e-6, abs=0)


@pytest.mark.parametrize("name", sorted(set(library.NAMES) - {library.ORDERED}))
def test_each_built_in_function_has_a_gradient(name):
    x, f, step = np.float32([0.125, 0.375, 0.75]), getattr(special, name), 2.0**-9
    ours = torch.func.vmap(torch.func.grad(f))(torch.tensor(x))
    assert ours.numpy() == pytest.approx((f(x + step) - f(x - step)) / (2 * step), rel=2e-3, abs=1e-3)


def test_a_slope_that_ends_before_its_function():
    x = torch.tensor([-3.0, 500, 2e6], requires_grad=True)
    slope = np.sign([-3, 500]) * (scipy.special.i1e([3, 500]) - scipy.special.i0e([3, 500]))
    np.testing.assert_allclose(torch.autograd.grad(special.i0e(x).sum(), x)[0], [*slope, np.nan], 3e-6)


def test_called_kernels_become_pieces(f, two, radial, tmp_path):
    named_as_built_in = qnetc.kernel({"polynomial": "2*x", "domain": {"x": [-4, 4]}, "name": "expm1"})

    def function(a, b):
        f(a, a)
        return two(a, b).sum(-1) + radial(a)[:, None] + named_as_built_in(a) + special.expm1(b) + f.diff("a")(a, b)

    a, b = (x.detach() for x in tensors((4, 3), (3,)))
    model = qnetc.pytorch.export(Calling(function).eval(), (a / 2, b / 2), tmp_path / "m.onnx")
    assert model.report.verdict == "proved"
    assert {piece.name for piece in model.report.pieces} == {"model", "model_2", "expm1", "expm1_2", "diff(model, a)"}
    expected = pair(a, b).sum(-1) + quartic(a)[:, None] + 2 * a + b.expm1() + 2 * a * b
    same(torch.from_numpy(model(a.numpy(), b.numpy())), expected)


def test_the_example_trains_and_exports(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["orbit.py", str(tmp_path / "orbit.onnx")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/pytorch/orbit.py"))
    assert "axis 1.50, eccentricity 0.60\nthe gradient: proved\nthe export: proved" in capsys.readouterr().out
    angle = np.float32([0.5, 1, 2.5])
    (y,) = onnxruntime.InferenceSession(tmp_path / "orbit.onnx").run(
        None, {"mean_anomaly": angle - 0.6 * np.sin(angle)}
    )
    assert y == pytest.approx(1.5 * (1 - 0.6 * np.cos(angle)), abs=5e-3)


def test_jax(f, two, radial):
    a, b = (jnp.asarray(x.detach().numpy()) for x in tensors((4, 3), (3,)))
    for ours, theirs in (
        (f, cubic),
        (two, lambda a, b: pair(a, b, jnp.stack)),
        (lambda a, b: radial(a * b), lambda a, b: quartic(a * b)),
        (lambda a, b: f(a[..., :2]) + f(b=b[0], a=2), lambda a, b: cubic(a[..., 0], a[..., 1]) + cubic(2, b[0])),
    ):

        def uses(g):
            derivatives = jax.jacrev(g, (0, 1))(a, b), jax.jvp(g, (a, b), (a, b)), jax.hessian(g, 1)(a, b)
            return g(a, b), jax.vmap(g, (0, None))(a, b), derivatives

        results = (jax.tree.leaves(jax.jit(uses, static_argnums=0)(g)) for g in (ours, theirs))
        for y, expected in zip(*results, strict=True):
            np.testing.assert_allclose(y, expected, 1e-4, 1e-4, strict=True)
    assert isinstance(f(a, b), jax.Array) and "callback" not in jax.jit(f).lower(a, b).as_text()
    assert f(a.astype("bfloat16"), 1).dtype == "bfloat16" and f(jnp.arange(3), 1).tolist() == [1, 2, 5]
    with pytest.raises(qnetc.QnetcError, match="jax_enable_x64"):
        f.astype("float64")(a, b)
    with jax.enable_x64():
        assert jax.grad(f)(0.1, 0.3) == pytest.approx(0.06, rel=1e-13)


def test_a_job_on_a_cluster_of_processes(f, two):
    x = np.linspace(0, 3, 1000)
    lazy = da.from_array(x, chunks=300)
    jobs = (
        f(lazy, 2),
        special.expm1(xr.DataArray(lazy.astype("f4"), dims="t")).sum("t"),
        two(lazy, lazy),
        f(da.stack([lazy] * 2, -1)),
    )
    assert [type(job) for job in jobs] == [da.Array, xr.DataArray, da.Array, da.Array]
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "processes": True,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**cluster) as workers, distributed.Client(workers) as client:
        results = client.compute(list(jobs), sync=True)
    expected = cubic(x, 2), scipy.special.expm1(x).sum(), pair(x, x, np.stack), cubic(x, x)
    for y, truth in zip(results, expected, strict=True):
        np.testing.assert_allclose(y, truth, 1e-5, 1e-6)
