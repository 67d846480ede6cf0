"""The job that tunes a program, from a sweep's flags."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from tyro.conf import UseAppendAction, arg

from papertune.adapters.program.conditions import check_omissions, with_conditions
from papertune.adapters.program.objective import ProgramObjective
from papertune.adapters.program.parameters import fit_to_placeholders, read_parameters
from papertune.adapters.program.reading.scoring import Wanted
from papertune.adapters.program.reading.sightings import compiled_pattern
from papertune.adapters.program.sources import calls_wandb, sources_of
from papertune.adapters.program.template import placeholders_in
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options
from papertune.spec.flags.resources import threads_for
from papertune.spec.job import Input, Job
from papertune.spec.metrics import Metric
from papertune.spec.secrets import known_secrets, masked_arguments, masked_command
from papertune.spec.spaces.axes import Axis
from papertune.spec.spaces.space import Space

_Repeated = Annotated[list[str], UseAppendAction]


@dataclass(frozen=True, kw_only=True)
class SweepOptions(Options):
    metric: Annotated[_Repeated, arg(metavar="NAME:min|max")] = field(default_factory=list)
    """A metric that the program prints; repeatable. The first selects the winner."""
    test_metric: Annotated[_Repeated, arg(metavar="NAME:min|max")] = field(default_factory=list)
    """A score on test data. It is recorded only when the winner is confirmed."""
    metric_pattern: Annotated[_Repeated, arg(metavar="NAME=REGEX")] = field(default_factory=list)
    """How to find a metric that is not printed as name=value, name: value or JSON."""
    constraint: Annotated[_Repeated, arg(metavar="EXPRESSION")] = field(default_factory=list)
    """A rule that a configuration must meet, such as "width % heads == 0"; repeatable."""
    when: Annotated[_Repeated, arg(metavar="'NAME: OTHER=V1,V2'")] = field(default_factory=list)
    """Pass a parameter only where another has one of these values; repeatable."""
    sweep_file: Annotated[Path | None, arg(name="from", metavar="FILE")] = None
    """A W&B sweep file: its command, parameters, metric and method. Flags override its keys."""


def sweep_job(
    options: SweepOptions,
    command: Sequence[str],
    declared: Mapping[str, Any] | None = None,
    spell: Mapping[str, Callable[[Any], str]] | None = None,
) -> tuple[Job, list[str]]:
    """The job, and remarks on how its flags were read. `read_parameters` has the last two.

    >>> options = SweepOptions(metric=["loss:min"], when=["beta: amp=true"])
    >>> job, _ = sweep_job(options, ["echo", "{amp?--amp}"], {"amp": [False, True], "beta": 0.9})
    >>> list(job.space.grid())
    [{'amp': False}, {'amp': True, 'beta': 0.9}]
    """
    parameters = read_parameters(options.set, declared, spell)
    remarks = parameters.remarks
    metrics = _metrics("--metric", options.metric)
    test_metrics = _metrics("--test-metric", options.test_metric)
    if not metrics:
        raise InputError("name the metric that selects the winner, as in --metric val_loss:min")
    names = [metric.name for metric in (*metrics, *test_metrics)]
    if len(set(names)) < len(names):
        raise InputError(f"the metric {max(names, key=names.count)} is named twice")
    if tested := {m.name for m in test_metrics} & set((options.pareto or "").split(",")):
        raise InputError(f"--pareto cannot search on {min(tested)}, which is a --test-metric")
    patterns = _patterns(options.metric_pattern, names)
    constants = {name: getattr(options, name) for name in ("data", "vectors", "limit", "epochs")}
    constants |= parameters.secrets
    known = dict.fromkeys([*parameters.axes, "seed", "fold", "folds", "out", *constants])
    placeholders = placeholders_in(command, known)
    used = {each.name for each in placeholders}
    _check_flags_in(used, parameters.axes, constants)
    _check_folds(used - set(parameters.names), options.folds)
    fit_to_placeholders(parameters, placeholders)
    axes = with_conditions(parameters.axes, parameters.spellings, options.when)
    check_omissions(command, axes, known)
    _check_program(command[0])
    if options.final_epochs and "epochs" not in used:
        raise InputError("--final-epochs reaches the program only through {epochs} in its command")
    unplaced = [name for name in parameters.names if name not in used]
    appended = [f"--{name}={{{name}}}" for name in unplaced]
    if appended and len(appended) < len(parameters.names):
        remarks.append(f"Added to the command, for want of a placeholder: {' '.join(appended)}")

    confirm, notes = Job.confirm if options.confirm is None else options.confirm, []
    if "seed" not in used and confirm:
        confirm = 1
        notes.append("The winner is confirmed once: without {seed} in the command, no seed varies.")
    sources = sources_of(command)
    objective = ProgramObjective(
        command=[*command, *appended],
        constants=constants,
        spellings=parameters.spellings,
        conditional=[name for name, axis in axes.items() if axis.when],
        appended=unplaced,
        wanted=Wanted(
            metrics=[*metrics, *test_metrics],
            test_metrics=[metric.name for metric in test_metrics],
            patterns=patterns,
            epochs=options.epochs,
            final_epochs=options.final_epochs,
        ),
        uses_out="out" in used,
        uses_wandb=calls_wandb(sources),
        threads=threads_for(options.cpus_per_trial),
    )
    job = Job(
        name="sweep",
        title=masked_command(command)[:200],
        data_name=_program_name(masked_arguments(command)),
        space=Space(axes, constraints=options.constraint),
        objective=objective,
        metrics=objective.wanted.metrics,
        version="1",  # the inputs stand for the program
        inputs={**_described(objective, options), **sources},
        confirm=confirm,
        gpus_per_trial=1,
        notes=notes,
    )
    return job, remarks


def _metrics(flag: str, texts: Sequence[str]) -> list[Metric]:
    metrics = []
    for text in texts:
        name, _, goal = text.rpartition(":")
        if not name or goal.lower() not in ("min", "max"):
            raise InputError(f"{flag} {text}: expected NAME:min or NAME:max")
        metrics.append(Metric(name, "min" if goal.lower() == "min" else "max", percent=False))
    return metrics


def _patterns(texts: Sequence[str], metrics: Sequence[str]) -> dict[str, str]:
    patterns = {}
    for text in texts:
        name, _, pattern = text.partition("=")
        if not pattern:
            raise InputError(f"--metric-pattern {text}: expected NAME=REGEX")
        if name not in metrics:
            raise unknown("metric in --metric-pattern", name, metrics)
        patterns[name] = compiled_pattern(name, pattern).pattern
    return patterns


def _check_flags_in(used: set[str], axes: dict[str, Axis], flags: dict[str, Any]) -> None:
    """A placeholder that stands for a flag needs that flag."""
    if "out" in axes:
        raise InputError("--set out: {out} is the trial's checkpoint folder; choose another name")
    for name, value in flags.items():
        if name in used and name not in axes and value is None:
            raise InputError(f"the command has {{{name}}}, so the sweep needs --{name}")
    if flags["limit"] and "limit" not in used:
        raise InputError("--limit reaches the program only through {limit} in its command")


def _check_folds(used: set[str], folds: int | None) -> None:
    """`used` leaves out the parameters, one of which may be called fold or folds."""
    if folds is None and (names := used & {"fold", "folds"}):
        raise InputError(f"the command has {{{min(names)}}}, so the sweep needs --folds")
    if folds is not None and "fold" not in used:
        raise InputError(
            "--folds reaches the program only through {fold} in its command, and no --set may "
            "have that name"
        )


def _check_program(name: str) -> None:
    if "{" in name or shutil.which(name):
        return
    if Path(name).is_file():
        raise InputError(
            f"{name} cannot be run as it is. Name its interpreter first, as in: python {name}; or "
            f"make it executable, and write ./{Path(name)}"
        )
    hint = " No shell reads the command, so do not quote it as a whole." if " " in name else ""
    raise InputError(f"the program {masked_arguments([name])[0]!r} is not found.{hint}")


def _program_name(command: Sequence[str]) -> str:
    """For the default run folder: the script or module, rather than its interpreter."""
    for before, argument in pairwise(command):
        if before == "-m" or (before == command[0] and re.fullmatch(r"[\w./ -]+\.\w+", argument)):
            return argument if before == "-m" else Path(argument).stem
    return Path(command[0]).stem


def _described(objective: ProgramObjective, options: SweepOptions) -> dict[str, Input]:
    """What the results depend on beside the program's own files."""
    texts = {"command": masked_command(objective.command)}
    for metric in objective.wanted.metrics:
        pattern = objective.wanted.patterns.get(metric.name, "the usual forms")
        texts[f"pattern of {metric.name}"] = pattern
    inputs = {name: Input.of(text, text.encode()) for name, text in texts.items()}
    for name, place in (("data", options.data), ("vectors", options.vectors)):
        if place:
            shown = known_secrets().mask(place)
            inputs[name] = Input.of(shown, None if Path(place).is_file() else shown.encode())
    return inputs
