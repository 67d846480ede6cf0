"""The adaptive stopping rule, through the real runner."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.search_quality.checks import survives
from benchmarks.search_quality.tables import runs_of
from papertune import InputError, Job, Metric, Options, Real, open_run
from papertune.search.resolve import resolve
from papertune.search.schedulers.adaptive import Adaptive
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray

EPOCHS = np.arange(1, 51)


def steady(final):
    return final + 1 / EPOCHS


def slow(final):
    return np.where(EPOCHS <= 10, 9, steady(final))


def trainings(curves, path, *, resumes=False, **flags):
    """For each time that the objective is called: the curve, and its first and last epoch."""
    calls = []

    def objective(trial):
        saved, cell = trial.checkpoint_dir / "epoch", trial.params["cell"]
        first = int(saved.read_text()) + 1 if saved.exists() else 1
        calls.append(None)
        for epoch in range(first, 51):
            calls[-1] = cell, first, epoch
            if resumes:
                saved.parent.mkdir(parents=True, exist_ok=True)
                saved.write_text(str(epoch))
            trial.report(epoch, {"cost": curves[cell][epoch - 1]})

    cells = list(range(len(curves)))
    job = replace(JOB, space={"cell": cells}, objective=objective, epochs=50, trials=len(cells))
    job = replace(job, metrics=[Metric("cost", "min")], start_with=[{"cell": n} for n in cells])
    run_without_ray(job, path, **flags)
    return calls


@pytest.mark.parametrize(
    ("epochs", "rungs", "in_a_grid"),
    [(1, [], []), (2, [1], [1]), (10, [2, 3, 4, 6, 8], [3, 4, 6, 8])],
)
def test_the_rungs(epochs, rungs, in_a_grid):
    grace = math.ceil(epochs / 4)
    assert Adaptive.schedule_of(epochs, grace).rungs == rungs
    assert Adaptive.schedule_of(epochs, grace, is_grid=True).rungs == in_a_grid


@pytest.mark.slow
def test_a_tie_with_the_leader_goes_on_since_a_parameter_may_act_late(tmp_path):
    late = np.where(EPOCHS <= 45, steady(1), 0.5)
    calls = trainings([steady(1), steady(1), late], tmp_path)
    assert calls == [(0, 1, 50), (1, 1, 50), (2, 1, 50)]


def test_most_bad_starts_stop_at_once_and_some_are_spared(tmp_path):
    curves = [steady(1 + number) for number in range(30)]
    ends = [last for _, _, last in trainings(curves, tmp_path)[1:30]]
    assert 2 <= ends.count(13) <= 9
    assert ends.count(2) >= 18


def test_a_grid_gives_each_cell_the_grace_period_and_so_finds_a_slow_starter(tmp_path):
    curves = [slow(0.5), *(steady(1 + number) for number in range(11))]
    ends = {cell: last for cell, _, last in trainings(curves, tmp_path, search="grid")}
    assert (min(ends.values()), ends[0]) == (13, 50)


@pytest.mark.parametrize("resumes", [False, True])
def test_it_goes_back_to_a_trial_that_it_misjudged(tmp_path, resumes):
    overtakes = np.where(EPOCHS <= 7, steady(1.4), steady(0.5))
    curves = [steady(1), overtakes, steady(3), steady(4)]
    calls = trainings(curves, tmp_path, resumes=resumes)
    (_, _, halted), (_, again, last) = (call for call in calls if call[0] == 1)
    assert halted <= 7
    assert (again, last) == (halted + 1 if resumes else 1, 50)
    assert open_run(tmp_path).best() == {"cell": 1}


def test_a_stopped_trial_wins_if_all_the_better_ones_diverge(tmp_path):
    diverges = np.where(EPOCHS <= 30, steady(1), math.nan)
    trainings([diverges, steady(5), diverges, steady(6)], tmp_path)
    assert open_run(tmp_path).best() == {"cell": 1}


@pytest.mark.parametrize(("scheduler", "cells"), [("adaptive", 3), ("asha", 3), ("none", 0)])
def test_the_winner_is_logged_with_the_chances_of_the_likeliest_stopped(tmp_path, scheduler, cells):
    trainings([steady(1 + number) for number in range(12)], tmp_path, scheduler=scheduler)
    contents = Folder(tmp_path).read()
    chances = contents.decisions[-1].chances
    assert [contents.records[key].status for key in chances] == ["stopped_early"] * cells
    assert list(chances.values()) == sorted(chances.values(), reverse=True)
    assert all(0 < chance < 0.5 for chance in chances.values())


def test_on_real_warm_ups_a_grid_keeps_its_best_cell_for_fewer_epochs(real_data):
    runs = runs_of("alexnet", "even").costs
    outcomes = [survives(runs, 40, order, {"search": "grid"}) for order in range(10)]
    kept, spent, whole = np.sum(outcomes, axis=0)
    assert kept >= 9
    assert spent < 0.7 * whole


def climbs(trial):
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"score": 1 - (trial.params["x"] - 0.7) ** 2 - 0.5 / epoch})


JOB = Job(
    name="climb",
    space={"x": Real.between(0, 1, points=5)},
    objective=climbs,
    metrics=[Metric("score", "max")],
    search="optuna",
    epochs=25,
    confirm=0,
)


@pytest.mark.slow
def test_by_default_optuna_finds_the_optimum_on_a_fraction_of_the_epochs(tmp_path):
    records = run_without_ray(JOB, tmp_path, stop_after=9) + run_without_ray(JOB, tmp_path)
    assert len({record.trial_id for record in records}) == 20
    assert records[0].params == {"x": 0.5}
    assert sum(record.epochs for record in records) < 0.7 * 20 * 25
    best = max(records, key=lambda record: record.metrics["score"])
    assert (best.status, best.params["x"]) == ("completed", pytest.approx(0.7, abs=0.02))


@pytest.mark.parametrize(
    ("flags", "scheduler"),
    [({}, "adaptive"), ({"grace": 3}, "asha"), ({"search": "grid"}, "adaptive")],
)
def test_the_default_rule(flags, scheduler):
    assert resolve(JOB, Options(**flags)).manifest.schedule.scheduler == scheduler


def test_a_folder_goes_on_with_its_own_sampler_and_scheduler(tmp_path):
    run_without_ray(JOB, tmp_path, trials=3, sampler="tpe", scheduler="asha")
    assert len(run_without_ray(JOB, tmp_path, trials=5)) == 2
    continued = Folder(tmp_path).read_manifest()
    assert (continued.sampler, continued.schedule.scheduler) == ("tpe", "asha")
    with pytest.raises(InputError, match="its --scheduler is asha, not adaptive"):
        run_without_ray(JOB, tmp_path, scheduler="adaptive")
