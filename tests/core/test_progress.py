"""The channel that carries both progress and the time limit."""

import pytest

from qnetc.core.progress import OutOfTimeError, announce, heard_by, on_behalf_of, within


def test_a_listener_hears_who_is_working_and_only_in_its_block():
    heard = []
    with heard_by(heard.append):
        with on_behalf_of("cells"), within(None):
            announce("fitting")
        announce("proving")
    announce("unheard")
    assert heard == ["cells: fitting", "proving"]


@pytest.mark.parametrize("inner", [None, 1e6])
def test_a_time_limit_ends_with_its_block_and_cannot_be_extended(inner):
    with within(-1), within(inner), heard_by(len), pytest.raises(OutOfTimeError):
        announce("late")
    announce("in time")
