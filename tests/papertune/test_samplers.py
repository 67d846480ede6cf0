"""`--sampler`, and the Gaussian process on spaces of every kind."""

import math
import statistics
import subprocess
import sys

import numpy as np
import pytest

from papertune import Choice, InputError, Integer, Job, Metric, Options, Real, Space
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.search.samplers import choice as samplers
from papertune.search.samplers.gp.cube import Cube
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
    again = np.array([cube.point_of(params) for params in configs])
    assert [cube.params_at(point) for point in again] == configs
    assert cube.features(again) == pytest.approx(cube.features(points), abs=0.001)
    assert [configs[0]["width"], configs[1]["width"], configs[1]["heads"]] == [8, 512, 8]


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
    fitted, improvement = [], sampler.Surrogate.improvement
    monkeypatch.setattr(
        sampler.Surrogate,
        "improvement",
        lambda self, *data: fitted.append(len(data[0])) or improvement(self, *data),
    )
    job = job_of({"x": Real.between(0, 1)}, lambda trial: {"loss": trial.params["x"]})
    assert len(run_without_ray(job, tmp_path / "auto", trials=20)) == 20
    assert fitted == [8, 9, 10, 11]
    run_without_ray(job, tmp_path / "gp", trials=20, sampler="gp")
    assert fitted[4:] == [8, 9, 10, 11, *[12] * 6]  # two of the eight are probes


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


def test_the_gaussian_process_loads_no_torch():
    program = "import sys, papertune.search.samplers.gp.sampler; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", program]) == 0
