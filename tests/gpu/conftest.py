"""Most tests here run twice: against the doubles, and on a real GPU if there is one."""

import importlib
import os
import sys

import pytest
from gpu.doubles import cupy_over_numpy, double_driver

from qnetc.artifact.origin import KNOWN
from qnetc.backends.c.launcher import require_gpu
from qnetc.errors import InputError


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """`make test-gpu` must not pass by skipping."""
    report = yield
    if report.skipped and os.environ.get("QNETC_REQUIRE_GPU"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def doubles_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("doubles")


def _forget_gpus():
    for kernel in KNOWN.values():
        for compiled in (*kernel._for_cuda.values(), *kernel._compiled.values()):
            compiled._launchers.clear()


@pytest.fixture
def double(doubles_folder):
    _forget_gpus()
    with double_driver(doubles_folder) as driver:
        driver.launches = driver.dense_launches = driver.is_capturing = driver.last_blocks = 0
        driver.calls_until_failure, driver.devices = -1, 2
        yield driver
        driver.require_tidy()
    _forget_gpus()


@pytest.fixture
def real_gpu():
    try:
        require_gpu()
    except InputError as error:
        pytest.skip(f"no GPU to run on: {error.cause}")


@pytest.fixture(params=["double", "real_gpu"])
def gpu(request):
    """The double's driver, or None."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def cupy(gpu, monkeypatch):
    module = cupy_over_numpy(gpu) if gpu else pytest.importorskip("cupy")
    monkeypatch.setitem(sys.modules, "cupy", module)
    monkeypatch.setattr(importlib.import_module("qnetc.artifact.adapters.for_cupy"), "cupy", module)
    return module
