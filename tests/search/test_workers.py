"""Long proofs run in worker processes, which must change nothing but the time."""

import multiprocessing
import os
import sys

import numpy as np
import pytest

import qnetc
from qnetc.core.progress import OutOfTimeError, heard_by
from qnetc.search import workers

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_WORTH_WORKERS", -1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    yield
    assert not multiprocessing.active_children()


def test_results_keep_their_order(two_cores):
    numbers, processes = zip(*workers.map_on_all_cores(lambda k: (k, os.getpid()), range(20), ""), strict=True)
    assert numbers == tuple(range(20)) and os.getpid() not in processes[1:]


def test_a_model_is_the_same_on_one_core(two_cores, monkeypatch):
    values = np.random.default_rng(0).normal(size=(200, 200))
    spec = {"samples": values, "axes": dict.fromkeys("xz", {"from": 0, "to": 1}), "tolerance": 1e-4}
    shared = qnetc.build(spec).onnx
    monkeypatch.setattr(workers, "usable_cores", lambda: 1)
    assert qnetc.build(spec).onnx == shared


def test_a_failure_or_the_time_limit_ends_the_workers(two_cores):
    def stop(text):
        if "%" in text:
            raise OutOfTimeError

    with pytest.raises(ZeroDivisionError):
        workers.map_on_all_cores(lambda k: 1 / (k - 5), range(20), "")
    with pytest.raises(MemoryError):
        workers.map_on_all_cores(lambda k: k and os._exit(1), range(20), "")
    with pytest.raises(OutOfTimeError), heard_by(stop):
        workers.map_on_all_cores(abs, range(20), "")
