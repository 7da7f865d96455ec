"""A kernel on PyTorch's tensors.

Compilers and tracers get an operator, `qnetc::kernel`, which names the kernel by its path. Eager calls go around it,
since the dispatcher costs several times what a small call does. The derivative of a call is a call of another kernel,
so there are derivatives of every order.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd import forward_ad

from qnetc.artifact.adapters import for_cuda
from qnetc.artifact.adapters.for_cuda import Memory
from qnetc.artifact.adapters.for_numpy import fill, threads_for
from qnetc.artifact.origin import Callee, Signature, kernel_at
from qnetc.errors import InputError

Tensors = Sequence[torch.Tensor]
_DTYPES = {"float32": torch.float32, "float64": torch.float64}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}
_HALVES = (torch.float16, torch.bfloat16)
_PLAIN = (torch.Tensor, torch.nn.Parameter)


def call(kernel: Callee, arrays: Sequence[Any]) -> torch.Tensor:
    own, first = kernel.signature, arrays[0]
    if len(arrays) == 1 == own.inputs and type(first) in _PLAIN and _NAMES.get(first.dtype) in own.dtypes:
        return _apply(own.key, arrays)  # the common call
    if any(isinstance(x, torch.fx.Proxy) for x in arrays):
        raise InputError("torch.fx.symbolic_trace cannot record a kernel's call", hint="use torch.export")
    if own.codes:
        own.require_codes([_name_of(x.dtype) if isinstance(x, torch.Tensor) else type(x).__name__ for x in arrays])
        return _apply(own.key, own.in_form(arrays, _columns, _stacked))
    given = [x if isinstance(x, (torch.Tensor, int, float)) else torch.as_tensor(x) for x in arrays]
    tensors = [x for x in given if isinstance(x, torch.Tensor)]
    dtype = _promoted(tensors)
    working = _DTYPES[own.working_dtype(_NAMES.get(dtype, "float32"))]
    place = next((x.device for x in tensors if not x.is_cpu), tensors[0].device)
    if (
        place.type == "cuda"
        and dtype in _HALVES
        and len(tensors) == len(given)
        and all(x.dtype == dtype for x in tensors)
    ):
        working = dtype  # the GPU converts 16 bits as it reads and writes them
    operands = [
        x.to(working) if isinstance(x, torch.Tensor) else torch.scalar_tensor(x, dtype=working, device=place)
        for x in given
    ]
    y = _apply(own.key, own.in_form(operands, _columns, _stacked))
    return y if dtype in _NAMES else y.to(dtype)


def _name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _result_type(own: Signature, x: torch.Tensor) -> torch.dtype:
    return getattr(torch, own.codes) if own.codes else x.dtype


def _promoted(tensors: Tensors) -> torch.dtype:
    """As in PyTorch: a tensor without axes follows those with, and whole numbers get the default dtype."""
    if any(x.is_complex() for x in tensors):
        raise InputError("a kernel takes real numbers, and this tensor is complex")
    floats = [x for x in tensors if x.is_floating_point()]
    dtypes = [x.dtype for x in floats if x.dim()] or [x.dtype for x in floats] or [torch.get_default_dtype()]
    if all(dtype == dtypes[0] for dtype in dtypes):
        return dtypes[0]
    return torch.float64 if torch.float64 in dtypes else torch.float32  # `promote_types` would enter a trace


def _columns(x: torch.Tensor) -> Tensors:
    return x.unbind(-1)


def _stacked(xs: Tensors) -> torch.Tensor:
    return torch.stack(torch.broadcast_tensors(*xs), -1)


def _apply(path: str, xs: Tensors) -> torch.Tensor:
    """By the quickest way that whoever watches the call can follow."""
    if torch.compiler.is_compiling():
        return torch.ops.qnetc.kernel(path, list(xs))
    if torch._C._are_functorch_transforms_active():
        return _Transformed.apply(path, *xs)
    is_watched, needs_gradient = torch._C._len_torch_dispatch_stack() or torch._C._is_tracing(), False
    for x in xs:
        is_watched = is_watched or type(x) not in _PLAIN or not (x.is_cpu or x.is_cuda)
        needs_gradient = needs_gradient or x.requires_grad
    if forward_ad._current_level >= 0 and any(forward_ad.unpack_dual(x).tangent is not None for x in xs):
        return _Transformed.apply(path, *xs)
    if is_watched:
        return torch.ops.qnetc.kernel(path, list(xs))
    return _Recorded.apply(path, *xs) if needs_gradient and torch.is_grad_enabled() else _run(kernel_at(path), xs)


def _run(kernel: Callee, xs: Tensors) -> torch.Tensor:
    """The tensors are plain, and of one of the kernel's dtypes, or on a GPU of 16 bits. The result is contiguous."""
    first, own, is_dense = xs[0], kernel.signature, True
    for x in xs:
        if x.layout is not torch.strided or x.is_nested:
            raise InputError("a kernel takes dense tensors", hint="call it on the values of a sparse or nested one")
        is_dense = is_dense and x.is_contiguous() and not x.is_neg() and (x is first or x.shape == first.shape)
    for x in xs:
        if not x.is_cpu:
            return _run_on_gpu(kernel, xs, x.device, _stream_of(x.device))
    native, threads = kernel.compiled(_NAMES.get(first.dtype) or own.dtypes[0]).native, torch.get_num_threads()
    is_dense = is_dense and not own.codes and native.outputs == 1 and len(xs) == native.inputs
    if is_dense and (threads == 1 or threads_for(native, first.numel(), threads) == 1):
        y = torch.empty_like(first, memory_format=torch.contiguous_format)
        if len(xs) == 1:
            native.rows(y.numel(), first.data_ptr(), y.data_ptr())
        else:
            native.columns(y.numel(), (ctypes.c_void_p * len(xs))(*[x.data_ptr() for x in xs]), y.data_ptr())
        return y
    y = first.new_empty(_shape_of_result(own, xs), dtype=_result_type(own, first))
    fill(kernel, [_view(x) for x in xs], _view(y), threads)
    return y


