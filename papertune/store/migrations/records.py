"""The records of formats 1 and 2. Their lines are never rewritten, and newer ones follow them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from papertune.spec.spaces.params import trial_id
from papertune.spec.spaces.space import Space, tidy_params
from papertune.store.manifest import Manifest
from papertune.store.records import Record, read_records


def records_of(folder_path: Path, manifest: Manifest) -> dict[str, Record]:
    """The latest record of each trial in today's terms, by the id that the plan knows it by."""
    records = read_records(folder_path / "trials.jsonl")
    # Format 1 does not say which trials left a checkpoint. It kept those of its winners.
    has_checkpoints = any(folder_path.glob("checkpoints/[!.]*")) or bool(
        manifest.schedule and (folder_path / "best").exists()
    )
    for key, record in records.items():
        if record.has_checkpoint is None and record.status == "completed":
            records[key] = replace(record, has_checkpoint=has_checkpoints)
        elif manifest.job == "sweep" and record.libraries and "python" not in record.libraries:
            records[key] = replace(record, libraries={})  # the worker's, not the program's
    return _with_tidy_params(records, manifest.space)


def typed_commands(folder_path: Path, records: Iterable[Record]) -> list[str]:
    """The commands that these formats kept with their secrets, which a log may repeat."""
    stored = json.loads((folder_path / "manifest.json").read_bytes())
    commands = [invocation["command"] for invocation in stored.get("invocations", ())]
    commands.append(stored.get("inputs", {}).get("command", {}).get("source", ""))
    return [*commands, *{r.error.partition("\n")[0] for r in records if r.error.startswith("$ ")}]


def _with_tidy_params(records: dict[str, Record], space: Space) -> dict[str, Record]:
    """Let a record of 0.30000000000000004 count for 0.3, unless 0.3 has a result of its own.

    The record keeps its `trial_id`, which names its files.
    """
    tidied = {}
    for key, record in records.items():
        params = tidy_params(space, record.params)
        if params == record.params:
            if key not in tidied or record.status != "failed":
                tidied[key] = record
            continue
        tidy_key = trial_id(params, record.seed)
        rival = records.get(tidy_key)
        if rival is None or rival.status == "failed":
            tidied[tidy_key] = replace(record, params=params)
        elif record.status != "failed":
            tidied[key] = record
    return tidied
