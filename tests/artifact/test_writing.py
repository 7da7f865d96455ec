"""No command loses a file, and no name gives a traceback."""

import os
from pathlib import Path

import onnx
import pytest
from commands.embed.hosts import exp_piece, host, node

import qnetc
from qnetc.artifact.writing import write_with_data
from qnetc.commands.embed import result
from qnetc.errors import InputError


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def files(command):
    Path("t.csv").write_text("x,y\n0,1\n1,3\n2,5\n")
    Path("f.yaml").write_text("samples: t.csv\ninterpolation: linear\ntolerance: 1e-4\n")
    model = host(node("Mul", "x w", "a"), node("f", "a"), shape=[600], constants={"w": [0.5] * 600}, kind=11)
    onnx.save(model, "host.onnx", save_as_external_data=True, location="weights")


WRITERS = {
    "build": ("build f.yaml -o out.onnx", "f.yaml t.csv"),
    "embed": ("embed host.onnx f.yaml -o out.onnx", "f.yaml t.csv host.onnx weights"),
    "replace": ("embed host.onnx --replace Erf=f.yaml -o out.onnx", "t.csv"),
    "verify": ("verify f.onnx --spec f.yaml --plot out.png", "f.yaml t.csv f.onnx"),
    "verify a host": ("verify host.onnx --plot out.png", "weights"),
    "compare": ("compare f.yaml --plot out.png", "f.yaml t.csv"),
}


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("line", "inputs"), WRITERS.values(), ids=WRITERS)
def test_no_command_overwrites_what_it_reads(command, files, link, line, inputs):
    if "f.onnx" in line:
        qnetc.build("f.yaml", "f.onnx")
    for name in inputs.split():
        link(name, output := line.split()[-1])
        before, (status, _, err) = contents(), command(*line.split())
        assert status == 2 and "would overwrite an input" in err and contents() == before
        os.unlink(output)


def test_a_model_remembers_its_files(files, tmp_path, monkeypatch):
    piece = qnetc.build({"name": "f", "samples": "t.csv", "dtype": "float64", "tolerance": 1e-4})
    embedded = qnetc.embed("host.onnx", piece)
    monkeypatch.chdir(tmp_path.parent)
    for model, name in ((piece, "t.csv"), (embedded, "t.csv"), (embedded, "weights")):
        with pytest.raises(InputError, match="would overwrite an input"):
            model.save(tmp_path / name)
    embedded.save(tmp_path / "host.onnx")  # in place of its own host, as the caller says
    assert qnetc.piece_nodes(tmp_path / "host.onnx")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device")
def test_a_failed_save_keeps_the_earlier_data(files, monkeypatch):
    monkeypatch.setattr(result, "MOST_BYTES_IN_ONE_FILE", 100)
    model = qnetc.embed("host.onnx", "f.yaml")
    os.symlink("/dev/full", "out.onnx")
    for _ in ("without earlier data", "with it"):
        before = contents()
        with pytest.raises(InputError, match="No space left"):
            model.save("out.onnx")
        assert contents() == before
        Path("out.onnx.data").write_text("earlier")


@pytest.mark.parametrize("failing", range(3))
def test_ctrl_c_at_any_renaming_keeps_both_files(command, monkeypatch, failing):
    write_with_data("m", b"old", "m.data", b"old data")
    calls, rename = iter(range(9)), Path.replace

    def replace(*paths):
        if next(calls) == failing:
            raise KeyboardInterrupt
        rename(*paths)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        write_with_data("m", b"new", "m.data", b"new data")
    assert contents() == {"m": b"old", "m.data": b"old data"}


@pytest.mark.parametrize(("stem", "cause"), [("n" * 300, "too long"), ("loop", "symbolic links"), ("a\0", "null")])
def test_an_unusable_name_is_bad_input(command, files, stem, cause):
    exp_piece().save("m.onnx")
    for suffix in (".onnx", ".yaml", ".png", ".csv"):
        os.symlink(f"loop{suffix}", f"loop{suffix}")
    lines = (
        "build f.yaml -o @.onnx; build f.yaml -o @.onnx/m.onnx; build @.yaml; verify @.onnx; inspect @.onnx; "
        "verify m.onnx --spec @.yaml; verify m.onnx --plot @.png; compare f.yaml --plot @.png; run @.onnx 1; "
        "run m.onnx --table @.csv; embed @.onnx f.yaml -o o.onnx; embed host.onnx @.yaml -o o.onnx; "
        "embed host.onnx @.onnx -o o.onnx; embed host.onnx f.yaml -o @.onnx"
    )
    for line in lines.split(";"):
        status, said, _ = command(*line.replace("@", stem).split(), "--json")
        assert status == 2 and cause in said["message"], line
    with pytest.raises(InputError, match=cause):
        exp_piece().save(f"{stem}.onnx")


@pytest.mark.parametrize("name", ["f.c", "f.H", "f.json", "f.pt"])
def test_a_name_that_promises_another_format_gets_a_note(command, files, name):
    for line in ("build f.yaml", "embed host.onnx f.yaml"):
        status, out, _ = command(*line.split(), "-o", name)
        assert status == 0 and f"{name} is written as an ONNX model" in out and onnx.load(name, "protobuf").graph.node
