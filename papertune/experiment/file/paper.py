"""Going through an experiment file, to a command for each cell."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from papertune.experiment.design import Cell, Design, Kind
from papertune.experiment.file import flags
from papertune.experiment.file.datasets import (
    Dataset,
    chosen_datasets,
    read_datasets,
    refuse_stray_flags,
)
from papertune.experiment.file.programs import command_in, program_recipe
from papertune.experiment.file.published import read_published
from papertune.experiment.file.python_jobs import JobLoader, JobSource
from papertune.experiment.file.recipe import Recipe
from papertune.experiment.file.table import Table, plain
from papertune.experiment.file.variants import (
    following_job,
    following_options,
    listed_values,
    with_parameters,
)
from papertune.experiment.planned import Paper, Planned
from papertune.launch import Command
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import Options
from papertune.spec.job import Job
from papertune.spec.secrets import known_secrets
from papertune.spec.seeds import FIRST_FRESH_SEED
from papertune.spec.spaces.axes import show_values
from papertune.spec.spaces.params import Params, matches
from papertune.spec.spaces.space import combinations_of

MOST_CELLS = 10_000
_SECTIONS = ("title", "notes", "datasets", "methods", "ablations", "sensitivity", "published")
_OF_A_METHOD = ("command", "job", "datasets", *flags.FOR_METHODS)


def read_paper(top: Table, typed: Options, out: Path) -> Paper:
    """Call it in the start folder. `typed` are the command line's flags."""
    return _Reader(top, typed, out).paper()


@dataclass(frozen=True)
class _Method:
    """On one data set."""

    dataset: Dataset
    recipe: Recipe
    planned: Planned


