"""`--folds`: identity, means over folds, dropping, and the reports. Scores are generated."""

import json
import math
import random
import statistics
import subprocess
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import optuna
import pytest
from scipy.stats import t as student

import papertune
from papertune import InputError, Job, Metric, Options, Real, Setting, from_tune, open_run
from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.cli.winner import command
from papertune.report.formats.appendix import appendix_latex
from papertune.search.live.budget import purse_for
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.search.schedulers.folds import chance_to_catch_up
from papertune.spec.spaces.params import trial_id
from papertune.store.changes.continuing import Continuation
from tests.papertune.toy import run_without_ray

UNEVEN = (-100, -80, 0, 300, 40)


def loss_of(x, seed, fold, offsets=UNEVEN):
    return (x - 2) ** 2 + offsets[fold] + random.Random(f"{x} {seed} {fold}").gauss(0, 0.1)


def mean_of(x, seed):
    return statistics.fmean(loss_of(x, seed, fold) for fold in range(5))


def job_of(offsets=UNEVEN, fault=lambda trial: 0, **changes):
    def objective(trial):
        loss = loss_of(trial.params["x"], trial.seed, trial.fold, offsets) + fault(trial)
        return {"loss": loss} | ({"test_loss": loss + 1} if trial.may_test else {})

    metrics = [Metric("loss", "min", percent=False), Metric("test_loss", "min", percent=False)]
    fields = {"name": "cv", "version": "1", "space": {"x": list(range(8))}, "folds": 5}
    return Job(**fields | {"objective": objective, "metrics": metrics, "confirm": 0} | changes)


def group_of(path):
    [group] = open_run(path)._plan.groups
    return group


def folds_run(records):
    return Counter(record.params["x"] for record in records if record.stage == "search")


def test_ids_without_folds_are_as_they_were_and_folds_have_their_own():
    assert trial_id({"x": 1}, 0) == "049a89df5e9d8a13"  # as in the released folders
    assert len({trial_id({"x": 1}, seed, fold) for seed in (1, 11) for fold in range(12)}) == 24


def test_every_stage_runs_every_fold_and_counts_seeds(tmp_path):
    job = job_of(space={"x": [1, 2, 4]}, evaluate={"paper": [Setting({"x": 7}, seeds=2)]})
    records = run_without_ray(job, tmp_path, seeds=2, confirm=3, finalists=2, scheduler="none")
    slots = {(r.params["x"], r.seed, r.fold) for r in records}
    seeds = {4: [0, 1], 1: range(6), 2: [*range(6), 1000, 1001, 1002], 7: [1000, 1001]}
    assert slots == {(x, s, f) for x in seeds for s in seeds[x] for f in range(5)}
    assert len(records) == len(slots)

    run = open_run(tmp_path)
    [group], [setting] = run.summary()["groups"], run.summary()["evaluated"]
    means = [mean_of(2, seed) + 1 for seed in (1000, 1001, 1002)]
    expected = {"mean": statistics.fmean(means), "sd": statistics.stdev(means), "n": 3}
    assert group["confirmed"]["test_loss"] == pytest.approx(expected)
    assert group["search"]["loss"]["mean"] == pytest.approx((mean_of(2, 0) + mean_of(2, 1)) / 2)
    assert [each["search"]["loss"]["n"] for each in group["finalists"]] == [6, 6]
    assert setting["metrics"]["loss"]["n"] == 2
    text = " ".join(appendix_latex(run._findings).split())
    for words in (
        "with 2 seeds each",
        "on 6 seeds each",
        "On 3 fresh seeds",
        "seeds: 2)",
        "5-fold",
    ):
        assert words in text


def test_drops_do_not_depend_on_how_hard_each_fold_is(tmp_path):
    uneven = folds_run(run_without_ray(job_of(), tmp_path / "a"))
    assert uneven == folds_run(run_without_ray(job_of(offsets=[0] * 5), tmp_path / "b"))
    assert uneven[2] == 5
    assert min(uneven.values()) == 2

    # Their first folds are the easy ones, so the dropped would lead if they were ranked.
    run, group = open_run(tmp_path / "a"), group_of(tmp_path / "a")
    dropped = {x for x, count in uneven.items() if count < 5}
    assert [c.params["x"] for c in group.configs if c.status == "dropped"] == sorted(dropped)
    assert group.winner.params == {"x": 2}
    assert {config.params["x"] for config in group.ranking} == set(range(8)) - dropped
    assert set(run.trials().query("dropped").x) == dropped
    assert {each["params"]["x"] for each in run.summary()["groups"][0]["dropped"]} == dropped
    effects = run._findings.groups[0].effects
    assert effects.at("x", 2) == pytest.approx([(loss_of(2, 0, 0) + loss_of(2, 0, 1)) / 2])
    assert len(effects.scores) == 8
    assert "on 2 folds, before any was dropped" in effects.remark


