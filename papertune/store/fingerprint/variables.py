"""Finds the variables that a function mentions, and tells settings from caches and counters."""

import argparse
import contextlib
import inspect
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterator
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from papertune.store.fingerprint import bytecode
from papertune.store.fingerprint.files import is_a, is_users, unwrapped

Slot = tuple[int, object]
"""A holder's id, and a name in it. A container as a whole has the name `...`."""

MISSING = object()
_NUMBER = (int, float)
_PLAIN_BASES = ("abc", "typing")


class Variable(NamedTuple):
    """What a use of a variable leads to."""

    name: str
    value: Any
    slot: Slot
    namespace: dict[str, Any]
    """The globals of the module where `name` starts."""
    is_member: bool = False


def mentions(function: FunctionType, instance: object) -> Iterator[tuple[Variable, bytecode.Use]]:
    """What the function uses of its globals, its closure, its `self` and a `cache={}`."""
    code, namespace = function.__code__, function.__globals__
    dicts = {name: value for name, value in defaults(function).items() if is_a(value, dict)}
    local = {name: (value, id(function)) for name, value in dicts.items()}
    if instance is not None and code.co_argcount:
        local[code.co_varnames[0]] = (instance, id(function))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the cell is empty
            local[name] = (cell.cell_contents, id(cell))
    for use in bytecode.uses(code):
        name = use.path[0]
        if name.startswith("__") and name.endswith("__"):  # such as __file__ and __name__
            continue
        if name in ("globals", "eval") and use.is_global:  # it may look up any function or class
            for other, value in list(namespace.items()):
                if callable(value) and is_users(unwrapped(value)) and not other.startswith("_"):
                    variable = Variable(other, value, (id(namespace), other), namespace)
                    yield variable, bytecode.Use((), "read", is_global=True)
        if use.is_global:
            value, holder = namespace.get(name, MISSING), id(namespace)
        elif name in local:
            value, holder = local[name]
        else:
            continue
        yield _narrow(Variable(name, value, (holder, name), namespace), use)


def defaults(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    names = reversed(code.co_varnames[: code.co_argcount])
    positional = zip(names, reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})


def _narrow(variable: Variable, use: bytecode.Use) -> tuple[Variable, bytecode.Use]:
    """From `args` to `args.rate`, as far as no code has to run; and what remains of the use."""
    members = use.path[1:]
    while members:
        owner, member = variable.value, members[0]
        holder = _holder(owner, member)
        if holder is None:
            break
        is_class = isinstance(holder, type)
        value = (vars(holder) if is_class else holder).get(member, MISSING)
        slot = (id(holder), member)
        if is_a(owner, ModuleType):
            variable = Variable(member, value, slot, holder)
        else:
            suffix = f"[{member!r}]" if isinstance(member, bytecode.Key) else f".{member}"
            variable = Variable(variable.name + suffix, value, slot, variable.namespace, True)
        members = members[1:]
    if members and use.action in ("assign", "fill"):  # of a member that is out of sight
        use = use._replace(action="read")
    return variable, use._replace(path=members)


def _holder(owner: Any, member: str) -> Any:
    """The dict or class in which the member is plainly stored, if there is one."""
    if isinstance(member, bytecode.Key):
        return owner if type(owner) in (dict, OrderedDict) else None
    if is_a(owner, ModuleType):
        return vars(owner) if is_users(owner) and member in vars(owner) else None
    if is_a(owner, FunctionType):
        return vars(owner) if is_users(owner) and not hasattr(FunctionType, member) else None
    kind = owner if is_a(owner, type) else type(owner)
    is_plain = all(is_users(base) or base.__module__ in _PLAIN_BASES for base in kind.__mro__[:-1])
    if not is_plain and kind not in (argparse.Namespace, SimpleNamespace):
        return None
    base = next((base for base in kind.__mro__ if member in vars(base)), None)
    if base and hasattr(type(vars(base)[member]), "__get__"):  # a method or a property
        return None
    if owner is kind:
        return base
    if hasattr(kind, "__getattr__") or kind.__getattribute__ is not object.__getattribute__:
        return vars(owner) if kind is SimpleNamespace else None
    attributes = getattr(owner, "__dict__", None)
    return attributes if base is None or member in (attributes or ()) else None


class Usage:
    """What the reached code does to each variable."""

    def __init__(self) -> None:
        self._seen: set[tuple[FunctionType, int]] = set()
        self._actions: dict[Slot, set[bytecode.Action]] = defaultdict(set)
        self._variables: dict[Slot, Variable] = {}

    def learn(self, function: FunctionType, instance: object = None) -> None:
        """Take note of a function, and of the methods that it calls on known objects."""
        if (function, id(instance)) in self._seen:
            return
        self._seen.add((function, id(instance)))
        first_actions: dict[Slot, bytecode.Action] = {}
        for variable, use in mentions(function, instance):
            was_read = first_actions.setdefault(variable.slot, use.action) == "read"
            is_converted = was_read and use.action == "assign" and not is_a(variable.value, _NUMBER)
            if not is_converted:  # `x = x.to(device)` keeps the content of x
                self._actions[variable.slot].add(use.action)
            self._variables[variable.slot] = variable
            self.learn_method(variable.value, use.path[0] if use.path else "__call__")

    def learn_method(self, instance: object, name: str) -> None:
        method = unwrapped(inspect.getattr_static(type(instance), name, None))
        if is_a(method, FunctionType) and is_users(method):
            self.learn(method, instance)

    def state(self) -> set[Slot]:
        """The variables and containers whose values are the work of the reached code."""
        slots: set[Slot] = set()
        for slot, variable in self._variables.items():
            if _is_state(variable, self._actions[slot]):
                slots.add(slot)
                if is_a(variable.value, dict | list | set | deque):
                    slots.add((id(variable.value), ...))
        return slots


def _is_state(variable: Variable, actions: set[bytecode.Action]) -> bool:
    """Whether the variable is used as a cache, a counter or a log."""
    if "grow" in actions and is_a(variable.value, (_NUMBER, list, set, deque)):
        return True
    if actions & {"fill", "grow"} and is_a(variable.value, dict):
        return "read" not in actions  # one that is also handed on whole holds settings
    if "assign" not in actions:
        return False
    if is_a(variable.value, (_NUMBER, str)):
        return not variable.is_member  # `args.rate = 0.1` may be only a fallback
    return True
