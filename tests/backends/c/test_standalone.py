import platform
import subprocess
from functools import partial

import numpy as np
import pytest
from oracles.exported import WARNINGS, compile_in, exported, write_source
from oracles.programs import awkward_numbers, check_bits, check_branches, check_random_program
from oracles.sketch import Sketch

from qnetc.backends.c import standalone
from qnetc.backends.c.instruction_sets import supported
from qnetc.backends.c.literals import in_decimal, real_literal
from qnetc.backends.c.user_text import comment, identifier

SANITIZED = ["cc", "-std=c99", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_random_programs_give_the_exact_bits_under_sanitizers(dtype, tmp_path):
    runner = partial(exported, folder=tmp_path, compiler=[*SANITIZED, "-DQNETC_NO_SIMD"])
    check_random_program(0, dtype, runner, fuses=platform.machine() in ("aarch64", "arm64"))


def test_leaving_out_branches_changes_no_bit(tmp_path):
    check_branches("float32", partial(exported, folder=tmp_path, compiler=["cc", "-O2", *supported()[0].flags]))


def test_the_top_bits_of_any_float_are_read_under_sanitizers(tmp_path):
    check_bits("float64", partial(exported, folder=tmp_path, compiler=[*SANITIZED, *supported()[0].flags]))


def test_a_long_program_in_parts_gives_the_same_bits(tmp_path, monkeypatch):
    monkeypatch.setattr(standalone, "_MOST_IN_ONE_FUNCTION", 0)
    monkeypatch.setattr(standalone, "_IN_A_PART", 7)
    check_random_program(1, "float32", partial(exported, folder=tmp_path), platform.machine() in ("aarch64", "arm64"))
    assert "part9(&kept" in (tmp_path / "f.c").read_text()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_compiler_reads_every_decimal_back_exactly(dtype, tmp_path):
    numbers = np.concatenate([awkward_numbers(dtype, 3000), [7.038531e-26, 1e9, 1e17, 1e23]], dtype=dtype)
    numbers = numbers[np.isfinite(numbers)]
    listed = in_decimal(", ".join(real_literal(number, numbers.dtype) for number in numbers.tolist()))
    (tmp_path / "f.c").write_text(f"{'float' if dtype == 'float32' else 'double'} numbers[] = {{{listed}}};\n")
    compile_in(tmp_path, "cc", *WARNINGS, "-c", "f.c")
    assert "0x" not in listed and numbers.tobytes() in (tmp_path / "f.o").read_bytes()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_root_without_a_library_is_rounded_to_nearest(dtype, tmp_path):
    g, near = Sketch(dtype), np.arange(-300, 300) * np.finfo(dtype).eps
    x = np.concatenate([awkward_numbers(dtype, 50_000), 1 + near / 2, 4 + 2 * near], dtype=dtype)[:, None]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(exported(g.model(g.Sqrt("x")), tmp_path)([x])[0], np.sqrt(x))


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_every_number_of_16_bits_is_widened_and_rounded_as_numpy_does(half, tmp_path):
    g, factors = Sketch(), np.float32([1, 0.5, 1.5, 1 + 2**-11, 1 + 2**-8, 0.7, 2**-12, 300])
    bits = np.arange(2**16, dtype=np.uint16)[:, None]
    y, one = exported(g.model(g.Mul("x", factors)), tmp_path, half=half)([bits, bits[16000:16001]])
    with np.errstate(all="ignore"):
        expected = (bits.view(half).astype(np.float32) * factors).astype(half).astype(np.float32)
        np.testing.assert_array_equal(y.view(half).astype(np.float32), expected)
    assert (one == y[16000]).all()


def test_a_table_is_stored_once_and_unpadded(tmp_path):
    g = Sketch(width=2)
    table, indices = g.constant(np.arange(1000)), [g.Reshape(g.to_int(g.column(k)), g.ints([-1])) for k in (0, 1)]
    model = g.model(g.Reshape(g.Sub(*(g.GatherElements(table, index) for index in indices)), g.ints([-1, 1])))
    (y,) = exported(model, tmp_path, SANITIZED)([np.float32([[999, 7], [5000, 0]])])
    assert y[:, 0].tolist() == [992, 999]
    assert (tmp_path / "f.c").read_text().count(" 999.0f") == 1


def test_no_padding_lies_between_small_tables(tmp_path):
    g, tables = Sketch(), np.arange(18, dtype=np.float32).reshape(2, 9) + 0.5
    index = g.Reshape(g.to_int("x"), g.ints([-1]))
    entries = (g.GatherElements(g.constant(table), index) for table in tables)
    write_source(g.model(g.Reshape(g.Mul(*entries), g.ints([-1, 1]))), tmp_path)
    compile_in(tmp_path, "cc", "-std=c99", "-Os", "-ffreestanding", "-c", "f.c")
    assert any(both.tobytes() in (tmp_path / "f.o").read_bytes() for both in (tables, tables[::-1]))


@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only", "-freciprocal-math", "-fno-signed-zeros"])
def test_it_refuses_flags_that_void_the_proof(flag, tmp_path):
    g = Sketch()
    write_source(g.model(g.Abs("x")), tmp_path)
    done = subprocess.run(["cc", flag, "-fsyntax-only", "f.c"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "the proof does not hold" in done.stderr


def test_users_text_stays_in_its_comment(tmp_path):
    texts = ["a */ oops /* b", "why??/", "???/ ??) end\\", "*\\\n/ oops", "θ in °C \u202e\0\udc80", "/*/*//**/" * 40]
    text = comment(texts[0], [(text, text) for text in texts])
    (tmp_path / "f.c").write_text(text + "int only;\n", "utf-8")
    assert compile_in(tmp_path, "cc", "-std=c99", *WARNINGS, "-nostdinc", "-E", "-P", "f.c").strip() == "int only;"
    assert "θ in °C \\u202e" in text


def test_names_become_identifiers():
    names = {"lgamma": "lgamma", "type-K (°C)": "type_K_C_", "débit": "debit", "温度": "u6e29u5ea6", "*/": "_"}
    assert {name: identifier(name) for name in names} == names
