"""What `tune.report`, `tune.get_checkpoint` and `tune.get_context` talk to, under `from_tune`."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

from papertune.spec.trial import Metrics, Trial
from papertune.store.files import remove_folder, replacing_folder, write_whole

_STATE = ".papertune-kept.json"
_MOST_ADDITIONS = 10
"""Reports in a row that lack the selecting metric. After that the trainable is not concluding."""


class EnoughEpochs(BaseException):
    """Unwinds a trainable that goes on after the job's last epoch, or after it has said `done`."""


class TuneSession:
    """Turns reports into epochs, and keeps two checkpoints: the latest, and the best.

    The last epoch's report returns, since many trainables save their model after their loop.

    Attributes:
        limit: the epochs to run, if the job has any.
        epoch: the last that was reported.
        is_over: whether that was the last to run.
    """

    # Tune's context reads these, and the properties below. Only Ray Train's workers have ranks.
    experiment_name = "papertune"
    world_rank = world_size = local_rank = local_world_size = node_rank = None

    def __init__(self, trial: Trial, scratch: Path) -> None:
        self._trial, self._folder, self._scratch = trial, trial.checkpoint_dir, scratch
        self.limit = trial.epochs if trial.has_epochs or trial.epochs > 1 else None
        self.epoch = 0
        self.is_over = False
        self._kept: dict[str, Any] = {}
        self._reported: dict[int, Metrics] = {}
        self._additions = 0
        self._has_concluded = self._has_overrun = False
        self._closing_epoch: int | None = None  # that of the checkpoint in `_closing`
        self._closing = scratch / "closing"
        self.trial_id = self.trial_name = trial.checkpoint_dir.name
        self.trial_dir = str(scratch / self.experiment_name / self.trial_id)
        Path(self.trial_dir).mkdir(parents=True)

    @cached_property
    def trial_resources(self) -> Any:
        import ray
        from ray import tune

        group = ray.util.get_current_placement_group() if ray.is_initialized() else None
        return tune.PlacementGroupFactory(group.bundle_specs if group else [{"CPU": 1}])

    @cached_property
    def storage(self) -> Any:
        """Its `trial_fs_path` is `trial_dir`."""
        from ray.train._internal.storage import StorageContext

        storage: Any = StorageContext(
            self._scratch, self.experiment_name, trial_dir_name=self.trial_id
        )
        storage._get_session_path = lambda: str(self._scratch / "staging")  # else it needs a Ray
        return storage

    @property
    def loaded_checkpoint(self) -> Any:
        """Only a trainable that asks for it goes on from there; another starts at epoch 1."""
        from ray import tune

        if not self.epoch and (self._folder / _STATE).exists():
            self._kept = json.loads((self._folder / _STATE).read_bytes())
            self.epoch, self.is_over = self._kept["latest"], self._kept["is_over"]
        if not self._kept:
            return None
        return tune.Checkpoint.from_directory(self._place(self._kept["latest"]))

    def report(self, metrics: Mapping[str, Any], checkpoint: Any = None) -> None:
        flat, selecting = self.as_metrics(metrics), self._trial.metric
        lacks_score = selecting is not None and selecting.name not in flat
        if lacks_score and self.epoch and self._additions < _MOST_ADDITIONS:
            self._add_to_epoch(flat, checkpoint)
        elif self.is_over:
            self._conclude(flat, checkpoint)
        else:
            self.epoch, self._additions = self.epoch + 1, 0
            self._trial.report(self.epoch, flat)
            self._reported[self.epoch] = flat
            self.is_over = self.epoch == self.limit or bool(metrics.get("done"))
            if checkpoint:
                self._keep(checkpoint, flat)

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
            self._add_to_epoch(metrics, None)
            metrics = None
        if self._kept:
            epoch = self._kept["best" if metrics is None else "latest"]
            self._leave_model(self._place(epoch))
            self._trial.saved(epoch)
        elif self._closing_epoch:
            self._leave_model(self._closing)
            self._trial.saved(self._closing_epoch)
        else:
            if any(Path(self.trial_dir).iterdir()):
                self._leave_model(Path(self.trial_dir))
            if self._has_overrun:  # its own files may be from the epoch after its last
                self._trial.saved(self.epoch + 1)
        return metrics

    def _add_to_epoch(self, more: Metrics, checkpoint: Any) -> None:
        """Test scores, say, or the model, reported after the loop. That is no epoch."""
        self._additions += 1
        if earlier := self._reported.get(self.epoch):
            self._reported[self.epoch] = {**more, **earlier}
            self._trial.report(self.epoch, self._reported[self.epoch])
            if checkpoint:
                self._keep(checkpoint, earlier)

    def _conclude(self, flat: Metrics, checkpoint: Any) -> None:
        """A score after the last epoch is a summary that brings the model, or one epoch too many.

        It is a summary only if the trainable gives no further score, so its checkpoint is held.
        """
        name = self._trial.metric.name if self._trial.metric else ""
        scored_so = [
            epoch
            for epoch, earlier in self._reported.items()
            if name in flat and float(earlier[name]) == float(flat[name])
        ]
        brings_only_model = bool(checkpoint) and not self._kept
        if self._has_concluded or not (scored_so or brings_only_model):
            self._closing_epoch, self._has_overrun = None, True
            raise EnoughEpochs
        self._has_concluded = True
        if checkpoint and not self._kept:
            checkpoint.to_directory(str(self._closing))
            self._closing_epoch = max(scored_so, default=self.epoch + 1)
        elif checkpoint and not self._place(scored_so[-1]).exists():
            self._store(checkpoint, flat, scored_so[-1])
            self._kept["latest"] = max(self._kept["latest"], scored_so[-1])

    def _keep(self, checkpoint: Any, metrics: Metrics) -> None:
        if not self._kept:
            remove_folder(self._folder)  # what an earlier attempt left
        self._store(checkpoint, metrics, self.epoch)
        self._kept |= {"latest": self.epoch, "is_over": self.is_over}
        write_whole(self._folder / _STATE, json.dumps(self._kept))
        needed = {self._place(self._kept[which]) for which in ("best", "latest")}
        for path in set(self._folder.glob("epoch-*")) - needed:
            remove_folder(path)

    def _store(self, checkpoint: Any, metrics: Metrics, epoch: int) -> None:
        with replacing_folder(self._place(epoch)) as partial:
            checkpoint.to_directory(str(partial))
        metric = self._trial.metric
        cost = metric.cost(float(metrics[metric.name])) if metric else -epoch
        if not self._kept or cost < self._kept["cost"]:
            self._kept |= {"best": epoch, "cost": cost}

    def _leave_model(self, source: Path) -> None:
        with replacing_folder(self._folder) as model:
            shutil.copytree(source, model, dirs_exist_ok=True)

    def _place(self, epoch: int) -> Path:
        return self._folder / f"epoch-{epoch}"


@contextmanager
def active(trial: Trial) -> Iterator[TuneSession]:
    """Tune has no public way to run a trainable outside a Tuner, so this sets its session."""
    with tempfile.TemporaryDirectory(prefix="papertune-trial-") as folder:
        session = TuneSession(trial, Path(folder))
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
