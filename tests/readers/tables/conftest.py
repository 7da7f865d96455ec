import pytest

from qnetc.core.notes import collecting_notes
from qnetc.readers import read_spec


@pytest.fixture
def table(tmp_path):
    """The axes, the values of the first output, and the notes. Text is saved as a file first."""

    def table(samples, **keys):
        if isinstance(samples, str):
            (tmp_path / "t.csv").write_text(samples, "utf-8")
            samples = tmp_path / "t.csv"
        with collecting_notes() as notes:
            grid = read_spec({"samples": samples, **keys}).grid
        return [axis.tolist() for axis in grid.axes], grid.values[..., 0].tolist(), "\n".join(notes)

    return table
