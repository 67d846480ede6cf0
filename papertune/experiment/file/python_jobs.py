"""A method that is a Python job: "file.py:name", or "package.module:name"."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from papertune.experiment.file.datasets import NAME, Dataset
from papertune.experiment.file.flags import Flags, flag_value
from papertune.experiment.file.recipe import Recipe
from papertune.experiment.file.variants import with_parameters
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options
from papertune.spec.job import Job
from papertune.spec.metrics import Metric, selecting_metric
from papertune.spec.spaces.params import varying
from papertune.spec.spaces.space import groups_of

_FOR_COMMANDS = ("metric_pattern", "constraint", "when")


@dataclass(frozen=True)
class JobSource:
    """What a method's `job` names.

    Attributes:
        options: the class of the flags that the function takes, if it is one for `papertune.main`.
    """

    module: str
    found: Job | Callable[..., Any]
    options: type[Options] | None

    def keys_as_flags(self, dataset: Dataset) -> dict[str, Any]:
        """A function of the flags gets the data set through those that its keys name."""
        names = {each.name for each in fields(self.options)} if self.options else set()
        return {
            key: flag_value(dataset.table, key, value, self.options or Options)
            for key, value in dataset.table.items.items()
            if key in names
        }

    def recipe(self, flags: Flags, dataset: Dataset) -> Recipe:
        if wrong := [name for name in _FOR_COMMANDS if name in flags.own]:
            raise InputError(f"{wrong[0]} is for a command. A job declares that itself")
        options = flags.as_options(self.options or Options, **self.keys_as_flags(dataset))
        job = self._job(options, dataset)
        if not job.search:
            raise InputError(f"{job.name} searches nothing, so it has no winner")
        keyed = {k: v for k, v in dataset.keys.items() if k in job.space.axes and job is self.found}
        if job is self.found and job.data is None:
            job = replace(job, data=dict(dataset.keys))
        job = with_parameters(job, {**keyed, **flags.parameters})
        if apart := varying(groups_of(job.space)):
            raise InputError(
                f"each value of {apart[0]} has a winner of its own, and a cell needs one. "
                f"Choose a value with set = {{ {apart[0]} = ... }}"
            )
        confirm = Job.confirm if options.confirm is None else options.confirm
        job = replace(job, metrics=_metrics(job, flags), confirm=confirm, pareto=())
        tested = flags.values.get("test_metric")
        selecting = selecting_metric(job.metrics, groups_of(job.space)[0])
        if tested and _declared(job, "test_metric", tested[0]) == selecting:
            raise InputError(f"{selecting.name} selects the winner, so it is no test_metric")
        reported = _declared(job, "test_metric", tested[0]) if tested else selecting
        options = replace(options, confirm=None)
        return Recipe(job, options, reported.name, bool(tested), self.module, flags.own)

    def _job(self, options: Options, dataset: Dataset) -> Job:
        if not self.options and (options.data or options.vectors or options.limit):
            raise InputError("a job has its own data, so it takes no data, vectors or limit")
        if isinstance(self.found, Job):
            return self.found
        with _explaining(f"{self.module}:{getattr(self.found, '__name__', 'its function')}"):
            job = self.found(options) if self.options else _called(self.found, dataset.keys)
        if not isinstance(job, Job):
            raise InputError(f"its function must return a papertune.Job, not {job!r:.80}")
        return job


class JobLoader:
    """Imports the methods' files. Python has one module of a name, so theirs must not clash."""

    def __init__(self) -> None:
        self._modules: dict[str, Path] = {}

    def load(self, reference: str) -> JobSource:
        place, _, name = reference.rpartition(":")
        if not place or not name.isidentifier():
            raise InputError(f'expected FILE:NAME, as in "forest.py:make_job", not {reference!r}')
        module = self._from_file(Path(place)) if place.endswith(".py") else _imported(place, Path())
        if not hasattr(module, name):
            own = [n for n, value in vars(module).items() if _is_its_own(value, module)]
            raise unknown(f"name in {place}", name, own)
        found = getattr(module, name)
        if not isinstance(found, Job) and not callable(found):
            raise InputError(f"{name} must be a papertune.Job, or a function that returns one")
        return JobSource(module.__name__, found, _options_of(found))

    def _from_file(self, file: Path) -> ModuleType:
        if not file.is_file():
            raise InputError(f"{file} is not found in {Path.cwd()}")
        for other in (*file.parent.glob("*.py"), *file.parent.glob("*/__init__.py")):
            name = other.parent.name if other.parent != file.parent else other.stem
            first = self._modules.setdefault(name, other)
            if not name.startswith("__") and not first.samefile(other):
                raise InputError(
                    f"{other} and {first} would both be the module {name}, and Python has one "
                    "of each name. Rename one, or give one of the methods as a command"
                )
        module = _imported(file.stem, file.parent)
        if not file.samefile(getattr(module, "__file__", None) or file.parent):
            raise InputError(f"{file} has the name of another module, {file.stem}. Rename it")
        return module


