"""The adaptive stopping rule, and what a sampler is told of the trials that it stops."""

import math

import pytest

from papertune import InputError, Job, Metric, Options, Real
from papertune.search.resolve import resolve
from papertune.search.schedulers.adaptive import Adaptive, Ended, expected_finals
from papertune.store.folder import Folder
from tests.papertune.toy import epochs_under, run_without_ray

SCHEDULE = Adaptive.schedule_of(50, 13)


def steady(final):
    return {epoch: final + 1 / epoch for epoch in range(1, 51)}


def slow(final):
    return {epoch: 9 if epoch <= 10 else cost for epoch, cost in steady(final).items()}


def ends(curves):
    return epochs_under(lambda: Adaptive(SCHEDULE), curves, 50)


@pytest.mark.parametrize(
    ("epochs", "rungs"), [(1, []), (2, [1]), (4, [1, 2]), (10, [2, 3, 5]), (100, [4, 9, 25, 50])]
)
def test_the_rungs(epochs, rungs):
    assert Adaptive.schedule_of(epochs, math.ceil(epochs / 4)).rungs == rungs


def test_a_trial_stops_where_it_first_falls_behind_the_leader_and_a_tie_goes_on():
    fades = dict.fromkeys(range(1, 51), 1.0)
    assert ends([steady(0.9), steady(2), fades, steady(0.9), steady(0.1)]) == [50, 2, 13, 50, 50]


def test_the_leader_is_the_best_at_the_end_and_not_the_fastest():
    plateau = {
        epoch: min(0.535, cost - 0.001) if epoch < 26 else 0.535
        for epoch, cost in steady(0.5).items()
    }
    assert ends([steady(0.5), plateau, steady(0.4999)]) == [50, 50, 50]


def test_every_other_bad_start_is_spared_and_a_slow_leader_ends_the_early_rungs():
    usual = [steady(1 + number / 10) for number in range(8)]
    bad = [steady(5)] * 4
    assert ends([*usual, *bad])[8:] == [13, 2, 13, 2]
    assert ends([*usual, slow(0.1), *bad])[8:] == [50, 13, 13, 13, 13]


def test_early_rungs_that_predict_nothing_stop_nothing():
    contrary = [
        steady(1 + n / 100) | dict.fromkeys(range(1, 5), 3 - n / 10) | {5: 2 - n / 10}
        for n in range(5)
    ]
    assert ends([*contrary, steady(5)])[-1] == 13
    assert ends([*map(steady, [1.4, 1.3, 1.2, 1.1, 1]), steady(5)])[-1] == 2


def test_a_stopped_trial_is_credited_with_the_gains_of_those_that_went_on():
    def until(last, costs):
        return Ended({epoch: costs[epoch] for epoch in range(1, last + 1)}, None)

    runs = [Ended(steady(1), 1.02), until(2, steady(3)), until(13, steady(2)), Ended({}, None)]
    assert expected_finals(runs, SCHEDULE) == pytest.approx([1.02, 3.02, 2.02, math.inf])
    with_slow_leader = [*runs, *[until(2, steady(3))] * 5, Ended(slow(0), 0.02)]
    finals = expected_finals(with_slow_leader, SCHEDULE)
    assert (finals[1], finals[2]) == (None, pytest.approx(2.02))


def test_while_the_leader_still_runs_the_stopped_trials_are_all_that_a_sampler_has():
    runs = [Ended({2: 3 + number}, None) for number in range(8)] + [Ended({2: 20, 5: 1}, None)]
    assert None not in expected_finals(runs, SCHEDULE)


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
    assert len(records) == 20
    assert records[0].params == {"x": 0.5}
    assert sum(record.epochs for record in records) < 0.5 * 20 * 25
    best = max(records, key=lambda record: record.metrics["score"])
    assert (best.status, best.params["x"]) == ("completed", pytest.approx(0.7, abs=0.02))


@pytest.mark.parametrize(
    ("flags", "scheduler"),
    [({}, "adaptive"), ({"grace": 3}, "asha"), ({"search": "grid"}, "asha")],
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
