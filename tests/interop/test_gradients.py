"""Where no gradient could pass, a tensor that needs one is refused with the mend."""

import pytest
import torch
from embedding.hosts import exp_piece, host

import qnetc

TAKERS = {
    "model": lambda: exp_piece(),
    "host": lambda: qnetc.embed(host(), exp_piece()),
}


@pytest.mark.parametrize("make", TAKERS.values(), ids=TAKERS)
def test_as_points(make):
    call, x = make(), torch.tensor([0.0, 1.0], requires_grad=True)
    with pytest.raises(qnetc.QnetcError, match="detach"):
        call(x)
    assert call(x.detach()) == pytest.approx([1, 2.718282], abs=2e-5)


def test_as_samples():
    x = torch.tensor([0.0, 1.0, 2.0], requires_grad=True)
    for spec in (
        {"samples": torch.stack([x, 2 * x], 1)},
        {"samples": {"x": x, "y": 2 * x}},
        {"samples": [0.0, 2.0, 4.0], "axes": {"x": x}},
    ):
        with pytest.raises(qnetc.QnetcError, match="detach"):
            qnetc.build(spec)
