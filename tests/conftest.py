import json

import numpy as np
import pytest

from qnetc.cli import main


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run the command line in an empty folder. Gives the status, stdout (parsed under --json) and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return exit.value.code, json.loads(out) if "--json" in arguments else out, err

    return run


@pytest.fixture
def holds():
    """Assert that a model is within its tolerance, and its bound, of an independent truth at the given points."""

    def check(model, truth, *columns, absolute, relative=0.0):
        dtype = np.float64 if model.onnx.graph.input[0].type.tensor_type.elem_type == 11 else np.float32
        columns = [np.asarray(column, dtype) for column in columns]
        expected = np.asarray(truth(*(column.astype(float) for column in columns)), float)
        error = np.abs(model(*columns) - expected) - 4e-16 * np.abs(expected)  # the truth is rounded too
        assert (error <= absolute + relative * np.abs(expected)).all()
        assert error.max() <= model.report.bound
        assert model.report.tolerance_used <= 1

    return check


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Compiled kernels and built-in pieces stay out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
