import io
import math
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("tolerance", ["1e-4", "abs=1e-4,rel=1e-5", "{abs: 1e-4}"])
def test_a_build_in_one_line(command, tolerance):
    line = ["--function", "x*sin(y)", "--domain", "x=0:2", "--domain", "y = -pi:pi", "--tolerance", tolerance]
    status, report, _ = command("build", *line, "-o", "wave.onnx", "--json")
    assert (status, report["name"]) == (0, "wave")
    assert abs(command("run", "wave.onnx", "2,-3", "--json")[1]["values"][0][0] - 2 * math.sin(-3)) <= 1.1e-4


def test_a_spec_from_standard_input_finds_its_samples_in_the_working_folder(command, monkeypatch):
    Path("t.csv").write_text("x,y\n0,1\n1,3\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("samples: t.csv\r\n".encode("utf-16"))))
    assert command("build", "-")[0] == 0
    assert command("run", "model.onnx", "0.5", "--json")[1]["values"] == [[pytest.approx(2)]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "give a SPEC"),
        ("s.yaml --tolerance 1", "one or the other"),
        ("--function x", "needs a domain"),
        ("--function x --domain x=0..1", "x=-4:4"),
        ("--function x --domain x=0:1 --domain x=0:2", "duplicate"),
        ("--function x+y --domain x=0:1", "'y'"),
        ("--function x --domain x=0:1 --tolerance relative=1", "unknown key"),
        ("--function x --domain x=0:1 --tolerance -1", "negative"),
        ("--function x --domain x=0:1 --tolerance 1,5", "--tolerance"),
    ],
)
def test_a_bad_line_is_explained(command, line, cause):
    status, _, err = command("build", *line.split())
    assert status == 2 and cause in err and not list(Path().iterdir())
