import pytest


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a report's time."""
    monkeypatch.setattr("papertune.report.files._group_pictures", lambda *_: [])
