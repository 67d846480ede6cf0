"""The log of decisions: it outlives a kill, and a change of the rules."""

import json
from dataclasses import replace

import pytest

from benchmarks.kills import JOB, SCHEDULERS, SEARCHES, differences
from papertune import InputError, open_run
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray, toy_job


def kinds(path):
    return [decision.kind for decision in Folder(path).read().decisions]


def kill_searches(_):
    for search, scheduler in [("refine", "halving"), ("gp", "adaptive"), ("tpe", "asha")]:
        job = replace(JOB, scheduler=SCHEDULERS[scheduler])
        assert differences(job, SEARCHES[search], kills=12)[1] == 0


def test_a_search_that_is_killed_ends_as_one_that_was_not(own_process, tmp_path):
    own_process(kill_searches, tmp_path)


def test_each_step_is_logged_with_a_reason(tmp_path):
    run_without_ray(replace(JOB, scheduler="asha"), tmp_path, search="refine")
    lines = list(map(json.loads, (tmp_path / "decisions.jsonl").read_text().splitlines()))
    assert [line["kind"] for line in (*lines[:2], *lines[-2:])] == [
        *("opened", "grid", "finalists", "winner")
    ]
    assert all(line["reason"] for line in lines)
    assert lines[-1]["podium"][0] == open_run(tmp_path).best()
    trials = open_run(tmp_path).trials()
    stopped = trials[trials.status == "stopped_early"].trial_id
    assert set(stopped) <= {line["trial_id"] for line in lines if line["kind"] == "stopped"}
    assert len(stopped) > 5


def test_other_rules_change_nothing_in_a_finished_run(tmp_path, monkeypatch):
    def outputs(path):
        open_run(path).write_report()
        files = [path / "summary.json", path / "appendix.tex", *path.glob("tables/*.csv")]
        return {file.name: file.read_text() for file in files}

    job, old, new = replace(JOB, scheduler="asha"), tmp_path / "old", tmp_path / "new"
    run_without_ray(job, old, search="refine")
    before = outputs(old)
    monkeypatch.setattr("papertune.search.schedulers.asha.LENIENT_REDUCTION", 1.2)
    monkeypatch.setattr("papertune.search.strategies.grids.MOST_FINE_GRIDS", 0)
    monkeypatch.setattr("papertune.search.selection.finalists.finalist_seeds", lambda _: range(2))
    monkeypatch.setattr("papertune.search.selection.winner.ranked", lambda each, _: each[::-1])
    assert outputs(old) == before
    assert run_without_ray(job, old, search="refine") == []
    run_without_ray(job, new, search="refine")
    assert open_run(new).best() != open_run(old).best()


def test_the_same_command_decides_nothing_more_and_more_trials_reopen_the_search(tmp_path):
    flags = {"search": "random", "set": ["task=a"], "confirm": 0}
    for _ in range(2):
        run_without_ray(toy_job(), tmp_path, trials=2, **flags)
    first = ["opened", "proposed", "proposed", "winner"]
    assert kinds(tmp_path) == first
    assert len(run_without_ray(toy_job(), tmp_path, trials=3, **flags)) == 1
    assert kinds(tmp_path) == [*first, "opened", "proposed", "winner"]


def fails_at_the_optimum(trial):
    if trial.params["x"] == 1 and trial.data.exists():
        raise OSError("the disk was away")
    return {"loss": abs(trial.params["x"] - 1.2)}


@pytest.mark.parametrize(("search", "added"), [("grid", {1}), ("refine", {1, 0.75, 2})])
def test_a_failed_trial_that_succeeds_later_can_still_win(tmp_path, search, added):
    (broken := tmp_path / "broken").touch()
    job = toy_job(objective=fails_at_the_optimum, data=broken, version="1", search=search)
    flags = {"set": ["task=a", "rate=1", "x=0,1,3,9"]}
    run_without_ray(job, tmp_path / "run", **flags)
    assert open_run(tmp_path / "run").best()["x"] != 1
    broken.unlink()
    records = run_without_ray(job, tmp_path / "run", **flags)
    assert {record.params["x"] for record in records} == added
    assert open_run(tmp_path / "run").best()["x"] == 1


def test_a_torn_last_decision_is_made_again_and_a_damaged_one_is_named(tmp_path):
    run_without_ray(toy_job(), tmp_path, set=["task=a"], confirm=0)
    log = tmp_path / "decisions.jsonl"
    whole = log.read_bytes()
    log.write_bytes(whole[:-20])
    assert not open_run(tmp_path).summary()["groups"][0]["finished"]
    assert run_without_ray(toy_job(), tmp_path, set=["task=a"], confirm=0) == []
    assert log.read_bytes() == whole
    log.write_bytes(b"{}\n" + whole)
    with pytest.raises(InputError, match=r"decisions\.jsonl, line 1: not a decision"):
        open_run(tmp_path)
