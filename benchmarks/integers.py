"""Q15 functions beside the usual interpolated table: their bytes, and their instructions on an emulated Cortex-M0."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import qnetc
from benchmarks.measure import race, table, times

BOARD = Path(__file__).parents[1] / "examples" / "firmware"
CODES = np.arange(-32768, 32768)
TARGETS: dict[str, tuple[str, Callable[[np.ndarray], np.ndarray]]] = {
    "sine": ("32767*sin(pi*x/32768)", lambda x: 32767 * np.sin(np.pi * x / 32768)),
    "tanh": ("32767*tanh(x/4096)", lambda x: 32767 * np.tanh(x / 4096)),
}
_TABLE = """\
#include <stdint.h>
static const int16_t entries[513] = {{{}}};
int16_t qnetc_f(int16_t x) {{
    const int16_t *at = entries + ((x + 32768) >> 7);
    return (int16_t)(at[0] + (((at[1] - at[0]) * (x & 127) + 64) >> 7));
}}
"""
_NOTHING = "{0} qnetc_f({0} x) {{ return x; }}\n"
_STEP, _TICK = 7, 62.5  # under -icount an instruction takes 1 ns, and the timer counts at 16 MHz
_COUNTING = """\
#include "board.h"
#define TIMER(offset) (*(volatile uint32_t *)(0x40008000 + (offset)))
{0} qnetc_f({0});
int main(void) {{
    TIMER(0x508) = 3, TIMER(0x510) = 0, TIMER(0) = 1; /* 32 bits, no prescaler, start */
    for (int32_t x = -32768; x < 32768; x += {1}) qnetc_f(({0})x);
    TIMER(0x40) = 1;
    say_number((int32_t)TIMER(0x540));
    return 0;
}}
"""


def _run(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True, stdin=subprocess.DEVNULL)
    return done.stdout + done.stderr


def on_cortex_m0(folder: Path, source: str, number: str) -> tuple[float, int, int]:
    """The mean instructions of a call, beyond those of one that does nothing; the bytes of constants, and of code."""
    compiler = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-Os", "-ffreestanding", "-nostdlib", f"-I{BOARD}"]
    (folder / "main.c").write_text(_COUNTING.format(number, _STEP))
    ticks = []
    for text in ("#include <stdint.h>\n" + _NOTHING.format(number), source):
        (folder / "timed.c").write_text(text)
        _run(folder, *compiler, "-c", "timed.c")
        _run(folder, *compiler, "-T", BOARD / "microbit.ld", "main.c", BOARD / "board.c", "timed.o", "-lgcc")
        board = ["-M", "microbit", "-nographic", "-semihosting", "-icount", "shift=0"]
        ticks.append(int(_run(folder, "qemu-system-arm", *board, "-kernel", "a.out")))
    rows = (line.split() for line in _run(folder, "arm-none-eabi-size", "-A", "timed.o").splitlines()[2:])
    sizes = {row[0]: int(row[1]) for row in rows if row}
    return (ticks[1] - ticks[0]) * _TICK / len(CODES[::_STEP]), sizes[".rodata"], sizes[".text"]


def exported(folder: Path, spec: dict[str, object]) -> tuple[qnetc.Model, str, float]:
    start = time.perf_counter()
    model = qnetc.build(
        {"name": "f", "domain": {"x": [-32768, 32767]}, "limit": {"bytes": 513}, **spec}, folder / "f.onnx"
    )
    seconds = time.perf_counter() - start
    _run(folder, sys.executable, "-m", "qnetc", "export", "f.onnx")
    return model, (folder / "f.c").read_text(), seconds


def rows(folder: Path) -> Iterator[list[str]]:
    for name, (formula, truth) in TARGETS.items():
        entries, f = np.rint(truth(np.arange(-32768, 32769, 128))).astype(int), truth(CODES)
        cell, offset = np.divmod(CODES + 32768, 128)
        error = float(np.abs(entries[cell] + (np.diff(entries)[cell] * offset + 64 >> 7) - f).max())
        contenders = [("513 entries, interpolated", error, _TABLE.format(", ".join(map(str, entries))), "int16_t", "")]
        for label, dtype in (("qnetc, int16", "int16"), ("qnetc, float32", "float32")):
            model, source, seconds = exported(folder, {"function": formula, "dtype": dtype, "tolerance": error})
            number = "float" if dtype == "float32" else "int16_t"
            contenders.append((label, float(np.abs(model(CODES) - f).max()), source, number, f"{seconds:.1f} s"))
        for label, error, source, number, built in contenders:
            instructions, constants, code = on_cortex_m0(folder, source, number)
            yield [name, label, f"{error:.2f}", f"{constants:,}", f"{code:,}", f"{instructions:.0f}", built]


def on_this_machine() -> Iterator[list[str]]:
    x = np.random.default_rng(0).permutation(CODES).astype(np.int16)
    for name, (formula, truth) in TARGETS.items():
        model = qnetc.build({"function": formula, "domain": {"x": [-32768, 32767]}, "dtype": "int16"})
        kernel, plain = qnetc.kernel(model), np.roll(np.rint(truth(CODES)).astype(np.int16), 32768)
        own, graph, taken = race(partial(kernel, x), partial(model, x), partial(plain.take, x.view(np.uint16)))
        yield [name, f"{own / len(x) * 1e9:.2f}", times(graph / own), times(taken / own)]


def main() -> None:
    with TemporaryDirectory() as folder:
        header = ["Function", "Written as", "Error", "Bytes of constants", "Of code", "Instructions a call", "Build"]
        table("Q15 on a Cortex-M0", header, rows(Path(folder)))
    header = ["Function", "Kernel, ns a point", "Speed over its graph", "Over `take` from 65,536 entries"]
    table("Q15 on this machine", header, on_this_machine())