class _Reader:
    def __init__(self, top: Table, typed: Options, out: Path) -> None:
        for key in top.items:
            if plain(key) in flags.OF_THE_COMMAND:
                raise top.error(f"belongs on the command line, as --{key}", key)
            if reason := flags.UNUSABLE.get(plain(key)):
                raise top.error(f"an experiment has no use for it: {reason}", key)
        top.refuse_others([*_SECTIONS, *flags.FOR_METHODS, *flags.OF_THE_WHOLE])
        self._top, self._out = top, out
        usual = Options()
        given = {f.name: getattr(typed, f.name) for f in fields(Options)}
        given = {name: value for name, value in given.items() if value != getattr(usual, name)}
        self._typed = {name: given[name] for name in flags.FOR_METHODS if name in given}
        self._datasets = read_datasets(top)
        whole = flags.read_flags(top, [*flags.OF_THE_WHOLE, "concurrency"])
        shared = [*whole.get("shared", []), *typed.shared]
        self._whole = replace(Options(**whole | given), shared=shared)
        self._loader = JobLoader()
        self._methods: dict[str, dict[str, _Method]] = {}
        self._used_keys: set[str] = set()
        self._remarks: list[str] = []

    def paper(self) -> Paper:
        top, tables = self._top, self._top.tables("methods")
        if not tables:
            raise top.error("has no method. Add a table for each, as in [methods.gcn]")
        rows = len(tables) + len(top.tables("ablations")) + len(top.tables("sensitivity"))
        if (cells := rows * len(self._datasets)) > MOST_CELLS:
            raise top.error(f"has {cells:,} cells; an experiment may have {MOST_CELLS:,}")
        planned = [each for table in tables for each in self._method(table)]
        refuse_stray_flags(self._datasets, self._used_keys)
        self._check_goals(tables)
        planned += [each for table in top.tables("ablations") for each in self._ablation(table)]
        planned += [each for table in top.tables("sensitivity") for each in self._moved(table)]
        datasets, mask = [dataset.name for dataset in self._datasets], known_secrets().mask
        notes = top.get("notes", str | list[str], [])
        design = Design(
            title=mask(top.get("title", str, Path(top.file).stem)),
            methods=list(self._methods),
            datasets=datasets,
            cells=[each.cell for each in planned],
            published=[read_published(table, datasets) for table in top.tables("published")],
            notes=list(map(mask, [notes] if isinstance(notes, str) else notes)),
        )
        return Paper(design, planned, self._whole, list(dict.fromkeys(self._remarks)))

    def _method(self, table: Table) -> list[Planned]:
        source = self._source_of(table)
        kind = source.options if source and source.options else Options
        own = [*_OF_A_METHOD, *flags.further_flags(kind)]
        for name in (*flags.OF_THE_WHOLE, *flags.OF_THE_COMMAND):
            if table.written(name):
                raise table.error("is the same for all methods, so it cannot stand here", name)
        table.refuse_others(own)
        command = [] if source else command_in(table)
        methods = self._methods[table.name] = {}
        for dataset in chosen_datasets(table, self._datasets):
            given = flags.flags_of(self._top, self._typed, table, dataset, kind)
            with table.blaming(detail=self._on(dataset)):
                if source:
                    recipe = source.recipe(given, dataset)
                    is_by_flags = source.options is not None
                    self._used_keys |= {
                        *(source.keys_as_flags(dataset) if is_by_flags else dataset.keys)
                    }
                else:
                    recipe = program_recipe(command, given, dataset)
                if not recipe.job.confirm:
                    raise InputError("confirm must be at least 1: the table is made of those runs")
                cell = self._cell("method", table.name, table.name, dataset, recipe)
                planned = Planned(cell, self._command(cell, *recipe.fitted()), recipe.code)
            methods[dataset.name] = _Method(dataset, recipe, planned)
            self._remarks += [f"{table.name}: {remark}" for remark in recipe.remarks]
        _check_data_differs(table, source, list(methods.values()))
        return [method.planned for method in methods.values()]

    def _source_of(self, table: Table) -> JobSource | None:
        if bool(table.written("command")) == bool(table.written("job")):
            table.refuse_others(_OF_A_METHOD)
            raise table.error("needs either a command or a job")
        if table.written("command"):
            return None
        with table.blaming("job"):
            return self._loader.load(table.get("job", str))

    def _check_goals(self, tables: Sequence[Table]) -> None:
        """A column compares like with like."""
        firsts: dict[str, tuple[Cell, str]] = {}
        for table in tables:
            for name, method in self._methods[table.name].items():
                cell = method.planned.cell
                [goal, *_] = (m.goal for m in method.recipe.job.metrics if m.name == cell.metric)
                first, its_goal = firsts.setdefault(name, (cell, goal))
                if (goal, cell.is_on_test) != (its_goal, first.is_on_test):
                    raise table.error(
                        f"on {name} it reports {cell.metric}:{goal}, which cannot share a column "
                        f"with the {first.metric}:{its_goal} of {first.name}. Give each a "
                        "test_metric that measures the same"
                    )

    def _ablation(self, table: Table) -> list[Planned]:
        table.refuse_others(["method", "set", "retune", "datasets"])
        only = next(iter(self._methods)) if len(self._methods) == 1 else None
        if (name := table.get("method", str, only)) is None:
            raise table.error('needs the method that it changes, as in method = "gcn"')
        planned = []
        for method in self._cells_of(table, name, "method"):
            given = flags.parameters_in(table, method.dataset)
            if not given:
                raise table.error("needs the values that it changes, as in set = { dropout = 0 }")
            with table.blaming("set", self._on(method.dataset)):
                changed = with_parameters(method.recipe.job, given)
                cell = self._cell("ablation", table.name, name, method.dataset, method.recipe)
                if table.get("retune", bool, False):
                    planned.append(self._retuned(cell, method, changed, list(given)))
                    continue
                change = {each: _only_value(changed, each) for each in given}
                planned.append(self._following(cell, method, changed, [change]))
        return planned

    def _moved(self, table: Table) -> list[Planned]:
        planned = []
        for method in self._cells_of(table, table.name):
            moved = {key: v for key, v in table.items.items() if key != table.written("datasets")}
            changed, changes = method.recipe.job, []
            for name, values in flags.flattened(method.dataset.put_into(moved)):
                with table.blaming(name.partition(".")[0], self._on(method.dataset)):
                    changed = with_parameters(changed, {name: values})
                    changes += [{name: value} for value in listed_values(changed, name)]
            if not changes:
                raise table.error("needs a parameter and its values, as in layers = [1, 2, 4]")
            cell = self._cell("sensitivity", table.name, table.name, method.dataset, method.recipe)
            with table.blaming(detail=self._on(method.dataset)):
                planned.append(self._following(cell, method, changed, changes))
        return planned

    def _cells_of(self, table: Table, name: str, key: str | None = None) -> list[_Method]:
        if name not in self._methods:
            raise table.error(str(unknown("method", name, self._methods)), key)
        methods = self._methods[name]
        chosen = chosen_datasets(table, [method.dataset for method in methods.values()])
        return [methods[dataset.name] for dataset in chosen]

    def _retuned(self, cell: Cell, method: _Method, changed: Job, names: Sequence[str]) -> Planned:
        axes = {name: changed.space.axes[name] for name in names}
        change = {
            name: axis.values[0] if len(axis.values) == 1 else show_values(axis, as_range=True)
            for name, axis in axes.items()
        }
        recipe = replace(method.recipe, job=replace(changed, evaluate={}, exhibits=()), own=())
        cell = replace(cell, changes=[change])
        return Planned(cell, self._command(cell, *recipe.fitted()), recipe.code)

    def _following(
        self, cell: Cell, method: _Method, changed: Job, changes: Sequence[Params]
    ) -> Planned:
        cell, parent = replace(cell, changes=changes, follows_winner=True), method.planned.command
        for change in changes:
            _check_nothing_is_left_open(parent.job, change)
        manifest = parent.manifest
        epochs = manifest.epochs_of(FIRST_FRESH_SEED) if manifest.schedule else None
        options = following_options(parent.options, epochs)
        changed = replace(parent.job, space=changed.space, objective=changed.objective)

        def with_winner(winner: Params) -> Command:
            job = following_job(parent.job, changed, winner, changes, manifest.confirm)
            return self._command(cell, job, options)

        stand_in = with_winner(next(combinations_of(parent.job.space)))
        return Planned(cell, stand_in, method.recipe.code, method.planned, with_winner)

    def _cell(self, kind: Kind, name: str, method: str, dataset: Dataset, recipe: Recipe) -> Cell:
        return Cell(
            kind=kind,
            name=name,
            method=method,
            dataset=dataset.name,
            metric=recipe.metric,
            is_on_test=recipe.is_on_test,
        )

    def _command(self, cell: Cell, job: Job, options: Options) -> Command:
        whole = self._whole
        common = {name: getattr(whole, name) for name in ("debug", "keep_trials", "slurm")}
        options = replace(options, out=self._out / cell.path, **common)
        return Command(replace(job, title=cell.label), options, self._out)

    def _on(self, dataset: Dataset) -> str:
        return f"on {dataset.name}: " if len(self._datasets) > 1 else ""


