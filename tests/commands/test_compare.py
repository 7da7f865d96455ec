"""`qnetc compare`."""

import json

import pytest

from qnetc.cli import main
from qnetc.commands import compare as comparison
from qnetc.readers import read_spec
from qnetc.synthesis.choice import METHODS
from qnetc.targets import Target

PRODUCT = "polynomial: x y\ndomain: {x: [0, 1], y: [0, 1]}\n"


def run(text, tmp_path, capsys, *options):
    (tmp_path / "spec.yaml").write_text(text)
    with pytest.raises(SystemExit) as stop:
        main(["compare", str(tmp_path / "spec.yaml"), *options])
    return stop.value.code, capsys.readouterr()


def test_every_method_is_measured_or_explained(tmp_path, capsys):
    status, said = run(PRODUCT + "tolerance: 0.05\nnorm: l1", tmp_path, capsys, "--json", "--lowering", "layers")
    result = json.loads(said.out)
    entries = {entry["method"]: entry for entry in result["methods"]}
    assert (status, result["verdict"]) == (0, "proved")
    assert sorted([*entries, *result["inapplicable"]]) == sorted(METHODS)
    assert "radial" in result["inapplicable"]["narrow"]
    for entry in entries.values():
        assert entry["bound"] <= 0.05
        assert min(entry[key] for key in ("neurons", "depth", "width", "weights", "bytes", "nanoseconds")) > 0
    assert entries["nested"]["neurons"] < entries["cosine"]["neurons"] < entries["boxes"]["neurons"]


def test_the_table_and_the_plot_keep_a_name_as_text(tmp_path, capsys):
    plot = tmp_path / "plot.svg"
    status, said = run(PRODUCT + "tolerance: 0.1\nname: '$\\bad{$ [red]'", tmp_path, capsys, "--plot", str(plot))
    assert status == 0 and plot.read_text().count("<svg") == 1
    assert "$\\bad{$ [red]" in said.out and "ns/row" in said.out
    assert "fewest neurons: 2 with multiplication" in said.out and "without (cosine)" in said.out


def test_when_nothing_is_proved_each_method_says_why(tmp_path, capsys):
    spec = "polynomial: x^3\ndomain: {x: [-1, 1]}\ntolerance: {rel: 1e-3}"
    status, said = run(spec, tmp_path, capsys, "--plot", str(tmp_path / "plot.png"))
    assert status == 1 and said.out.count("unmet: a relative tolerance alone") >= 5


def test_a_refusal_and_a_time_limit_are_entries():
    target = Target(read_spec({"function": "sin(x)", "domain": {"x": [0, 3]}, "tolerance": 1e-6}))
    refused, late = comparison.attempt(target, "bernstein", "fast", 600), comparison.attempt(target, "rbf", "fast", 0)
    assert refused.verdict == "refused" and "past the limit" in refused.message
    assert late.verdict == "undecided" and "time limit" in late.message


def test_a_bad_plot_name_is_bad_input(tmp_path, capsys):
    status, said = run(PRODUCT, tmp_path, capsys, "--plot", str(tmp_path / "plot.txt"))
    assert status == 2 and ".png" in said.err
