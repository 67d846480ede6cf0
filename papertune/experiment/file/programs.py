"""A method that is a command."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.adapters.program.template import placeholders_of, with_constants
from papertune.experiment.file.datasets import Dataset
from papertune.experiment.file.flags import Flags
from papertune.experiment.file.recipe import Recipe
from papertune.experiment.file.table import Table
from papertune.spec.errors import InputError
from papertune.spec.secrets import note_secrets

_OF_A_SHELL = ("&&", "||", "|", ";", ">", ">>", "<", "2>&1")


def command_in(method: Table) -> list[str]:
    """A text is split as a shell would split it, though none runs it."""
    given = method.get("command", str | list[str])
    if isinstance(given, str):
        try:
            given = shlex.split(given.replace("\\\n", " "))
        except ValueError as error:
            raise method.error(str(error).lower(), "command") from None
        if marks := [argument for argument in given if argument in _OF_A_SHELL]:
            cause = f"no shell reads it, so {marks[0]} would be an argument. Put it in a script"
            raise method.error(cause, "command")
    if not given:
        raise method.error("is empty", "command")
    note_secrets(given)
    return list(given)


def program_recipe(command: Sequence[str], flags: Flags, dataset: Dataset) -> Recipe:
    named = {each.name for argument in command for each in placeholders_of(argument, dataset.keys)}
    if both := named & dataset.keys.keys() & flags.parameters.keys():
        raise InputError(
            f"{{{min(both)}}} is a key of the data set and a parameter too. Rename one of them"
        )
    known = [*dataset.keys, *flags.parameters]
    command = with_constants(command, dataset.keys, known)
    note_secrets(command)
    options = flags.as_options(SweepOptions)
    if "epochs" not in named - dataset.keys.keys() and "final_epochs" not in flags.own:
        options = replace(options, final_epochs=None)
    job, remarks = sweep_job(options, command, flags.parameters)
    reported = (options.test_metric or options.metric)[0].rpartition(":")[0]
    options = replace(options, confirm=None)
    return Recipe(job, options, reported, bool(options.test_metric), own=flags.own, remarks=remarks)
