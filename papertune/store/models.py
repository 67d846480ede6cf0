"""best/<group>/: each winner's model, with a trial.json that says whose it is."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from papertune.spec.compound import all_unwrapped
from papertune.store.files import replacing_folder
from papertune.store.folder import Folder
from papertune.store.records import Record

_ORIGIN = "trial.json"


def saved_model(folder: Folder, group: str, record: Record) -> Path | None:
    """The group's model folder, if it holds this trial's model."""
    try:
        origin = json.loads((folder.best(group) / _ORIGIN).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    return folder.best(group) if origin.get("trial_id") == record.trial_id else None


def save_model(folder: Folder, group: str, record: Record, write: Callable[[Path], Any]) -> None:
    """`write` fills an empty folder."""
    origin = {
        "trial_id": record.trial_id,
        "seed": record.seed,
        "params": all_unwrapped(record.params),
    }
    if note := epoch_mismatch(record):
        origin |= {"score_epoch": record.best_epoch, "model_epoch": record.checkpoint_epoch}
        origin["note"] = note
    with replacing_folder(folder.best(group)) as partial:
        write(partial)
        (partial / _ORIGIN).write_text(json.dumps(origin, indent=2) + "\n")


def epoch_mismatch(record: Record) -> str:
    """A warning if the trial's score and its model come from different epochs."""
    score, model = record.best_epoch, record.checkpoint_epoch
    if score is None or model is None or score == model:
        return ""
    return (
        f"The score is that of epoch {score}, the best, but the saved model was last written "
        f"after epoch {model}, so the two may not agree. Save only when the score improves, or "
        "return the saved model's metrics."
    )
