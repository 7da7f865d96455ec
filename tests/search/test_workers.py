"""Long proofs run in worker processes, which must change nothing but the time."""

import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

import numpy as np
import pytest

import qnetc
from qnetc.core.progress import OutOfTimeError, heard_by, within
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


def test_nobody_waits_for_a_busy_worker(two_cores):
    def die_or_work(k):
        return os.kill(os.getpid(), signal.SIGKILL) if k == 2 else k and signal.pause()

    with pytest.raises(MemoryError, match="killed"):
        workers.map_on_all_cores(die_or_work, range(3), "")
    with pytest.raises(OutOfTimeError), within(0.1):
        workers.map_on_all_cores(lambda k: k and signal.pause(), range(3), "")


def test_a_worker_may_die_halfway_through_its_result(two_cores):
    def work(k):
        if k:
            Connection._send = lambda pipe, data: (os.write(pipe.fileno(), data[:6]), os._exit(1))
        return bytes(1000)

    with pytest.raises(MemoryError, match="killed"):
        workers.map_on_all_cores(work, range(3), "")


def test_two_ctrl_cs_end_a_script_and_its_workers():
    script = """
import os, signal, time
from qnetc.search import workers
signal.signal(signal.SIGINT, signal.default_int_handler)
workers._SECONDS_WORTH_WORKERS, workers.usable_cores = -1, lambda: 2
def work(k):
    if k == 2:
        for _ in range(2):
            os.killpg(0, signal.SIGINT)
            time.sleep(0.001)
    return k and time.sleep(100)
workers.map_on_all_cores(work, range(9), "")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, start_new_session=True, timeout=60)
    assert done.returncode and b"KeyboardInterrupt" in done.stderr  # and stderr is closed, so no worker is left
