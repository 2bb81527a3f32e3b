import pytest

from tictacformer.ui import hosting


@pytest.fixture(autouse=True)
def writable(monkeypatch):
    """As on loopback. `AppTest` has no address, which would count as open to the network."""
    monkeypatch.setattr(hosting, "_writable", True)
