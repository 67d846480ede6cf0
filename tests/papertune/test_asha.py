"""Epochs, early stopping and GPU shares."""

import json
import math
import time
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import papertune
from papertune import Choice, InputError, Integer, Job, Metric, Options, Space
from papertune.report.findings.stopping import replay
from papertune.runner.machine import cpu_count
from papertune.runner.ray.asha import RayAsha
from papertune.runner.scratch import scratch_folder
from papertune.search.resolve import resolve
from papertune.search.schedulers.asha import Asha
from papertune.spec.flags.resources import Node, share_out
from papertune.store.records import read_records
from tests.papertune.toy import epochs_under, run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")


def climbs(trial):
    """Skill decides the score, which the hard task keeps below all those of the easy one."""
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    (trial.checkpoint_dir / "weights").write_text(str(trial.params["skill"]))
    held = len(list(trial.checkpoint_dir.parent.iterdir()))
    for epoch in range(1, trial.epochs + 1):
        score = trial.params["skill"] + epoch / 100 - 100 * (trial.params["task"] == "hard")
        trial.report(epoch, {"score": score, "checkpoints": held})


def climbing_job(**changes):
    axes = {"task": Choice(["easy", "hard"]), "skill": Integer(range(12))}
    fields = {
        "name": "climb",
        "space": Space(axes, group_by=["task"]),
        "objective": climbs,
        "metrics": [Metric("score", "max", percent=False)],
        "epochs": 8,
        "scheduler": "asha",
        "confirm": 1,
    }
    return Job(**fields | changes)


def test_rungs_begin_at_the_grace_period_and_end_before_the_last_epoch():
    assert Asha.schedule_of(40, 10).rungs == [10, 30]
    assert Asha.schedule_of(9, 1).rungs == [1, 3]
    assert Asha.schedule_of(5, 5).rungs == []
    assert resolve(climbing_job(), Options(epochs=3)).manifest.schedule == Asha.schedule_of(3, 1)


SCORES = st.one_of(
    st.integers(0, 3), st.sampled_from([0.1, 0.7, 1e6 / 3]), st.floats(-9, 9, width=16)
)


@settings(max_examples=25)
@given(
    st.lists(st.lists(SCORES, min_size=10, max_size=10), min_size=2, max_size=25),
    st.integers(1, 4),
    st.integers(1, 4),
)
def test_rays_asha_stops_what_ours_and_the_replay_stop(curves, grace, report_every):
    """With many ties, with reports that pass over rungs, and with a new scheduler midway."""
    schedule = Asha.schedule_of(10, grace)
    costs = [dict(list(enumerate(curve, 1))[report_every - 1 :: report_every]) for curve in curves]
    [replayed] = replay(costs, 10, grace, [range(len(costs))])
    for kind in (RayAsha, Asha):
        assert epochs_under(partial(kind, schedule), costs, 10) == replayed


@pytest.mark.parametrize("kind", [RayAsha, Asha])
@pytest.mark.parametrize("count", [1, 2, 3, 7, 11, 29])
def test_a_tie_with_the_cutoff_goes_on(count, kind):
    costs = [*range(3 * count + 1), count, count + 0.5]
    curves = [{1: cost / 7, 2: 0} for cost in costs]
    assert epochs_under(partial(kind, Asha.schedule_of(2, 1)), curves, 2)[-2:] == [2, 1]


def test_asha_compares_within_groups_spares_confirmation_and_prunes(shared_ray, tmp_path):
    run = papertune.run(climbing_job(), Options(out=tmp_path))
    records = read_records(tmp_path / "trials.jsonl").values()
    assert [group["best"]["skill"] for group in run.summary()["groups"]] == [11, 11]
    for task in ("easy", "hard"):
        ends = [(r.status, r.epochs) for r in records if r.params["task"] == task]
        assert set(ends) <= {("completed", 8), ("stopped_early", 2), ("stopped_early", 6)}
        assert ends.count(("stopped_early", 2)) >= 4
    assert [r.epochs for r in records if r.stage == "confirm"] == [8, 8]
    assert max(r.metrics["checkpoints"] for r in records) <= 4 + cpu_count()
    assert len(list((tmp_path / "checkpoints").iterdir())) == 4
    assert (run.model_folder("hard") / "weights").read_text() == "11"
    used = sum(r.epochs for r in records if r.stage == "search" and r.params["task"] == "easy")
    assert f",{used},96," in (tmp_path / "tables/asha.csv").read_text().splitlines()[1]


def test_a_continued_run_compares_with_the_trials_before(tmp_path):
    for skills in ("9,10,11", "0,9,10,11"):
        flags = ["task=easy", f"skill={skills}"]
        run_without_ray(climbing_job(), tmp_path, set=flags, confirm=0)
    *_, last = read_records(tmp_path / "trials.jsonl").values()
    assert (last.params["skill"], last.status, last.epochs) == (0, "stopped_early", 2)


def starts_slowly(trial):
    slow = trial.params["skill"] == trial.data
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"score": 1 if not slow else 0 if epoch < 4 else 2})


