"""Walks from an objective to all that it uses, and names each part."""

import contextlib
import datetime
import functools
import os
import uuid
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

from papertune.store.fingerprint import imports, source, variables
from papertune.store.fingerprint.files import is_a, is_users, unwrapped
from papertune.store.fingerprint.values import (
    RANDOM_STATES,
    Hasher,
    digest,
    ignored_options,
    is_cache,
)
from papertune.store.fingerprint.variables import Slot, Variable

_FIELD_TABLES = ("__dataclass_fields__", "__pydantic_fields__")
_STAMPS = (str, int, float, PurePath, datetime.date, uuid.UUID)
_PER_PROCESS_CALL = (
    r"\b(time|time_ns|time\.strftime|perf_counter|monotonic|now|utcnow|today"
    r"|getpid|gethostname|uuid1|uuid4|mkdtemp)\("
)


def fingerprint(objective: object, data: object) -> dict[str, str]:
    """A short hash of the data, and of each function, class and variable that the objective uses.

    Not seen: the files and environment variables that the objective reads, and a module that it
    imports by a computed name.

    >>> script = {}
    >>> exec("RATE = 0.1\\ndef objective(trial): return {'loss': RATE}", script)
    >>> list(fingerprint(script["objective"], data=[1, 2, 3]))
    ['function objective', 'the data', 'the objective', 'variable RATE']
    """
    walk = _Walk(objective, data)
    if walk.usage.state() != walk.state:  # code that was found in a value has caches of its own
        walk = _Walk(objective, data, walk.usage.state())
    return {name: digest(repr(sorted(texts))) for name, texts in sorted(walk.parts.items())}


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """A phrase for each difference between two fingerprints.

    >>> changes({"the data": "1f", "variable N": "a0"}, {"the data": "2e", "function f": "07"})
    ['the data has changed', 'function f is new', 'variable N is no longer used']
    """
    changed = [f"{name} has changed" for name in new if name in old and old[name] != new[name]]
    added = [f"{name} is new" for name in new if name not in old]
    removed = [f"{name} is no longer used" for name in old if name not in new]
    return changed + added + removed


