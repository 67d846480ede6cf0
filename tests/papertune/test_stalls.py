"""Trials that would not end, and the limits that end them."""

import ctypes
import os
import random
import signal
import socket
import subprocess
import threading
import time

import pytest

import papertune
from papertune import Integer, Job, Metric, Options, Space, open_run
from papertune.runner import progress, scratch
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")

ORDER = random.Random(0).sample(range(6), 6)  # as a grid is shuffled


def job_of(objective, **changes):
    """`rank` is the order in which the trials are handed out."""
    fields = {"name": "stall", "space": Space({"n": Integer(range(6))}), "confirm": 0}
    return Job(objective=objective, metrics=[Metric("loss", "min")], **fields | changes)


def rank(trial):
    return ORDER.index(trial.params["n"])


@pytest.fixture(params=["in this process", pytest.param("on Ray", marks=pytest.mark.slow)])
def search(request, tmp_path):
    def call(job, **flags):
        if request.param == "on Ray":
            request.getfixturevalue("shared_ray")
            papertune.run(job, Options(out=tmp_path / "run", **flags))
        else:
            run_without_ray(job, tmp_path / "run", **flags)
        records = open_run(tmp_path / "run")._snapshot.records.values()
        return sorted(records, key=lambda record: ORDER.index(record.params["n"]))

    return call


def resists_being_stopped(trial):
    """The later that a trial comes, the worse it is."""
    way = ["plain", "bare except", "slow finally", "hung finally"][rank(trial) % 4]
    for epoch in range(1, trial.epochs + 1):
        (trial.data / f"epochs-{rank(trial)}").write_text(str(epoch))
        try:
            trial.report(epoch, {"loss": rank(trial)})
        except:
            if way == "bare except":
                continue
            time.sleep(trial.params.get(way, 0))
            (trial.data / f"cleaned-{rank(trial)}").touch()
            raise
    return {"loss": rank(trial)}


def test_a_stopped_trial_ends_however_it_resists(search, tmp_path, monkeypatch, request):
    monkeypatch.setattr("papertune.runner.handed_out.SECONDS_TO_UNWIND", 4)
    slow, hang = (2.2, 600) if "on Ray" in request.node.name else (0, 0)  # Tune allows 2 s
    space = Space({"n": Integer(range(6)), "slow finally": [slow], "hung finally": [hang]})
    job = job_of(resists_being_stopped, space=space, epochs=8, scheduler="asha", data=tmp_path)
    run_without_ray(job, tmp_path / "run", set=[f"n={ORDER[0]}"])
    records = search(job)
    assert [(r.status, r.epochs) for r in records] == [("completed", 8)] + [
        ("stopped_early", 2)
    ] * 5
    assert (tmp_path / "epochs-1").read_text() == "3"
    assert (tmp_path / "cleaned-2").exists()


def hangs(trial):
    while rank(trial) == 4:
        try:  # noqa: SIM105
            time.sleep(600)
        except:  # noqa: E722
            pass
    if rank(trial) == 5 and threading.current_thread() is not threading.main_thread():
        ctypes.PyDLL(None).sleep(600)  # native code that holds the interpreter's lock
    return {"loss": 1}


@pytest.mark.slow
def test_a_trial_that_hangs_is_named_and_timed_out(search, monkeypatch, capsys, request):
    monkeypatch.setattr(progress, "_SLOW_SECONDS", 0.5)
    hung = 2 if "on Ray" in request.node.name else 1
    records = search(job_of(hangs), trial_timeout=f"{hung}s")
    assert [record.status for record in records[:5]] == ["completed"] * 4 + ["failed"]
    causes = [record.cause for record in records if record.error]
    assert {record.node for record in records} == {socket.gethostname()}
    assert causes == [f"It timed out: --trial-timeout allows {hung} s."] * hung
    if hung == 2:  # either may have started first, and the line names the slower
        printed = capsys.readouterr().out
        assert any(f"slow: n={r.params['n']},seed=0 ({r.trial_id})" in printed for r in records[4:])


@pytest.mark.slow
def test_the_time_budget_ends_a_run_that_hangs(search, capsys, request):
    budget = "4s" if "on Ray" in request.node.name else "1s"
    assert search(job_of(lambda trial: time.sleep(600)), time_budget=budget, concurrency=1) == []
    assert "Stopped at the time budget" in capsys.readouterr().out


def signals_and_hangs(trial):
    os.kill(trial.data, signal.SIGHUP)
    time.sleep(600)


def test_sighup_ends_a_run_that_hangs(shared_ray, tmp_path):
    before = signal.signal(signal.SIGHUP, lambda *_: None)  # the tests may be under nohup
    try:
        job = job_of(signals_and_hangs, data=os.getpid())
        for flags in ([], ["--debug"]):
            arguments = ["--out", str(tmp_path), "--set", "n=1", *flags]
            assert papertune.main(job, arguments=arguments) == 130
    finally:
        signal.signal(signal.SIGHUP, before)


def test_a_trial_that_tune_drops_without_a_callback_still_comes_back(
    shared_ray, tmp_path, monkeypatch
):
    from ray.tune.execution.tune_controller import TuneController

    reset, refusals = TuneController._on_trial_reset, [False]

    def fails_once(controller, trial, success):
        reset(controller, trial, refusals.pop() if refusals else success)

    monkeypatch.setattr(TuneController, "_on_trial_reset", fails_once)
    run = papertune.run(job_of(lambda trial: {"loss": 1}), Options(out=tmp_path, concurrency=1))
    assert not refusals
    assert list(run.trials().status) == ["completed"] * 6


def mismatched_shapes(trial):
    raise ValueError(f"shapes ({trial.params['n']}, 3) and (4, 5) are not aligned")


def test_five_failures_on_one_line_stop_a_run_and_come_last_in_the_next(tmp_path, capsys):
    job = job_of(mismatched_shapes, space=Space({"n": Integer(range(12))}))
    first, second = (run_without_ray(job, tmp_path) for _ in range(2))
    assert len(first) == len(second) == 5
    assert not {record.trial_id for record in first} & {record.trial_id for record in second}
    assert "5 trials failed alike" in capsys.readouterr().out


def test_a_run_with_nothing_left_to_do_still_clears_up_after_a_killed_one(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "_root", lambda: tmp_path)
    (abandoned := tmp_path / "pt0").mkdir()
    (abandoned / "papertune.lock").touch()
    job = job_of(lambda trial: {"loss": 1})
    run_without_ray(job, tmp_path / "run")
    with (
        subprocess.Popen(
            ["sleep", "60"], env=os.environ | {scratch.MARKER: str(abandoned)}
        ) as left,
        scratch.scratch_folder() as in_use,
    ):
        papertune.run(job, Options(out=tmp_path / "run"))
        assert (left.wait(30), abandoned.exists(), in_use.exists()) == (-9, False, True)
