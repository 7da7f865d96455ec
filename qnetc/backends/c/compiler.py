"""From C text to a shared library, by the system's compiler or by Zig's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from qnetc.errors import InputError

# The printer fuses what it may, and the compiler must fuse nothing more.
FLAGS = ("-std=gnu99", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared")
_HINT = "install gcc or clang, or: pip install ziglang"


@dataclass(frozen=True)
class Unit:
    text: str
    flags: tuple[str, ...]  # besides FLAGS


def find_compiler() -> list[str]:
    if system := shutil.which("cc"):
        return [system]
    if find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s"]
    raise InputError("a kernel needs a C compiler, and there is no cc on the PATH", hint=_HINT)


def compile_library(text: str, flags: Sequence[str], folder: Path) -> Path:
    """The files go into `folder`."""
    source, library = folder / "kernel.c", folder / "kernel.so"
    source.write_text(text, "utf-8")
    _run_compiler(*flags, source, "-o", library)
    return library


def link_library(units: Sequence[Unit], folder: Path) -> Path:
    """From units that are compiled apart. It exports only what they mark as visible. The files go into `folder`."""
    flags = [*(flag for flag in FLAGS if flag != "-shared"), "-fvisibility=hidden", "-c"]

    def compiled(number: int, unit: Unit) -> Path:
        (source := folder / f"unit{number}.c").write_text(unit.text, "utf-8")
        _run_compiler(*flags, *unit.flags, source, "-o", source.with_suffix(".o"))
        return source.with_suffix(".o")

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compiled, range(len(units)), units))
    _run_compiler(*FLAGS, *objects, "-o", library := folder / "kernels.so")
    return library


def _run_compiler(*arguments: str | Path) -> None:
    command = find_compiler()
    try:
        subprocess.run([*command, *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", b"").decode(errors="replace").strip()[:1000] or error
        raise InputError(f"the C compiler {command[0]} failed: {said}", hint=_HINT) from None
