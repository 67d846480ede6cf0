"""The `papertune` command itself: which subcommands it finds, and what it imports for them."""

import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from papertune.cli.commands import main

RUN = Path(__file__).with_name("format-2") / "run"


def test_without_the_studies_the_engine_keeps_its_commands(monkeypatch, capsys):
    monkeypatch.setattr(metadata, "entry_points", lambda group: [])
    assert main(["--help"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines() if line[:2] == "  "]
    assert listed == ["sweep", "experiment", "status", "logs", "report", "command", "compare"]
    assert main(["esn-grid"]) == 2
    assert "unknown command 'esn-grid'. See papertune --help." in capsys.readouterr().err


def test_a_misspelt_command_of_the_studies_is_recognised(capsys):
    assert main(["esn_grd"]) == 2
    assert "Did you mean 'esn-grid'?" in capsys.readouterr().err


@pytest.mark.slow
def test_it_works_beside_a_users_own_packages_and_loads_neither_ray_nor_torch(tmp_path):
    for name in ("models", "analysis", "data_prep", "search_spaces"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise SystemExit('the user wrote this')")
    shutil.copytree(RUN, tmp_path / "run")
    program = """
import sys
from papertune.cli.commands import main

assert main(["status", "run"]) == main(["report", "run"]) == 0
assert "tune_jobs" not in sys.modules
assert main(["--help"]) == 0
assert not {"ray", "torch"} & set(sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert all(name in printed for name in ("report.html", "esn-grid", "word2vec"))
