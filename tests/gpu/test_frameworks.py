"""Kernels on the CUDA arrays of PyTorch and JAX. Against the double, tensors of the CPU stand in for those."""

import numpy as np
import pytest
from gpu.kernels import kernel_of, points, require_right, spec_of
from scipy import special

import qnetc
import qnetc.special
from qnetc import library
from qnetc.backends.c.printed import included


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def place(gpu, torch, monkeypatch):
    from qnetc.artifact.adapters import for_torch

    if gpu:
        cpu, stream = torch.device("cpu"), gpu.stream(0)
        monkeypatch.setattr(for_torch, "_run", lambda kernel, xs: for_torch._run_on_gpu(kernel, xs, cpu, stream))
    return "cpu" if gpu else "cuda"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_of_any_stride_and_type(torch, place, dtype):
    from qnetc.artifact.adapters import for_torch

    x = torch.tensor(points(77, 1001), device=place).to(getattr(torch, dtype))
    for view in (x, x.T, x[1:, 1:], x[0, 1:], x[:0], x[2, 3], x[:1].expand(5, -1), torch._neg_view(x)):
        for y in (kernel_of("one")(view), for_torch._run(kernel_of("one"), [view])):
            assert (y.device, y.dtype) == (view.device, view.dtype)
            rounding = torch.finfo(y.dtype).eps / 2
            require_right("one", y.double().cpu().numpy(), view.double().resolve_neg().cpu(), rounding=rounding)


def test_gradients_of_tensors(torch, place):
    a, b = (torch.tensor(points(*shape), device=place, requires_grad=True) for shape in ((4, 1), (5,)))
    ours, theirs = (torch.autograd.grad(y.sum(), (a, b)) for y in (kernel_of("two")(a, b), a * b.sin()))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(kernel_of("outputs")(a, 0.5), torch.stack([a / 2, a - 0.5], -1))


@pytest.fixture
def jax(gpu, monkeypatch):
    """Against the double, the CPU gets the GPU's handler, which then has no stream to ask for."""
    jax = pytest.importorskip("jax")
    from qnetc.artifact.adapters import for_jax

    if gpu:
        register, text = (
            jax.ffi.register_ffi_target,
            included("xla.h").replace("frame->api->XLA_FFI_Stream_Get(&asked)", "0"),
        )
        monkeypatch.setattr(for_jax, "included", lambda name: text)
        monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
        monkeypatch.setattr(
            jax.ffi,
            "register_ffi_target",
            lambda name, own, platform: platform == "CUDA" and register(name, own, "cpu"),
        )
    else:
        assert jax.default_backend() == "gpu"
    return jax


def fresh(form, name):
    """A target of JAX is registered for good, so each test has kernels of its own."""
    return qnetc.kernel(spec_of(form) | {"name": name})


def test_jax(gpu, jax):
    x, jnp = points(70_001, 3), jax.numpy
    one, outputs, radial = (fresh(form, "double" if gpu else "real") for form in ("one", "outputs", "radial"))
    require_right("one", np.asarray(jax.jit(one)(jnp.asarray(x))), x)
    require_right("outputs", np.asarray(jax.vmap(outputs)(jnp.asarray(x), jnp.asarray(x[:, 0]))), x, x[:, :1])
    require_right("radial", np.asarray(radial(jnp.asarray(x))), x)
    assert float(jax.grad(one)(0.5)) == pytest.approx(special.digamma(2.75), abs=1e-4)
    assert not gpu or gpu.dense_launches


@pytest.mark.parametrize("gpu", ["double"], indirect=True)
def test_jax_is_told_why_there_is_no_kernel(gpu, jax):
    gpu.devices = 0
    with pytest.raises(Exception, match="sees no GPU|cuInit"):
        fresh("one", "refused")(jax.numpy.ones(3)).block_until_ready()


def test_streams_graphs_and_the_compiler(real_gpu, torch):
    f, x = fresh("one", "captured"), torch.tensor(points(100_000), device="cuda") / 2
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):  # its first use
        y = f(x)
    x.mul_(2), graph.replay()
    require_right("one", y.cpu().numpy(), x.cpu())
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        require_right("one", f(x / 4).cpu().numpy(), x.cpu() / 4)
    require_right("one", torch.compile(lambda x: f(x / 2), fullgraph=True)(x).cpu().numpy(), x.cpu() / 2)
    require_right("two", kernel_of("two")(x, torch.tensor(0.5)).cpu().numpy(), x.cpu(), 0.5)
    with pytest.raises(qnetc.QnetcError, match="different devices"):
        kernel_of("two")(x, x.cpu())


def test_a_tensor_past_31_bits(real_gpu, torch):
    x = torch.zeros(2**31 + 5000, dtype=torch.float16, device="cuda")
    x[-9999:] = torch.tensor(points(9999))
    for view in (x, x[1:]):
        require_right("one", kernel_of("one")(view)[-9999:].cpu().numpy(), x[-9999:].cpu(), rounding=2**-11)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", [name for name in library.NAMES if name not in library.OTHER_NAMES])
def test_every_float32_of_the_library(real_gpu, torch, name):
    """The host's kernel of the same graph fuses the same products, so it gives the same bits, but for those of NaN."""
    f = getattr(qnetc.special, library.name_of_order(1) if name == library.ORDERED else name)
    on_the_host = f.for_cuda("float32").native
    for start in range(-(2**31), 2**31, 2**26):
        x = torch.arange(start, start + 2**26, device="cuda").int().view(torch.float32)
        expected = torch.from_numpy(on_the_host(x.cpu().numpy())[:, 0]).cuda()
        torch.testing.assert_close(f(x), expected, rtol=0, atol=0, equal_nan=True)
