"""Each fault ends in a clear message, and in a folder that the same command finishes."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

import papertune
from papertune import open_run
from papertune.runner.in_process import InProcessBackend
from papertune.runner.session import Session
from papertune.store.files import Appender
from papertune.store.folder import Folder
from tests.papertune.toy import bowl, run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def command(tmp_path, capsys):
    """Run a search of 12 trials; give its exit status and all that it prints."""

    def call(*more, **changes):
        flags = ["--out", str(tmp_path / "run"), "--set", "task=a", "--confirm", "0", *more]
        status = papertune.main(toy_job(version="1", **changes), arguments=flags)
        printed = "".join(capsys.readouterr())
        return status, printed

    return call


@pytest.fixture
def without_workers(monkeypatch):
    """For what the session decides, whichever backend runs its trials."""
    monkeypatch.setattr("papertune.launch.TuneBackend", lambda *_, **__: InProcessBackend())


def assert_finishes(tmp_path):
    run_without_ray(toy_job(version="1"), tmp_path / "run", set=["task=a"], confirm=0)
    lines = (tmp_path / "run/trials.jsonl").read_text().splitlines()
    completed = [r["trial_id"] for r in map(json.loads, lines) if r["status"] == "completed"]
    assert len(completed) == len(set(completed)) == 12


def killed_once_at_1_and_always_at_4(trial):
    x, rate = trial.params["x"], trial.params["rate"]
    if rate == 1 and (x == 4 or (x == 1 and not trial.data.exists())):
        if x == 1:
            trial.data.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return bowl(trial)


def test_a_killed_worker(shared_ray, command, tmp_path):
    status, printed = command(objective=killed_once_at_1_and_always_at_4, data=tmp_path / "once")
    assert status == 0
    assert printed.count("lost its worker, and will run again") == 3
    assert "Its worker was lost 3 times" in printed
    assert "11 completed" in printed
    assert_finishes(tmp_path)


@pytest.mark.slow
def test_an_objective_that_never_works(command, tmp_path, without_workers):
    status, printed = command(objective=lambda trial: {"los": 1})
    assert status == 1
    message = "ValueError: the objective gave no metric 'loss'; it gave los"
    assert printed.splitlines().count(message) == 1
    assert "Stopped, because 5 trials failed alike" in printed
    assert len(open_run(tmp_path / "run").trials()) < 12
    assert_finishes(tmp_path)


def test_a_full_disk(shared_ray, command, tmp_path, monkeypatch):
    append, calls = Appender.append, []

    def filling(writer, record):
        calls.extend([record] if b'"metrics"' in record else [])
        if len(calls) <= 3:
            return append(writer, record)
        with (tmp_path / "run/trials.jsonl").open("ab") as file:
            file.write(record[:40])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Appender, "append", filling)
        status, printed = command("--concurrency", "1")
    assert status == 1
    assert "No space left on device. Make room, and run the same command to continue" in printed
    assert len(open_run(tmp_path / "run").trials()) == 3
    assert_finishes(tmp_path)  # past the torn record, too


@pytest.mark.slow
def test_a_second_job_and_a_newer_format(command, tmp_path, capsys):
    run_without_ray(toy_job(version="1"), tmp_path / "run", 1, set=["task=a"])
    capsys.readouterr()
    folder = Folder(tmp_path / "run")
    with folder.locked():
        assert command() == (2, f"error: another job is running in {folder.path}\n")
    manifest = folder.manifest.read_text()
    folder.manifest.write_text(manifest.replace('"format":3', '"format":4'))
    status, printed = command()
    assert status == 2
    assert "has format 4, and this papertune reads formats up to 3. Upgrade" in printed
    folder.manifest.write_text(manifest)
    assert_finishes(tmp_path)


@pytest.mark.slow
def test_a_time_budget_reports_and_the_dry_run_tells_the_time_left(
    command, tmp_path, monkeypatch, without_workers
):
    finish = Session.finish

    def finish_and_run_out(self, *results):
        finish(self, *results)
        self._limits = replace(self._limits, deadline=0)

    with monkeypatch.context() as patch:
        patch.setattr(Session, "finish", finish_and_run_out)
        status, printed = command("--time-budget", "2h")
    assert status == 0
    assert "Stopped at the time budget. Run the same command to continue." in printed
    assert (tmp_path / "run/report.html").exists()
    assert "Time left: about 0:00:01" in command("--dry-run")[1]
    assert_finishes(tmp_path)


def test_data_that_cannot_reach_the_workers(command, tmp_path):
    status, printed = command(data=threading.Lock())
    assert status == 2
    assert "must be picklable, to reach the workers: cannot pickle '_thread.lock'" in printed
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["status", str(FORMAT_1 / "run")]])
@pytest.mark.slow
def test_help_and_status_import_neither_ray_nor_torch(arguments):
    program = (
        "import sys; from papertune.cli.commands import main; "
        "sys.exit(main(sys.argv[1:]) or ', '.join({'ray', 'torch'} & set(sys.modules)) or 0)"
    )
    command, plain = [sys.executable, "-c", program, *arguments], {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, capture_output=True, env=os.environ | plain)
    assert (result.returncode, result.stderr) == (0, b"")
