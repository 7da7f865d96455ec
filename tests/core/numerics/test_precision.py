import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from flint import arb_series, ctx

from qnetc.core.numerics.precision import precision


def test_series_are_not_cut():
    with precision(64):
        assert arb_series([0, 1], prec=300).exp().prec == 300


def test_the_callers_settings_return_after_an_error():
    before = ctx.prec, ctx.cap
    with pytest.raises(ZeroDivisionError), precision(300), precision(400):
        raise ZeroDivisionError
    assert (ctx.prec, ctx.cap) == before


def test_each_thread_keeps_its_own_precision():
    def seen(bits):
        with precision(bits):
            time.sleep(0.002)  # the other threads run meanwhile
            return ctx.prec

    before, asked = (ctx.prec, ctx.cap), list(range(100, 132))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(seen, asked)) == asked
    assert (ctx.prec, ctx.cap) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_a_thread_of_its_parent():
    entered, leave = threading.Event(), threading.Event()

    def hold():
        with precision(100):
            entered.set()
            leave.wait()

    thread = threading.Thread(target=hold)
    child = multiprocessing.get_context("fork").Process(target=test_series_are_not_cut)
    thread.start()
    try:
        entered.wait()
        child.start()
        child.join(30)
        assert child.exitcode == 0
    finally:
        leave.set()
        thread.join()
        child.kill()
