"""What a sweep file asks for. The flags that are given beside it take the place of its keys."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from papertune.adapters.wandb.command import DEFAULT_COMMAND, Leaf, Spell, Tree, command_of
from papertune.adapters.wandb.distributions import values_of
from papertune.adapters.wandb.document import Refusals, checked_keys, number_at, read_document
from papertune.spec.errors import InputError, unknown
from papertune.spec.flags.options import MOST_SUGGESTIONS, Options
from papertune.spec.job import Job
from papertune.spec.spaces.assignments import name_and_values
from papertune.spec.spaces.space import RESERVED_NAMES

_READ = ("method", "parameters", "metric", "metrics", "program", "command", "run_cap")
_LABELS = ("name", "description", "project", "entity", "controller", "apiVersion", "kind")
_OF_LAUNCH = ("job", "image_uri", "scheduler")
_SEARCHES = {"grid": "grid", "random": "random", "bayes": "optuna"}
_GOALS = {"minimize": "min", "maximize": "max"}
_TAKEN_NAMES = {*RESERVED_NAMES, "out"} - {"epochs"}
_ETA = 3


@dataclass
class SweepFile:
    """
    Attributes:
        flags: values for fields of the sweep's options.
        declared, spell: the parameters, as `read_parameters` takes them.
    """

    command: list[str]
    flags: dict[str, Any] = field(default_factory=dict)
    declared: dict[str, Any] = field(default_factory=dict)
    spell: Spell = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def read_sweep_file(
    path: Path, options: Options, metrics: Sequence[str], command: Sequence[str]
) -> SweepFile:
    """`metrics` and `command` are those of the command line, and may be empty.

    Raises:
        InputError: with a line for each key that is wrong, or cannot be expressed.
    """
    return _Reader(path, options, metrics, command).read()


class _Reader:
    def __init__(
        self, path: Path, options: Options, metrics: Sequence[str], command: Sequence[str]
    ) -> None:
        self._path, self._options, self._metrics = path, options, metrics
        self._content, self._refusals = read_document(path), Refusals(path)
        self._assigned = dict(map(name_and_values, options.set))
        self._sweep = SweepFile(list(command))

    def read(self) -> SweepFile:
        content, at = self._content, self._refusals.at
        for key in content:
            with at(str(key)):
                if key in _OF_LAUNCH:
                    raise InputError("belongs to W&B's own launcher, and cannot be expressed")
                if key not in (known := (*_READ, "early_terminate", *_LABELS)):
                    raise unknown("key", str(key), known)
        if labels := [key for key in content if key in _LABELS]:
            self._remark(f"not used, since only W&B has a place for it: {', '.join(labels)}")
        with at("method"):
            self._read_method(content.get("method"))
        tree = self._tree(content.get("parameters"), "parameters", "")
        with at("metrics" if "metrics" in content else "metric"):
            self._read_metrics()
        with at("run_cap"):
            self._read_cap(content.get("run_cap"))
        if "early_terminate" in content and not self._options.scheduler:
            with at("early_terminate"):
                self._read_stopping(content["early_terminate"])
        if not self._sweep.command:
            with at("command" if "command" in content else "program"):
                self._read_command(tree)
        self._refusals.raise_any()
        return self._sweep

    @property
    def _is_grid(self) -> bool:
        return self._sweep.flags.get("search") == "grid"

    def _remark(self, text: str) -> None:
        self._sweep.remarks.append(f"{self._path}: {text}")

    def _read_method(self, method: Any) -> None:
        if not self._options.search and str(method) not in _SEARCHES:
            cause = "is missing" if method is None else f"{method} cannot be expressed"
            raise InputError(f"{cause}. Choose from {', '.join(_SEARCHES)}, or give --search")
        self._sweep.flags["search"] = self._options.search or _SEARCHES[method]

    def _tree(self, given: Any, place: str, above: str) -> Tree:
        tree: dict[str, Leaf | Tree] = {}
        with self._refusals.at(place):
            if not isinstance(given, dict) or not given:
                raise InputError("expected one or more, as in lr: {values: [0.01, 0.1]}")
            for key, each in given.items():
                with self._refusals.at(f"{place}.{key}"):
                    if not isinstance(key, str) or not re.fullmatch(r"[^\W\d][\w./-]*", key):
                        raise InputError("a name has letters, digits and _ . - /, a letter first")
                    if isinstance(each, dict) and "parameters" in each:
                        inner = checked_keys(each, ["parameters"])["parameters"]
                        tree[key] = self._tree(inner, f"{place}.{key}.parameters", f"{above}{key}.")
                    elif leaf := self._leaf(above + key, each):
                        tree[key] = leaf
        return tree

    def _leaf(self, name: str, given: Any) -> Leaf | None:
        if name in self._sweep.declared:
            raise InputError(f"two parameters are called {name}")
        if name == "seed" and any("{seed}" in each for each in self._sweep.command):
            self._remark("parameters.seed is not used: {seed} in the command takes its place")
            return None
        try:
            values = values_of(name, given, is_grid=self._is_grid)
        except InputError:
            if name not in self._assigned:
                raise
            values = self._assigned[name]
        if name not in _TAKEN_NAMES:
            self._sweep.declared[name] = values
            return Leaf(name, values)
        if isinstance(values, list) and len(values) == 1 and not self._sweep.command:
            return Leaf(name, values, is_written_out=True)
        if name == "seed":
            raise InputError(
                "is no parameter here, since the luckiest seed would win. Give the command with "
                "{seed}, and --seeds to select on a mean: --seeds 3 -- python "
                f"{self._content.get('program', 'train.py')} --seed {{seed}}"
            )
        raise InputError("papertune has its own use for this name. Rename it")

    def _read_metrics(self) -> None:
        content, flags = self._content, self._sweep.flags
        if "metric" in content and "metrics" in content:
            raise InputError("cannot stand beside metric")
        listed = content.get("metrics", [content["metric"]] if "metric" in content else [])
        if not isinstance(listed, list):
            raise InputError("expected a list, with a name and a goal in each item")
        if not listed and not self._metrics:
            raise InputError("is missing. Add it, or give --metric val_loss:min")
        texts = list(map(_metric_flag, listed))
        flags["metric"] = list(self._metrics or texts)
        if len(texts) > 1 and not self._options.pareto:
            names = [text.rpartition(":")[0] for text in flags["metric"]]
            flags["pareto"] = ",".join(names) if len(names) > 1 else None
        if any("target" in each for each in listed) and self._options.target is None:
            if len(texts) > 1:
                raise InputError("a target cannot be expressed for several metrics")
            if flags["metric"][0] == texts[0]:
                flags["target"] = number_at(listed[0], "target")
            else:
                self._remark("metric.target is not used, since --metric selects. Give --target")

    def _read_cap(self, cap: Any) -> None:
        options = self._options
        if cap is None:
            if self._sweep.flags.get("search") in ("random", "optuna") and not (
                options.trials or options.budget
            ):
                self._remark(f"no run_cap, so at most {Job.trials} trials. --trials changes that")
            return
        if options.trials:
            return
        if type(cap) is not int or cap < 1 or (cap > MOST_SUGGESTIONS and not self._is_grid):
            raise InputError(f"expected a whole number from 1 to {MOST_SUGGESTIONS:,}, not {cap!r}")
        if self._sweep.flags.get("search") in ("random", "optuna"):
            self._sweep.flags["trials"] = cap
        elif not options.search and cap < (size := math.prod(map(len, self._lists()))):
            raise InputError(
                f"a grid runs whole, and this one has {size} configurations. Give --search random "
                f"for {cap} of them, or --search grid for all"
            )

    def _lists(self) -> list[list[Any]]:
        return [values for values in self._sweep.declared.values() if isinstance(values, list)]

    def _read_stopping(self, given: Any) -> None:
        checked_keys(given, ["type", "min_iter", "max_iter", "s", "eta", "strict"], ["type"])
        instead = "Give --scheduler asha, adaptive or none"
        for key, only in (("type", "hyperband"), ("eta", _ETA), ("strict", True)):
            if given.get(key, only) != only:
                raise InputError(f"{key}: {given[key]} cannot be expressed. {instead}")
        if "min_iter" in given:
            first = number_at(given, "min_iter")
        else:
            checked_keys(given, given, ["max_iter", "s"])
            first = number_at(given, "max_iter") / _ETA ** min(max(number_at(given, "s"), 0), 20)
        if not (epochs := self._options.epochs):
            raise InputError(
                "needs to know how long a trial is. Give --epochs N, if the program prints its "
                "metric after each of N epochs; or --scheduler none"
            )
        grace = self._options.grace or max(1, int(first))
        if grace > epochs:
            raise InputError(f"starts at {grace}, after the {epochs} epochs. Give --grace")
        self._sweep.flags |= {"scheduler": "asha", "grace": grace}
        self._remark(f"early_terminate runs as ASHA, from epoch {grace}")

    def _read_command(self, tree: Tree) -> None:
        content, sweep = self._content, self._sweep
        if not content.keys() & {"program", "command"}:
            raise InputError("is missing. Add it, or give the command after --")
        given = content.get("command") or DEFAULT_COMMAND
        sweep.command, sweep.spell = command_of(given, content.get("program"), tree)


def _metric_flag(given: Any) -> str:
    checked_keys(given, ["name", "goal", "target", "impute", "impute_while_running"], ["name"])
    for key in ("impute", "impute_while_running"):
        if str(given.get(key, False)).lower() != "false":
            raise InputError(f"{key} cannot be expressed: no score is made up for a trial")
    if (goal := str(given.get("goal", "minimize"))) not in _GOALS:
        raise unknown("goal", goal, _GOALS)
    return f"{given['name']}:{_GOALS[goal]}"
