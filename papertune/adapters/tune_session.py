"""What `tune.report`, `tune.get_checkpoint` and `tune.get_context` talk to, under `from_tune`."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from papertune.spec.trial import Metrics, Trial
from papertune.store.files import remove_folder, replacing_folder, write_whole

_STATE = ".papertune-kept.json"


class EnoughEpochs(BaseException):
    """Unwinds a trainable that has run the job's epochs, or has said that it is done."""


class TuneSession:
    """Turns reports into epochs, and keeps two checkpoints: the latest, and the best.

    Attributes:
        limit: the epochs to run, if the job has any.
        epoch: the last that was reported.
    """

    def __init__(self, trial: Trial, trial_dir: str) -> None:
        self._trial, self._folder = trial, trial.checkpoint_dir
        self.limit = trial.epochs if trial.has_epochs or trial.epochs > 1 else None
        self.epoch = 0
        self._is_over = False
        self._kept: dict[str, Any] = {}
        # Tune's context reads these.
        self.trial_dir, self.trial_resources = trial_dir, None
        self.trial_id = self.trial_name = trial.checkpoint_dir.name
        self.experiment_name = "papertune"

    @property
    def loaded_checkpoint(self) -> Any:
        """Only a trainable that asks for it goes on from there; another starts at epoch 1."""
        from ray import tune

        if not self.epoch and (self._folder / _STATE).exists():
            self._kept = json.loads((self._folder / _STATE).read_bytes())
            self.epoch = self._kept["latest"]
            if self._kept["is_over"]:
                raise EnoughEpochs
        if not self._kept:
            return None
        return tune.Checkpoint.from_directory(self._place(self._kept["latest"]))

    def report(self, metrics: Mapping[str, Any], checkpoint: Any = None) -> None:
        if self._is_over:
            raise EnoughEpochs
        self.epoch += 1
        flat = self.as_metrics(metrics)
        self._trial.report(self.epoch, flat)
        self._is_over = self.epoch == self.limit or bool(metrics.get("done"))
        if checkpoint:
            self._keep(checkpoint, flat)
        if self._is_over:
            raise EnoughEpochs

    def as_metrics(self, given: Any) -> dict[str, Any]:
        """As in Tune, nested keys are joined by "/", and a bare number is the metric."""
        from ray.tune.utils import flatten_dict

        if not isinstance(given, Mapping):
            return {self._trial.metric.name if self._trial.metric else "_metric": given}
        flat = flatten_dict(dict(given))
        return {
            key: value for key, value in flat.items() if key not in ("done", "should_checkpoint")
        }

    def finish(self, returned: Any) -> Metrics | None:
        """The trial's result, with the best checkpoint's files left as its model."""
        metrics = None if returned is None else self.as_metrics(returned)
        selecting = self._trial.metric
        if metrics is not None and self.epoch and selecting and selecting.name not in metrics:
            metrics = None
        if self._kept:
            epoch = self._kept["best" if metrics is None else "latest"]
            with replacing_folder(self._folder) as model:
                shutil.copytree(self._place(epoch), model, dirs_exist_ok=True)
            self._trial.saved(epoch)
        return metrics

    def _keep(self, checkpoint: Any, metrics: Metrics) -> None:
        if not self._kept:
            remove_folder(self._folder)  # what an earlier attempt left
        with replacing_folder(self._place(self.epoch)) as partial:
            checkpoint.to_directory(str(partial))
        metric = self._trial.metric
        cost = metric.cost(float(metrics[metric.name])) if metric else -self.epoch
        if not self._kept or cost < self._kept["cost"]:
            self._kept |= {"best": self.epoch, "cost": cost}
        self._kept |= {"latest": self.epoch, "is_over": self._is_over}
        write_whole(self._folder / _STATE, json.dumps(self._kept))
        needed = {self._place(self._kept[which]) for which in ("best", "latest")}
        for path in set(self._folder.glob("epoch-*")) - needed:
            remove_folder(path)

    def _place(self, epoch: int) -> Path:
        return self._folder / f"epoch-{epoch}"


@contextmanager
def active(trial: Trial) -> Iterator[TuneSession]:
    """Tune has no public way to run a trainable outside a Tuner, so this sets its session."""
    from unittest.mock import patch

    with tempfile.TemporaryDirectory(prefix="papertune-trial-") as folder:
        session = TuneSession(trial, folder)
        with patch("ray.train._internal.session._session", session):
            yield session


def guard_tune_report() -> None:
    """Make `tune.report` fail in a plain objective, where Tune itself would only warn."""
    from ray import tune
    from ray.train._internal.session import get_session

    original = tune.report

    def report(*arguments: Any, **keywords: Any) -> None:
        if get_session() is None:
            raise RuntimeError(
                "a plain objective cannot call tune.report. Pass objective=from_tune(function), "
                "or call trial.report(epoch, metrics)"
            )
        original(*arguments, **keywords)

    for module in (tune, sys.modules[original.__module__]):
        module.report = report  # type: ignore[attr-defined]
