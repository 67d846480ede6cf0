"""A search over your own model. Try `python own_model.py --help`."""

import sys

import joblib
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

from papertune import Choice, Integer, Job, Metric, Real, Space, Trial, main

images, digits = load_digits(return_X_y=True)
rest, test = train_test_split(range(len(digits)), test_size=0.2, random_state=0)
train, validation = train_test_split(rest, test_size=0.25, random_state=0)


def objective(trial: Trial) -> dict[str, float]:
    (x, y), params = trial.data, trial.params
    model = MLPClassifier(
        [params["hidden"]],
        params["activation"],
        learning_rate_init=params["learning_rate"],
        random_state=trial.seed,
    )
    for epoch in range(1, trial.epochs + 1):
        model.partial_fit(x[train], y[train], classes=range(10))
        metrics = {"val_accuracy": model.score(x[validation], y[validation])}
        trial.report(epoch, metrics)  # the scheduler may end the trial here
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, trial.checkpoint_dir / "model.joblib")  # the winner's goes to best/all/
    return metrics | ({"test_accuracy": model.score(x[test], y[test])} if trial.may_test else {})


job = Job(
    name="digits",
    data=(images / 16, digits),
    objective=objective,
    space=Space(
        {
            "hidden": Integer([16, 64, 256], low=1, log=True, continuous=True),
            "activation": Choice(["relu", "tanh"]),
            "learning_rate": Real([0.001, 0.01, 0.1], log=True, continuous=True),
        }
    ),
    metrics=[Metric("val_accuracy", "max"), Metric("test_accuracy", "max")],
    epochs=20,
)

if __name__ == "__main__":
    sys.exit(main(job))
