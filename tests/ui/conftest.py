import pytest

from tictacformer.ui import controls
from tictacformer.ui.remembered import when_ready
from tictacformer.ui.views.play import certificate


@pytest.fixture(autouse=True)
def unmeasured(monkeypatch):
    """No blunder rates or certificates: each takes seconds, in a thread that outlives its test."""
    for module in (controls, certificate):
        monkeypatch.setattr(module, "when_ready", lambda *_: None)


@pytest.fixture
def measuring(unmeasured, monkeypatch):
    """For a test that reads them."""
    for module in (controls, certificate):
        monkeypatch.setattr(module, "when_ready", when_ready)
