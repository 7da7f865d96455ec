"""From C text to a shared library, by the system's compiler or by Zig's."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from qnetc.errors import InputError
from qnetc.scratch import NO_ROOM, NoRoomError, scratch_folder

# The printer fuses what it may, and the compiler must fuse nothing more.
FLAGS = ("-std=gnu99", "-O2", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-shared")
_HINT = "install gcc or clang, or: pip install ziglang"
_TRIAL = "#include <stdint.h>\n#include <string.h>\nint32_t trial(void) { return 0; }\n"

# What compilers say for each of NO_ROOM. They remove the file that did not fit, so their words are all that is left.
_WORDS_FOR_NO_ROOM = (
    ("no space left", "nospaceleft"),
    ("quota exceeded", "diskquota"),
    ("file too large", "file size limit", "filetoobig"),
)


@dataclass(frozen=True)
class Unit:
    text: str
    flags: tuple[str, ...]  # besides FLAGS


@dataclass(frozen=True)
class Compiler:
    name: str
    command: tuple[str, ...]

    def make(self, output: Path, *arguments: str | Path) -> Path:
        """Raises OSError if it has no room. Its own temporary files lie beside `output`, and go with that folder."""
        settings = os.environ | {"TMPDIR": str(output.parent), "LC_ALL": "C"}
        try:
            subprocess.run([*self.command, *arguments, "-o", output], capture_output=True, check=True, env=settings)
        except (OSError, subprocess.CalledProcessError) as error:
            said = getattr(error, "stderr", b"").decode(errors="replace").strip() or str(error)
            for number, words in zip(NO_ROOM, _WORDS_FOR_NO_ROOM, strict=True):
                if any(word in said.lower() for word in words):
                    if self.name == "ziglang":  # it works in a cache of its own
                        cause = f"Zig's cache or the folder {output.parents[1]} is full: {os.strerror(number)}"
                        raise NoRoomError(cause, hint="make room, or set ZIG_GLOBAL_CACHE_DIR and TMPDIR") from None
                    raise OSError(number, os.strerror(number)) from None
            raise InputError(f"the C compiler {self.name} failed: {said[:1000]}") from None
        if not output.exists():
            raise InputError(f"the C compiler {self.name} failed: it wrote no file")
        return output


def find_compiler() -> None:
    """Before long work: some compiler makes a library."""
    with scratch_folder() as folder:
        compile_library(_TRIAL, FLAGS, folder)


def compile_library(text: str, flags: Sequence[str], folder: Path) -> Path:
    """The files go into `folder`."""
    (source := folder / "kernel.c").write_text(text, "utf-8")
    return _by_any_compiler(lambda compiler: compiler.make(folder / "kernel.so", *flags, source))


def link_library(units: Sequence[Unit], folder: Path) -> Path:
    """From units that are compiled apart. It exports only what they mark as visible. The files go into `folder`."""
    flags = [*(flag for flag in FLAGS if flag != "-shared"), "-fvisibility=hidden", "-c"]

    def linked(compiler: Compiler) -> Path:
        def compiled(number: int, unit: Unit) -> Path:
            (source := folder / f"unit{number}.c").write_text(unit.text, "utf-8")
            return compiler.make(source.with_suffix(".o"), *flags, *unit.flags, source)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(compiled, range(len(units)), units))
        return compiler.make(folder / "kernels.so", *FLAGS, *objects)

    return _by_any_compiler(linked)


def _by_any_compiler(job: Callable[[Compiler], Path]) -> Path:
    """A `cc` may be there and not work, as on macOS without its developer tools. Zig then has its turn."""
    compilers, failures = list[Compiler](), list[str]()
    if system := shutil.which("cc"):
        compilers.append(Compiler(system, (system,)))
    if find_spec("ziglang"):
        compilers.append(Compiler("ziglang", (sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline", "-s")))
    for compiler in compilers:
        try:
            return job(compiler)
        except InputError as error:
            failures.append(error.cause)
    raise InputError("\n".join(failures) or "a kernel needs a C compiler, and there is no cc on the PATH", hint=_HINT)
