"""Keeping each winner's values and model in best/<group>/."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from papertune.search.plan import Plan
from papertune.spec.job import Job
from papertune.spec.trial import Trial
from papertune.store.checkpoints import Checkpoints
from papertune.store.folder import Folder
from papertune.store.manifest import Manifest
from papertune.store.models import PARAMS, drop_other_model, keep_params, save_model, saved_model
from papertune.store.records import Record


def winners_to_retrain(folder: Folder, plan: Plan) -> list[Record]:
    """Those whose model is wanted, and whose checkpoint was deleted while another trial led."""
    records = {
        record.trial_id: record
        for _, record in _unsaved(folder, plan)
        if record.has_checkpoint and not Checkpoints(folder).exists(record.trial_id)
    }
    return list(records.values())


def save_winners(job: Job, folder: Folder, plan: Plan, manifest: Manifest) -> None:
    for name, record in _unsaved(folder, plan):
        checkpoint = Checkpoints(folder).path(record.trial_id)
        needs_checkpoint = not job.save_model or record.has_checkpoint
        if needs_checkpoint and not checkpoint.exists():
            if not record.has_checkpoint:
                drop_other_model(folder, name, record)
            continue
        trial = Trial(
            params=job.space.as_declared(record.params),
            seed=record.seed,
            fold=record.fold or 0,
            folds=manifest.folds or 1,
            data=job.data,
            epochs=manifest.epochs_of(record.seed),
            checkpoint_dir=checkpoint,
        )
        save_model(folder, name, record, partial(job.save_model or _copy_checkpoint, trial))
        if (own := folder.best(name) / PARAMS).exists():
            print(f"{own} is the model's own. trial.json has the winner's values.", file=sys.stderr)
    keep_params(folder, manifest.space, plan.model_trials)


def _unsaved(folder: Folder, plan: Plan) -> Iterator[tuple[str, Record]]:
    """The name and trial of each missing model: a group's winner, or a point of its front."""
    for name, record in plan.model_trials.items():
        if record and not saved_model(folder, name, record):
            yield name, record


def _copy_checkpoint(trial: Trial, target: Path) -> None:
    if trial.checkpoint_dir.is_dir():
        shutil.copytree(trial.checkpoint_dir, target, dirs_exist_ok=True)
    else:  # the objective took the path for a file's
        shutil.copyfile(trial.checkpoint_dir, target / "checkpoint")
