import subprocess
import sys

import pytest

from qnetc.backends.c import cache, compiler
from qnetc.backends.c.compiler import FLAGS
from qnetc.errors import InputError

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


def test_a_failing_compiler_is_quoted_and_leaves_nothing(home):
    with pytest.raises(InputError, match="(?s)compiler .* failed.*unfit"):
        cache.library_of("#error unfit", FLAGS)
    assert not list(home.glob("qnetc/kernels/*/*"))