def test_the_chance_is_that_of_simulated_folds():
    gaps = np.random.default_rng(0).normal(size=(200_000, 5))
    shifted = gaps + (1 - gaps[:, :2].mean(axis=1, keepdims=True))  # the first two average 1
    # That is how the others lie around the first two, whose mean is no more than an estimate.
    error = shifted.mean(axis=1).std()

    own_variance_is_1 = [1 - math.sqrt(0.5), 1 + math.sqrt(0.5)]
    expected = student.cdf(-1 / error, df=5)
    assert chance_to_catch_up(own_variance_is_1, 5, usual=1) == pytest.approx(expected, rel=0.02)


def test_scheduler_none_runs_what_was_dropped_and_no_more(tmp_path):
    before = run_without_ray(job_of(), tmp_path)
    assert run_without_ray(job_of(), tmp_path) == []
    added = run_without_ray(job_of(), tmp_path, scheduler="none")
    assert added
    assert folds_run(before + added) == dict.fromkeys(range(8), 5)


def test_a_narrower_space_judges_the_dropped_again(tmp_path):
    counts = folds_run(run_without_ray(job_of(), tmp_path))
    dropped = sorted((x for x in counts if counts[x] < 5), key=lambda x: mean_of(x, 0))
    run_without_ray(job_of(), tmp_path, set=[f"x={','.join(map(str, dropped))}"])
    assert group_of(tmp_path).winner.params == {"x": dropped[0]}


def test_a_reader_applies_no_rule(tmp_path, monkeypatch):
    run_without_ray(job_of(), tmp_path)
    summary = open_run(tmp_path).summary()
    monkeypatch.setattr("papertune.search.schedulers.folds._LEAST_CHANCE", 0)
    assert run_without_ray(job_of(), tmp_path) == []
    assert open_run(tmp_path).summary() == summary


def test_another_number_of_folds_is_refused(tmp_path):
    run_without_ray(job_of(space={"x": [1]}), tmp_path)
    with pytest.raises(InputError, match="its --folds is 5, not 3"):
        run_without_ray(job_of(space={"x": [1]}), tmp_path, folds=3)


def test_a_failed_fold_leaves_no_mean_and_runs_again_alone(tmp_path):
    def fault(trial):
        return 1 / ((trial.params["x"], trial.fold) != (2, 1)) - 1

    run_without_ray(job_of(fault=fault), tmp_path)
    assert group_of(tmp_path).configs[2].status == "failed"
    assert group_of(tmp_path).winner.params != {"x": 2}
    [again] = run_without_ray(job_of(), tmp_path)
    assert again.fold == 1
    assert group_of(tmp_path).winner.params == {"x": 2}


def test_a_first_configuration_that_fails_every_fold_does_not_end_the_run(tmp_path):
    tried = []

    def fault(trial):
        tried.append(trial.params["x"])
        return 1 / (trial.params["x"] != tried[0]) - 1

    run_without_ray(job_of(fault=fault, space={"x": [1, 3]}), tmp_path)
    assert group_of(tmp_path).winner.params == {"x": tried[-1]} != {"x": tried[0]}


def test_one_that_diverges_runs_no_more_folds(tmp_path):
    job = job_of(fault=lambda t: math.nan if t.params["x"] == 1 else 0, space={"x": [1, 2]})
    assert folds_run(run_without_ray(job, tmp_path)) == {1: 2, 2: 5}
    assert [config.status for config in group_of(tmp_path).configs] == ["diverged", "completed"]


def test_the_model_is_that_of_the_first_fresh_seed_and_fold(tmp_path):
    def save(trial):
        trial.checkpoint_dir.mkdir(parents=True)
        (trial.checkpoint_dir / "model").write_text(f"{trial.seed} {trial.fold} of {trial.folds}")
        return 0

    run_without_ray(job_of(fault=save), tmp_path, confirm=2)
    model = open_run(tmp_path).model_folder()
    assert (model / "model").read_text() == "1000 0 of 5"
    assert json.loads((model / "trial.json").read_text())["fold"] == 0
    assert len(list((tmp_path / "checkpoints").iterdir())) <= 2


