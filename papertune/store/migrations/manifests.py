"""The manifest of formats 1 and 2, in today's terms."""

import math
import shlex
from contextlib import suppress
from typing import Any

from papertune.spec.job import Input
from papertune.spec.secrets import Secrets, masked_command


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


def with_descriptions(content: dict[str, Any]) -> dict[str, Any]:
    """The words for a released folder's sampler and stopping rule, which it did not keep."""
    uses_gp = content["search"] == "optuna" and _used_gaussian_process(content)
    optuna = "Optuna with a Gaussian process and expected improvement"
    if content.get("sampler") == "auto" and content["trials"] > 200:
        optuna += ", and TPE after 200 trials"
    methods = {
        "grid": "an exhaustive grid",
        "refine": "a coarse grid and then finer ones around its best point",
        "random": "random search",
        "optuna": optuna if uses_gp else "Optuna's TPE sampler",
    }
    schedule = content.get("schedule")
    return content | {
        "method": methods.get(content["search"], ""),
        "uses_gaussian_process": uses_gp,
        "schedule": schedule and schedule | _stopping_rule(schedule),
    }


def _used_gaussian_process(content: dict[str, Any]) -> bool:
    if content.get("sampler") != "auto" or content.get("pareto"):
        return content.get("sampler") == "gp"
    space = content["space"]
    values = [a["values"] for name, a in space["axes"].items() if name not in space["group_by"]]
    texts = [sum(not isinstance(v, int | float) for v in each) for each in values if each[1:]]
    return sum(max(1, count) for count in texts) <= 30


def _stopping_rule(schedule: dict[str, Any]) -> dict[str, Any]:
    epochs, grace = schedule["epochs"], schedule["grace"]
    if schedule["scheduler"] == "asha":
        rungs = {grace * 3**power for power in range(12)}
        rule = "ASHA"
        method = (
            "ASHA (Li et al., 2020) stopped a trial whose best score so far was outside the best "
            "1/3 of those that had reached that epoch before it"
        )
    elif schedule["scheduler"] == "adaptive":
        early = {max(2, math.ceil(share * epochs)) for share in (1 / 25, 1 / 12)}
        rungs = {grace, max(grace, math.ceil(epochs / 2)), *(r for r in early if r < grace)}
        rule = "adaptive stopping"
        method = (
            "we stopped a trial whose best score so far was behind that of the leading trial at "
            "the same epoch, with exceptions that protect slow starters"
        )
    else:
        return {}
    return {"rungs": sorted(r for r in rungs if r < epochs), "rule": rule, "method": method}
