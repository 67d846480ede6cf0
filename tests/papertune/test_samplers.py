"""`--sampler`, and the Gaussian process on spaces of every kind."""

import math
import statistics
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from papertune import Choice, InputError, Integer, Job, Metric, Options, Real, Space, open_run
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.search.samplers import choice as samplers
from papertune.search.samplers.gp.cube import Cube
from papertune.search.samplers.gp.model import Kernel, Posterior
from papertune.search.samplers.gp.scores import Ended, final_costs
from papertune.search.samplers.optuna_study import Suggester
from papertune.spec.spaces.params import key_of
from papertune.spec.spaces.space import contains
from papertune.store.folder import Contents
from tests.papertune.toy import run_without_ray

MIXED = Space(
    {
        "cell": ["gru", "lstm", None],
        "gates": Integer.between(1, 4, when={"cell": "lstm"}),
        "width": Integer.between(8, 512, log=True),
        "heads": [8, 2, 4],
        "rate": Real.between(1e-5, 1, log=True),
        "norm": Choice([True, False]),
        "fixed": 3,
    },
    constraints=["width % heads == 0"],
)


def mixed_loss(trial):
    params = trial.params
    rate, width = math.log10(params["rate"]) + 1.5, math.log2(params["width"]) - 7
    return {
        "loss": rate**2 + width**2 / 4 + (params["cell"] != "lstm") + params.get("gates", 0) / 9
    }


def job_of(space, objective=mixed_loss, **changes):
    metrics = [Metric("loss", "min", percent=False), Metric("size", "min", percent=False)]
    fields = {"search": "optuna", "confirm": 0} | changes
    return Job(name="sampled", space=space, objective=objective, metrics=metrics, **fields)


def test_a_configuration_and_its_point_have_the_same_features():
    cube = Cube(MIXED)
    ends = np.repeat([[0.0], [1.0]], cube.dimensions, axis=1)
    points = np.vstack([ends, np.random.default_rng(0).random((200, cube.dimensions))])
    configs = [cube.params_at(point) for point in points]
    again = cube.points_of(configs)
    assert [cube.params_at(point) for point in again] == configs
    assert cube.features(again) == pytest.approx(cube.features(points), abs=0.001)
    assert [configs[0]["width"], configs[1]["width"], configs[1]["heads"]] == [8, 512, 8]


@pytest.mark.slow
def test_on_a_mixed_space_it_suggests_only_new_legal_points_and_beats_random_search(tmp_path):
    records = run_without_ray(job_of(MIXED), tmp_path / "gp", trials=30)
    assert len({key_of(record.params) for record in records}) == 30
    assert all(contains(MIXED, record.params) for record in records)
    at_random = run_without_ray(job_of(MIXED), tmp_path / "random", trials=30, search="random")

    def late_loss(records):
        return statistics.median(record.metrics["loss"] for record in records[20:])

    assert late_loss(records) < late_loss(at_random) / 4


def test_trials_that_are_asked_for_together_differ_widely():
    job = job_of({"x": Real.between(0, 1)})
    queue = TrialQueue(job, Ledger(Contents(resolve(job, Options()).manifest, {}, [])))
    xs = sorted(queue.take().params["x"] for _ in range(8))
    assert max(np.diff([0, *xs, 1])) < 2 / 7


@pytest.mark.parametrize("loss", [1.0, math.nan], ids=["all tie", "all diverge"])
def test_results_that_say_nothing_do_no_harm(tmp_path, loss):
    job = job_of({"x": Real.between(0, 1)}, lambda trial: {"loss": loss})
    assert len(run_without_ray(job, tmp_path, trials=10)) == 10


def test_auto_hands_over_to_tpe_and_gp_goes_on_with_a_part_of_the_results(tmp_path, monkeypatch):
    from papertune.search.samplers.gp import sampler

    for module in (samplers, sampler):
        monkeypatch.setattr(module, "GP_MOST_RESULTS", 12)
    fitted, fit = [], Kernel.most_probable
    monkeypatch.setattr(
        Kernel, "most_probable", lambda *data: fitted.append(len(data[0])) or fit(*data)
    )
    job = job_of({"x": Real.between(0, 1)}, lambda trial: {"loss": trial.params["x"]})
    assert len(run_without_ray(job, tmp_path / "auto", trials=20)) == 20
    assert fitted == [*range(5, 12)]
    run_without_ray(job, tmp_path / "gp", trials=20, sampler="gp")
    assert fitted[7:] == [*range(5, 12), *[12] * 8]


def test_auto_leaves_fronts_and_wide_spaces_to_tpe():
    def uses_gp(space, **flags):
        return bool(samplers.gp_results(resolve(job_of(space), Options(**flags)).manifest))

    assert uses_gp(MIXED)
    assert not uses_gp(MIXED, pareto="loss,size")
    assert not uses_gp({"word": [f"w{number}" for number in range(40)]})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"sampler": "tpee"}, "Did you mean 'tpe'"),
        ({"sampler": "gp", "search": "random"}, "needs --search optuna"),
        ({"sampler": "gp", "pareto": "loss,size"}, "cannot search for a front"),
    ],
)
def test_a_sampler_that_cannot_apply_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        resolve(job_of(MIXED), Options(**flags))


