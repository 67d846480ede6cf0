import pytest


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a report's time."""
    monkeypatch.setattr("papertune.report.files._group_pictures", lambda *_: [])


@pytest.fixture(autouse=True)
def outside_the_repository(request, tmp_path_factory, monkeypatch):
    """Each of Ray's workers would otherwise make its own copy of it."""
    if "shared_ray" in request.fixturenames:
        monkeypatch.chdir(tmp_path_factory.mktemp("start"))
