"""Run all benchmarks, or those named: python -m benchmarks polynomials tables"""

import sys
from importlib import import_module

SECTIONS = (
    "kernels", "polynomials", "functions", "sollya", "tables", "formulas", "scale", "commands", "embedded", "operators",
    "trained", "library", "special", "special_avx2", "lanczos", "defined", "callables", "guards",
    "frameworks", "cuda", "integers",
)  # fmt: skip

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"unknown benchmark {unknown.pop()}; there are: {', '.join(SECTIONS)}")
    for name in sys.argv[1:] or SECTIONS:
        import_module(f"benchmarks.{name}").main()
