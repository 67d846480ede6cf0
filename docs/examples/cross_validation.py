"""scikit-learn with cross-validation, a trial for each fold. Try `--pareto cv_accuracy,leaves`."""

import sys

import joblib
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier

from papertune import Job, Metric, Space, Trial, main


def objective(trial: Trial) -> dict[str, float]:
    x, x_test, y, y_test = trial.data
    splits = StratifiedKFold(trial.folds, shuffle=True, random_state=trial.seed).split(x, y)
    train, held = list(splits)[trial.fold]
    model = DecisionTreeClassifier(**trial.params, random_state=trial.seed).fit(x[train], y[train])
    metrics = {"cv_accuracy": model.score(x[held], y[held]), "leaves": model.get_n_leaves()}
    if trial.may_test:
        metrics["test_accuracy"] = model.score(x_test, y_test)
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, trial.checkpoint_dir / "model.joblib")
    return metrics


job = Job(
    name="trees",
    data=train_test_split(*load_breast_cancer(return_X_y=True), random_state=0),
    objective=objective,
    folds=5,
    space=Space(
        {"max_depth": [1, 2, 4, None], "min_samples_split": [2, 20], "min_samples_leaf": [1, 10]},
        constraints=["min_samples_split >= 2 * min_samples_leaf"],
    ),
    metrics=[
        Metric("cv_accuracy", "max"),
        Metric("leaves", "min", percent=False),
        Metric("test_accuracy", "max"),
    ],
)

if __name__ == "__main__":
    sys.exit(main(job))
