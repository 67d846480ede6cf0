"""Trials that share GPUs: on simulated cards, through the real session; and once on Ray."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import papertune
from benchmarks.simulated_gpu.card import Machine, SimulatedBackend, Workload, simulate
from papertune import InputError, Options, open_run
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.runner.scratch import scratch_folder
from papertune.runner.sharing.pace import throughputs
from papertune.runner.trial.execute import Outcome
from papertune.spec.flags.resources import Node
from papertune.store.records import TIMEOUT, read_records
from papertune.store.sharing import Stretch, read_packing
from tests.papertune.test_findings import Said
from tests.papertune.toy import toy_job

SMALL = Workload(busy=0.1, trials=40, epochs=5)


def verdict_in(folder):
    return read_packing(folder / "sharing.json").verdict


def records_in(folder):
    return list(read_records(folder / "trials.jsonl").values())


def stretches_of(sizes, slowing):
    """Each trial, with its seconds an epoch when alone, is timed in each of its companies."""
    return [
        Stretch(
            params={"x": x},
            trial_id=str(x),
            epochs=4,
            seconds=4 * size * slowing(each),
            company=each,
        )
        for x, (size, companies) in enumerate(sizes)
        for each in companies
    ]


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_pace_is_compared_like_with_like(power):
    """The trials that had most company were also by far the largest."""
    sizes = [(1, [1, 2]), (2, [1, 2]), (8, [2, 4]), (5, [2, 4]), (30, [4]), (50, [4]), (40, [4])]
    gains = throughputs(stretches_of(sizes, lambda company: company**power), 4)
    assert np.median(gains[:, 3]) == pytest.approx(4 ** (1 - power), rel=0.12)


def test_noise_is_not_taken_for_a_gain():
    """Sharing gains nothing here. Each trial is timed once, and their lengths vary widely."""
    random, claims = np.random.default_rng(0), 0
    for _ in range(20):
        sizes = [(math.exp(random.normal(0, 0.5)), [each]) for each in [1, 1, *[4] * 8]]
        claims += np.quantile(throughputs(stretches_of(sizes, float), 4)[:, 3], 0.025) > 1
    assert claims <= 3


@pytest.mark.parametrize(
    ("machine", "workload", "flags", "chosen", "limit"),
    [
        (Machine(cpus=4), SMALL, {}, {4}, "cpus"),
        (Machine(), SMALL, {"concurrency": 3}, {3}, "concurrency"),
        (Machine(), SMALL, {"concurrency": 1}, {1}, "concurrency"),
        (Machine(), replace(SMALL, memory=0.23), {}, {3}, "memory"),
        (Machine(tells_memory=False), replace(SMALL, memory=0.2), {}, {3, 4}, "memory"),
        (Machine(foreign=0.6), replace(SMALL, memory=0.09, is_program=True), {}, {3}, "memory"),
        (Machine(switching=0.3), replace(SMALL, busy=1, start_up=0.1), {}, {1}, "pace"),
        (Machine(switching=0.2), replace(SMALL, busy=0.25), {}, {3, 4}, "pace"),
    ],
)
def test_auto_packs_until_something_limits_it(tmp_path, machine, workload, flags, chosen, limit):
    backend = simulate(machine, workload, "auto", tmp_path, **flags)
    verdict = verdict_in(tmp_path)
    assert (verdict.on_a_card in chosen, verdict.limit) == (True, limit), verdict
    assert max(backend.most_together) <= flags.get("concurrency", machine.cpus)
    assert [record.status for record in records_in(tmp_path)] == ["completed"] * workload.trials


def test_the_gain_is_what_fixed_shares_show(tmp_path):
    machine, workload = Machine(cpus=4, switching=0.05), replace(SMALL, busy=0.4, spread=0.1)
    seconds = {s: simulate(machine, workload, s, tmp_path / str(s)).now for s in (1, "auto")}
    verdict = verdict_in(tmp_path / "auto")
    fixed = simulate(machine, workload, 1 / verdict.on_a_card, tmp_path / "fixed").now
    assert verdict.gain == pytest.approx(seconds[1] / fixed, rel=0.15)
    assert seconds["auto"] < 1.15 * fixed < 0.7 * seconds[1]


def test_auto_fills_several_cards_evenly(tmp_path):
    backend = simulate(Machine(cards=3, cpus=12), SMALL, "auto", tmp_path)
    assert backend.most_together == [4, 4, 4]
    assert [task.reserved_gpus for task in backend.attempts[:3]] == [1, 1, 1]


@pytest.mark.parametrize("is_program", [False, True])
@pytest.mark.parametrize(("cards", "share"), [(1, 0.25), (1, "auto"), (2, 0.125), (2, "auto")])
def test_sharing_does_not_decide_the_winner(tmp_path, cards, share, is_program):
    """The large trials score best, and need most of a card."""
    workload = replace(SMALL, trials=24, epochs=2, large=0.25, large_memory=0.7)
    workload = replace(workload, is_program=is_program)
    simulate(Machine(cards=cards), workload, share, tmp_path)
    records = records_in(tmp_path)
    assert [record.status for record in records] == ["completed"] * 24
    assert any(record.gpu.reruns for record in records)
    assert open_run(tmp_path).summary()["groups"][0]["search"]["cost"]["mean"] < 0


@pytest.mark.parametrize("flags", [{}, {"budget": "1h"}])
def test_a_trial_too_large_for_a_card_fails_after_all(tmp_path, flags):
    workload = replace(SMALL, trials=12, large=0.2, large_memory=1.2)
    backend = simulate(Machine(), workload, 0.25, tmp_path, **flags)
    failed = [record for record in records_in(tmp_path) if record.status == "failed"]
    assert 0 < len(failed) < 12 == len(records_in(tmp_path))
    for record in failed:
        assert [t.gpus for t in backend.attempts if t.id == record.trial_id] == [0.25, 0.5, 1]
        assert record.cause == "It ran out of GPU memory, and not for sharing a card."


def test_a_configurations_other_seeds_get_the_share_that_it_needs(tmp_path):
    workload = replace(SMALL, trials=8, large=0.4)
    backend = simulate(Machine(), workload, 0.25, tmp_path, confirm=3)
    assert [task.gpus for task in backend.attempts if task.purpose == "confirm"] == [0.5] * 3


@pytest.mark.parametrize(("share", "status"), [("auto", "completed"), (0.25, "failed")])
def test_a_timeout_is_put_down_to_company_that_auto_chose(tmp_path, monkeypatch, share, status):
    end = SimulatedBackend._end

    def end_late(backend, worker, outcome):
        if worker.task.params == {"width": 0, "other": 0} and worker.task.reserved_gpus < 1:
            outcome = Outcome(worker.task.record("failed", "It timed out", TIMEOUT))
        end(backend, worker, outcome)

    monkeypatch.setattr(SimulatedBackend, "_end", end_late)
    simulate(Machine(cpus=4), replace(SMALL, trials=16), share, tmp_path)
    [record] = [r for r in records_in(tmp_path) if r.params == {"width": 0, "other": 0}]
    assert record.status == status


def test_a_continued_run_goes_on_from_what_it_measured(tmp_path):
    simulate(Machine(cpus=4), SMALL, "auto", tmp_path, stop_after=12)
    assert simulate(Machine(cpus=4), SMALL, "auto", tmp_path, stop_after=4).attempts[0].gpus == 0.25
    assert simulate(Machine(cpus=6), SMALL, "auto", tmp_path).attempts[0].gpus == 1
    assert len(records_in(tmp_path)) == 40


@pytest.mark.slow
def test_every_report_gives_the_share_and_the_gain(tmp_path, capsys):
    simulate(Machine(cpus=4), replace(SMALL, large=0.05), "auto", tmp_path)
    verdict, said = verdict_in(tmp_path), Said(tmp_path, capsys)
    reruns = sum(record.gpu.reruns > 0 for record in records_in(tmp_path))
    for text in (" ".join(said.terminal.split()), said.markup, said.appendix):
        assert f"4 trials on a card gave an estimated {verdict.gain:.1f} times" in text
        assert "failed while sharing a GPU, and ran again" in text
    assert "1 CPU and a measured share of a GPU a trial" in said.appendix
    found = said.summary["gpu_sharing"]
    assert (found["share"], found["gain"], found["reruns"]) == (0.25, verdict.gain, reruns)


@pytest.mark.parametrize(
    ("gpus", "arguments", "line"),
    [
        (2, ["--gpus-per-trial", "auto"], "up to 8 at a time, 1 CPU each. The share of a GPU is"),
        (0, ["--gpus-per-trial", "auto"], "8 at a time, 1 CPU each; there is no GPU to share"),
        (1, [], "up to 8 at a time"),
        (0, [], "Concurrency: 8 at a time, 1 CPU each Run folder"),
        (1, ["--gpus-per-trial", "0.5"], "2 at a time, 1 CPU and 0.5 GPU each"),
    ],
)
def test_the_plan_says_how_the_share_is_found(tmp_path, monkeypatch, capsys, gpus, arguments, line):
    monkeypatch.setattr("papertune.launch.running_nodes", lambda: [Node(8, gpus)])
    job = toy_job(gpus_per_trial="auto", version="1")
    assert not papertune.main(job, arguments=[*arguments, "--dry-run", "--out", str(tmp_path)])
    assert line in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("share", ["half", -1, 0.001, math.nan])
def test_a_share_is_a_number_or_auto(share):
    for make in (Options, toy_job):
        with pytest.raises(InputError, match=r"gpus.per.trial"):
            make(gpus_per_trial=share)


TRAIN = """
cd "$2"; touch "running-$1"; trap 'rm "running-$1"' EXIT
has_company() { [ "$(ls | grep -c running)" -gt 1 ]; }
if [ "$1" = 2 ]; then
    if mkdir tried 2>/dev/null || has_company; then echo "CUDA out of memory" >&2; exit 1; fi
    echo "epoch 1 loss 0"; exit
