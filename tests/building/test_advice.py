import re

import pytest

import qnetc
from qnetc.building.advice import hints
from qnetc.building.advice.obstacles import _has_step
from qnetc.commands.build import _target_met
from qnetc.core.progress import Meter, OutOfWorkError, metered_by
from qnetc.errors import QnetcError, UnmetError
from qnetc.readers import read_spec
from qnetc.search import workers
from qnetc.targets import Target

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
SINE = {"function": "sin(x)", "domain": {"x": [0, 3]}, "tolerance": 1e-9}


def refusal(spec):
    with pytest.raises(QnetcError) as caught:
        qnetc.build(spec)
    return caught.value


def tried(draft, spec=SINE, **figures):
    return hints.tried_hint(UnmetError("", hint=draft, **figures), read_spec(spec), "fast", _target_met, 0)


def test_only_the_changes_that_build_are_kept():
    draft = "use method: auto, or use --lowering kernel; or use dtype: float64; narrow the domain"
    assert tried(draft) == "use dtype: float64; narrow the domain"


def test_the_first_figure_that_builds_is_the_one_offered():
    draft = "; or ".join(f"loosen the tolerance to {{abs: {size}}}" for size in ("1e-08", "1e-05", "0.001"))
    assert tried(draft) == "loosen the tolerance to {abs: 1e-05}"


def test_a_tolerance_as_large_as_the_target_is_not_offered():
    assert tried("loosen the tolerance", SINE | {"tolerance": 0.01}, excess=50) == ""


def test_a_spec_with_no_tolerance_is_not_told_to_loosen_it():
    assert tried("loosen the tolerance", SINE | {"tolerance": None}) == "give `tolerance: {abs: 1e-5, rel: 1e-5}`"


def test_a_change_that_takes_too_much_work_is_left_out(monkeypatch):
    assert "float64" in refusal(SINE).hint
    monkeypatch.setattr(hints, "_TRIAL_WORK", 10_000)
    monkeypatch.setattr(hints, "_MOST_MATCHED_WORK", 0)
    assert refusal(SINE).hint == ""


def test_the_work_of_a_build_is_the_same_on_any_number_of_cores(monkeypatch):
    spec, meters = read_spec({"function": "sin(x*y)", "domain": SQUARE, "tolerance": 1e-5}), []
    monkeypatch.setattr(workers, "_SECONDS_WORTH_WORKERS", 0)
    for cores in (1, 1, 2):  # the first build fills the caches
        monkeypatch.setattr(workers, "usable_cores", lambda cores=cores: cores)
        with metered_by(meter := Meter()):
            _target_met(spec, "fast")
        meters.append(meter.spent)
    assert meters[1] == meters[2]
    with metered_by(Meter(meters[1] / 2)), pytest.raises(OutOfWorkError):
        _target_met(spec, "fast")


@pytest.mark.parametrize("spec", [SINE, SINE | {"tolerance": 1e-6, "method": "bernstein"}])
def test_a_looser_tolerance_comes_with_a_figure_that_builds(spec):
    looser = re.search(r"loosen the tolerance to \{abs: (.*?)\}", refusal(spec).hint)[1]
    assert qnetc.build(spec | {"tolerance": looser}).report.bound <= float(looser) <= 1e-3


def test_plancks_law_is_offered_an_absolute_part_far_below_its_values():
    spec = {
        "function": "2*h*c^2/l^5/(exp(h*c/(l*k*T)) - 1)",
        "let": {"h": "6.62607015e-34", "c": 299792458, "k": "1.380649e-23"},
        "domain": {"l": [1e-7, 1e-4], "T": [300, 6000]},
        "tolerance": {"rel": 1e-3},
    }
    assert float(re.fullmatch(r"add an absolute part, such as abs: (\S+)", refusal(spec).hint)[1]) < 1e-15


def test_a_growing_target_is_offered_a_relative_part_and_no_huge_absolute_one():
    spec = {"function": "exp(x)", "domain": {"x": [0, 60]}, "tolerance": 1e-6}
    assert refusal(spec).hint == "add a relative part, such as rel: 1e-06"


@pytest.mark.parametrize(
    ("target", "jumps"),
    [
        ({"function": "abs(x + y) + 1", "domain": SQUARE}, False),
        ({"radial": "Max(r, 0.5)", "dimension": 3, "domain": {"r": [0, 1]}}, False),
        ({"radial": "where(r < 0.5, 1, 2)", "dimension": 3, "domain": {"r": [0, 1]}}, True),
    ],
)
def test_only_a_target_that_jumps_is_said_to(target, jumps):
    assert ("jumps" in refusal(target | {"tolerance": {"rel": 7e-8}}).cause) == jumps


@pytest.mark.parametrize(
    ("formula", "is_step"),
    [("sqrt(abs(x))", False), ("cbrt(x)", False), ("sin(x)/x", False), ("x/abs(x)", True), ("atan(1/x)", True)],
)
def test_a_root_is_no_step(formula, is_step):
    assert _has_step(Target(read_spec({"function": formula, "domain": {"x": [-1, 2]}})).atlas) == is_step
