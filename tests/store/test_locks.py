import pytest

from gitsem.store.locks import in_turn, locked


def give_up():
    raise TimeoutError


def test_many_may_share_a_lock_and_only_one_may_own_it(tmp_path):
    with locked(tmp_path, "x", shared=True), locked(tmp_path, "x", shared=True, wait=False) as both:
        assert both
        with locked(tmp_path, "x", wait=0.02) as owned:
            assert not owned
    with locked(tmp_path, "x", wait=False) as owned:
        assert owned


def test_a_wait_for_a_turn_can_be_given_up_and_the_turn_comes_later(tmp_path):
    with (
        in_turn(tmp_path, "x", while_waiting=give_up),
        pytest.raises(TimeoutError),
        in_turn(tmp_path, "x", while_waiting=give_up),
    ):
        pytest.fail("two had the turn at once")
    with in_turn(tmp_path, "x", while_waiting=give_up):
        assert (tmp_path / "x.lock").exists()
