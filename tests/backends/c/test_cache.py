import os
import shutil
import subprocess
import sys

import pytest

from qnetc.backends.c import cache, compiler
from qnetc.backends.c.compiler import FLAGS
from qnetc.core.notes import collecting_notes
from qnetc.errors import InputError
from qnetc.scratch import NoRoomError

TEXT = "int answer(void) { return 42; }"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def start_process():
    code = f"from qnetc.backends.c.cache import library_of; print(library_of({TEXT!r}, {FLAGS}).answer())"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def test_a_cached_kernel_needs_no_compiler(home, monkeypatch):
    cache.library_of(TEXT, FLAGS)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(compiler, "find_spec", lambda name: None)
    assert cache.library_of(TEXT, FLAGS).answer() == 42
    with pytest.raises(InputError, match="needs a C compiler.*\n.*ziglang"):
        cache.library_of(TEXT + " ", FLAGS)


@pytest.mark.parametrize("damage", [lambda b: b[:500], lambda b: b.replace(b"\x2a\0\0\0", b"\x2b\0\0\0") + b"."])
def test_processes_share_the_cache_and_mend_a_damaged_entry(home, damage):
    assert [process.communicate()[0] for process in [start_process() for _ in range(3)]] == ["42\n"] * 3
    for entry in home.rglob("*.so"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert cache.library_of(TEXT, FLAGS).answer() == 42
    assert [path.suffix for path in home.glob("qnetc/kernels/*/*")] == [".so"]


def test_a_cache_that_cannot_be_written_only_costs_time(home):
    (home / "qnetc").write_text("a file in place of the folder")
    assert cache.library_of(TEXT, FLAGS).answer() == 42


def test_a_failing_compiler_is_quoted_and_leaves_nothing(home, monkeypatch):
    monkeypatch.setattr(compiler, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="(?s)compiler .* failed.*unfit"):
        cache.library_of("#error unfit", FLAGS)
    assert not list(home.glob("qnetc/kernels/*/*"))


@pytest.fixture
def as_cc(tmp_path, monkeypatch):
    """Puts a shell script first on the PATH. In it, $REAL is the compiler that it hides."""
    monkeypatch.setenv("REAL", shutil.which("cc"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def install(script):
        (tmp_path / "cc").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "cc").chmod(0o755)

    return install


@pytest.mark.parametrize("script", ["echo 'xcrun: error: invalid active developer path' >&2; exit 1", "exit 0"])
def test_a_cc_that_does_not_work_hides_no_zig(home, as_cc, monkeypatch, script):
    """Zig takes long to fill an empty cache, so a module of its name hands the work to the real cc."""
    as_cc(script)
    (home / "ziglang.py").write_text("import os, sys\nos.execv(cc := os.environ['REAL'], [cc, *sys.argv[4:]])")
    monkeypatch.setenv("PYTHONPATH", str(home))
    monkeypatch.setattr(compiler, "find_spec", lambda name: True)
    assert cache.library_of(TEXT, FLAGS).answer() == 42
    assert compiler.link_library([compiler.Unit(TEXT, ())], home).exists()
    monkeypatch.setattr(compiler, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="cc failed.*\n.*pip install ziglang"):
        compiler.find_compiler()


def test_a_full_cache_is_named_and_only_costs_time(home, as_cc):
    as_cc(
        'case "$*" in */kernels/*) echo "ld: final link failed: No space left on device" >&2; exit 1;; esac\n$REAL "$@"'
    )
    with collecting_notes() as notes:
        assert cache.library_of(TEXT, FLAGS).answer() == 42
    assert notes == [f"the cache {home}/qnetc/kernels is full, so the kernel is not kept"]


def test_the_compiler_is_not_blamed_for_a_lack_of_room(home, as_cc):
    as_cc('ulimit -f 4; $REAL "$@"')
    with pytest.raises(NoRoomError, match="the cache .* is full, and the temporary folder .* is full: File too large"):
        cache.library_of(TEXT, FLAGS)
    assert not list(home.glob("qnetc/kernels/*"))