def _imported(name: str, folder: Path) -> ModuleType:
    """As if it were run from there. The folder stays on the path, for the workers."""
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    arguments, sys.argv = sys.argv, sys.argv[:1]
    try:
        with _explaining(name):
            return importlib.import_module(name)
    finally:
        sys.argv = arguments


@contextmanager
def _explaining(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except SystemExit:
        cause = 'Put what runs it under if __name__ == "__main__":'
        raise InputError(f"{what} exits as it is loaded. {cause}") from None
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if Path(f.filename).is_relative_to(Path.cwd())]
        where = f" at {Path(own[-1].filename).name}, line {own[-1].lineno}" if own else ""
        raise InputError(f"{what} fails{where}: {type(error).__name__}: {error}") from None


def _is_its_own(value: object, module: ModuleType) -> bool:
    is_function = inspect.isfunction(value) and value.__module__ == module.__name__
    return is_function or isinstance(value, Job)


def _options_of(found: object) -> type[Options] | None:
    if not inspect.isfunction(found) or len(names := inspect.signature(found).parameters) != 1:
        return None
    try:
        hint = get_type_hints(found).get(next(iter(names)))
    except NameError:  # a type that is imported only for checking
        return None
    return hint if isinstance(hint, type) and issubclass(hint, Options) else None


def _called(function: Callable[..., Any], keys: Mapping[str, Any]) -> Any:
    """Parameters that are named after keys get those. A lone one of another name gets them all."""
    parameters = inspect.signature(function).parameters
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return function(**keys)
    by_name = keys.keys() - {NAME} or keys.keys()
    if len(parameters) == 1 and not parameters.keys() <= by_name:
        return function(dict(keys))
    for name, each in parameters.items():
        if name not in keys and each.default is each.empty:
            raise InputError(f"its function takes {name}, which is no key of the data set")
    return function(**{name: keys[name] for name in parameters if name in keys})


def _metrics(job: Job, flags: Flags) -> list[Metric]:
    """The file's `metric` selects, if the job has it. One at the top may be meant for commands."""
    texts = flags.values.get("metric") or [""]
    is_declared = any(metric.name == texts[0].rpartition(":")[0] for metric in job.metrics)
    if not is_declared and "metric" not in flags.own:
        return list(job.metrics)
    first = _declared(job, "metric", texts[0])
    return [first, *(metric for metric in job.metrics if metric is not first)]


def _declared(job: Job, key: str, text: str) -> Metric:
    name, _, goal = text.rpartition(":") if ":" in text else (text, "", "")
    known = {metric.name: metric for metric in job.metrics}
    if name not in known:
        raise InputError(f"{key} names {name}, but the job's metrics are {', '.join(known)}")
    if goal and goal.lower() != known[name].goal:
        raise InputError(f"{key} says {text}, but the job's goal for it is {known[name].goal}")
    return known[name]
