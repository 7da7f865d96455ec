"""No command loses a file, and no name gives a traceback."""

import os
import shutil
import signal
import struct
import sys
from pathlib import Path

import onnx
import pytest
from embedding.hosts import exp_piece, host, node

import qnetc
from qnetc.artifact.outputs import C_SOURCE, PICTURE_MARK, PLOT
from qnetc.artifact.plotting import new_figure
from qnetc.artifact.writing import write_atomically, write_with_data
from qnetc.backends.c.instruction_sets import preferring
from qnetc.cli import commands
from qnetc.core.progress import heard_by
from qnetc.embedding import result
from qnetc.errors import InputError

FIXTURES = Path(__file__).parents[1] / "fixtures"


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
        lost = "a file that is not a plot" if "--plot" in line else "an input"
        assert status == 2 and f"would overwrite {lost}" in err and contents() == before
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
def test_a_failed_save_keeps_the_earlier_data(command):
    os.symlink("/dev/full", "out.onnx")
    for _ in ("without earlier data", "with it"):
        before = contents()
        with pytest.raises(InputError, match="No space left"):
            write_with_data("out.onnx", b"new", "out.onnx.data", b"new data")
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


def users_plot(path):
    figure = new_figure(8, 6)
    figure.subplots().set_title("qnetc")
    figure.savefig(path)


@pytest.mark.parametrize(
    ("line", "name", "make"),
    [
        ("build f.yaml -o data.csv", "data.csv", b"x,y\n1,2\n"),
        ("embed host.onnx f.yaml -o notes.txt", "notes.txt", b"mine"),
        ("embed host.onnx f.yaml -o o.onnx --kernels mine.so", "mine.so", b"\x7fELF that links to qnetc"),
        (
            "export m.onnx",
            "m.h",
            b"/* Mine. */\n/* f, with a proved error bound. Written by qnetc; an edit voids it. */",
        ),
        ("export m.onnx", "m.c", b"int mine;\n"),
        ("verify m.onnx --plot p.png", "p.png", users_plot),
        ("compare f.yaml --plot p.svg", "p.svg", users_plot),
    ],
)
def test_somebodys_own_file_is_refused_before_any_work(command, files, line, name, make):
    shutil.copy(FIXTURES / "format1-formula.onnx", "m.onnx")
    make(name) if callable(make) else Path(name).write_bytes(make)
    before, steps = contents(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commands, "showing_progress", lambda: heard_by(steps.append))
        status, _, err = command(*line.split())
    assert status == 2 and f"{name}: the output would overwrite a file that is not" in err
    assert contents() == before and not steps


def test_a_stray_file_under_a_models_name_is_kept_and_hides_no_other_error(command, files):
    Path("f.onnx").write_bytes(b"\x08\x01 is no model")
    Path("pole.yaml").write_text("function: 1/x\ndomain: {x: [-1, 1]}\n")
    before = contents()
    status, _, err = command("build", "f.yaml")
    assert status == 2 and "f.onnx: the output would overwrite a file that is not" in err
    status, _, err = command("build", "pole.yaml", "-o", "f.onnx")
    assert status == 2 and "unbounded near x = 0" in err and contents() == before


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("build f.yaml -o model.bin", "model.bin"),
        ("embed host.onnx f.yaml -o o.onnx --kernels k.so", "o.onnx k.so"),
        ("export m.onnx", "m.c m.h"),
        ("verify m.onnx --plot p.png", "p.png"),
        ("verify m.onnx --plot p.svg", "p.svg"),
    ],
)
def test_earlier_outputs_are_replaced_and_keep_their_permissions(command, files, line, names):
    shutil.copy(FIXTURES / "format1-formula.onnx", "m.onnx")
    with preferring("plain"):
        assert command(*line.split())[0] == 0
        for name in names.split():
            os.chmod(name, 0o640)
        earlier = {name: os.stat(name) for name in names.split()}
        assert command(*line.split())[0] == 0
    for name, status in earlier.items():
        assert os.stat(name).st_mode == status.st_mode and not os.path.samestat(os.stat(name), status)


