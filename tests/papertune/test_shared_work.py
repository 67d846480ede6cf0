"""Related trials on one worker, and the cache that they share."""

import os
import uuid

import numpy as np
import pytest

import papertune
from papertune import InputError, Job, Metric, Options, Space, Trial, open_run
from papertune.spec.cache import WorkCache
from tests.papertune.toy import run_without_ray

pytestmark = pytest.mark.usefixtures("no_figures")


def uses_features(trial):
    features = trial.cached((trial.params["size"], trial.seed), lambda: uuid.uuid4().hex)
    if trial.params["ridge"] == 2 and trial.params["size"] == 0:
        raise ValueError("one relative fails")
    extras = {"features": features, "worker": os.getpid(), "related": str(trial.has_relatives)}
    return {"loss": trial.params["ridge"], **extras}


def job_of(**changes):
    space = Space({"head": ["a", "b"], "size": range(8), "ridge": [1, 2]}, group_by=["head"])
    fields = {"shares_work": ["head", "ridge"], "confirm": 0} | changes
    metrics = [Metric("loss", "min")]
    return Job(name="shared", space=space, objective=uses_features, metrics=metrics, **fields)


def computations(records):
    return len({record.extras["features"] for record in records if record.status == "completed"})


def test_relatives_run_in_a_row_so_that_a_cache_of_one_value_serves(tmp_path):
    one_value = 60 / 2**20
    records = run_without_ray(job_of(cache_mb=one_value), tmp_path / "shared", seeds=2)
    assert len(records) == 64
    assert computations(records) == 8 * 2
    apart = run_without_ray(job_of(cache_mb=one_value, shares_work=[]), tmp_path / "apart", seeds=2)
    assert computations(apart) > 40


@pytest.mark.parametrize(("heads", "related"), [("a", "False"), ("a,b", "True")])
def test_a_trial_knows_whether_its_work_is_worth_keeping(tmp_path, heads, related):
    records = run_without_ray(job_of(), tmp_path / "run", set=[f"head={heads}", "ridge=1"])
    assert {record.extras["related"] for record in records} == {related}


def test_on_ray_relatives_stay_on_one_worker_and_each_has_its_record(shared_ray, tmp_path):
    papertune.run(job_of(), Options(out=tmp_path / "run"))
    records = list(open_run(tmp_path / "run")._snapshot.records.values())
    assert [record.status for record in records].count("completed") == 30
    assert len(records) == 32
    # A worker that would otherwise be idle helps with the last ones.
    assert 8 <= computations(records) <= 12


def test_the_cache_drops_what_was_used_longest_ago_and_keeps_nothing_too_large():
    cache, made = WorkCache(megabytes=2.5), []

    def get(key, megabytes=1):
        return cache.get(key, lambda: made.append(key) or {"x": np.zeros(megabytes * 2**17)})

    for key in "abacab":
        get(key)
    assert made == list("abcb")
    assert get("huge", 3)["x"].size == get("huge", 3)["x"].size
    get("a")
    assert made == [*"abcb", "huge", "huge"]


def test_a_trial_made_by_hand_caches_nothing():
    trial = Trial(params={})
    assert [trial.cached("key", lambda n=n: n) for n in range(2)] == [0, 1]


def test_a_misspelt_parameter_is_refused():
    with pytest.raises(InputError, match="Did you mean 'ridge'"):
        job_of(shares_work=["rigde"])
