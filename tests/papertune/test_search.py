"""The logic of searching and continuing, without Ray."""

import math
from collections import Counter

import pytest

from papertune import DivergedError, Input, InputError, Real, Setting, Space, Table, open_run
from tests.papertune.toy import bowl, run_without_ray, toy_job


def groups(path):
    return {group["group"]: group for group in open_run(path).summary()["groups"]}


def test_a_grid_runs_each_cell_once_then_confirms_on_fresh_seeds(tmp_path):
    records = run_without_ray(toy_job(), tmp_path, seeds=2)
    assert Counter(record.stage for record in records) == {"search": 48, "confirm": 4}
    assert {r.seed for r in records if r.stage == "confirm"} == {1000, 1001}
    assert all(("test_loss" in r.metrics) == (r.stage == "confirm") for r in records)
    a = groups(tmp_path)["a"]
    assert a["best"] == {"task": "a", "x": 1, "rate": 0.1}
    assert a["search"]["loss"] == pytest.approx({"mean": 0.255, "sd": 0.01 / 2**0.5, "n": 2})
    assert a["confirmed"]["test_loss"] == {"mean": 1.25, "sd": 0, "n": 2}


def test_selection_is_on_the_mean_of_the_seeds(tmp_path):
    scores = {0: [0.0, 1.0], 1: [0.4, 0.4]}
    job = toy_job(
        space=Space({"x": Real([0, 1])}),
        objective=lambda trial: {"loss": scores[trial.params["x"]][trial.seed]},
    )
    run_without_ray(job, tmp_path, seeds=2, confirm=0)
    assert groups(tmp_path)["all"]["best"] == {"x": 1}


def test_each_group_refines_around_its_own_optimum_and_reuses_the_centre(tmp_path):
    records = run_without_ray(toy_job(), tmp_path, search="refine")
    fine = Counter(record.params["task"] for record in records if record.stage == "fine")
    assert fine == {"a": 3 * 3 - 1, "b": 3 * 2 - 1}  # b's rate is at its legal limit
    assert len({record.trial_id for record in records}) == len(records)
    assert [group["best"]["x"] for group in groups(tmp_path).values()] == [1.75, 1.75]


@pytest.mark.parametrize(("optimum", "best", "on_edge"), [(3.1, 3, []), (50, 5, ["x"])])
@pytest.mark.usefixtures("no_figures")
def test_the_window_moves_outward_and_says_if_it_ends_on_an_edge(tmp_path, optimum, best, on_edge):
    job = toy_job(
        space=Space({"x": Real([1, 2])}),
        objective=lambda trial: {"loss": abs(trial.params["x"] - optimum)},
    )
    run_without_ray(job, tmp_path, search="refine")
    [group] = groups(tmp_path).values()
    assert group["on_edge"] == on_edge
    assert group["best"]["x"] == best
    page = open_run(tmp_path).write_report().read_text()
    assert ("lies on the edge" in page) == bool(on_edge)


@pytest.mark.slow
def test_an_interrupted_search_ends_as_an_unbroken_one(tmp_path):
    whole = run_without_ray(toy_job(), tmp_path / "whole", search="refine")
    parts = []
    for trials in (1, 12, 11, 6, 8, math.inf):
        parts += run_without_ray(toy_job(), tmp_path / "broken", trials, search="refine")
    assert sorted(r.trial_id for r in parts) == sorted(r.trial_id for r in whole)
    assert groups(tmp_path / "broken") == groups(tmp_path / "whole")


def test_widening_an_axis_runs_only_the_new_cells(tmp_path):
    run_without_ray(toy_job(), tmp_path)
    added = run_without_ray(toy_job(), tmp_path, set=["x=0,1,2.5,4,9"])
    assert [record.params["x"] for record in added] == [9] * 6


def test_a_trial_outside_the_present_space_cannot_win(tmp_path):
    run_without_ray(toy_job(), tmp_path)
    run_without_ray(toy_job(), tmp_path, set=["x=4"])
    assert groups(tmp_path)["a"]["best"]["x"] == 4


def troubled(trial):
    if trial.params["x"] == 1:
        raise RuntimeError("out of luck")
    if trial.params["x"] == 2.5 and trial.seed == 1:
        raise DivergedError("too large")
    return {"loss": math.nan} if trial.params["x"] == 4 else bowl(trial)


def test_bad_trials_are_marked_never_win_and_only_failures_run_again(tmp_path):
    records = run_without_ray(toy_job(objective=troubled), tmp_path, seeds=2, confirm=0)
    assert Counter(r.status for r in records) == {"completed": 18, "diverged": 18, "failed": 12}
    assert {group["best"]["x"] for group in groups(tmp_path).values()} == {0}
    again = run_without_ray(toy_job(), tmp_path, seeds=2, confirm=0, keep_trials=True)
    assert [record.params["x"] for record in again] == [1] * 12


def test_a_missing_metric_fails_the_trial_by_name(tmp_path):
    [record] = run_without_ray(toy_job(objective=lambda trial: {"los": 1}), tmp_path, 1)
    assert record.status == "failed"
    assert "no metric 'loss'; it gave los" in record.error


def test_an_objective_that_reports_epochs_scores_its_best_one(tmp_path):
    def objective(trial):
        for epoch, loss in enumerate([3, 1, 2], 1):
            trial.report(epoch, {"loss": loss, "other": 10 * epoch})

    [record] = run_without_ray(toy_job(objective=objective), tmp_path, 1)
    assert (record.metrics, record.epochs) == ({"loss": 1, "other": 20}, 3)


def test_settings_share_the_winners_seeds_and_never_win(tmp_path):
    best = {"task": "a", "x": 1.5, "rate": 0.1}
    other = Setting(best | {"task": "b"}, when={"task": "b"})
    job = toy_job(evaluate={"paper": [Setting(best), other]})
    records = run_without_ray(job, tmp_path, set=["task=a"])
    assert [(r.params, r.seed) for r in records if r.stage == "evaluate"] == [
        (best, 1000),
        (best, 1001),
    ]
    assert groups(tmp_path)["a"]["best"]["x"] == 1


def test_families_run_earlier_stay_with_their_tables(tmp_path):
    def job(name, x):
        return toy_job(
            search=None,
            evaluate={name: [Setting({"task": "a", "x": x, "rate": 0.1})]},
            exhibits=[Table(name, name, of=[name], rows=["x"], values=["loss"])],
        )

    run_without_ray(job("one", 1), tmp_path, 1)
    assert {r.params["x"] for r in run_without_ray(job("two", 2), tmp_path)} == {2}
    open_run(tmp_path).write_report()
    assert "unfinished" in (tmp_path / "tables/one.md").read_text()
    assert "0.255" in (tmp_path / "tables/two.md").read_text()


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"inputs": {"data": Input("b.txt", "bb")}}, {}, r"data came from a.txt .* not b.txt"),
        ({"name": "other"}, {}, "its job is toy, not other"),
        ({}, {"limit": 5}, "its --limit is unset, not 5"),
    ],
)
def test_a_folder_of_another_run_is_refused_with_the_difference(tmp_path, changes, flags, message):
    fields = {"inputs": {"data": Input("a.txt", "aa")}}
    run_without_ray(toy_job(**fields), tmp_path, 1)
    with pytest.raises(InputError, match=message):
        run_without_ray(toy_job(**fields | changes), tmp_path, **flags)
