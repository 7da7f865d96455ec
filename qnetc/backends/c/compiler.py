"""From C text to a shared library, by the system's compiler or by Zig's."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from qnetc.errors import InputError

# The printer fuses what it may, and the compiler must fuse nothing more.
FLAGS = ("-std=gnu99", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared")
_HINT = "install gcc or clang, or: pip install ziglang"


def find_compiler() -> list[str]:
    if system := shutil.which("cc"):
        return [system]
    if find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s"]
    raise InputError("a kernel needs a C compiler, and there is no cc on the PATH", hint=_HINT)


def compile_library(text: str, flags: Sequence[str], folder: Path) -> Path:
    """The files go into `folder`."""
    command, source, library = find_compiler(), folder / "kernel.c", folder / "kernel.so"
    source.write_text(text, "utf-8")
    try:
        subprocess.run([*command, *flags, source, "-o", library], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        said = getattr(error, "stderr", b"").decode(errors="replace").strip()[:1000] or error
        raise InputError(f"the C compiler {command[0]} failed: {said}", hint=_HINT) from None
    return library
