import sys
from pathlib import Path

import pytest

from tests.papertune.experiment.toy import PROGRAM


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr("papertune.experiment.report.Experiment.write_report", lambda _: Path())
    for name in ("a.sh", "b.sh"):
        Path(name).write_text(PROGRAM)
    yield folder
    for name in ("toy_job", "other_job"):
        sys.modules.pop(name, None)