class _Walk:
    """One pass over an objective and its data. A value stands for code by the code's name."""

    def __init__(self, objective: Any, data: object, state: set[Slot] | None = None) -> None:
        self.parts: dict[str, set[str]] = defaultdict(set)
        self.usage = variables.Usage()
        self._names: dict[Any, str] = {}
        self._count: Counter[str] = Counter()
        self._code: deque[Any] = deque()
        self._variables: deque[tuple[str, Variable]] = deque()
        self._imported: set[imports.Path] = set()
        self._home = _home(objective)

        if is_a(objective, MethodType):
            self.usage.learn_method(objective.__self__, objective.__name__)
        self.usage.learn_method(objective, "__call__")
        if is_a(objective, FunctionType) and is_users(objective):
            self._reach(objective)
        self._read_code()
        self.state = self.usage.state() if state is None else state
        self._hash = Hasher(self._reach, self.state)
        self.parts["the objective"].add(self._hash(objective))
        self._read_variables()
        self.parts["the data"].add(Hasher(self._reach, set())(data))
        self._read_variables()
        for name, text in imports.describe_imported(self._imported):
            self.parts[name].add(text)

    def _reach(self, code: Any) -> str:
        """The name of a function, class or module of the user's, which is queued to be read."""
        if code not in self._names:
            if isinstance(code, ModuleType):
                name = f"module {self._prefix(vars(code)).removesuffix('.') or '__main__'}"
            elif isinstance(code, type):
                name = f"class {self._prefix({'__name__': code.__module__})}{code.__qualname__}"
            else:
                name = f"function {self._prefix(code.__globals__)}{code.__code__.co_qualname}"
            if "<" in name:  # lambdas and closures share their names
                name = name.replace("<locals>.", "")
                self._count[name] += 1
                name += f" #{self._count[name]}" if self._count[name] > 1 else ""
            self._names[code] = name
            self._code.append(code)
        return self._names[code]

    def _prefix(self, namespace: Mapping[str, Any]) -> str:
        module = namespace.get("__name__", "__main__")
        return "" if module in ("__main__", "builtins", self._home) else f"{module}."

    def _read_code(self) -> None:
        while self._code:
            code = self._code.popleft()
            read = self._read_function if isinstance(code, FunctionType) else self._read_members
            with contextlib.suppress(Exception):  # a metaclass or a proxy may refuse to be read
                read(code, self._names[code])

    def _read_function(self, function: FunctionType, part: str) -> None:
        self.usage.learn(function)
        self.parts[part].add(source.describe_function(function))
        package = function.__globals__.get("__package__") or ""
        self._imported |= imports.imported_paths(function.__code__, package)
        defaults = variables.defaults(function)
        for name, value in defaults.items():
            self._variables.append((part, Variable(name, value, (id(function), name), {})))
        for variable, use in variables.mentions(function, None):
            if variable.slot[0] == id(function):  # a default
                continue
            if is_users(variable.value):
                self._reach(variable.value)
            name = self._prefix(variable.namespace) + variable.name
            if _is_named(variable.value, variable.name):
                self._variables.append((part, variable))
            elif use.is_global or "#" not in part:
                self._variables.append((f"variable {name}", variable))
            else:  # a second closure of the same code has variables of the same names
                self._variables.append((f"variable {name} of {part}", variable))

    def _read_members(self, owner: Any, part: str) -> None:
        """A class, or a module that is handed on whole."""
        is_class = isinstance(owner, type)
        holder = owner if is_class else vars(owner)
        ignored = ignored_options(owner) if is_class else set()
        members = {"bases": owner.__bases__, "metaclass": type(owner)} if is_class else {}
        for name, value in list(vars(owner).items()):
            is_special = (name.startswith("_") and name.endswith("_")) or name == "_abc_impl"
            if name in _FIELD_TABLES:
                fields = {key: (f.default, f.default_factory) for key, f in value.items()}
                members["fields"] = [item for item in fields.items() if item[0] not in ignored]
            elif is_users(unwrapped(value)) or name == "_member_map_":
                members[name] = value
            elif not is_special and name not in ignored and not is_cache(object, name, value):
                variable = Variable(name, value, (id(holder), name), {})
                self._variables.append((f"variable {part.partition(' ')[2]}.{name}", variable))
        for name, value in members.items():
            self._variables.append((part, Variable(name, value, (id(holder), name), {})))

    def _read_variables(self) -> None:
        self._read_code()
        while self._variables:
            part, variable = self._variables.popleft()
            text = self._describe(variable)
            if text:
                self.parts[part].add(f"{variable.name} {text}")
            self._read_code()

    def _describe(self, variable: Variable) -> str:
        """Its value or, if that differs between processes, the statements that set it."""
        name, value = variable.name, variable.value
        filename = variable.namespace.get("__file__") or ""
        file = source.read(filename)
        is_stamp = is_a(value, _STAMPS) and file.is_made_from(name, _PER_PROCESS_CALL)
        if is_stamp or variable.slot in self.state or is_a(value, RANDOM_STATES):
            return "".join(map(source.describe, file.bindings.get(name, [])))
        if value is variables.MISSING:  # a builtin
            return ""
        is_path = is_a(value, str | PurePath) and PurePath(value).is_absolute()
        if is_path and file.is_made_from(name, "__file__"):  # it moves with the script
            return os.path.relpath(value, PurePath(filename).parent)
        return self._hash(value)


def _is_named(value: object, name: str) -> bool:
    """Whether a value is code under its own name, which needs no part as a variable."""
    code = unwrapped(value)
    return is_a(code, ModuleType) or (is_a(code, FunctionType | type) and code.__name__ == name)


def _home(objective: Any) -> str | None:
    """The module that defines the objective. Its names go bare, be it run or imported."""
    while is_a(objective, functools.partial):
        objective = objective.func
    code = unwrapped(objective)
    return (code if is_a(code, FunctionType | MethodType) else type(code)).__module__
