import numpy as np
import pytest

from qnetc.core.numerics.formats import FORMATS
from qnetc.synthesis.fitting.density import Density
from qnetc.synthesis.fitting.locators import cell_starts
from qnetc.synthesis.fitting.ramps import fewest_cells

X = np.linspace(-1, 1, 4001)


@pytest.mark.parametrize("cells", [20, 900])
@pytest.mark.parametrize(
    "needed", [np.log(X + 1.02), np.arctan(8 * X), np.arctanh(0.98 * X)], ids=["falls", "hump", "valley"]
)
def test_more_ramps_give_fewer_cells_and_none_too_wide(needed, cells):
    needed, format = (needed - needed[0]) / np.ptp(needed) * cells, FORMATS["float32"]
    with np.errstate(all="ignore"):
        found = list(fewest_cells(Density(3, X, needed), 1, format))
    counts = [locator.buckets for locator in found]
    assert counts == sorted(set(counts), reverse=True)
    assert cells <= counts[-1] < 1.4 * cells < counts[0]
    for locator in found:
        edges = np.append(cell_starts(locator, -1, 1, format), 1)
        assert np.diff(np.interp(edges, X, needed)).max() < 1.05
