"""Keeping each winner's model in best/<group>/, and dropping checkpoints that nothing needs."""

import json
import shutil
from pathlib import Path

from papertune.runner.execute import seed_globals
from papertune.search.plan import Group, Plan
from papertune.spec.job import Job
from papertune.spec.trial import Trial
from papertune.store.files import PARTIAL_SUFFIX
from papertune.store.folder import Folder
from papertune.store.records import Record

_ORIGIN = "trial.json"


def chosen_trial(group: Group) -> Record | None:
    """The trial whose model stands for the group: a first seed, never the best on test data."""
    for config in (group.confirmation, group.winner):
        if config and config.status == "completed":
            return config.finished[0]
    return None


def saved_model(folder: Folder, group: Group) -> Path | None:
    """The group's model folder, if it holds the present winner."""
    record, origin = chosen_trial(group), folder.best(group.name) / _ORIGIN
    if record and origin.is_file() and origin.read_text() == _describe(record):
        return origin.parent
    return None


def save_winners(job: Job, folder: Folder, plan: Plan, epochs: int) -> None:
    for group in plan.groups:
        record = chosen_trial(group)
        if not record or saved_model(folder, group):
            continue
        trial = Trial(
            params=record.params,
            seed=record.seed,
            data=job.data,
            epochs=epochs,
            checkpoint_dir=folder.checkpoint(record.trial_id),
        )
        if job.save_model and job.epochs and not trial.checkpoint_dir.exists():
            print(f"Training the winner of {group.name} again, since its checkpoint is gone.")
            seed_globals(trial.seed)
            job.objective(trial)
        if not job.save_model and not trial.checkpoint_dir.exists():
            continue
        target = folder.best(group.name)
        partial = target.with_name(f".{target.name}{PARTIAL_SUFFIX}")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        (job.save_model or _copy_checkpoint)(trial, partial)
        (partial / _ORIGIN).write_text(_describe(record))
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)


def prune_checkpoints(folder: Folder, plan: Plan) -> None:
    """Delete the checkpoints of the finished trials, except the winners', once all are known."""
    if plan.waiting:
        return
    winners = [config for g in plan.groups for config in (g.winner, g.confirmation) if config]
    kept = {record.trial_id for config in winners for record in config.finished[:1]}
    for key, (_, record) in plan.trials.items():
        if record and record.status != "failed" and key not in kept:
            folder.drop_checkpoint(key)


def _copy_checkpoint(trial: Trial, target: Path) -> None:
    shutil.copytree(trial.checkpoint_dir, target, dirs_exist_ok=True)


def _describe(record: Record) -> str:
    origin = {"trial_id": record.trial_id, "seed": record.seed, "params": record.params}
    return json.dumps(origin, indent=2) + "\n"
