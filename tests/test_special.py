"""`qnetc.special`. The interop tests try every function."""

import copy
import os
import pickle
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.special
from oracles.library import truth, wrong_answers

import qnetc
from qnetc import api, library, special
from qnetc.commands import kernel as stages
from qnetc.core.progress import announce, heard_by
from qnetc.display import showing_steps


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_function_is_right_on_every_kind_of_float(dtype):
    assert not wrong_answers("erf", special.erf, dtype, 4000)
    assert special.erf.astype(dtype).report.verdict == "proved"


def test_the_dtype_is_the_one_that_scipy_gives():
    arrays = [np.arange(3).astype(kind) for kind in (bool, "i1", "i8", "f2", "f4", ">f4", "f8")]
    for x in (*arrays, 0.5, 2, np.float32(0.5), [0.5, 1], [np.float32(0.5)], pd.Series(arrays[4]), arrays[4][::2]):
        y, expected = special.erf(x), np.asarray(scipy.special.erf(x))
        assert y.dtype == expected.dtype
        np.testing.assert_allclose(y, expected, rtol=1e-6 if y.dtype == np.float32 else 1e-13)
    assert special.erf(x=arrays[4]).dtype == special.erf.astype(np.float32)(arrays[6]).dtype == np.float32
    assert special.erf.ctypes(0.5) == special.erf(0.5)
    with pytest.raises(qnetc.QnetcError, match="real numbers"):
        special.erf(1j)
    with pytest.raises(qnetc.QnetcError, match="computes in float64 and float32, not in float16"):
        special.erf.astype("f2")


def test_names():
    from qnetc.special import gammaln, k0e

    assert gammaln is special.lgamma and k0e is special.scaled_modified_bessel_k0
    assert {*library.NAMES, "psi", "j0"} <= set(dir(special))
    assert all(callable(getattr(special, name)) for name in dir(special))
    assert (repr(gammaln), gammaln.__name__) == ("<qnetc.Kernel special.lgamma>", "lgamma")
    with pytest.raises(AttributeError, match="no attribute 'gamaln'; did you mean 'gammaln'"):
        _ = special.gamaln


def test_another_name_means_the_same_function_as_in_scipy():
    x = np.array([0.5, 3])
    for other, name in library.OTHER_NAMES.items():
        known = getattr(scipy.special, other, None) or {"sigmoid": scipy.special.expit, "arctan": np.arctan}.get(other)
        assert np.array_equal(known(x) if known else truth(other, x), truth(name, x)), other


def test_polygamma_takes_one_order_or_an_array_of_them():
    x = np.ma.masked_array(np.float32([0.25, 3, 70]), [0, 1, 0])
    y = special.polygamma([[2], [0]], x)
    assert y.dtype == np.float32 and y.mask.tolist() == [[False, True, False]] * 2
    np.testing.assert_allclose(y.data[:, ::2], scipy.special.polygamma([[2], [0]], [0.25, 70]), rtol=1e-6)
    assert np.array_equal(special.polygamma(2, x.data)[::2], y[0, ::2])
    for n in (-1, 9, 1.5, "2", [1, 99]):
        with pytest.raises(qnetc.QnetcError, match="whole orders 0 to 8"):
            special.polygamma(n, x)


def test_a_pickle_holds_only_the_name():
    expected = special.erf(0.5)
    assert len(pickle.dumps(special.erf)) < 300
    assert pickle.loads(pickle.dumps(special.erf))(0.5) == copy.deepcopy(special.erf)(0.5) == expected


def test_threads_that_start_together_build_once_and_in_silence(monkeypatch, capfd):
    built, build = [], stages.compiled_spec
    monkeypatch.setattr(stages, "compiled_spec", lambda spec, how: (built.append(spec["name"]), build(spec, how))[1])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(special.logit, np.float32([0.125, 0.25, 0.5, 0.75])))
    np.testing.assert_allclose(results, np.log([1 / 7, 1 / 3, 1, 3]), rtol=1e-6)
    assert built == ["logit"] and capfd.readouterr() == ("", "")


def test_a_second_process_loads_no_compiler():
    expected = special.erf(0.5)
    code = "import sys, qnetc; print(qnetc.special.erf([0.5])[0], *{name.split('.')[0] for name in sys.modules})"
    value, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert float(value) == expected
    assert not {"onnx", "onnxruntime", "flint", "sympy", "scipy", "torch", "jax"} & set(modules)


def test_a_first_use_says_what_it_does():
    with heard_by((steps := []).append):
        special.atan(np.float32(1))
    assert "first use of qnetc.special.atan in float32: enclosing the target" in steps


def test_steps_are_shown_on_a_terminal(monkeypatch):
    screen, terminal = pty.openpty()
    with open(screen, "rb", 0) as reader, open(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        monkeypatch.setenv("TERM", "xterm")
        with showing_steps():
            announce("a step")
        os.write(terminal, b"the end")
        shown = b""
        while not shown.endswith(b"the end"):
            shown += reader.read(4096)
    assert b"a step" in shown


@pytest.fixture
def shown(monkeypatch):
    """The texts of a line in a notebook."""
    shown = []
    line = SimpleNamespace(update=lambda content, raw: shown.append(content["text/plain"]))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: line))
    return shown


def test_steps_are_shown_in_a_notebook_and_then_cleared(shown):
    with showing_steps():
        announce("a step")
    assert shown == ["a step", ""]


@pytest.mark.parametrize("command", ["build", "kernel"])
@pytest.mark.parametrize("quiet", [0, 1000])
def test_only_a_long_build_shows_its_steps(shown, monkeypatch, command, quiet):
    monkeypatch.setattr(api, "QUIET_SECONDS", quiet)
    getattr(api, command)({"function": "exp(x)", "domain": {"x": [0, 1]}, "tolerance": 1e-3})
    assert shown == [] if quiet else shown[0].endswith("enclosing the target") and shown[-1] == ""