def _only_value(job: Job, name: str) -> Any:
    value, *others = listed_values(job, name)
    if others:
        raise InputError(f"{name} has several values. Give one, or search them with retune = true")
    return value


def _check_nothing_is_left_open(job: Job, change: Params) -> None:
    """A change may bring in a parameter for which the winner has no value."""
    for name, axis in job.space.axes.items():
        decided = {parent: change[parent] for parent in axis.when if parent in change}
        may_come_in = decided and matches(decided, {each: axis.when[each] for each in decided})
        is_always_there = all(
            matches({parent: value}, {parent: axis.when[parent]})
            for parent in decided
            for value in job.space.axes[parent].values
        )
        if may_come_in and not is_always_there and name not in change and len(axis.values) > 1:
            parent = next(iter(decided))
            raise InputError(
                f"with {parent}={change[parent]}, {name} applies, and the winner may have no value "
                f"for it. An ablation can set {name} too, or search it with retune = true"
            )


def _check_data_differs(table: Table, source: JobSource | None, methods: Sequence[_Method]) -> None:
    """Otherwise one data set's scores would stand under another's name."""
    seen: dict[Any, str] = {}
    for method in methods:
        job, name = method.recipe.job, method.dataset.name
        if source is None:
            same: Any = job.inputs["command"], method.recipe.options.data
        elif source.options:
            same = repr(method.recipe.options)
        else:
            same = id(job.data) if isinstance(source.found, Job) else name
        if (other := seen.setdefault((same, repr(job.space.axes)), name)) != name:
            if source is None:
                cure = "Put {dataset}, or one of the data sets' keys, into its command"
            elif source.options:
                cure = 'Give each data set a flag of the job\'s, as in data = "corpus.txt"'
            else:
                cure = "Name a function that makes the job from the data set's keys"
            raise table.error(f"it would run the same on {other} and on {name}. {cure}")
