"""`--budget`, `--target`, `--patience`, `--final-epochs`, `--finish`, and stopping with seeds."""

import math
import random
import re
import time
from collections import Counter
from dataclasses import replace

import pytest

from docs.examples.own_scheduler import Halving
from papertune import Choice, InputError, Job, Metric, Options, Real, Space, open_run
from papertune.launch import Command
from papertune.runner.backend import Backend
from papertune.runner.progress import Progress
from papertune.runner.trial.execute import Outcome
from papertune.search.live.budget import purse_for
from papertune.search.live.ledger import Ledger
from papertune.spec.flags.resources import Node, Shares
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray

TRAINED = Counter()


def descends(trial):
    """It cannot resume. Each epoch that it trains is counted."""
    noise = random.Random(f"{trial.params} {trial.seed}").gauss(0, 0.002)
    for epoch in range(1, trial.epochs + 1):
        TRAINED[trial.may_test] += 1
        trial.report(epoch, {"loss": (trial.params["x"] - 0.3) ** 2 + 1 / epoch + noise})


JOB = Job(
    name="descent",
    space={"x": Real.between(0, 1, points=41)},
    objective=descends,
    metrics=[Metric("loss", "min", percent=False)],
    version="1",
    search="random",
    epochs=12,
)
TWO_TASKS = Space({"task": Choice(["a", "b"]), **JOB.space.axes}, group_by=["task"])


@pytest.fixture(autouse=True)
def nothing_trained():
    TRAINED.clear()


def assert_confirmed(path, seeds=5):
    run = open_run(path)
    assert all(group["finished"] and group["best"] for group in run.summary()["groups"])
    trials = run.trials()
    confirmed = trials[(trials.stage == "confirm") & (trials.status == "completed")]
    assert len(confirmed) >= seeds * len(run.summary()["groups"])


@pytest.mark.parametrize(
    ("changes", "flags"),
    [
        ({}, {}),
        ({}, {"search": "optuna", "sampler": "tpe"}),
        ({}, {"search": "grid"}),
        ({}, {"search": "refine", "scheduler": "none"}),
        ({}, {"finalists": 3}),
        ({}, {"seeds": 2}),
        ({}, {"final_epochs": 24}),
        ({"scheduler": Halving()}, {}),
        ({"space": TWO_TASKS}, {"search": "grid"}),
    ],
)
@pytest.mark.slow
def test_a_budget_of_trainings_is_spent_and_not_passed(tmp_path, changes, flags):
    run_without_ray(replace(JOB, **changes), tmp_path, budget="20x", **flags)
    assert 0.85 <= TRAINED.total() / (20 * 12) <= 1
    assert_confirmed(tmp_path)
    assert run_without_ray(replace(JOB, **changes), tmp_path, budget="20x", **flags) == []


@pytest.mark.slow
def test_raising_the_budget_continues_and_an_interruption_changes_nothing(tmp_path):
    whole = run_without_ray(JOB, tmp_path / "whole", budget="12x")
    TRAINED.clear()
    parts = []
    while added := run_without_ray(JOB, tmp_path / "parts", stop_after=3, budget="12x"):
        parts += added
    assert [(r.trial_id, r.curve) for r in parts] == [(r.trial_id, r.curve) for r in whole]
    more = run_without_ray(JOB, tmp_path / "parts", budget="40x")
    assert not {r.trial_id for r in more if r.stage == "confirm"} & {r.trial_id for r in parts}
    assert 0.85 <= TRAINED.total() / (40 * 12) <= 1
    assert_confirmed(tmp_path / "parts")


def timed_job(seconds):
    return replace(JOB, epochs=None, space={"x": JOB.space.axes["x"], "length": seconds})


class Clock(Backend):
    """Workers on a simulated clock. A trial takes as many seconds as its parameter `length`."""

    def __init__(self, monkeypatch, workers):
        self.now, self.workers, start = 0.0, workers, time.time()
        for module in ("launch", "runner.session", "search.live.budget", "search.live.queue"):
            monkeypatch.setattr(f"papertune.{module}.time", self)
        self.time = lambda: start + self.now

    def monotonic(self):
        return self.now

    def run(self, agenda):
        running, session = {}, agenda.session
        while not session.is_over:
            while len(running) < self.workers and (task := session.take()):
                session.note_start(task)
                running[task.id] = task, self.now + task.params["length"]
            self.now += 0.5
            for task, end in list(running.values()):
                if self.now >= end:
                    seconds, loss = task.params["length"], {"loss": task.params["x"]}
                    timed = {"seconds": seconds, "started": self.time() - seconds}
                    session.finish(
                        Outcome(replace(task.record("completed"), metrics=loss, **timed))
                    )
                    del running[task.id]
            for task in session.end_overdue():
                del running[task.id]

    def search(self, path, seconds, **flags):
        """How long it takes."""
        command, began = Command(timed_job(seconds), Options(out=path, **flags)), self.now
        with command.folder.locked():
            command.run_trials(self, [Node(self.workers, 0)], Shares(1, 0, self.workers))
        return self.now - began


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("seconds", [[12], [60], [1, 60], [2, 5, 20, 45]])
@pytest.mark.slow
def test_a_budget_of_time_ends_near_it_with_a_confirmed_winner(
    tmp_path, monkeypatch, seconds, workers
):
    for seed in range(2):
        clock, path = Clock(monkeypatch, workers), tmp_path / str(seed)
        assert 530 <= clock.search(path, seconds, budget="10m", search_seed=seed) <= 620
        assert_confirmed(path)


