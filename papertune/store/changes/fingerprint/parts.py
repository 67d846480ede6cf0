"""Walks from an objective to the code and the values that it uses, and names each part."""

import ast
import contextlib
import functools
import os
import re
import sys
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from datetime import date
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any
from uuid import UUID

from papertune.spec.flags.options import Options
from papertune.store.changes.fingerprint.files import is_a, is_users, unwrapped
from papertune.store.changes.fingerprint.source import describe, outline
from papertune.store.changes.fingerprint.values import (
    IGNORED_OPTIONS,
    RANDOM_STATES,
    Hasher,
    digest,
)
from papertune.store.changes.fingerprint.variables import (
    Action,
    Variable,
    mentions,
    statements_setting,
)

_OF_PYTHON = re.compile(r"(?!_member_map_)_.*_|_abc_impl")
_STAMPS = (str, int, float, PurePath, date, UUID)
_PER_PROCESS_CALL = re.compile(
    r"\b(time|time_ns|time\.strftime|perf_counter|monotonic|now|utcnow|today"
    r"|getpid|gethostname|uuid1|uuid4|mkdtemp)\("
)


def fingerprint(objective: object, data: object) -> dict[str, str]:
    """A short hash of the data, and of each function, class and variable of the objective."""
    parts = _Walk(objective, data).parts
    return {name: digest(repr(sorted(texts))) for name, texts in sorted(parts.items())}


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """A phrase for each difference between two fingerprints."""
    changed = [f"{name} has changed" for name in new if name in old and old[name] != new[name]]
    added = [f"{name} is new" for name in new if name not in old]
    return changed + added + [f"{name} is no longer used" for name in old if name not in new]


def scripts_of(objective: object) -> list[str]:
    """The files of the objective and of the running script. Only what it uses of them counts."""
    modules = filter(is_users, map(sys.modules.get, (_home(objective), "__main__")))
    return [os.path.realpath(file) for each in modules if (file := getattr(each, "__file__", ""))]


class _Walk:
    """One pass over an objective and its data. A value stands for code by the code's name."""

    def __init__(self, objective: Any, data: object) -> None:
        self.parts: dict[str, set[str]] = defaultdict(set)
        self._home, self._hash = _home(objective), Hasher(self._reach)
        self._names: dict[Any, str] = {}
        self._count: Counter[str] = Counter()
        self._variables: deque[tuple[str, Variable]] = deque()
        self._actions: dict[tuple[int, str], set[Action]] = defaultdict(set)
        self.parts["the objective"].add(self._hash(objective))
        self.parts["the data"].add(self._hash(data))
        hashed = []
        while self._variables:
            part, variable = self._variables.popleft()
            hashed.append((part, variable, self._hash(variable.value)))
        for part, variable, text in hashed:  # only now is it known what the code does to each
            self.parts[part].add(f"{variable.name} {self._stand_in(variable) or text}")

    def _reach(self, code: Any) -> str:
        """The name of a function, class or module of the user's, whose variables are queued."""
        if code not in self._names:
            if isinstance(code, ModuleType):
                name = f"module {self._prefix(code.__name__).removesuffix('.') or '__main__'}"
            elif isinstance(code, type):
                name = f"class {self._prefix(code.__module__)}{code.__qualname__}"
            else:
                module = code.__globals__.get("__name__")
                name = f"function {self._prefix(module)}{code.__code__.co_qualname}"
            self._count[name := name.replace("<locals>.", "")] += 1  # closures share their names
            self._names[code] = name + f" #{self._count[name]}" * (self._count[name] > 1)
            read = self._read_function if isinstance(code, FunctionType) else self._read_members
            with contextlib.suppress(Exception):  # a metaclass or a proxy may refuse to be read
                read(code, self._names[code])
        return self._names[code]

    def _prefix(self, module: str | None) -> str:
        return "" if module in (None, "__main__", "builtins", self._home) else f"{module}."

    def _read_function(self, function: FunctionType, part: str) -> None:
        self.parts[part].add(outline(function.__code__))
        given = (function.__defaults__, function.__kwdefaults__, vars(function))
        self._variables.append((part, Variable("defaults", given, 0, "", {})))
        for variable, action in mentions(function):
            self._actions[variable.holder, variable.key].add(action)
            name = self._prefix(variable.namespace.get("__name__")) + variable.name
            name += f" of {part}" * ("#" in part and variable.key in function.__code__.co_freevars)
            is_code = is_a(unwrapped(variable.value), FunctionType | type | ModuleType)
            self._variables.append((part if is_code else f"variable {name}", variable))

    def _read_members(self, owner: Any, part: str) -> None:
        """A class, or a module that is handed on whole."""
        members = dict(vars(owner))
        if isinstance(owner, type):
            fields = members.get("__dataclass_fields__") or members.get("__pydantic_fields__") or {}
            members |= {name: (f.default, f.default_factory) for name, f in fields.items()}
            members |= {"its bases": owner.__bases__, "its metaclass": type(owner)}
        ignored = IGNORED_OPTIONS if Options in getattr(owner, "__mro__", ()) else set()
        for name in sorted(members.keys() - ignored):
            if not _OF_PYTHON.fullmatch(name) or is_users(unwrapped(members[name])):
                self._variables.append((part, Variable(name, members[name], id(owner), name, {})))

    def _stand_in(self, variable: Variable) -> str:
        """For a cache, a counter or a value that differs between processes: how it is set."""
        name, value, holder, key, namespace = variable
        actions = self._actions[holder, key]
        is_fallback = name != key and is_a(value, int | float | str)  # as `args.rate = 0.1` may be
        is_state = "assign" in actions and not is_fallback
        is_state |= "fill" in actions and "read" not in actions and is_a(value, dict)
        is_state |= "grow" in actions and is_a(value, int | float | list | set | deque)
        origin = _origin(name, namespace) if is_a(value, _STAMPS) else ""
        if is_state or is_a(value, RANDOM_STATES) or _PER_PROCESS_CALL.search(origin):
            return f"set by {list(map(describe, statements_setting(name, namespace)))}"
        if "__file__" in origin and is_a(value, str | PurePath) and PurePath(value).is_absolute():
            return os.path.relpath(value, PurePath(namespace["__file__"]).parent)
        return ""


def _origin(name: str, namespace: dict[str, Any], depth: int = 3) -> str:
    """The text of a variable's one plain assignment, with that of its inputs."""
    statements = statements_setting(name, namespace)
    nodes = list(ast.walk(statements[0])) if len(statements) == 1 and depth else []
    if not nodes or any(isinstance(node, ast.BoolOp | ast.IfExp) for node in nodes):
        return ""
    inputs = {node.id for node in nodes if isinstance(node, ast.Name)} - {name}
    return ast.unparse(nodes[0]) + " ".join(_origin(each, namespace, depth - 1) for each in inputs)


def _home(objective: Any) -> str:
    """The module that defines the objective. Its names go bare, be it run or imported."""
    while is_a(objective, functools.partial):
        is_adapter = not is_users(unwrapped(objective.func)) and objective.args
        objective = objective.args[0] if is_adapter else objective.func
    code = unwrapped(objective)
    return str((code if is_a(code, FunctionType | MethodType | type) else type(code)).__module__)
