"""The epochs that a Python objective reports: a second pass over them, and their cost."""

import pytest

from papertune import InputError, Job, Metric
from papertune.store.folder import Folder
from tests.papertune.toy import run_without_ray


def job_of(objective, epochs=2):
    metrics = [Metric("loss", "min", percent=False)]
    return Job(
        name="curve",
        space={"x": [1]},
        objective=objective,
        metrics=metrics,
        epochs=epochs,
        confirm=0,
    )


def folds(levels, result=None):
    def objective(trial):
        for level in levels:
            for epoch in (1, 2):
                trial.report(epoch, {"loss": level / epoch})
        return result

    return objective


@pytest.mark.parametrize("levels", [(4, 2), (4, 4)])
def test_folds_are_refused_so_that_none_of_them_wins(tmp_path, levels):
    with pytest.raises(InputError, match=r"epoch 1 again after epoch 2.*their mean"):
        run_without_ray(job_of(folds(levels)), tmp_path)


def test_an_objective_that_returns_its_folds_mean_keeps_the_first_curve(tmp_path):
    [record] = run_without_ray(job_of(folds((4, 2), {"loss": 1.5})), tmp_path)
    assert (record.metrics, [point["loss"] for point in record.curve]) == ({"loss": 1.5}, [4, 2])


def test_each_epoch_adds_one_point_to_what_is_on_the_disk(tmp_path):
    sizes, curves = [], []

    def objective(trial):
        for epoch in range(1, 201):
            trial.report(epoch, {"loss": 1.0})
        [path] = (tmp_path / "running").iterdir()
        sizes.extend(map(len, path.read_bytes().splitlines()))
        curves.extend(record.curve for record in Folder(tmp_path).all_progress())

    run_without_ray(job_of(objective, epochs=200), tmp_path)
    assert curves == [[{"loss": 1, "epoch": epoch} for epoch in range(1, 201)]]
    assert len(sizes) == 200
    assert max(sizes) < 1.2 * min(sizes)
