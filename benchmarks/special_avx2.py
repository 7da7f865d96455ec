"""`qnetc.special` with AVX2 on a processor that has AVX-512. The peers keep the faster set."""

from benchmarks.measure import BATCH
from benchmarks.special import compare
from qnetc.backends.c import instruction_sets


def main() -> None:
    if "avx2" in [own.name for own in instruction_sets.supported()[1:]]:
        compare("avx2", [BATCH])
