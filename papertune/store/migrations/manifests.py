"""The manifest of formats 1 and 2, in today's terms."""

import math
import shlex
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from papertune.spec.job import Input
from papertune.spec.secrets import Secrets, masked_command
from papertune.spec.spaces.params import Params, StoredParams
from papertune.spec.spaces.space import tidy_params
from papertune.store.manifest import FORMAT, Manifest, manifest_of


def upgraded_manifest(content: dict[str, Any]) -> Manifest:
    """From the parsed file. Format 2 renamed one key, and those that it added have defaults."""
    content = {"default_group": content.get("usual", {}), "sampler": "tpe"} | content
    # Its hashes were of another kind, and left out the files that trials read.
    unknown = dict.fromkeys(content.get("fingerprint", ()), "")
    content |= {"format": FORMAT, "fingerprint": unknown} | _descriptions(content)
    return manifest_of(_without_secrets(content))


def suggestions_in(content: dict[str, Any], manifest: Manifest) -> list[Params]:
    """Every configuration that Optuna proposed in the folder, in order."""
    listed = TypeAdapter(list[StoredParams]).validate_python(content.get("suggested", []))
    return [tidy_params(manifest.space, params) for params in listed]


def _without_secrets(content: dict[str, Any]) -> dict[str, Any]:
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


def _descriptions(content: dict[str, Any]) -> dict[str, Any]:
    """The words for a released folder's sampler and stopping rule, which it did not keep."""
    uses_gp = content["search"] == "optuna" and _used_gaussian_process(content)
    optuna = "Optuna with a Gaussian process and expected improvement"
    if content["sampler"] == "auto" and content["trials"] > 200:
        optuna += ", and TPE after 200 trials"
    methods = {
        "grid": "an exhaustive grid",
        "refine": "a coarse grid and then finer ones around its best point",
        "random": "random search",
        "optuna": optuna if uses_gp else "Optuna's TPE sampler",
    }
    schedule = content.get("schedule")
    return {
        "method": methods.get(content["search"], ""),
        "uses_gaussian_process": uses_gp,
        "schedule": schedule and schedule | _stopping_rule(schedule),
    }


def _used_gaussian_process(content: dict[str, Any]) -> bool:
    if content["sampler"] != "auto" or content.get("pareto"):
        return bool(content["sampler"] == "gp")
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
