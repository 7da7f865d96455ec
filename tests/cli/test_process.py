"""Failing streams, Ctrl-C and time limits."""

import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import qnetc
from qnetc.cli.interrupts import Interrupts
from qnetc.cli.process import with_safe_streams
from qnetc.commands import build

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and signals")
SQUARE = "polynomial: x^2\ndomain: {x: [0, 1]}\n"


def status_and_errors(*arguments, **streams):
    streams = {"stderr": subprocess.PIPE} | streams
    done = subprocess.run([sys.executable, "-m", "qnetc", *arguments], text=True, **streams)
    return done.returncode, done.stderr


def test_a_full_stream_is_no_refutation():
    with open("/dev/full", "w") as full:
        said = "error: cannot write to stdout: No space left on device\n"
        assert status_and_errors("--help", stdout=full) == (2, said)
        assert status_and_errors("build", "--json", stdout=full, stderr=full)[0] == 2
        assert status_and_errors("--version", stdout=subprocess.DEVNULL, stderr=full)[0] == 0


def test_a_closed_stream_is_no_refutation():
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        assert status_and_errors("--help", stdout=pipe) == (2, "")
        assert status_and_errors("build", stderr=pipe)[0] == 2
    assert status_and_errors("--help", preexec_fn=lambda: os.close(1)) == (0, "")


def test_a_narrow_encoding_loses_no_result(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "latin-1"))
    assert with_safe_streams(lambda: print("π") or 0) == 0 and written.getvalue() == b"\\u03c0\n"


def test_a_second_ctrl_c_does_not_stop_the_cleaning_up():
    previous, cleaned = signal.signal(signal.SIGINT, signal.default_int_handler), False
    try:
        with pytest.raises(KeyboardInterrupt), Interrupts():
            try:
                signal.raise_signal(signal.SIGINT)
            finally:
                signal.raise_signal(signal.SIGINT)
                cleaned = True
    finally:
        signal.signal(signal.SIGINT, previous)
    assert cleaned


CTRL_C_AT = """
import atexit, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
moment = sys.argv.pop(1)

class Finalized:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def watch(event, arguments):
    if event == "import" and arguments[0] == moment:
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("initialization failed")  # as an extension does
    if event == "open" and arguments[0] == "s.yaml" and moment == "finalizer":
        Finalized()

sys.addaudithook(watch)
atexit.register(lambda: signal.raise_signal(signal.SIGINT))
from qnetc.cli import main
main()
"""


@pytest.mark.parametrize(("moment", "line"), [("click", "-h"), ("numpy", "build -"), ("finalizer", "build s.yaml")])
def test_ctrl_c_where_python_would_print_or_lose_it(moment, line, tmp_path, monkeypatch):
    """It comes again while Python exits. Standard input stays open, so a command that reads it must be woken."""
    (tmp_path / "s.yaml").write_text(SQUARE)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    arguments, pipe = [sys.executable, "-c", CTRL_C_AT, moment, *line.split()], subprocess.PIPE
    with subprocess.Popen(arguments, cwd=tmp_path, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        assert process.wait(120) == 130 and process.stderr.read().strip() in ("", "interrupted")
    assert not list(tmp_path.glob("*qnetc*")) + list(tmp_path.glob("tmp*"))


def test_a_build_past_its_time_limit_is_undecided(command):
    Path("s.yaml").write_text(SQUARE)
    status, said, _ = command("build", "s.yaml", "--time-limit", "0", "--json")
    assert (status, said["verdict"]) == (3, "undecided") and "time limit" in said["message"]
    assert not Path("s.onnx").exists()
    assert qnetc.build("s.yaml", time_limit=600).onnx == qnetc.build("s.yaml").onnx


@pytest.mark.parametrize("limit", [-1, float("nan"), "1"])
def test_a_time_limit_is_a_number_of_seconds(limit):
    with pytest.raises(qnetc.QnetcError, match="number of seconds"):
        qnetc.build({}, time_limit=limit)


def fail_late(*_):
    time.sleep(0.01)
    raise qnetc.errors.UnmetError("the proof was cut short")


@pytest.mark.parametrize("work", [lambda *_: signal.pause(), fail_late], ids=["never looks at the clock", "cut short"])
def test_the_time_limit_holds_from_python(monkeypatch, work):
    monkeypatch.setattr(build, "compile_spec", work)
    with pytest.raises(qnetc.QnetcError, match="time limit") as caught:
        qnetc.build({"polynomial": "x", "domain": {"x": [0, 1]}}, time_limit=0)
    assert caught.value.status == 3


@pytest.mark.parametrize("line", ["build s.yaml", "compare s.yaml"])
def test_a_full_temporary_folder_is_not_blamed_on_the_model(line, tmp_path):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    (tmp_path / "s.yaml").write_text(SQUARE)
    settings = os.environ | {"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}
    status, said = status_and_errors(*line.split(), cwd=tmp_path, env=settings, preexec_fn=limit)
    assert status == 2 and f"the temporary folder {tmp_path} is full" in said and os.listdir(tmp_path) == ["s.yaml"]