@pytest.mark.parametrize("inches", [(8, 6), (20, 6), (11, 4.6), (11, 16.6), (12, 1.9 + 0.34 * 7)])
def test_a_plot_without_a_mark_is_known_by_its_format(tmp_path, inches):
    new_figure(*inches).savefig(tmp_path / "earlier.png", dpi=110)
    assert PLOT.matches(tmp_path / "earlier.png")


@pytest.mark.parametrize("name", ["p.png", "p.svg"])
def test_a_plot_with_the_mark_may_have_any_format(tmp_path, name):
    new_figure(1, 1).savefig(tmp_path / name, metadata=PICTURE_MARK)
    assert PLOT.matches(tmp_path / name)


def test_exported_c_is_known_after_an_editor_has_saved_it(tmp_path):
    text = "\ufeff/*\r\n * f, with a measured error bound. Written by\r\n * qnetc; an edit voids it.\r\n */"
    (tmp_path / "f.h").write_bytes(text.encode())
    assert C_SOURCE.matches(tmp_path / "f.h")


def test_a_model_replaces_any_model_or_an_empty_file(files):
    Path("empty").touch()
    for name in ("host.onnx", "empty"):
        exp_piece().save(name)
        assert qnetc.verify(name).verdict == "proved"
    with pytest.raises(InputError, match="not an ONNX model"):
        exp_piece().save("t.csv")


def test_data_is_replaced_only_with_its_model_and_is_as_private(files, monkeypatch):
    model = qnetc.embed("host.onnx", "f.yaml", "out.onnx")
    monkeypatch.setattr(result, "MOST_BYTES_IN_ONE_FILE", 100)
    os.chmod("out.onnx", 0o600)
    for _ in range(2):
        model.save("out.onnx")
        assert os.stat("out.onnx.data").st_mode & 0o777 == 0o600
    Path("other.onnx.data").write_text("mine")
    with pytest.raises(InputError, match="not the data of the model beside it"):
        model.save("other.onnx")


def test_a_private_draft_is_never_readable(command, monkeypatch):
    modes, opened = [], os.open

    def watched(*arguments, **options):
        modes.append(os.fstat(descriptor := opened(*arguments, **options)).st_mode & 0o777)
        return descriptor

    Path("m").touch(0o600)
    monkeypatch.setattr(os, "open", watched)
    write_with_data("m", b"secret", "m.data", b"secret")
    assert modes == [0o600, 0o600]


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_and_the_group_are_kept_or_the_group_gets_no_access(command, monkeypatch):
    Path("m").touch()
    os.chmod("m", 0o640)
    os.chown("m", 1234, 5678)
    write_atomically("m", b"new")
    assert ((status := os.stat("m")).st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    write_atomically("m", b"newer")
    assert os.stat("m").st_mode & 0o777 == 0o600


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's access lists")
def test_an_access_list_is_kept_and_none_is_gained(command):
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]  # the owner, and one user who may read
    shared = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    Path("shared").touch()
    Path("plain").touch(0o640)
    try:
        os.setxattr("shared", "system.posix_acl_access", shared)
    except OSError:
        pytest.skip("this file system has no access lists")
    write_atomically("shared", b"new")
    assert os.getxattr("shared", "system.posix_acl_access") == shared
    os.setxattr(".", "system.posix_acl_default", shared)
    write_atomically("plain", b"new")
    assert "system.posix_acl_access" not in os.listxattr("plain")


@pytest.mark.parametrize("after", range(3))
def test_ctrl_c_just_after_any_renaming_parts_no_model_from_its_data(command, monkeypatch, after):
    write_with_data("m", b"old", "m.data", b"old data")
    calls, rename = iter(range(9)), Path.replace

    def replace(*paths):
        rename(*paths)
        if next(calls) == after:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", replace)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            write_with_data("m", b"new", "m.data", b"new data")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert contents() == {"m": b"new", "m.data": b"new data"}
