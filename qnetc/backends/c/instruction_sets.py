"""The instruction sets that kernels are printed for. Each has a header of primitives, and a row here."""

from contextvars import ContextVar
from dataclasses import dataclass

from numpy._core._multiarray_umath import __cpu_features__


@dataclass(frozen=True)
class InstructionSet:
    name: str
    headers: tuple[str, ...]  # its primitives, in `include`
    features: tuple[str, ...]  # what the processor and the system must support, by NumPy's names
    flags: tuple[str, ...]
    vector_bytes: int
    table_bytes: int  # the largest table that is read by permuting registers; larger ones are read by rows
    registers: int = 16  # for vectors


INSTRUCTION_SETS = {
    own.name: own
    for own in (  # the fastest first
        InstructionSet(
            "avx512",
            ("x86.h", "avx512.h"),
            ("AVX512_SKX",),
            ("-mavx512f", "-mavx512dq", "-mavx512vl", "-mfma"),
            64,
            128,
            registers=32,
        ),
        InstructionSet("avx2", ("x86.h", "avx2.h"), ("AVX2", "FMA3"), ("-mavx2", "-mfma"), 32, 32),
        InstructionSet("neon", ("neon.h",), ("ASIMD",), (), 16, 32, registers=32),
        InstructionSet("plain", (), (), (), 0, 0),
    )
}

# For tests and benchmarks, which fit and print for more than the fastest one.
preferred: ContextVar[str | None] = ContextVar("preferred", default=None)


def supported() -> list[InstructionSet]:
    return [own for own in INSTRUCTION_SETS.values() if all(map(__cpu_features__.get, own.features))]


def current() -> InstructionSet:
    """The one that kernels are fitted and compiled for."""
    name = preferred.get()
    return INSTRUCTION_SETS[name] if name else supported()[0]
