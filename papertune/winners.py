"""Keeping each winner's model in best/<group>/, and dropping checkpoints that nothing needs."""

import json
import shutil
from pathlib import Path

from papertune.job import Job
from papertune.plan import Group, Plan
from papertune.store.files import PARTIAL_SUFFIX
from papertune.store.folder import Folder
from papertune.store.records import Record
from papertune.trial import Trial

_ORIGIN = "trial.json"


def chosen_trial(group: Group) -> Record | None:
    """The trial whose model stands for the group: a first seed, never the best on test data."""
    for cell in (group.confirmation, group.winner):
        if cell and cell.status == "completed":
            return cell.finished[0]
    return None


def saved_model(folder: Folder, group: Group) -> Path | None:
    """The group's model folder, if it holds the present winner."""
    record, origin = chosen_trial(group), folder.best(group.name) / _ORIGIN
    if record and origin.is_file() and origin.read_text() == _describe(record):
        return origin.parent
    return None


def save_winners(job: Job, folder: Folder, plan: Plan) -> None:
    for group in plan.groups:
        record = chosen_trial(group)
        if not job.save_model or not record or saved_model(folder, group):
            continue
        target = folder.best(group.name)
        partial = target.with_name(f".{target.name}{PARTIAL_SUFFIX}")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        checkpoint = folder.checkpoints / record.trial_id
        trial = Trial(
            params=record.params, seed=record.seed, data=job.data, checkpoint_dir=checkpoint
        )
        job.save_model(trial, partial)
        (partial / _ORIGIN).write_text(_describe(record))
        shutil.rmtree(target, ignore_errors=True)
        partial.rename(target)


def prune_checkpoints(folder: Folder, plan: Plan) -> None:
    """Delete the checkpoints of the plan's finished trials, except the winners'."""
    winners = [cell for g in plan.groups for cell in (g.winner, g.confirmation) if cell]
    kept = {record.trial_id for cell in winners for record in cell.finished[:1]}
    for key, (_, record) in plan.trials.items():
        if record and record.status != "failed" and key not in kept:
            shutil.rmtree(folder.checkpoints / key, ignore_errors=True)


def _describe(record: Record) -> str:
    origin = {"trial_id": record.trial_id, "seed": record.seed, "params": record.params}
    return json.dumps(origin, indent=2) + "\n"