def _shape_of_result(own: Signature, xs: Tensors) -> tuple[int, ...]:
    try:
        return own.shape_of_result(own.points_of([x.shape for x in xs], np.broadcast_shapes if len(xs) > 1 else tuple))
    except ValueError as error:
        raise InputError(f"these tensors do not fit together: {error}") from None


def _stream_of(device: torch.device) -> int:
    if device.type != "cuda" or torch.version.hip:
        raise InputError(f"a kernel runs on the CPU and on CUDA, but this tensor is on {device}", hint="use x.cpu()")
    return torch._C._cuda_getCurrentRawStream(device.index)


def _run_on_gpu(kernel: Callee, xs: Tensors, device: torch.device, stream: int) -> torch.Tensor:
    """As in PyTorch, a tensor on the CPU may join in if it has no axes."""
    if others := [x.device for x in xs if x.device != device and (x.dim() or not x.is_cpu)]:
        raise InputError(f"these tensors are on different devices, {device} and {others[0]}")
    dtype = xs[0].dtype
    xs = [x.resolve_neg() if x.device == device else torch.full((), x.item(), dtype=dtype, device=device) for x in xs]
    y = xs[0].new_empty(_shape_of_result(kernel.signature, xs))
    *sources, result = (Memory(x.data_ptr(), x.shape, [dtype.itemsize * k for k in x.stride()]) for x in (*xs, y))
    for_cuda.fill(kernel, _name_of(dtype), sources, result, device.index or 0, stream)
    return y


class _Interface:
    """`Tensor.numpy` would forbid for good that the tensor is resized."""

    def __init__(self, x: torch.Tensor) -> None:
        self.tensor, size = x, x.element_size()
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(x.shape),
            "strides": tuple(size * step for step in x.stride()),
            "typestr": f"={'f' if x.is_floating_point() else 'i' if x.is_signed() else 'u'}{size}",
            "data": (x.data_ptr(), False),
        }


def _view(x: torch.Tensor) -> np.ndarray:
    return np.asarray(_Interface(x.resolve_neg())) if x.numel() else np.empty(tuple(x.shape), _name_of(x.dtype))


