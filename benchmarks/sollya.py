"""A minimax polynomial with its proof, beside Sollya's guessdegree, remez and supnorm."""

import shutil
import subprocess
import time
from collections.abc import Iterator

from benchmarks.measure import build_alone, table, times

SECONDS = 120
FIT = """
f = {name}(x); I = [-{end}; {end}];
n = sup(guessdegree(f, I, 1e-12));
p = remez(f, n, I);
"""
PROOF = 'print("result", sup(supnorm(p, f, I, absolute, 2^-10)));'


def sollya(script: str) -> tuple[float, float]:
    """The number that the script prints as its result, and the seconds that it took."""
    start = time.perf_counter()
    done = subprocess.run(["sollya"], input=script + "quit;", capture_output=True, text=True, timeout=SECONDS)
    (result,) = (line.split()[1] for line in done.stdout.splitlines() if line.startswith("result"))
    return float(result), time.perf_counter() - start


def rows() -> Iterator[list[object]]:
    for name, end in (("erf", 4), ("tanh", 5)):
        spec = {"function": f"{name}(x)", "domain": {"x": [-end, end]}, "tolerance": 1e-12}
        built, fit = build_alone(spec | {"method": "factor", "dtype": "float64"}), FIT.format(name=name, end=end)
        degree, fitting = sollya(fit + 'print("result", n);')
        try:
            bound, seconds = sollya(fit + PROOF)
            proof = [f"{bound:.1e}", f"{seconds:.1f} s", times(seconds / built.seconds)]
        except subprocess.TimeoutExpired:
            proof = ["none", f"stopped at {SECONDS} s", f"over {times(SECONDS / built.seconds)}"]
        ours = [built.report.degree, f"{built.report.bound:.1e}", f"{built.seconds:.2f} s"]
        yield [f"{name} on ±{end}", *ours, int(degree), f"{fitting:.1f} s", *proof]


def main() -> None:
    if not shutil.which("sollya"):
        print("\nSollya is not installed, so the comparison with it is skipped (Debian: apt install sollya).")
        return
    header = ["At 1e-12", "Degree", "Bound", "Fit and proof", "Sollya's degree", "Fit", "Bound", "Fit and proof"]
    table("Minimax polynomials beside Sollya", [*header, "Speed"], rows())
