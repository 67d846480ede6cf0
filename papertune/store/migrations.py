"""Reading what earlier releases wrote. Records are never rewritten; new ones follow them."""

import shlex
from contextlib import suppress
from dataclasses import replace
from typing import Any

from papertune.spec.job import Input
from papertune.spec.params import trial_id
from papertune.spec.secrets import Secrets, masked_command
from papertune.spec.space import Space, tidy_params
from papertune.store.records import Record


def manifest_from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 2 renames one key. The keys that it adds have defaults."""
    upgraded = {key: value for key, value in content.items() if key != "usual"}
    return upgraded | {"format": 2, "default_group": content.get("usual", {})}


def without_secrets(content: dict[str, Any]) -> dict[str, Any]:
    """A released manifest holds commands as they were typed. Masked, they are today's."""
    secrets = Secrets()

    def masked(command: str) -> str:
        nonlocal secrets
        with suppress(ValueError):  # a job's own input of that name need not be a command
            arguments = shlex.split(command)
            if (found := Secrets.of(arguments, {})) and found.mask(command) != command:
                secrets |= found
                return masked_command(arguments)
        return command

    for invocation in content.get("invocations", ()):
        invocation["command"] = masked(invocation["command"])
    given = content.get("inputs", {}).get("command")
    if given and (command := masked(given["source"])) != given["source"]:
        given |= {"source": command, "sha256": Input.of(command, command.encode()).sha256}
        content["title"] = command[:200]
    texts = ("title", "inputs", "notes", "caveats")
    return content | {key: secrets.mask_within(content[key]) for key in texts if key in content}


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