@pytest.mark.slow
def test_a_job_that_never_reads_its_fold_is_refused(tmp_path):
    def trainable(config):
        return {"loss": config["x"]}

    for objective in (lambda trial: {"loss": trial.folds}, from_tune(trainable)):
        with pytest.raises(InputError, match=r"without reading trial\.fold"):
            run_without_ray(job_of(objective=objective), tmp_path)
    job = job_of(objective=from_tune(lambda config: {"loss": config["fold"]}), space={"x": [1]})
    assert [r.metrics["loss"] for r in run_without_ray(job, tmp_path)] == [0, 1, 2, 3, 4]


def test_a_parameter_called_fold_works_without_the_flag(tmp_path):
    job = job_of(
        objective=lambda t: {"loss": -t.params["fold"]}, space={"fold": [0, 1]}, folds=None
    )
    run_without_ray(job, tmp_path)
    assert open_run(tmp_path).best() == {"fold": 1}
    assert sorted(open_run(tmp_path).trials()["fold"]) == [0, 1]
    with pytest.raises(InputError, match="no parameter can be called 'fold'"):
        resolve(job, Options(folds=3))
    with pytest.raises(InputError, match="--folds 1 is out of range"):
        resolve(job_of(), Options(folds=1))


def training(trial):
    for epoch in range(1, trial.epochs + 1):
        trial.report(
            epoch, {"loss": loss_of(trial.params["x"], trial.seed, trial.fold) + 1 / epoch}
        )


@pytest.mark.parametrize("scheduler", [None, "asha"])
def test_epochs_are_cut_short_only_if_asked_and_only_in_the_first_trial(tmp_path, scheduler):
    job = job_of(objective=training, epochs=4, scheduler=scheduler)
    records = run_without_ray(job, tmp_path)
    stopped = [record for record in records if record.status == "stopped_early"]
    assert bool(stopped) == bool(scheduler)
    assert all(r.fold == 0 and folds_run(records)[r.params["x"]] == 1 for r in stopped)
    assert len(records) < 40
    assert group_of(tmp_path).winner.params == {"x": 2}


