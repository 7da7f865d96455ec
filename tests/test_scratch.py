import errno
import shutil
import subprocess
import sys
import tempfile

import pytest

from qnetc.scratch import NoRoomError, scratch_folder

# Python ignores SIGXFSZ, so a write past the limit fails as on a full disk.
HIDDEN_FAILURE = """
import resource
from qnetc.scratch import scratch_folder
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
with scratch_folder() as folder:
    try:
        (folder / "model").write_bytes(bytes(200_000))
    except OSError:
        raise RuntimeError("the model does not load") from None
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_folder_is_named_though_a_library_hides_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    said = subprocess.run([sys.executable, "-c", HIDDEN_FAILURE], capture_output=True, text=True).stderr
    assert f"the temporary folder {tmp_path} is full: File too large" in said and "set TMPDIR" in said
    assert not list(tmp_path.iterdir())


def test_other_failures_are_not_blamed_on_the_folder(tmp_path):
    with pytest.raises(RuntimeError, match="its own"), scratch_folder(tmp_path):
        raise RuntimeError("its own")


def test_no_temporary_folder_at_all(monkeypatch):
    def fail():
        raise FileNotFoundError(errno.ENOENT, "No usable temporary directory found")

    monkeypatch.setattr(tempfile, "gettempdir", fail)
    with pytest.raises(NoRoomError, match="every temporary folder is full"), scratch_folder():
        pass


def test_ctrl_c_during_the_removal_leaves_nothing(tmp_path, monkeypatch):
    def interrupted(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(shutil, "rmtree", interrupted)
    with pytest.raises(KeyboardInterrupt), scratch_folder(tmp_path) as folder:
        (folder / "file").touch()
    assert not list(tmp_path.iterdir())
