"""The records of formats 1 and 2. Their lines are never rewritten, and newer ones follow them."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from papertune.spec.spaces.params import trial_id
from papertune.spec.spaces.space import tidy_params
from papertune.store.manifest import Manifest
from papertune.store.records import Record, read_records


def records_of(folder_path: Path, manifest: Manifest) -> dict[str, Record]:
    """The latest record of each trial in today's terms, by the id that the plan knows it by."""
    stored, records = read_records(folder_path / "trials.jsonl"), {}
    # Format 1 does not say which trials left a checkpoint. It kept those of its winners.
    has_checkpoints = any(folder_path.glob("checkpoints/[!.]*")) or bool(
        manifest.schedule and any(folder_path.glob("best/*/trial.json"))
    )
    for key, record in stored.items():
        if record.has_checkpoint is None and record.status == "completed":
            record = replace(record, has_checkpoint=has_checkpoints)
        if manifest.job == "sweep" and record.libraries and "python" not in record.libraries:
            record = replace(record, libraries={})  # the worker's, not the program's
        # One of 0.30000000000000004 counts for 0.3, unless that has a result of its own. It keeps
        # its `trial_id`, which names its files.
        if (params := tidy_params(manifest.space, record.params)) != record.params:
            rival = stored.get(tidy_key := trial_id(params, record.seed))
            if rival is None or rival.status == "failed":
                key, record = tidy_key, replace(record, params=params)
        if key not in records or record.status != "failed":
            records[key] = record
    return records


def typed_commands(folder_path: Path, records: Iterable[Record]) -> list[str]:
    """The commands that these formats kept with their secrets, which a log may repeat."""
    stored = json.loads((folder_path / "manifest.json").read_bytes())
    commands = [invocation["command"] for invocation in stored.get("invocations", ())]
    commands.append(stored.get("inputs", {}).get("command", {}).get("source", ""))
    return [*commands, *{r.error.partition("\n")[0] for r in records if r.error.startswith("$ ")}]
