"""Whole commands, imports included, beside a Python that only imports the libraries that every command needs."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import race, table

EXAMPLES = Path(__file__).parent.parent / "examples"


def python(*arguments: object) -> partial[object]:
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def rows(model: Path) -> Iterator[list[str]]:
    imports = python("-c", "import flint, numpy, onnx, onnxruntime")
    yield ["`--help`", f"{race(python('-m', 'qnetc', '--help'))[0]:.2f} s", "", ""]
    for name in ("poly", "lgamma", "plate", "call_option"):
        build = python("-m", "qnetc", "build", EXAMPLES / f"{name}.yaml", "-o", model)
        yield [f"`{name}.yaml`", *(f"{t:.2f} s" for t in race(build, python("-m", "qnetc", "verify", model), imports))]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table("Whole commands", ["Example", "`build`", "`verify`", "Imports alone"], rows(Path(folder, "model.onnx")))
