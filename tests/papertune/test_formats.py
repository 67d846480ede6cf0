"""Run folders that a release wrote open and continue. See released/README.md."""

import csv
import json
import os
import shlex
import shutil
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from papertune import Input, InputError, open_run
from papertune.cli.commands import main
from papertune.experiment.report import open_experiment
from papertune.spec.spaces.params import trial_id
from papertune.store.decisions import read_decisions
from papertune.store.folder import Folder
from papertune.store.history import History
from papertune.store.manifest import FORMAT
from tests.papertune.released import cases
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")

RELEASED = Path(__file__).parent / "released"
GROUPS = {
    f"{path.parent.name}/{name}": groups
    for path in sorted(RELEASED.glob("*/groups.json"))
    for name, groups in json.loads(path.read_text()).items()
}
FINISHED = [name for name in GROUPS if not name.endswith("-interrupted")]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RELEASED / "train.sh", tmp_path)


def copy_of(name):
    return Path(shutil.copytree(RELEASED / name, "run")).resolve()


def go_on(name, folder, **flags):
    """Run the command that wrote the folder, and return the records that it adds."""
    case = name.partition("/")[2].removesuffix("-interrupted")
    if case == "refine" and name.startswith(("format-1", "format-2")):  # it has no version
        return run_without_ray(cases.job_of(case), folder, keep_trials=True)
    job, own_flags = cases.command_of(case, version="1")
    return run_without_ray(job, folder, **own_flags | flags)


def results(groups):
    kept = ("group", "metric", "finished", "best", "search", "confirmed", "front", "finalists")
    return [{key: group.get(key) for key in kept} for group in groups]


def results_in(folder):
    return results(open_run(folder).summary()["groups"])


