import pytest

from tictacformer.interpret import labelled_positions, probes, sample, skills
from tictacformer.interpret.circuit import fitting, groups, surrogates


@pytest.fixture
def small_samples(monkeypatch):
    """The tools measure on few positions, for tests that need no exact figure."""
    small = labelled_positions(600)
    for module in (sample, probes, skills):
        monkeypatch.setattr(module, "lab_sample", lambda: small)
    for module in (fitting, groups):
        monkeypatch.setattr(module, "fitting_sample", lambda: small)
    monkeypatch.setattr(surrogates, "checking_sample", lambda: small)
    monkeypatch.setattr(groups, "STEPS", 2)
    return small