@pytest.mark.slow
def test_the_gaussian_process_loads_no_torch():
    program = "import sys, papertune.search.samplers.gp.sampler; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", program]) == 0


def some_results(count=15):
    generator = np.random.default_rng(0)
    features = generator.random((count, 3))
    return features, np.sin(4 * features).sum(axis=1), generator.random(count)


def test_the_model_agrees_with_scikit_learn():
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    features, scores, doubts = some_results()
    kernel = Kernel(1.3, 0.02, 0.1, np.array([0.4, 1, 2]))
    shape = kernel.variance * kernels.Matern(kernel.lengths, nu=2.5)

    def theirs(rows):
        model = GaussianProcessRegressor(shape, alpha=kernel.noises(doubts)[rows], optimizer=None)
        return model.fit(features[rows], scores[rows])

    ours, whole = Posterior(kernel, features, scores, doubts), theirs(slice(None))
    assert np.allclose(ours.predict(features / 2), whole.predict(features / 2, return_std=True))
    likelihood = -kernel.unlikelihood(features, scores, doubts)[0] - 7.5 * math.log(2 * math.pi)
    assert likelihood == pytest.approx(whole.log_marginal_likelihood_value_)
    left_out = theirs(slice(1, None)).predict(features[:1])[0]
    assert ours.misses()[0] == pytest.approx(scores[0] - left_out)


def test_the_likelihoods_gradient_is_its_slope():
    def at(logs):
        return Kernel(*np.exp(logs[:3]), np.exp(logs[3:])).unlikelihood(*some_results())

    logs = np.log([1.3, 0.02, 0.1, 0.4, 1, 2])
    slopes = approx_fprime(logs, lambda logs: at(logs)[0])
    assert at(logs)[1] == pytest.approx(slopes, abs=1e-4)


def test_a_stopped_trial_gains_what_completed_ones_did_but_never_leads():
    def ended(*bests):
        shares = np.arange(1, len(bests) + 1) / 4
        return Ended(shares, np.array(bests, float), bests[-1] if len(bests) == 4 else None)

    trials = [ended(8, 6, 4, 2), ended(9, 7, 5, 3), ended(7), ended(9.5), ended(12), ended()]
    first, second, ahead, behind, far_behind, diverged = final_costs(trials)
    assert (first, second, ahead, diverged) == (2, 3, 2, math.inf)
    assert second < behind < far_behind < 12


def cornered(trial):
    """Best at a corner, and rough enough that the model cannot explain it all."""
    point = np.array(list(trial.params.values()))
    return {"loss": float(point @ [4, 2, 1, 1, 0.5] + 0.3 * math.sin(1e4 * point.sum()))}


FIVE = {f"x{number}": Real.between(0, 1) for number in range(5)}


def distances_to_earlier(configs):
    points = np.array([list(params.values()) for params in configs])
    return [np.linalg.norm(points[:at] - points[at], axis=1).min() for at in range(1, len(points))]


def test_an_optimum_in_a_corner_is_found_and_not_tried_over_and_over(tmp_path):
    records = run_without_ray(job_of(FIVE, cornered), tmp_path, trials=30)
    assert min(record.metrics["loss"] for record in records) < 0.3
    assert sum(d < 0.05 for d in distances_to_earlier(r.params for r in records)) <= 1


def test_a_flat_corner_beside_diverging_trials_does_not_hold_the_search(tmp_path):
    def objective(trial):
        x, y = trial.params["x0"], trial.params["x1"]
        return {"loss": y / 2 if x > 0.8 else 1 if x < 0.3 else math.nan}

    starts = [dict.fromkeys(FIVE, x) for x in (0.1, 0.4, 0.5, 0.6, 0.7)]
    records = run_without_ray(job_of(FIVE, objective, start_with=starts), tmp_path, trials=14)
    assert any(record.params["x0"] > 0.8 for record in records)


def suggester_after(path, job, **flags):
    """As a command that continues the run would make it."""
    run_without_ray(job, path, **flags)
    run = open_run(path)
    return Suggester(run._plan.groups[0], [], run._snapshot.manifest), run._plan.groups[0]


def test_suggestions_for_several_workers_keep_apart_once_the_model_is_sure(tmp_path):
    suggester, _ = suggester_after(tmp_path, job_of(FIVE, cornered), trials=15)
    assert min(distances_to_earlier(suggester.suggest().params for _ in range(8))) > 0.3


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_a_result_that_is_told_again_replaces_the_first(tmp_path, sampler):
    told_once, group = suggester_after(tmp_path, job_of(FIVE, cornered), trials=12, sampler=sampler)
    best, manifest = group.ranking[0], open_run(tmp_path)._snapshot.manifest
    curve = [{"epoch": 1, "loss": 9.0}]
    stopped = replace(best.finished[0], status="stopped_early", metrics={"loss": 9.0}, curve=curve)
    configs = [replace(c, records={0: stopped}) if c is best else c for c in group.configs]
    told_twice, misled = (Suggester(replace(group, configs=configs), [], manifest) for _ in "12")
    told_twice.tell(best)
    assert told_twice.suggest().params == told_once.suggest().params != misled.suggest().params
