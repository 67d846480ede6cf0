"""A method's job with other values: for its own `set`, an ablation, or a sensitivity plot."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from papertune.adapters.program.objective import ProgramObjective
from papertune.adapters.program.parameters import fit_to_placeholders, read_parameters
from papertune.adapters.program.template import placeholders_of
from papertune.experiment.design import VARIANTS, varied
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options
from papertune.spec.job import Job, Setting
from papertune.spec.spaces.assignments import parse_assignments
from papertune.spec.spaces.axes import Axis, Choice, Integer, span_of
from papertune.spec.spaces.compound import Compound, wrapped
from papertune.spec.spaces.params import Params, Value, key_of, show
from papertune.spec.spaces.space import Space

_OF_A_SEARCH = (
    *("search", "trials", "budget", "target", "patience", "seeds", "scheduler", "grace"),
    *("final_epochs", "search_seed", "sampler", "finalists", "start_from", "start_with"),
)


def with_parameters(job: Job, given: Mapping[str, Any]) -> Job:
    """The job with these in place of its own values. They are as `set` has them."""
    if not given:
        return job
    axes, objective = dict(job.space.axes), job.objective
    for name, values in given.items():
        if name not in axes:
            hint = ". Give the method a value for it too" if _is_program(job) else ""
            raise InputError(f"{unknown('parameter', name, axes)}{hint}")
        if _is_one_list(axes[name], values):
            values = [values]
        if isinstance(objective, ProgramObjective):
            axes[name], objective = _for_program(objective, axes[name], name, values)
        else:
            axes[name] = _for_python(axes[name], name, values)
    starts = [{n: v for n, v in start.items() if n not in given} for start in job.start_with]
    space = replace(job.space, axes=axes)
    return replace(job, space=space, objective=objective, start_with=starts)


def listed_values(job: Job, name: str) -> Sequence[Value]:
    axis = job.space.axes[name]
    if span_of(axis):
        raise InputError(f"{name} is a range. List its values, or search it with retune = true")
    return axis.values


def following_job(
    method: Job, changed: Job, winner: Params, changes: Sequence[Params], confirm: int
) -> Job:
    """The job that scores the method's winner with each of the changes, and searches nothing.

    Args:
        changed: the method's job with the changes' values.
    """
    variants = {key_of(params := varied(method.space, winner, each)): params for each in changes}
    variants.pop(key_of(winner), None)
    axes = dict(changed.space.axes)
    for name in {name for change in changes for name in change}:
        own = [params[name] for params in variants.values() if name in params]
        axes[name] = _with_values(axes[name], [*axes[name].values, *own])
    return replace(
        replace(changed, **_defaults(Job)),
        search=None,
        space=replace(changed.space, axes=axes),
        evaluate={VARIANTS: [Setting(params, seeds=confirm) for params in variants.values()]},
        exhibits=(),
        save_model=None,
    )


def following_options(options: Options, epochs: int | None) -> Options:
    """`epochs` are those that the method's confirmation trains for."""
    return replace(options, **_defaults(Options), epochs=epochs)


def _defaults(kind: type[Any]) -> dict[str, Any]:
    """Of its fields that only a search uses."""
    own = [each for each in fields(kind) if each.name in _OF_A_SEARCH]
    return {f.name: f.default_factory() if callable(f.default_factory) else f.default for f in own}


def _is_program(job: Job) -> bool:
    return isinstance(job.objective, ProgramObjective)


def _is_one_list(axis: Axis, given: Any) -> bool:
    """Where each of a parameter's values is a list, [64, 32] is one value and not two."""
    takes_lists = all(isinstance(v, Compound) and v.startswith("[") for v in axis.values)
    return takes_lists and isinstance(given, list) and not any(isinstance(v, list) for v in given)


def _for_program(
    objective: ProgramObjective, old: Axis, name: str, given: Any
) -> tuple[Axis, ProgramObjective]:
    """A program takes any value. One that the method lists stays as the method writes it."""
    read = read_parameters([], {name: given})
    if name not in read.axes:
        raise InputError(f"{name} is a secret, which no table could show")
    known = [name, *objective.spellings]
    placeholders = [each for text in objective.command for each in placeholders_of(text, known)]
    fit_to_placeholders(read, [each for each in placeholders if each.name == name])
    if span_of(new := read.axes[name]):
        return replace(new, when=old.when), objective
    listed = {show(value): value for value in old.values}
    values = [listed.get(show(value), value) for value in new.values]
    spelt = {**read.spellings[name], **objective.spellings.get(name, {})}
    spellings = {**objective.spellings, name: spelt}
    return _with_values(old, values), replace(objective, spellings=spellings)


def _for_python(old: Axis, name: str, given: Any) -> Axis:
    """What `--set` takes; and 0 on a logarithmic axis, since that switches many things off."""
    axis = old if isinstance(old, Choice) else replace(old, log=False)
    if isinstance(given, str):
        new = parse_assignments(Space({name: replace(axis, when={})}), [f"{name}={given}"])[name]
        return replace(new, when=old.when) if span_of(new) else _with_values(old, new.values)
    listed = given if isinstance(given, list) else [given]
    return _with_values(old, [axis.parse(name, show(wrapped(value))) for value in listed])


def _with_values(old: Axis, values: Sequence[Value]) -> Axis:
    values = list({show(value): value for value in values}.values())
    if isinstance(old, Choice):
        others = [each for each in (*old.values, *old.others) if each not in values]
        return replace(old, values=values, others=others)
    words, kinds = (old.words, (int,)) if isinstance(old, Integer) else ((), (int, float))
    numbers = [value for value in values if value not in words]
    if any(type(value) not in kinds for value in numbers):
        return Choice(values, others=[v for v in old.values if v not in values], when=old.when)
    is_log = old.log and all(float(number) > 0 for number in numbers)
    listed: dict[str, Any] = {"values": values, "continuous": False, "has_grid": True}
    return replace(old, **listed, log=is_log)
