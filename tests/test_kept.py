"""The cache of built-in pieces."""

import errno
import os
import shutil
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from embedding.hosts import EXP, host, node

import qnetc
from qnetc import cache, own_source
from qnetc.backends.c import instruction_sets
from qnetc.commands import verify
from qnetc.core.notes import collecting_notes, note
from qnetc.embedding import kernels, pipeline, sources
from qnetc.library import kept as kept_module
from qnetc.library.kept import kept


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(own_source, "_IMPORTED_AT", time.time())
    return tmp_path / "qnetc/pieces"


def test_an_answer_is_made_once_and_keeps_its_notes(shelf):
    for answer in (1, 2):
        with collecting_notes() as notes:
            assert kept("question", lambda answer=answer: (note(f"made {answer}"), answer)[1]) == 1
        assert notes == ["made 1"]
    assert kept("another", lambda: 3, is_final=lambda _: False) == 3
    assert kept("another", lambda: 4) == 4


def test_another_installation_or_processor_shares_nothing(shelf, monkeypatch):
    usual = kept_module._installation.__wrapped__
    monkeypatch.setattr(kept_module, "_installation", usual)
    assert kept("question", lambda: "first") == "first"
    other = next(name for name in instruction_sets.INSTRUCTION_SETS if name != instruction_sets.current().name)
    with instruction_sets.preferring(other):
        assert kept("question", lambda: other) == other
    for owner, name, value in ((own_source, "digest", str), (np, "__version__", "9"), (np, "longdouble", np.float32)):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, value)
            assert kept("question", lambda name=name: name) == name
    assert kept("question", lambda: "last") == "first"
    assert [onnx.__version__] in usual()[2]


def test_an_edit_changes_the_digest_and_nothing_is_kept_of_the_code_before_it(shelf, tmp_path, monkeypatch):
    (file := tmp_path / "source/inner/rule.h").parent.mkdir(parents=True)
    file.write_text("1")
    monkeypatch.setattr(own_source, "_ROOT", str(tmp_path / "source"))
    monkeypatch.setattr(own_source, "_IMPORTED_AT", time.time() - 60)
    monkeypatch.setattr(kept_module, "_installation", tuple)
    before = own_source.digest()
    file.write_text("2")
    assert own_source.digest() != before
    assert kept("question", lambda: 1) == 1 and not shelf.exists()


@pytest.mark.parametrize("damage", [lambda b: b[:9], lambda b: b"", lambda b: b.replace(b"right", b"wrong")])
def test_a_damaged_entry_is_made_again(shelf, damage):
    kept("question", lambda: "right")
    (entry,) = shelf.glob("*/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert kept("question", lambda: "again") == kept("question", lambda: "once more") == "again"


def test_an_entry_answers_no_other_question(shelf):
    kept("question", lambda: 1)
    (entry,) = shelf.glob("*/*")
    kept("another", lambda: 2)
    (other,) = set(shelf.glob("*/*")) - {entry}
    other.unlink()
    shutil.copy(entry, other.parent)
    assert kept("another", lambda: 3) == 3


def test_a_closed_cache_costs_each_process_one_build(shelf):
    shelf.parent.write_text("a file in place of the folder")
    assert kept("question", lambda: 1) == kept("question", lambda: 2) == 1


def test_a_full_cache_is_named(shelf, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with collecting_notes() as notes:
        assert kept("question", lambda: 1) == 1
    assert notes == [f"the cache {shelf} is full, so built-in pieces are not kept"] and not list(shelf.iterdir())


def test_what_was_used_longest_ago_makes_way(shelf, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250_000)
    for question in "ab":
        kept(question, lambda: bytes(100_000))
    (shelf / "not ours").mkdir()
    for folder in shelf.iterdir():
        os.utime(folder, (0, 0))
    kept("a", bytes)
    kept("c", lambda: bytes(100_000))
    assert [len(kept(question, bytes)) for question in "acb"] == [100_000, 100_000, 0]
    assert (shelf / "not ours").exists()


def test_a_second_host_needs_no_build_and_no_proof_but_verify_does(shelf, monkeypatch):
    first = qnetc.embed(host(node("erf")))
    done, prove, build = [], verify.prove, sources.compile_spec
    monkeypatch.setattr(verify, "prove", lambda *given: (done.append(given[1].spec.name), prove(*given))[1])
    monkeypatch.setattr(sources, "compile_spec", lambda *given: (done.append("build"), build(*given))[1])
    second = qnetc.embed(host(node("Neg", "x", "e"), node("erf", "e")))
    assert second.report.pieces == first.report.pieces and not done
    assert qnetc.verify(second.onnx).verdict == "proved" and done == ["erf"]
    for _ in range(2):  # a user's own piece is never kept, whatever its name
        qnetc.embed(host(node("erf")), EXP | {"name": "erf"})
    assert done == ["erf", "build", "erf", "build", "erf"]

    def fill_wrongly(model, *others, fill=pipeline._fill):
        fill(model, *others)
        reals = (own for own in model.graph.initializer if own.data_type == onnx.TensorProto.FLOAT)
        table = max(reals, key=lambda tensor: len(tensor.raw_data))
        table.raw_data = (np.frombuffer(table.raw_data, np.float32) + np.float32(0.5)).tobytes()

    monkeypatch.setattr(pipeline, "_fill", fill_wrongly)
    with pytest.raises(qnetc.QnetcError, match="the piece erf is refuted"):
        qnetc.embed(host(node("erf")))


def test_a_library_of_built_in_kernels_is_compiled_once(tmp_path, monkeypatch):
    first = qnetc.embed(host(node("erf")), kernels=tmp_path / "first.so")
    monkeypatch.setattr(kernels, "compile_operators", None)
    monkeypatch.setattr(verify, "prove", None)
    assert qnetc.embed(host(node("erf")), kernels=tmp_path / "second.so").report.pieces == first.report.pieces
    assert (tmp_path / "first.so").read_bytes() == (tmp_path / "second.so").read_bytes()
