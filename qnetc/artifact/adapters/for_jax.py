"""A kernel on JAX's arrays, as a foreign call that XLA makes without Python. Its derivative calls other kernels."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import jaxlib
from jax.custom_derivatives import SymbolicZero

from qnetc.artifact.origin import Callee
from qnetc.backends.c.cache import library_of
from qnetc.backends.c.compiler import FLAGS
from qnetc.backends.c.loaded import address_of
from qnetc.backends.c.printed import included
from qnetc.errors import InputError, QnetcError

_REFUSAL_BYTES = 1024  # as in xla.h
_registered: set[str] = set()


def call(kernel: Callee, arrays: Sequence[Any]) -> jax.Array:
    return _traced(kernel)(*(jnp.asarray(x) if isinstance(x, list | tuple) else x for x in arrays))


@cache
def _traced(kernel: Callee) -> Callable[..., jax.Array]:
    own = kernel.signature

    def in_form(*arrays: Any) -> jax.Array:
        if own.codes:
            own.require_codes([x.dtype.name for x in arrays])
        dtype = jnp.result_type(*arrays, float)
        if jnp.issubdtype(dtype, jnp.complexfloating):
            raise InputError("a kernel takes real numbers, and this array is complex")
        working = own.working_dtype(dtype.name)
        if jax.dtypes.canonicalize_dtype(working) != working:
            raise InputError(f"this kernel computes in {working}, which JAX has turned off", hint="set jax_enable_x64")
        try:
            xs = own.in_form([jnp.asarray(x, working) for x in arrays], partial(jnp.unstack, axis=-1), _stacked)
            xs = jnp.broadcast_arrays(*xs)
        except ValueError as error:
            raise InputError(f"these arrays do not fit together: {error}") from None
        y = _differentiable(kernel)(*xs)
        return y.astype(dtype) if dtype.itemsize < 4 else y

    return jax.jit(in_form)


def _stacked(xs: Sequence[jax.Array]) -> jax.Array:
    return jnp.stack(jnp.broadcast_arrays(*xs), axis=-1)


@cache
def _differentiable(kernel: Callee) -> Callable[..., jax.Array]:
    """Its operands have one shape, and one of the kernel's dtypes."""
    own = kernel.signature

    @jax.custom_jvp
    def function(*xs: jax.Array) -> Any:
        points, dtype = xs[0].shape[:-1] if own.takes_rows else xs[0].shape, xs[0].dtype
        result = jax.ShapeDtypeStruct(own.shape_of_result(points), own.codes or dtype)
        return jax.ffi.ffi_call(_target(kernel, dtype.name), result, vmap_method="broadcast_all")(*xs)

    def with_derivative(xs: Sequence[jax.Array], tangents: Sequence[Any]) -> tuple[jax.Array, jax.Array]:
        """Only the derivatives that are asked for are built."""
        moving = [(k, tangent) for k, tangent in enumerate(tangents) if not isinstance(tangent, SymbolicZero)]
        terms = [own.step(xs[k], tangent) * _differentiable(kernel.slope(k))(*xs) for k, tangent in moving]
        y = function(*xs)
        return y, sum(terms[1:], terms[0]) if terms else jnp.zeros_like(y)

    function.defjvp(with_derivative, symbolic_zeros=True)
    return function


@cache
def _target(kernel: Callee, dtype: str) -> str:
    """A handler is given no data, so each kernel has a small library of its own, which the digest tells apart."""
    compiled = kernel.compiled(dtype)
    native, digest = (
        compiled.native,
        hashlib.sha256((kernel.signature.key + compiled.source.text).encode()).hexdigest()[:32],
    )
    if (name := f"qnetc_{digest}") not in _registered:
        settings = {"INPUTS": native.inputs, "OUTPUTS": native.outputs, "BYTES": native.dtype.itemsize}
        head = f"/* {digest} {jaxlib.__version__} */\n" + "".join(f"#define {k} {n}\n" for k, n in settings.items())
        library = library_of(head + included("xla.h"), (*FLAGS, "-I", jax.ffi.include_dir()))
        ctypes.c_void_p.in_dll(library, "qnetc_rows").value = address_of(native.rows)
        ctypes.c_void_p.in_dll(library, "qnetc_columns").value = address_of(native.columns)
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(library.qnetc_handler), platform="cpu")
        if jax.default_backend() == "gpu":
            _prepare_for_cuda(library, kernel, dtype)
            jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(library.qnetc_cuda_handler), platform="CUDA")
        _registered.add(name)
    return name


def _prepare_for_cuda(library: ctypes.CDLL, kernel: Callee, dtype: str) -> None:
    """A trace does not say where it will run. So if the kernel cannot run on the GPU, only a call there fails."""
    try:
        launcher = kernel.for_cuda(dtype).launcher(kernel.signature.takes_rows)
    except QnetcError as error:
        (ctypes.c_char * _REFUSAL_BYTES).in_dll(library, "qnetc_refusal").value = str(error).encode()[
            : _REFUSAL_BYTES - 1
        ]
    else:
        ctypes.c_void_p.in_dll(library, "qnetc_launch").value = address_of(launcher.entry)
        ctypes.c_void_p.in_dll(library, "qnetc_gpu_kernel").value = launcher.address
