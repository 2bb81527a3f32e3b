from threading import Event

import pytest

from tictacformer import InputError
from tictacformer.ui.remembered import Measurements

PATIENCE = 30


def never():
    raise AssertionError("this should not have been measured")


def test_visitors_share_a_measurement_and_one_cannot_take_every_worker():
    measurements, finish = Measurements(workers=2, kept=8), Event()
    try:
        assert measurements.ask("greedy", "slow", finish.wait) is None
        assert measurements.ask("greedy", "another", never) is None
        assert measurements.ask("other", "slow", never) is None
        assert measurements.ask("other", "quick", lambda: 7, PATIENCE).result() == 7
        assert measurements.ask("greedy", "quick", never).result() == 7
    finally:
        finish.set()
    assert measurements.ask("other", "slow", never, PATIENCE).result() is True
    assert measurements.ask("greedy", "another", lambda: 8, PATIENCE).result() == 8


def test_only_the_answers_last_used_are_kept():
    measurements, made = Measurements(workers=1, kept=2), []
    for question in "abacadab":
        measurements.ask("one", question, lambda q=question: made.append(q), PATIENCE)
    assert "".join(made) == "abcdb"


@pytest.mark.parametrize(("error", "tried_again"), [(InputError, False), (MemoryError, True)])
def test_a_refusal_is_remembered_and_an_accident_is_not(error, tried_again):
    def fail():
        raise error("no")

    measurements = Measurements(workers=1, kept=2)
    with pytest.raises(error):
        measurements.ask("one", "question", fail, PATIENCE).result()
    again = measurements.ask("one", "question", lambda: 1, PATIENCE)
    assert (again.exception() is None) == tried_again