def _gradients(path: str, xs: Tensors, needed: Sequence[bool], gradient: torch.Tensor) -> list[torch.Tensor | None]:
    own = kernel_at(path).signature

    def along(k: int) -> torch.Tensor:
        product = gradient * _apply(f"{path}/{k}", xs)
        product = product if own.outputs == 1 else product.sum(-1)
        if not own.variables:
            return (product[..., None] if own.takes_rows else product) * xs[0]
        return product if len(xs) == 1 else product.sum_to_size(xs[k].shape).to(xs[k].device)

    return [along(k) if is_needed else None for k, is_needed in enumerate(needed)]


def _batched(apply: Any, path: str, xs: Tensors, axes: Sequence[int | None]) -> tuple[torch.Tensor, int]:
    """The mapped axis goes first, ahead of all that are broadcast."""
    rank = max(x.dim() - (axis is not None) for x, axis in zip(xs, axes, strict=True))
    moved = [
        x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (rank + 1 - x.dim()))]
        for x, axis in zip(xs, axes, strict=True)
    ]
    return apply(path, moved), 0


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, path: str, *xs: torch.Tensor) -> torch.Tensor:
        context.path = path
        context.save_for_backward(*xs)
        return _run(kernel_at(path), xs)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return None, *_gradients(context.path, context.saved_tensors, context.needs_input_grad[1:], gradient)


class _Transformed(torch.autograd.Function):
    """The same in the form that `torch.func` needs, which costs more, and with forward derivatives."""

    @staticmethod
    def forward(path: str, *xs: torch.Tensor) -> torch.Tensor:
        return torch.ops.qnetc.kernel(path, list(xs))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        context.path = inputs[0]
        context.save_for_backward(*inputs[1:])
        context.save_for_forward(*inputs[1:])
        context.set_materialize_grads(False)  # so that only the derivatives that are asked for are built

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        return (None,) * len(context.needs_input_grad) if gradient is None else _Recorded.backward(context, gradient)

    @staticmethod
    def jvp(context: Any, _: None, *tangents: torch.Tensor | None) -> Any:
        xs, own = context.saved_tensors, kernel_at(context.path).signature
        steps = {k: own.step(xs[k], tangent) for k, tangent in enumerate(tangents) if tangent is not None}
        return sum(step * _apply(f"{context.path}/{k}", xs) for k, step in steps.items())

    @staticmethod
    def vmap(_: Any, axes: tuple[int | None, ...], path: str, *xs: torch.Tensor) -> tuple[torch.Tensor, int]:
        return _batched(_apply, path, xs, axes[1:])


@torch.library.custom_op("qnetc::kernel", mutates_args=(), schema="(str path, Tensor[] xs) -> Tensor")
def operator(path: str, xs: Tensors) -> torch.Tensor:
    """The result has the dtype of the operands, also where a pass over the program has changed that."""
    kernel = kernel_at(path)
    if kernel.signature.codes:
        kernel.signature.require_codes([_name_of(x.dtype) for x in xs])
    if kernel.signature.codes or all(x.is_cuda and x.dtype == xs[0].dtype in _HALVES for x in xs):
        return _run(kernel, xs)
    working = _DTYPES[kernel.signature.working_dtype(_NAMES.get(xs[0].dtype, "float32"))]
    return _run(kernel, [x.to(working) for x in xs]).to(xs[0].dtype)


@operator.register_fake
def _result(path: str, xs: Tensors) -> torch.Tensor:
    own = kernel_at(path).signature
    points = own.points_of([x.shape for x in xs], torch.broadcast_shapes)
    like = next((x for x in xs if not x.is_cpu), xs[0])
    return like.new_empty(own.shape_of_result(points), dtype=_result_type(own, like))


def _remember(ctx: Any, inputs: tuple[str, Tensors], output: torch.Tensor) -> None:
    ctx.path = inputs[0]
    ctx.save_for_backward(*inputs[1])


operator.register_autograd(
    lambda ctx, gradient: (None, _gradients(ctx.path, ctx.saved_tensors, ctx.needs_input_grad[1], gradient)),
    setup_context=_remember,
)
operator.register_vmap(lambda _, axes, path, xs: _batched(torch.ops.qnetc.kernel, path, xs, axes[1]))