fi
for epoch in $(seq 300); do
    echo "epoch $epoch loss 1"
    has_company && touch met
    [ -e met ] && exit
    sleep 0.2
done
"""


def test_on_ray_a_running_trial_gets_company_and_a_large_one_more_room(own_process, tmp_path):
    own_process(sweep_on_a_logical_gpu, tmp_path)
    records = {record.params["x"]: record for record in records_in(tmp_path / "run")}
    assert [record.status for record in records.values()] == ["completed"] * 4
    first = min(records.values(), key=lambda record: record.started)
    assert first.gpu.share == 1
    assert first.epochs < 300
    assert (records[2].gpu.share, records[2].gpu.reruns) == (1, 1)
    assert max(each.company for each in read_packing(tmp_path / "run/sharing.json").stretches) > 1
    assert json.loads((tmp_path / "run/summary.json").read_text())["groups"][0]["best"] == {"x": 2}


def sweep_on_a_logical_gpu(folder):
    from papertune.runner.ray.local import local_ray

    os.chdir(folder)
    Path("train.sh").write_text(TRAIN)
    Path("common").mkdir()
    flags = {"confirm": 0, "epochs": 300, "scheduler": "none", "gpus_per_trial": "auto"}
    options = SweepOptions(metric=["loss:min"], set=["x=0,1,2,3"], **flags)
    job = sweep_job(options, ["sh", "train.sh", "{x}", str(folder / "common")])[0]
    with scratch_folder() as scratch, local_ray(Node(2, 1), scratch, threads=1, dashboard=False):
        papertune.run(job, Options(out=folder / "run", shared=["."], **flags))
