"""A script for plain Ray Tune. tune_after.py runs the same trainable and space on papertune."""

from ray import tune
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import train_test_split


def train(config: dict, data: list) -> None:
    x_train, x_validation, y_train, y_validation = data
    model = SGDClassifier(loss=config["loss"], alpha=config["penalty"]["alpha"])
    for _ in range(8):
        model.partial_fit(x_train, y_train, classes=range(10))
        tune.report({"accuracy": model.score(x_validation, y_validation)})


images, digits = load_digits(return_X_y=True)
trainable = tune.with_parameters(train, data=train_test_split(images / 16, digits, random_state=0))
space = {
    "loss": tune.choice(["hinge", "log_loss"]),
    "penalty": {"alpha": tune.loguniform(1e-6, 1e-1)},
}

if __name__ == "__main__":
    settings = tune.TuneConfig(metric="accuracy", mode="max", num_samples=4)
    results = tune.Tuner(trainable, param_space=space, tune_config=settings).fit()
    print("Best:", results.get_best_result().config)
