"""The records of formats 1 and 2, under the ids that their configurations have today."""

from dataclasses import replace

from papertune.spec.spaces.params import trial_id
from papertune.spec.spaces.space import Space, tidy_params
from papertune.store.records import Record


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
