"""What NVRTC makes of a kernel."""

import re

import pytest
from gpu.kernels import spec_of

import qnetc
from qnetc import library
from qnetc.backends.c import nvrtc
from qnetc.backends.c.gpu import GpuSource
from qnetc.backends.c.instruction_sets import CUDA
from qnetc.backends.c.native import source_of
from qnetc.errors import InputError

pytest.importorskip("cuda.bindings")
BOX = {"x": [1, 2], "y": [1, 2]}
CASES = {
    "whole range": (library.spec_of("erfc"), "cuda", None),
    "logarithm and rows": ({"function": "log(x)", "domain": {"x": [0, "inf"]}, "outside": "ieee"}, "fast", "float16"),
    "quotient and root": ({"function": "sqrt(x)/y", "domain": BOX}, "cuda", "bfloat16"),
    "float64": ({"function": "sqrt(x)/y + erf(x)", "domain": BOX, "dtype": "float64"}, "cuda", "float16"),
    "rows": (spec_of("radial") | {"dimension": 40, "tolerance": 1e-4}, "cuda", None),
    "infinity in a table": ({"function": "floor(log(x))", "domain": {"x": [1, 1e5]}}, "cuda", None),
    "NaN in a table": (
        {"function": "sin(x)", "domain": {"x": [0, 1]}, "tolerance": 1e-4, "dtype": "float64"},
        "fast",
        None,
    ),
    "outputs": (spec_of("outputs"), "cuda", None),
}


@pytest.mark.parametrize(("spec", "lowering", "half"), CASES.values(), ids=CASES)
def test_it_assembles_and_keeps_the_arithmetic_of_the_proof(spec, lowering, half):
    point = source_of(qnetc.build(spec, lowering=lowering).onnx, CUDA)
    images = GpuSource(point, "radial" in spec, half).images([nvrtc.PTX, 90])
    instructions = set(re.findall(r"^\s*(?:@\S+ )?([a-z]+\.[\w.]+)", images[nvrtc.PTX].decode(), re.M))
    assert images[90].startswith(b"\x7fELF") and any(own.startswith("st.global") for own in instructions)
    assert not [own for own in instructions if re.search(r"\.(ftz|approx|full|sat)\b", own)]
    # Without a rounding mode of its own, the assembler may fuse a product or a sum.
    assert not [own for own in instructions if re.fullmatch(r"(add|sub|mul|mad)\.f(32|64)", own)]


def test_a_thread_moves_sixteen_bytes_at_a_time():
    model = qnetc.build(library.spec_of("erfc"), lowering="cuda")
    dense = (
        GpuSource(source_of(model.onnx, CUDA)).images([nvrtc.PTX])[nvrtc.PTX].decode().partition("entry qnetc_dense")[2]
    )
    assert dense.count("st.global.v4") == 2 and dense.count("ld.global.v4") >= 10 and ".local" not in dense


def test_a_compilers_complaint_is_passed_on():
    with pytest.raises(InputError, match="(?s)NVRTC_ERROR_COMPILATION.*nonsense"):
        nvrtc.image_of("nonsense", nvrtc.PTX)
