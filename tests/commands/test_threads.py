"""Commands in several threads share the settings of one process."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import ctx
from threadpoolctl import threadpool_info

import qnetc
from qnetc.core.numerics.precision import precision
from qnetc.search.workers import usable_cores

SPECS = [{"function": "erf(x)*sin(x)", "domain": {"x": [-1, top]}, "tolerance": 1e-3} for top in (1, 2, 3)]


def settings():
    return ctx.prec, ctx.cap, threadpool_info(), list(warnings.filters)


def test_neither_threads_nor_the_callers_precision_change_the_bytes(monkeypatch):
    alone = [qnetc.build(spec).onnx for spec in SPECS]
    monkeypatch.setattr(ctx, "prec", 12)
    monkeypatch.setattr(ctx, "cap", 3)
    before = settings()
    with ThreadPoolExecutor(3) as pool:
        assert [model.onnx for model in pool.map(qnetc.build, SPECS)] == alone
    assert settings() == before


def test_the_wait_for_a_turn_has_the_time_limit():
    with ThreadPoolExecutor(1) as pool, precision(64), pytest.raises(qnetc.QnetcError, match="time limit"):
        pool.submit(qnetc.build, SPECS[0], time_limit=0).result(60)


def test_only_the_main_thread_forks():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(usable_cores).result() == 1