def test_a_sampler_learns_an_estimate_of_a_dropped_mean(tmp_path):
    class Listening(optuna.samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            with (tmp_path / "told").open("a") as file:  # the search has a copy of the sampler
                print(trial.params["x"], values[0], file=file)

    job = job_of(space={"x": Real.between(0, 8)}, sampler=Listening(seed=0), trials=10)
    run_without_ray(job, tmp_path / "run")
    told = dict(np.loadtxt(tmp_path / "told"))
    dropped = [c.params["x"] for c in group_of(tmp_path / "run").configs[:-1] if c.dropped]
    assert dropped
    assert [told[x] for x in dropped] == pytest.approx([mean_of(x, 0) for x in dropped], abs=0.5)


def simulated(job, options, workers, order, kills=0):
    """The queue's records and decisions. Trials end in a seeded order; a kill loses those running.

    Half of the kills come between a trial's record and the decisions that follow it.
    """
    draw, busy = random.Random(order), []
    start = Continuation(resolve(job, options).manifest, {}).contents
    records, decisions, running, queue = {}, list(start.decisions), [], None
    while not (queue and queue.is_done):
        if not queue:
            contents = replace(start, records=dict(records), decisions=list(decisions))
            ledger, running = Ledger(contents, decisions.extend), []
            queue = TrialQueue(job, ledger, purse=purse_for(ledger, 0, workers))
            continue
        while len(running) < workers and (task := queue.take()):
            running.append(task)
        if not running and queue.is_done:
            break
        busy.append(len(running))
        task = running.pop(draw.randrange(len(running)))
        assert task.id not in records
        loss = loss_of(task.params["x"], *task.slot)
        records[task.id] = record = replace(task.record("completed"), metrics={"loss": loss})
        if (chance := draw.random()) >= kills / 2:
            queue.finish(record)
        queue = None if chance < kills else queue
    return records, decisions, queue.ledger.plan(), busy


SEARCHES = {
    "grid": {},
    "seeds and finalists": {"seeds": 2, "finalists": 2},
    "refine": {"search": "refine"},
    "tpe": {"search": "optuna", "sampler": "tpe", "trials": 12, "set": ["x=0..8"]},
    "budget": {"search": "random", "budget": "45x", "set": ["x=0..8"]},
    "patience": {"patience": 3},
}
RANGED = {"x": Real(list(range(8)), low=0, high=8)}


@pytest.mark.parametrize("flags", SEARCHES.values(), ids=SEARCHES)
def test_a_killed_search_takes_the_path_of_a_whole_one(flags):
    job, options = job_of(space=RANGED, confirm=2), Options(**flags)
    records, decisions, _, _ = simulated(job, options, 1, 0)
    assert any(decision.kind == "dropped" for decision in decisions)
    assert simulated(job, options, 1, 0, kills=0.3)[:2] == (records, decisions)
    assert "budget" not in flags or 40 < len(records) <= 45


@pytest.mark.parametrize("flags", SEARCHES.values(), ids=SEARCHES)
def test_several_workers_end_with_a_confirmed_winner_and_waste_nothing_after_a_drop(flags):
    for workers in (2, 7):
        job, options = job_of(space=RANGED, confirm=2), Options(**flags)
        records, _, plan, _ = simulated(job, options, workers, workers, kills=0.05)
        [group] = plan.groups
        assert not plan.waiting
        assert group.confirmation.status == "completed"
        assert all(
            len(c.by_fold("loss")) == c.dropped.folds < 5 for c in group.configs if c.dropped
        )
        assert "budget" not in flags or len(records) <= 45


def test_folds_do_not_wait_while_a_worker_is_idle():
    _, _, _, busy = simulated(job_of(space={"x": [1, 2]}), Options(), 10, 0)
    assert busy[0] == 10


def sweep(program, **flags):
    options = SweepOptions(**{"metric": ["loss:min"], "set": ["x=1,2"], "confirm": 0} | flags)
    return sweep_job(options, program)[0]


def test_a_sweep_needs_both_the_flag_and_the_placeholder():
    with pytest.raises(InputError, match=r"only through \{fold\}"):
        sweep(["echo", "{x}"], folds=3)
    with pytest.raises(InputError, match=r"has \{fold\}, so the sweep needs --folds"):
        sweep(["echo", "{x}", "{fold}"])
    assert list(sweep(["echo", "{fold}"], set=["fold=3,4"]).space.axes) == ["fold"]


def test_a_sweeps_line_prints_the_scores_whose_mean_won(tmp_path, capsys):
    program = ["sh", "-c", "echo fold {fold} of {folds} loss={x}{seed}.{fold} | tee {out}/log"]
    records = run_without_ray(sweep(program, folds=3), tmp_path / "run", folds=3)
    assert sorted(r.metrics["loss"] for r in records) == [10, 10.1, 10.2, 20, 20.1, 20.2]

    def printed(**flags):
        capsys.readouterr()
        command(tmp_path / "run", **flags)
        [line] = capsys.readouterr().out.splitlines()
        output = subprocess.check_output(line, shell=True, text=True)
        return [float(each.partition("=")[2]) for each in output.splitlines()]

    score = group_of(tmp_path / "run").winner.stat("loss").mean
    assert statistics.fmean(printed(out=tmp_path / "out")) == score
    assert len(list(tmp_path.glob("out/fold-*/log"))) == 3
    assert printed(fold=2, out=tmp_path / "one") == [10.2]
    with pytest.raises(InputError, match="its folds are 0 to 2"):
        printed(fold=3)


@pytest.mark.parametrize("workers", [1, 4])
def test_a_budget_of_time_keeps_back_every_fold_of_the_confirmation(workers, monkeypatch):
    """On a simulated clock. A trial of a large x takes longer, and may be given up."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr("papertune.search.live.budget.time", clock)
    job, options = (
        job_of(space=RANGED, confirm=2),
        Options(**SEARCHES["budget"] | {"budget": "10m"}),
    )
    ledger = Ledger(Continuation(resolve(job, options).manifest, {}).contents)
    queue, running = TrialQueue(job, ledger, purse=purse_for(ledger, 0, workers)), []
    while not queue.is_done:
        while len(running) < workers and (task := queue.take()):
            needed, allowed = 10 + 2 * task.params["x"], queue.seconds_allowed(task, clock.now)
            running.append((clock.now + min(needed, allowed), task.id, task, needed, allowed))
        running.sort()
        clock.now, _, task, needed, allowed = running.pop(0)
        if needed > allowed:
            queue.give_up(task)
        else:
            metrics = {"loss": loss_of(task.params["x"], *task.slot)}
            queue.finish(replace(task.record("completed"), metrics=metrics, seconds=needed))
    plan = ledger.plan()
    assert not plan.waiting
    assert plan.groups[0].confirmation.status == "completed"
    assert 480 < clock.now <= 620


def test_on_ray(shared_ray, no_figures, tmp_path, monkeypatch):
    def objective(trial):
        return {"loss": trial.params["x"] + 100 * trial.fold}

    monkeypatch.chdir(tmp_path)
    run = papertune.run(job_of(objective=objective, folds=4), Options(out=tmp_path / "run"))
    assert run.summary()["groups"][0]["search"]["loss"] == {"mean": 150, "sd": None, "n": 1}
    assert run.trials().dropped.any()