@pytest.mark.slow
def test_a_budget_of_time_counts_the_earlier_commands(tmp_path, monkeypatch):
    clock = Clock(monkeypatch, 1)
    first = clock.search(tmp_path, [10], budget="5m")
    assert 540 <= first + clock.search(tmp_path, [10], budget="10m") <= 600


@pytest.mark.parametrize("search", ["random", "grid"])
@pytest.mark.parametrize(("first", "raised"), [("2m", "4m"), ("12x", "24x")])
def test_the_time_left_is_what_the_budget_allows(
    tmp_path, monkeypatch, capsys, search, first, raised
):
    def foretell(progress, **_):
        if progress._queue.finished:
            ends.append(clock.now + progress._seconds_left())

    clock, ends = Clock(monkeypatch, 1), []
    monkeypatch.setattr("papertune.runner.outline.time", clock)
    monkeypatch.setattr(Progress, "_refresh", foretell)
    spent = clock.search(tmp_path, [10], budget=first, search=search)
    assert max(ends) == pytest.approx(120, abs=10)
    Command(
        timed_job([10]), Options(out=tmp_path, budget=raised, search=search, concurrency=1)
    ).outline_only()
    minutes, seconds = re.search(r"Time left: about 0:(..):(..)", capsys.readouterr().out).groups()
    assert 60 * int(minutes) + int(seconds) == pytest.approx(240 - spent, abs=10)


@pytest.mark.slow
def test_too_small_a_budget_is_refused_early(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"--budget 5x is too small .* take 6x"):
        run_without_ray(JOB, tmp_path / "trainings", budget="5x")
    assert not (tmp_path / "trainings").exists()
    clock = Clock(monkeypatch, 2)
    with pytest.raises(InputError, match="--budget 3m is too small to confirm a winner"):
        clock.search(tmp_path, [60], budget="3m")
    assert clock.now < 50


@pytest.mark.slow
def test_a_first_trial_that_looks_too_slow_is_warned_of_once(tmp_path, monkeypatch):
    def ends_long_before_its_last_epoch(trial):
        for epoch in range(1, 5):
            time.sleep(0.05)
            trial.report(epoch, {"loss": trial.params["x"]})

    said = []
    monkeypatch.setattr(Progress, "say", lambda _, message: said.append(message))
    job = replace(JOB, objective=ends_long_before_its_last_epoch, epochs=100_000)
    run_without_ray(job, tmp_path, budget="10m", trials=1, confirm=1)
    assert "".join(said).count("At this pace, --budget 10m is too small") == 1


@pytest.mark.slow
def test_a_trial_that_would_pass_the_budget_is_ended_in_this_process_too(tmp_path):
    def objective(trial):
        time.sleep(600 * (trial.params["x"] == trial.data))
        return {"loss": trial.params["x"]}

    job = replace(JOB, objective=objective, epochs=None, space={"x": [0, 1, 2]}, search="grid")
    *_, last = run_without_ray(job, tmp_path / "order", confirm=0)
    slow = last.params["x"]
    records = run_without_ray(replace(job, data=slow), tmp_path / "run", budget="6s")
    assert {record.params["x"] for record in records} == {0, 1, 2} - {slow}
    assert_confirmed(tmp_path / "run")


def test_a_target_ends_the_search_at_the_first_score_that_meets_it(tmp_path):
    target = 1 / 12 + 0.005
    records = run_without_ray(JOB, tmp_path, target=target, trials=100, scheduler="none")
    losses = [record.metrics["loss"] for record in records if record.stage == "search"]
    assert losses[-1] <= target < min(losses[:-1])
    assert_confirmed(tmp_path)
    open_run(tmp_path).write_report()
    assert "ended because it reached the target" in (tmp_path / "appendix.tex").read_text()


def test_a_target_in_percent_is_not_taken_for_a_fraction(tmp_path):
    with pytest.raises(InputError, match=r"For 5%, give --target 0\.05"):
        run_without_ray(replace(JOB, metrics=[Metric("loss", "min")]), tmp_path, target=5)