def test_the_report_says_whether_a_slow_winner_would_have_survived(tmp_path):
    flags = {"set": ["task=easy"], "scheduler": "none"}
    *_, last = run_without_ray(climbing_job(confirm=0), tmp_path / "order", **flags)
    job = climbing_job(objective=starts_slowly, data=last.params["skill"])
    tmp_path /= "run"
    run_without_ray(job, tmp_path, **flags)
    papertune.open_run(tmp_path).write_report()
    rows = (tmp_path / "tables/asha-replay-easy.csv").read_text().splitlines()[1:]
    assert [row.split(",")[:4:2] for row in rows] == [
        ["1", "no"],
        ["2", "no"],
        ["3", "no"],
        ["4", "yes"],
    ]
    assert float(rows[1].split(",")[1]) == pytest.approx(100 * (11 * 8 + 2) / 96, abs=0.01)


def goes_wrong(trial):
    trial.report(1, {"score": 1})
    if trial.params["skill"] == 1:
        raise MemoryError
    trial.report(2, {"score": math.nan if trial.params["skill"] == 2 else 2})


def test_nan_diverges_and_lack_of_memory_fails_that_trial_alone(tmp_path):
    job = climbing_job(objective=goes_wrong)
    records = run_without_ray(job, tmp_path, set=["task=easy", "skill=0,1,2"], confirm=0)
    assert {r.params["skill"]: (r.status, r.epochs) for r in records} == {
        0: ("completed", 2),
        1: ("failed", 1),
        2: ("diverged", 1),
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"epochs": 9}, "its --epochs is 8, not 9"),
        ({"grace": 3}, "its --grace is 2, not 3"),
        ({"scheduler": "none"}, "its --scheduler is asha, not none"),
        ({"grace": 9}, "more than the 8 epochs"),
    ],
)
def test_another_schedule_is_refused(tmp_path, flags, message):
    run_without_ray(climbing_job(), tmp_path, stop_after=1)
    with pytest.raises(InputError, match=message):
        papertune.run(climbing_job(), Options(out=tmp_path, **flags))


def test_a_job_without_epochs_refuses_their_flags():
    with pytest.raises(InputError, match="has no epochs"):
        resolve(toy_job(), Options(epochs=3))


@pytest.mark.parametrize(
    ("node", "asked", "gpus", "concurrency"),
    [
        (Node(16, 1), None, 0.25, 4),
        (Node(16, 0), None, 0, 16),
        (Node(2, 1), 0.25, 0.25, 2),
        (Node(16, 2), 0.4, 0.4, 4),
        (Node(16, 2), 0, 0, 16),
        (Node(16, 5), 2, 2, 2),
    ],
)
def test_shares(node, asked, gpus, concurrency):
    shares = share_out([node], 1, asked, default_gpus=0.25)
    assert (shares.gpus, shares.concurrency) == (gpus, concurrency)


@pytest.mark.parametrize(
    ("node", "asked", "message"),
    [
        (Node(4, 0), 0.25, "no usable GPU"),
        (Node(4, 1), 2, "only 1 GPU"),
        (Node(4, 2), 1.5, "whole"),
    ],
)
def test_a_share_that_cannot_be_met_is_refused(node, asked, message):
    with pytest.raises(InputError, match=message):
        share_out([node], 1, asked, default_gpus=0)


def waits_for_company(trial):
    """Stays until two have been running together, and long enough after for a third to start."""
    import ray

    mine = trial.data / f"running-{trial.params['skill']}"
    mine.touch()
    most, deadline = 0, time.monotonic() + 120
    while time.monotonic() < deadline:
        most = max(most, len(list(trial.data.glob("running-*"))))
        if most >= 2 or (trial.data / "met").exists():
            (trial.data / "met").touch()
            deadline = min(deadline, time.monotonic() + 2)
        time.sleep(0.02)
    mine.unlink()
    share = ray.get_runtime_context().get_assigned_resources()
    return {"score": most, "gpu": max(v for name, v in share.items() if name.startswith("GPU"))}


def test_two_halves_of_a_logical_gpu_run_at_once_and_never_three(own_process, tmp_path):
    own_process(run_on_a_logical_gpu, tmp_path)
    records = map(json.loads, (tmp_path / "run/trials.jsonl").read_text().splitlines())
    metrics = [record["metrics"] for record in records]
    assert len(metrics) == 3
    assert max(each["score"] for each in metrics) == 2
    assert {each["gpu"] for each in metrics} == {0.5}


def run_on_a_logical_gpu(folder):
    from papertune.runner.ray.local import local_ray

    job = climbing_job(
        objective=waits_for_company, data=folder, epochs=None, confirm=0, scheduler=None
    )
    job = replace(job, shared=["."])  # or the first trial would go alone, in case it downloads
    flags = ["task=easy", "skill=0,1,2"]
    with scratch_folder() as scratch, local_ray(Node(3, 1), scratch, threads=1, dashboard=False):
        papertune.run(job, Options(out=folder / "run", set=flags, gpus_per_trial=0.5))


def test_a_trial_caps_its_memory_at_its_share(monkeypatch):
    import torch

    from papertune.runner.trial.devices import device_for

    caps = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_per_process_memory_fraction", caps.append)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: caps.append("freed"))
    with device_for(0.25) as device:
        assert (device, caps) == ("cuda", [0.25])
    assert caps == [0.25, "freed"]
