"""Run folders that a release wrote open and continue. See released/README.md."""

import json
import os
import shutil
from dataclasses import fields, replace
from pathlib import Path

import pytest

from papertune import InputError, Options, open_run
from papertune.cli.commands import main
from papertune.cli.sweep import SweepOptions, sweep_job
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
    if case == "refine":  # it has no version
        job, flags = cases.job_of(case), flags or {"keep_trials": True}
    elif case == "sweep":
        options = SweepOptions(**cases.SWEEP_FLAGS)
        job, flags = sweep_job(options, cases.SWEEP_COMMAND)[0], flags | {"epochs": options.epochs}
    else:
        job = cases.job_of(case, version="1")
    return run_without_ray(job, folder, **flags)


def results(groups):
    kept = ("group", "metric", "finished", "best", "search", "confirmed", "front", "finalists")
    return [{key: group.get(key) for key in kept} for group in groups]


def results_in(folder):
    return results(open_run(folder).summary()["groups"])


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
    assert go_on(name, folder) == []
    assert json.loads((folder / "manifest.json").read_text())["format"] == FORMAT
    assert (folder / "trials.jsonl").read_bytes() == (RELEASED / name / "trials.jsonl").read_bytes()
    assert results_in(folder) == results(GROUPS[name])
    assert_has_its_models(folder)


@pytest.mark.parametrize("name", FINISHED)
def test_an_interrupted_one_goes_on_to_its_end_and_repeats_no_trial(name):
    folder = copy_of(f"{name}-interrupted")
    written, done = (folder / "trials.jsonl").read_bytes(), set(open_run(folder).trials().trial_id)
    added = [record.trial_id for record in go_on(name, folder)]
    assert added
    assert not done & set(added)
    assert (folder / "trials.jsonl").read_bytes().startswith(written)
    assert done <= set(open_run(folder).trials().trial_id)
    assert all(group["finished"] for group in results_in(folder))
    if not name.endswith("optuna"):  # its next suggestions are today's
        assert results_in(folder) == results(GROUPS[name])
    assert_has_its_models(folder)
