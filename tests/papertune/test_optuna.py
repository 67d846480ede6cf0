"""Optuna searches."""

import math
import statistics
from collections import Counter
from dataclasses import replace

import optuna
import pytest

import papertune
from papertune import Choice, InputError, Integer, Options, Real, Space
from papertune.search.resolve import resolve
from papertune.spec.spaces.params import key_of
from papertune.store.folder import Folder
from papertune.store.records import read_records
from tests.papertune.test_asha import climbing_job
from tests.papertune.toy import bowl, run_without_ray, toy_job

RANGES = ["task=a", "x=0..10", "rate=0.001..1:log"]


def search(path, job=None, **flags):
    flags = {"search": "optuna", "confirm": 0, "set": RANGES} | flags
    return run_without_ray(job or toy_job(), path, **flags)


@pytest.mark.slow
def test_tpe_draws_on_each_scale_and_closes_in_on_the_optimum(tmp_path):
    records = search(tmp_path, trials=60, sampler="tpe")
    losses = [record.metrics["loss"] for record in records]
    assert statistics.median(losses[40:]) < statistics.median(losses[:10]) / 5
    assert all(0 <= r.params["x"] <= 10 and 0.001 <= r.params["rate"] <= 1 for r in records)
    assert statistics.median(r.params["rate"] for r in records[:10]) < 0.2
    assert all(float(f"{r.params['rate']:.3g}") == r.params["rate"] for r in records)


def test_repeats_do_not_count_and_a_small_space_is_exhausted(tmp_path):
    records = search(tmp_path, set=["task=a"], trials=50)
    assert len(records) == len({record.trial_id for record in records}) == 12
    assert papertune.open_run(tmp_path).summary()["groups"][0]["finished"]


def test_raising_trials_continues_and_an_interrupted_suggestion_is_kept(tmp_path):
    first = search(tmp_path, trials=5)
    lines = (tmp_path / "trials.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "trials.jsonl").write_text("".join(lines[:4]))
    later = search(tmp_path, trials=9)
    assert later[0].params == first[4].params
    assert len(later) == 5
    assert len({key_of(record.params) for record in [*first, *later]}) == 9
    assert search(tmp_path, trials=3) == []


def test_a_grids_trials_are_reused_but_are_not_counted_until_suggested(tmp_path):
    run_without_ray(toy_job(), tmp_path, set=["task=a"], confirm=0)
    assert search(tmp_path, set=["task=a"], trials=5) == []
    assert [each.kind for each in Folder(tmp_path).read().decisions].count("proposed") == 5


def test_conditional_parameters_integer_ranges_and_the_first_trial(tmp_path):
    axes = {
        "encoder": Choice(["none", "lstm"]),
        "width": Integer([8, 512], log=True, continuous=True, when={"encoder": "lstm"}),
        "rate": Real([0.1, 1], continuous=True),
    }
    job = toy_job(
        space=Space(axes),
        objective=lambda trial: {"loss": trial.params.get("width", 99) * trial.params["rate"]},
        start_with=[{"encoder": "lstm", "width": 50, "rate": 0.25}],
    )
    records = search(tmp_path, job, set=[], trials=25)
    assert records[0].params == {"encoder": "lstm", "width": 50, "rate": 0.25}
    assert {(r.params["encoder"], type(r.params.get("width"))) for r in records} == {
        ("none", type(None)),
        ("lstm", int),
    }


def test_each_group_gets_its_trials_on_every_seed(tmp_path):
    records = search(tmp_path, set=RANGES[1:], trials=4, seeds=2, confirm=1)
    assert Counter((r.params["task"], r.seed) for r in records) == {
        (task, seed): 1 if seed == 1000 else 4 for task in "ab" for seed in (0, 1, 1000)
    }


def of_every_status(trial):
    if trial.params["skill"] == 3:
        raise RuntimeError("no good")
    for epoch in range(1, trial.epochs + 1):
        trial.report(
            epoch, {"score": float("nan") if trial.params["skill"] == 4 else trial.params["skill"]}
        )


@pytest.mark.slow
def test_the_stored_study_holds_each_trial_as_what_it_is(no_figures, tmp_path):
    out = tmp_path / "a ?run"
    search(out, climbing_job(objective=of_every_status), trials=12, set=["task=easy"])
    papertune.open_run(out).write_report()
    (out / "optuna.db").rename(tmp_path / "copy.db")
    study = optuna.load_study(study_name="easy", storage=f"sqlite:///{tmp_path}/copy.db")
    records = read_records(out / "trials.jsonl")
    pairs = {(records[t.user_attrs["trial_id"]].status, t.state.name) for t in study.trials}
    assert pairs == {
        ("completed", "COMPLETE"),
        ("stopped_early", "PRUNED"),
        ("diverged", "FAIL"),
        ("failed", "FAIL"),
    }
    assert (len(study.trials), study.best_params) == (12, {"skill": 11})


@pytest.mark.slow
def test_the_report_ranks_the_parameter_that_matters_first(tmp_path):
    job = toy_job(objective=lambda t: {"loss": bowl(t)["loss"] / 1000 + t.params["x"]})
    search(tmp_path, job, trials=40)
    run = papertune.open_run(tmp_path)
    run.write_report()
    assert (tmp_path / "tables/importance-a.csv").read_text().splitlines()[1].startswith("x,")
    drawn = {path.name for path in (tmp_path / "figures").glob("*.png")}
    assert drawn == {"history-a.png", "importance-a.png", "parallel-a.png"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"set": ["x=1..2"], "search": "grid"}, "needs --search optuna"),
        ({"trials": 5, "search": "grid"}, "needs --search optuna"),
        ({"set": ["x=2..1"]}, "to a greater one"),
        ({"set": ["x=0..1:log"]}, "only :log may follow a range, above 0"),
        ({"set": ["x=1..2:lin"]}, "only :log"),
        ({"set": ["x=1..11"]}, "out of range"),
        ({"set": ["task=a..b"]}, "unknown task"),
    ],
)
def test_bad_ranges_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        resolve(toy_job(), Options(**{"search": "optuna"} | flags))


