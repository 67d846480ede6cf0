"""A scheduler and a sampler of your own, for a network that goes on from its checkpoint."""

import pickle

import optuna
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import papertune
from papertune import Job, Metric, Real, Scheduler, SearchView, Trial, TrialView


class Halving(Scheduler):
    method = "we paused trials after epochs 1, 3 and 9, and resumed the best third at each"
    rungs = (1, 3, 9)

    def decide(self, trial: TrialView, search: SearchView) -> str:
        return "pause" if trial.epoch in self.rungs else "continue"

    def resume(self, search: SearchView) -> TrialView | None:
        for rung in reversed(self.rungs):
            arrived = sorted(search.reached(rung), key=lambda trial: trial.best_at(rung))
            for trial in arrived[: len(arrived) // 3]:
                if trial.state == "paused" and trial.epoch == rung:
                    return trial
        return None


def objective(trial: Trial) -> dict[str, float]:
    x, x_val, y, y_val = trial.data
    saved = trial.checkpoint_dir / "model.pickle"
    done, model = 0, MLPClassifier(random_state=trial.seed, **trial.params)
    if saved.exists():
        done, model = pickle.loads(saved.read_bytes())
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    for epoch in range(done + 1, trial.epochs + 1):
        model.partial_fit(x, y, classes=range(10))
        saved.with_suffix(".new").write_bytes(pickle.dumps((epoch, model)))
        saved.with_suffix(".new").replace(saved)
        trial.report(epoch, {"accuracy": model.score(x_val, y_val)})
    return {"accuracy": model.score(x_val, y_val)}


job = Job(
    name="halving",
    space={
        "learning_rate_init": Real.between(1e-5, 1e-1, log=True),
        "alpha": Real.between(1e-6, 1, log=True),
    },
    objective=objective,
    metrics=[Metric("accuracy", "max")],
    data=train_test_split(*load_digits(return_X_y=True), random_state=0),
    epochs=27,
    trials=27,
    scheduler=Halving(),
    sampler=optuna.samplers.TPESampler(seed=0),
)

if __name__ == "__main__":
    raise SystemExit(papertune.main(job))
