"""A minimax polynomial with its proof, beside Sollya's guessdegree, remez and supnorm."""

import shutil
import subprocess
import time

from benchmarks.measure import build_alone, table, times

SCRIPT = """
prec = 300; f = {name}(x); I = [-{end}; {end}];
n = sup(guessdegree(f, I, 1e-12, 1, 200));
p = remez(f, n, I);
print("result", n, sup(supnorm(p, f, I, absolute, 2^-10)));
quit;
"""


def main() -> None:
    if not shutil.which("sollya"):
        print("\nSollya is not installed, so the comparison with it is skipped (Debian: apt install sollya).")
        return
    rows = []
    for name, end in (("erf", 4), ("tanh", 5)):
        spec = {"function": f"{name}(x)", "domain": {"x": [-end, end]}, "tolerance": 1e-12}
        built = build_alone(spec | {"method": "factor", "dtype": "float64"})
        start = time.perf_counter()
        done = subprocess.run(["sollya"], input=SCRIPT.format(name=name, end=end), capture_output=True, text=True)
        seconds = time.perf_counter() - start
        _, degree, bound = next(line for line in done.stdout.splitlines() if line.startswith("result")).split()
        ours = [built.report.degree, f"{built.report.bound:.1e}", f"{built.seconds:.2f} s"]
        theirs = [degree, f"{float(bound):.1e}", f"{seconds:.1f} s"]
        rows.append([f"{name} on ±{end}", *ours, *theirs, times(seconds / built.seconds)])
    header = [
        "At 1e-12",
        "Degree",
        "Bound, with rounding",
        "Time",
        "Sollya's degree",
        "Bound, without",
        "Time",
        "Speed",
    ]
    table("Minimax polynomials beside Sollya", header, rows)