@pytest.mark.parametrize("bad", [{"loss": float("nan")}, {}], ids=["diverges", "fails"])
@pytest.mark.parametrize("sampler", ["gp", "tpe"])
@pytest.mark.slow
def test_a_sampler_keeps_away_from_where_trials_go_wrong(tmp_path, bad, sampler):
    job = toy_job(
        # Draws from 0 to 1 have two decimals, and 60 trials would use up most of the good ones.
        space=Space({"x": Real([0, 0.999], continuous=True)}),
        objective=lambda t: bad if t.params["x"] > 0.75 else {"loss": (t.params["x"] - 0.4) ** 2},
    )
    records = search(tmp_path, job, set=[], trials=60, sampler=sampler)
    assert len(records) == 60
    assert sum(record.params["x"] > 0.75 for record in records[20:]) < 10  # as random search would


def wavy(trial):
    """Curves that cross, so that stopping depends on the order of events. Some fail."""
    x, rate = trial.params["x"], trial.params["rate"]
    for epoch in range(1, 9):
        if round(x * 100) % 4 == 0 and epoch == 3:
            raise RuntimeError("out of memory")
        trial.report(epoch, {"loss": bowl(trial)["loss"] + 9 * math.sin(9 * x) ** 2 * rate / epoch})


@pytest.mark.parametrize(("sampler", "scheduler"), [("tpe", "asha"), ("gp", "adaptive")])
@pytest.mark.slow
def test_an_interrupted_search_tries_what_an_uninterrupted_one_does(tmp_path, sampler, scheduler):
    space = replace(toy_job().space, constraints=["x + rate < 9"])
    job = toy_job(space=space, objective=wavy, epochs=8)
    flags = {"trials": 18, "sampler": sampler, "scheduler": scheduler}
    whole = search(tmp_path / "whole", job, **flags)
    parts = []
    for trials in (3, 8, 2, 1, 2, math.inf):
        parts += search(tmp_path / "parts", job, stop_after=trials, **flags)
    assert {"failed", "stopped_early"} <= {record.status for record in whole[:11]}
    assert [(r.params, r.curve) for r in parts[:18]] == [(r.params, r.curve) for r in whole]


@pytest.mark.slow
def test_tpe_stays_near_its_best_results_where_few_draws_are_legal(tmp_path):
    axes = {name: Real.between(0, 1) for name in "abc"}
    job = toy_job(
        space=Space(axes, constraints=["a - b < 0.01", "b - a < 0.01"]),
        objective=lambda t: {"loss": abs(t.params["a"] - 0.7) + abs(t.params["c"] - 0.2)},
    )
    records = search(tmp_path, job, set=[], trials=40, sampler="tpe")
    assert all(abs(record.params["a"] - record.params["b"]) < 0.01 for record in records)
    late = statistics.median(record.metrics["loss"] for record in records[25:])
    assert late < 0.25  # a random draw's is 0.6
