"""scikit-learn with cross-validation. Try `--pareto cv_accuracy,leaves`."""

import sys

import joblib
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier

from papertune import Job, Metric, Space, Trial, main


def objective(trial: Trial) -> dict[str, float]:
    x, x_test, y, y_test = trial.data
    model = DecisionTreeClassifier(**trial.params, random_state=trial.seed)
    folds = StratifiedKFold(5, shuffle=True, random_state=trial.seed)
    metrics = {"cv_accuracy": cross_val_score(model, x, y, cv=folds).mean()}
    metrics["leaves"] = model.fit(x, y).get_n_leaves()
    if trial.may_test:
        metrics["test_accuracy"] = model.score(x_test, y_test)
    trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
    joblib.dump(model, trial.checkpoint_dir / "model.joblib")
    return metrics


job = Job(
    name="trees",
    data=train_test_split(*load_breast_cancer(return_X_y=True), random_state=0),
    objective=objective,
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