@pytest.mark.parametrize("stop_after", [math.inf, 2])
@pytest.mark.slow
def test_patience_counts_from_the_last_gain(tmp_path, stop_after, capsys):
    records = []
    flags = {"patience": 5, "search": "grid", "confirm": 0, "scheduler": "none"}
    while added := run_without_ray(JOB, tmp_path, stop_after, **flags):
        records += added
    losses = [record.metrics["loss"] for record in records]
    assert losses.index(min(losses)) == len(losses) - 6
    assert open_run(tmp_path).summary()["groups"][0]["finished"]
    open_run(tmp_path).print_results()
    assert "before every grid point had been tried" in " ".join(capsys.readouterr().out.split())
    assert len(run_without_ray(JOB, tmp_path, **flags | {"patience": None})) == 41 - len(losses)


def test_finalists_and_the_confirmation_train_for_the_final_epochs(tmp_path):
    flags = {"trials": 4, "finalists": 2, "confirm": 2, "scheduler": "none"}
    records = run_without_ray(JOB, tmp_path, final_epochs=30, **flags)
    assert Counter((record.stage, record.epochs) for record in records) == {
        ("search", 12): 4,
        ("finalist", 30): 6,
        ("confirm", 30): 2,
    }
    assert TRAINED[True] == 60
    with pytest.raises(InputError, match="its --final-epochs is 30, not 40"):
        run_without_ray(JOB, tmp_path, final_epochs=40, **flags)


def test_with_several_seeds_a_configuration_is_stopped_on_its_first(tmp_path):
    records = run_without_ray(JOB, tmp_path, seeds=3, confirm=0, scheduler="asha")
    ends = {}
    for record in records:
        ends.setdefault(record.params["x"], []).append(record.status)
    assert set(map(tuple, ends.values())) == {("stopped_early",), ("completed",) * 3}
    assert open_run(tmp_path).summary()["groups"][0]["search"]["loss"]["n"] == 3


def test_finishing_a_stopped_trial_can_change_the_winner(tmp_path):
    def objective(trial):
        for epoch in range(1, trial.epochs + 1):
            is_late = trial.params["x"] == 1 and epoch == trial.epochs
            trial.report(epoch, {"loss": -1 if is_late else trial.params["x"]})

    job = replace(JOB, objective=objective, search="grid", scheduler="asha", confirm=1)
    [late] = [r for r in run_without_ray(job, tmp_path) if r.params["x"] == 1]
    assert (late.status, open_run(tmp_path).best()) == ("stopped_early", {"x": 0})
    assert len(run_without_ray(job, tmp_path, finish=late.trial_id)) == 2
    assert open_run(tmp_path).best() == {"x": 1}
    assert run_without_ray(job, tmp_path, finish=late.trial_id) == []
    with pytest.raises(InputError, match=r"--finish abc: .* has no such trial"):
        run_without_ray(job, tmp_path, finish="abc")


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({}, {"budget": "20"}, "expected a time such as 8h or 90m, or a number of full trainings"),
        ({}, {"budget": "0x"}, "expected a time"),
        ({}, {"patience": 0}, "--patience 0 is out of range"),
        ({}, {"target": math.nan}, "--target takes a number"),
        ({"epochs": None}, {"final_epochs": 5}, "--final-epochs needs --epochs"),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, flags, message):
    with pytest.raises(InputError, match=message):
        run_without_ray(replace(JOB, **changes), tmp_path, **flags)


def test_the_report_names_the_likeliest_stopped_trials_and_how_to_finish_them(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("sys.argv", ["job.py", "--rerun", "--finish", "abc", "--", "train", "-x"])
    records = run_without_ray(JOB, tmp_path, search="grid", scheduler="asha", confirm=0)
    first_rung = [r for r in records if r.status == "stopped_early" and r.epochs == 3]
    best = min(first_rung, key=lambda record: record.metrics["loss"])
    doubts = open_run(tmp_path).summary()["groups"][0]["may_have_won"]
    assert next(doubt["trial_id"] for doubt in doubts if doubt["stopped_at"] == 3) == best.trial_id
    assert 1 > doubts[0]["chance"] >= doubts[-1]["chance"] > 0
    open_run(tmp_path).print_results()
    said = " ".join(capsys.readouterr().out.split())
    assert re.search(rf"job.py --finish {doubts[0]['trial_id']}\S* -- train -x", said)


def silent(trial):
    return {"loss": trial.params["x"]}


def test_the_time_left_counts_a_trial_that_reports_no_epoch_as_a_whole_training(tmp_path):
    records = run_without_ray(replace(JOB, objective=silent), tmp_path, stop_after=4, budget="12x")
    contents = Folder(tmp_path).read()
    timed = {record.trial_id: replace(record, seconds=10) for record in records}
    purse = purse_for(Ledger(replace(contents, records=timed)), 0, workers=2)
    assert purse.longest_wait() == (12 - 4) * 10 / 2
