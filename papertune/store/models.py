"""best/<group>/: each winner's values, and its model with a trial.json that says whose it is."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from papertune.spec.spaces.compound import all_unwrapped, all_wrapped
from papertune.spec.spaces.params import key_of
from papertune.spec.spaces.space import Space
from papertune.store.files import remove_folder, replacing_folder, write_whole
from papertune.store.folder import Folder
from papertune.store.records import Record

_ORIGIN = "trial.json"
PARAMS = "params.json"
_OUTDATED = "outdated"


def origin_of(folder: Folder, group: str) -> dict[str, Any]:
    """What trial.json says of the group's saved model; nothing if there is none."""
    try:
        return dict(json.loads((folder.best(group) / _ORIGIN).read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def saved_model(folder: Folder, group: str, record: Record) -> Path | None:
    """The group's model folder, if it holds this trial's model."""
    is_saved = origin_of(folder, group).get("trial_id") == record.trial_id
    return folder.best(group) if is_saved else None


def mark_outdated(folder: Folder, group: str, why: str) -> None:
    """Say in trial.json why the saved model is not the leader's; with no reason, that it is.

    The file is written in place, so a job that replaces the folder meanwhile keeps its own.
    """
    if origin_of(folder, group).get(_OUTDATED, "") == why:
        return
    with (folder.best(group) / _ORIGIN).open("r+") as file:
        origin = {key: value for key, value in json.load(file).items() if key != _OUTDATED}
        file.seek(0)
        file.write(json.dumps(origin | ({_OUTDATED: why} if why else {}), indent=2) + "\n")
        file.truncate()


def save_model(folder: Folder, group: str, record: Record, write: Callable[[Path], Any]) -> None:
    """`write` fills an empty folder."""
    origin = {
        "trial_id": record.trial_id,
        "seed": record.seed,
        **({} if record.fold is None else {"fold": record.fold}),
        "params": all_unwrapped(record.params),
    }
    if note := _epoch_mismatch(record):
        origin |= {"score_epoch": record.best_epoch, "model_epoch": record.checkpoint_epoch}
        origin["note"] = note
    with replacing_folder(folder.best(group)) as partial:
        write(partial)
        (partial / _ORIGIN).write_text(json.dumps(origin, indent=2) + "\n")


def drop_other_model(folder: Folder, group: str, record: Record) -> None:
    """For a winner that left no model: that of an earlier winner must not stand for it."""
    earlier = origin_of(folder, group).get("params")
    if earlier is not None and key_of(all_wrapped(earlier)) != key_of(record.params):
        remove_folder(folder.best(group))


def keep_params(folder: Folder, space: Space, winners: Mapping[str, Record | None]) -> None:
    """Bring each params.json up to date. `winners` has a trial of each, by its folder's name.

    Beside a model it has that model's values, and a file of that name that came with it stays.
    """
    for name, record in winners.items():
        path, origin = folder.best(name) / PARAMS, origin_of(folder, name)
        if origin and path.exists():
            continue
        if record and (not origin or origin.get("trial_id") == record.trial_id):
            write_whole(path, json.dumps(space.as_declared(record.params), indent=2) + "\n")
        elif not origin:
            path.unlink(missing_ok=True)


def _epoch_mismatch(record: Record) -> str:
    """A warning if the trial's score and its model come from different epochs."""
    score, model = record.best_epoch, record.checkpoint_epoch
    if score is None or model is None or score == model:
        return ""
    return (
        f"The score is that of epoch {score}, the best, but the saved model was last written "
        f"after epoch {model}, so the two may not agree. Save only when the score improves, or "
        "return the saved model's metrics."
    )
