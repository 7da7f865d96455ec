"""Make each inequality of the checker too small in turn, on a copy of the package, and require a test to fail."""

import argparse
import importlib
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from mutants import MUTANTS, UNKILLABLE

ROOT = Path(__file__).parents[2]
_SLOW_IMPORTS = "flint mpmath onnx onnxruntime ruamel.yaml scipy.interpolate scipy.optimize scipy.sparse sympy"
_MOST_SECONDS = 300  # for one mutant, which may loop forever


def _test(folder, selection):
    """In a forked process, which has the libraries loaded but not the package."""
    os.chdir(folder)
    os.dup2(os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = False
    if not Path(importlib.import_module("qnetc").__file__).is_relative_to(folder):
        raise SystemExit(pytest.ExitCode.INTERNAL_ERROR)
    sys.exit(pytest.main([*selection, "-x", "-q", "--tb=no", "--assert=plain"]))


def status_of(folder, selection, seconds=_MOST_SECONDS):
    process = multiprocessing.get_context("fork").Process(target=_test, args=(folder, selection))
    process.start()
    process.join(seconds)
    process.kill()
    return process.exitcode


def selection_of(tests):
    path, _, words = tests.partition(" ")
    return [f"tests/{path}.py", "-k", words]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", default="", metavar="TEXT", help="only mutants with TEXT in their file or source")
    text = parser.parse_args().k
    mutants = [mutant for mutant in MUTANTS if text in mutant[0] + mutant[2]]
    if not mutants:
        return 2
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in _SLOW_IMPORTS.split():
        importlib.import_module(name)
    with tempfile.TemporaryDirectory() as temporary:
        folder, survivors = Path(temporary).resolve(), 0
        for name in ("qnetc", "tests"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", folder)
        files = sorted({selection_of(tests)[0] for _, tests, _, _ in mutants})
        if status_of(folder, files, seconds=None) != pytest.ExitCode.OK:
            print(f"The tests fail with no mutant:\n{(folder / 'log').read_text()}")
            return 2
        for file, tests, old, new in mutants:
            path = folder / "qnetc" / file
            source = path.read_text()
            assert source.count(old) == 1, f"{file} does not hold this exactly once: {old}"
            _rewrite(path, source.replace(old, new))
            if (status := status_of(folder, selection_of(tests))) != pytest.ExitCode.TESTS_FAILED:
                survivors += 1
                print(f"{'SURVIVED' if status == 0 else f'STATUS {status}'} in {file}: {old}  ->  {new}", flush=True)
            _rewrite(path, source)
    print(f"{len(mutants) - survivors} of {len(mutants)} mutants killed; {len(UNKILLABLE)} listed as unkillable")
    return int(survivors > 0)


def _rewrite(path, source):
    compile(source, path, "exec")
    path.write_text(source)
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main())
