"""Reading what format 1 wrote. Its records are never rewritten; new ones are added after them."""

from dataclasses import replace
from typing import Any

from papertune.spec.params import trial_id
from papertune.spec.space import Space, tidy_params
from papertune.store.records import Record


def manifest_from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 2 renames one key. The keys that it adds have defaults."""
    upgraded = {key: value for key, value in content.items() if key != "usual"}
    return upgraded | {"format": 2, "default_group": content.get("usual", {})}


def with_tidy_params(records: dict[str, Record], space: Space) -> dict[str, Record]:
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
