import pytest

from tictacformer.ultimate import exploits


@pytest.fixture
def few_openings(monkeypatch):
    for name, count in {
        "START_COUNT": 100,
        "HELD_OUT_OPENINGS": 6,
        "LOOK_AHEAD_OPENINGS": 2,
    }.items():
        monkeypatch.setattr(exploits, name, count)
