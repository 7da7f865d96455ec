"""The instruction sets that kernels are printed for. Each has a header of primitives, and a row here."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from numpy._core._multiarray_umath import __cpu_features__

# What `platform.machine` gives on Linux, on Windows, and on the BSDs. macOS says x86_64 or arm64.
_X86, _ARM = ("x86_64", "AMD64", "amd64"), ("aarch64", "ARM64", "arm64")


@dataclass(frozen=True)
class Cycles:
    """What an operation takes, for one vector of points."""

    simple: float  # a comparison, a conversion, a sum, a minimum
    multiply_add: float
    permute: float
    row: float  # for each lane: 16 bytes of its row, loaded and transposed
    miss: float = 0.8  # for each lane whose row is not in the first cache


@dataclass(frozen=True)
class InstructionSet:
    name: str
    headers: tuple[str, ...]  # its primitives, in `include`
    features: tuple[str, ...]  # what the processor and the system must support, by NumPy's names
    flags: tuple[str, ...]
    vector_bytes: int
    table_bytes: int  # the largest table that is read by permuting registers; larger ones are read by rows
    cycles: Cycles
    machines: tuple[str, ...] = ()  # that can compile its vectors, by the names of `platform.machine`
    allowed_by: str = ""  # the preprocessor's test for its vectors, in exported C
    has_wide_reads: bool = False  # its header has `v_wide_columns`


# AVX-512's cycles are fitted to timings on Zen 5, and AVX2's on Zen 3. The others are estimates from counts.
INSTRUCTION_SETS = {
    own.name: own
    for own in (  # the fastest first
        InstructionSet(
            "avx512",
            ("x86.h", "avx512.h"),
            ("AVX512_SKX",),
            ("-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"),
            vector_bytes=64,
            table_bytes=128,
            cycles=Cycles(0.55, 0.42, 0.5, 0.72, miss=0.2),
            machines=_X86,
            allowed_by="defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512VL__) && defined(__FMA__)",
            has_wide_reads=True,
        ),
        InstructionSet(
            "avx2",
            ("x86.h", "avx2.h"),
            ("AVX2", "FMA3"),
            ("-mavx2", "-mfma"),
            vector_bytes=32,
            table_bytes=32,
            cycles=Cycles(0.35, 0.5, 1.2, 1.0),
            machines=_X86,
            allowed_by="defined(__AVX2__) && defined(__FMA__)",
        ),
        InstructionSet(
            "neon",
            ("neon.h",),
            ("ASIMD",),
            (),
            vector_bytes=16,
            table_bytes=32,
            cycles=Cycles(0.3, 0.4, 0.6, 1.0),
            machines=_ARM,
            allowed_by="defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)",
        ),
        InstructionSet("plain", (), (), (), vector_bytes=0, table_bytes=0, cycles=Cycles(0.5, 1.0, 0.0, 2.0)),
    )
}
# A warp of 32 threads counts as a vector. It reads a table that lies in one line of the cache as quickly as a permute,
# and rows at about two lines a cycle. The cycles are a multiprocessor's, estimated from the throughputs of sm_90.
CUDA = InstructionSet("cuda", (), (), (), vector_bytes=128, table_bytes=128, cycles=Cycles(0.5, 0.25, 1.0, 0.5, 2.0))
VECTOR_SETS = [own for own in INSTRUCTION_SETS.values() if own.vector_bytes]

# For tests and benchmarks, which fit and print for more than the fastest one.
preferred: ContextVar[str | None] = ContextVar("preferred", default=None)


@contextmanager
def preferring(name: str) -> Iterator[None]:
    token = preferred.set(name)
    try:
        yield
    finally:
        preferred.reset(token)


def supported() -> list[InstructionSet]:
    return [own for own in INSTRUCTION_SETS.values() if all(map(__cpu_features__.get, own.features))]


def current() -> InstructionSet:
    """The one that kernels are fitted and compiled for."""
    name = preferred.get()
    return INSTRUCTION_SETS[name] if name else supported()[0]