def format_of(folder):
    return json.loads((folder / "manifest.json").read_text())["format"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_has_its_models(folder):
    run = open_run(folder)
    for group in run.summary()["groups"]:
        saved = (run.model_folder(group["group"]) / "model").read_text()
        assert float(saved) == group["best"]["x"]


@pytest.mark.parametrize("name", GROUPS)
def test_it_opens_with_the_same_results_and_is_left_as_it_is(name):
    folder = copy_of(name)
    before = contents(folder)
    assert results_in(folder) == results(GROUPS[name])
    assert all(group["finished"] for group in GROUPS[name]) == (name in FINISHED)
    assert main(["status", "run"]) == 0
    if name in FINISHED:
        assert_has_its_models(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_one_runs_nothing_and_keeps_its_results(name):
    folder = copy_of(name)
    decided = Folder(folder).read().decisions
    assert go_on(name, folder) == []
    assert read_decisions(folder / "decisions.jsonl") == decided
    assert format_of(folder) == FORMAT
    assert (folder / "trials.jsonl").read_bytes() == (RELEASED / name / "trials.jsonl").read_bytes()
    assert results_in(folder) == results(GROUPS[name])
    assert_has_its_models(folder)


@pytest.mark.parametrize("name", FINISHED)
def test_an_interrupted_one_goes_on_to_its_end_and_repeats_no_trial(name):
    folder = copy_of(f"{name}-interrupted")
    written, done = (folder / "trials.jsonl").read_bytes(), set(open_run(folder).trials().trial_id)
    added = [record.trial_id for record in go_on(name, folder)]
    assert added
    history = History(Folder(folder).read().decisions)
    resumed = set(history.repeated) if name.startswith(f"format-{FORMAT}") else set()
    assert not (done - resumed) & set(added)
    assert (folder / "trials.jsonl").read_bytes().startswith(written)
    assert done <= set(open_run(folder).trials().trial_id)
    assert all(group["finished"] for group in results_in(folder))
    if not name.endswith("optuna"):  # its next suggestions are today's
        assert results_in(folder) == results(GROUPS[name])
    assert_has_its_models(folder)


@pytest.mark.slow
def test_an_experiment_opens_with_the_same_results_and_runs_nothing_again(without_ray):
    folder = copy_of("format-3/experiment")
    then = json.loads((folder / "summary.json").read_text())
    assert open_experiment(folder).summary() == then
    records = {path: path.read_bytes() for path in folder.rglob("trials.jsonl")}
    assert len(records) == 3
    shutil.copy(RELEASED / "paper.toml", ".")
    assert main(["experiment", "paper.toml", "--out", "run"]) == 0
    assert {path: path.read_bytes() for path in folder.rglob("trials.jsonl")} == records
    assert open_experiment(folder).summary() == then


@pytest.mark.parametrize("release", ["format-1", "format-2"])
@pytest.mark.parametrize(("flag", "trials"), [("rerun", 8), ("keep_trials", 0)])
def test_one_whose_code_cannot_be_compared_asks_once(release, flag, trials):
    folder, job = copy_of(f"{release}/refine"), cases.job_of("refine")
    before = contents(folder)
    with pytest.raises(InputError, match=r"cannot be told.*--rerun.*--keep-trials"):
        run_without_ray(job, folder)
    assert contents(folder) == before | {folder / ".lock": b""}
    assert len(run_without_ray(job, folder, **{flag: True})) == trials
    assert run_without_ray(job, folder) == []


class Killed(BaseException):
    """Nothing catches it."""


@pytest.mark.parametrize("flags", [{}, pytest.param({"rerun": True}, marks=pytest.mark.slow)])
def test_a_kill_before_any_step_of_the_conversion_loses_nothing(monkeypatch, flags):
    """A step is a rename, by which each file is put in place."""
    name, left = "format-2/grid", 0

    def unless_killed(rename):
        def step(*paths):
            nonlocal left
            if (left := left - 1) == 0:
                raise Killed
            rename(*paths)

        return step

    for function in ("rename", "replace"):
        monkeypatch.setattr(os, function, unless_killed(getattr(os, function)))
    for steps in count(1):
        shutil.rmtree("run", ignore_errors=True)
        folder, left = copy_of(name), steps
        with suppress(Killed):
            go_on(name, folder, stop_after=1, **flags)
        left, old = -1, folder / "set-aside/1" if flags else folder
        is_past = (old / "decisions.jsonl").exists() and format_of(old) == FORMAT
        if not is_past:
            assert len(go_on(name, folder, stop_after=1, **flags)) == len(flags)
        assert results_in(old) == results(GROUPS[name])
        assert len(open_run(old).trials()) == 12
        assert_has_its_models(old)
        if is_past:
            break
    assert steps > (5 if flags else 2)


def test_a_rerun_that_was_cut_short_in_the_old_format_sets_the_whole_run_aside():
    folder = copy_of("format-2/grid")
    (folder / "set-aside/.partial").mkdir(parents=True)
    (folder / "trials.jsonl").rename(folder / "set-aside/.partial/trials.jsonl")
    assert len(go_on("format-2/grid", folder)) == 12
    assert results_in(folder / "set-aside/1") == results(GROUPS["format-2/grid"])


@pytest.mark.parametrize(("release", "has_ended"), [("format-1", True), ("format-2", False)])
def test_a_stopped_trial_that_now_leads_holds_up_the_winner_as_it_did(release, has_ended):
    """Format 1 never trained such a trial on."""
    folder = copy_of(f"{release}/grid")
    records = list(map(json.loads, (folder / "trials.jsonl").read_text().splitlines()))
    stopped = next(record for record in records if record["status"] == "stopped_early")
    stopped["curve"][0]["loss"] = -1
    (folder / "trials.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
    groups = {group["group"]: group["finished"] for group in results_in(folder)}
    assert groups[stopped["params"]["task"]] == has_ended


def test_a_record_of_a_noisy_float_counts_for_the_short_one():
    folder = copy_of("format-1/refine")
    records = (folder / "trials.jsonl").read_text().replace(trial_id({"x": 2}, 0), "0123abcd")
    (folder / "trials.jsonl").write_text(records.replace('"x":2}', '"x":2.0000000000000004}'))
    assert go_on("format-1/refine", folder) == []
    assert results_in(folder) == results(GROUPS["format-1/refine"])
    assert "2.0000000000000004" in (folder / "trials.jsonl").read_text()


def test_a_sweep_continues_with_a_new_token_and_loses_the_old(monkeypatch):
    folder = copy_of("format-2/sweep")
    typed = shlex.join([*cases.SWEEP_COMMAND, "--hf-token", "first-made-up"])
    manifest = json.loads((folder / "manifest.json").read_text()) | {"title": typed}
    manifest["inputs"]["command"] = vars(Input.of(typed, typed.encode()))
    manifest["invocations"][0]["command"] = f"papertune sweep -- {typed}"
    (folder / "manifest.json").write_text(json.dumps(manifest))
    monkeypatch.setattr(cases, "SWEEP_COMMAND", shlex.split(typed.replace("first", "second")))
    assert go_on("format-2/sweep", folder) == []
    assert "made-up" not in (folder / "manifest.json").read_text()


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_its_report_has_what_the_release_gave(tmp_path, name):
    """Once a format is released, its fixture must never be written again."""
    fixture = Path(__file__).parent / name
    run = open_run(shutil.copytree(fixture / "run", tmp_path / "run"))
    run.write_report()
    then = json.loads((fixture / "summary.json").read_text())
    if name == "format-1":  # the release overlooked the edge of a list that Optuna chose from
        then["groups"][1]["on_edge"] = ["size"]
    assert run.summary() == then
    expected = sorted((fixture / "tables").glob("*.csv"))
    assert len(expected) >= 4
    for table in expected:
        now = (run.path / "tables" / table.name).read_text().splitlines()
        rows = zip(csv.reader(table.read_text().splitlines()), csv.reader(now), strict=True)
        for then, row in list(rows)[1:]:  # columns may be added and moved, and marks corrected
            assert not Counter(text for text in then if text not in ("", "tie")) - Counter(row)
    assert (run.model_folder() / "weights.json").exists()
