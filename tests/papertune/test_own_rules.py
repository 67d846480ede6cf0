"""A job's own scheduler, and its own Optuna sampler."""

import inspect
from dataclasses import replace

import optuna
import pytest

import papertune
from docs.examples.own_scheduler import Halving
from papertune import InputError, Integer, Job, Metric, Options, Real, Scheduler, open_run
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray


def resumes(trial):
    """Notes each epoch that it trains. Only an odd skill keeps a checkpoint."""
    skill, saved = trial.params["skill"], trial.checkpoint_dir / "epoch"
    for epoch in range(int(saved.read_text()) + 1 if saved.exists() else 1, trial.epochs + 1):
        with (trial.data / str(skill)).open("a") as trained:
            trained.write(f"{epoch} ")
        if skill % 2:
            trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
            saved.write_text(str(epoch))
        trial.report(epoch, {"score": skill + epoch / 100})


def job_in(folder, **changes):
    fields = {
        "name": "pausing",
        "space": {"skill": Integer(range(1, 10))},
        "objective": resumes,
        "metrics": [Metric("score", "max", percent=False)],
        "data": folder,
        "version": "1",
        "epochs": 5,
        "confirm": 0,
        "scheduler": Halving(),
    }
    return Job(**fields | changes)


def check_halving(run, folder):
    trials = run.trials().set_index("skill")
    assert run.best() == {"skill": 9}
    assert (folder / "9").read_text() == "1 2 3 4 5 "
    assert (folder / "8").read_text().startswith("1 1 2 3 ")
    assert trials.status[1] == "stopped_early"
    assert run.curves().query("trial_id == @trials.trial_id[9]").epoch.tolist() == [1, 2, 3, 4, 5]
    assert [path.name for path in (run.path / "checkpoints").iterdir()] == [trials.trial_id[9]]


@pytest.mark.slow
def test_the_manuals_scheduler_pauses_and_resumes_under_debug(tmp_path):
    assert len(inspect.getsourcelines(Halving)[0]) < 30
    ended = []
    run = papertune.run(job_in(tmp_path, on_trial_end=ended.append), Options(debug=True))
    check_halving(run, tmp_path)
    assert sorted(trial.params["skill"] for trial in ended) == list(range(1, 10))


def test_the_manuals_scheduler_pauses_and_resumes_on_ray(shared_ray, no_figures, tmp_path):
    run = papertune.run(job_in(tmp_path), Options(out=tmp_path / "run"))
    check_halving(run, tmp_path)
    assert "resumed the best third at each" in (run.path / "appendix.tex").read_text()


class StopsTheBest(Scheduler):
    def decide(self, trial, search):
        return "stop" if trial.params["skill"] > 7 else "continue"


def test_what_a_scheduler_stops_stays_stopped_and_a_flag_overrides_it(tmp_path):
    job = job_in(tmp_path, scheduler=StopsTheBest())
    run_without_ray(job, tmp_path / "own")
    assert open_run(tmp_path / "own").best() == {"skill": 7}
    run_without_ray(job, tmp_path / "none", scheduler="none")
    assert open_run(tmp_path / "none").best() == {"skill": 9}
    with pytest.raises(InputError, match="its --scheduler is class StopsTheBest, not class Halv"):
        run_without_ray(job_in(tmp_path), tmp_path / "own")


class Forgets(Scheduler):
    def decide(self, trial, search):
        return None


class ResumesTheFinished(StopsTheBest):
    def resume(self, search):
        return next((trial for trial in search.trials if trial.state == "completed"), None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scheduler": Forgets()}, 'Forgets.decide must return "continue", "pause" or "stop"'),
        ({"scheduler": ResumesTheFinished()}, "paused or stopped, not one that is completed"),
        ({"scheduler": Halving}, "an object of a subclass of papertune.Scheduler"),
        ({"epochs": None}, "has no epochs"),
        ({"sampler": optuna.samplers.TPESampler}, "sampler takes a name, or an object"),
        ({"sampler": optuna.samplers.TPESampler(), "search": "grid"}, 'needs search="optuna"'),
    ],
)
def test_a_mistake_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_without_ray(job_in(tmp_path, **changes), tmp_path / "run")


def loss(x, y):
    return (x - 0.3) ** 2 + (y - 0.6) ** 2


PLANE = Job(
    name="plane",
    space={"x": Real.between(0, 1), "y": Real.between(0, 1)},
    objective=lambda trial: {"loss": loss(**trial.params)},
    metrics=[Metric("loss", "min", percent=False)],
    version="1",
    trials=16,
    confirm=0,
)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: optuna.samplers.TPESampler(seed=0, n_startup_trials=4),
        lambda: optuna.samplers.CmaEsSampler(seed=0),
        lambda: optuna.samplers.NSGAIISampler(seed=0, population_size=16),
        lambda: optuna.samplers.QMCSampler(seed=0),
        lambda: optuna.samplers.GridSampler({n: [0, 0.2, 0.5, 1] for n in "xy"}, seed=0),
    ],
)
def test_a_sampler_proposes_what_it_does_in_optuna_itself_though_interrupted(tmp_path, make):
    study = optuna.create_study(sampler=make())
    study.optimize(lambda t: loss(t.suggest_float("x", 0, 1), t.suggest_float("y", 0, 1)), 16)
    records = []
    while added := run_without_ray(replace(PLANE, sampler=make()), tmp_path, stop_after=7):
        records += added
    assert [r.params for r in records] == [pytest.approx(t.params) for t in study.trials]
    assert type(make()).__name__ in Folder(tmp_path).read_manifest().method


def test_a_sampler_that_repeats_itself_or_breaks_a_constraint_costs_no_trial(tmp_path):
    space = papertune.Space({"x": [0, 1, 2], "y": [0, 1, 2]}, constraints=["x <= y"])
    job = replace(PLANE, space=space, sampler=optuna.samplers.RandomSampler(seed=0))
    tried = [tuple(record.params.values()) for record in run_without_ray(job, tmp_path)]
    assert sorted(tried) == [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)]


def test_a_sampler_works_beside_a_scheduler_that_pauses(tmp_path):
    job = job_in(tmp_path, sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=2))
    run_without_ray(job, tmp_path / "run")
    assert open_run(tmp_path / "run").best() == {"skill": 9}
