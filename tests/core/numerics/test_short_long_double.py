"""Apple silicon and Windows have no long double but the double. A fresh process is told the same of this machine."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
import numpy
numpy.longdouble = numpy.float64
import qnetc
from oracles.library import wrong_answers
from qnetc.core.numerics.formats import FORMATS
from qnetc.library import spec_of

assert FORMATS["float64"].is_cramped
for name in ("expm1", "log1p"):  # between them: overflow, a flat tail, the least floats, all decades, and a pole
    model = qnetc.build(spec_of(name, "float64"))
    assert model.report.verdict == "proved"
    assert not wrong_answers(name, model, "float64", 4000)

# A relative error of 1e-12 is seen in tiny values, and is not blamed on a right model.
for factor, verdict in (("1", "proved"), ("(1 + 1e-12)", "refuted")):
    box = {"domain": {"x": [1e-250, 2e-250]}, "tolerance": {"rel": 1e-13}, "dtype": "float64"}
    report = qnetc.verify(qnetc.build({"function": "sin(x)", **box}), {"function": f"sin(x)*{factor}", **box})
    assert report.verdict == verdict and (report.tolerance_used > 9) == (verdict == "refuted"), report
"""


def test_float64_pieces_are_proved_over_the_whole_range():
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n{SCRIPT}"
    run = subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]
