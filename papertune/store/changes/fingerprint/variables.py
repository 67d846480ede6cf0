"""Finds the variables that a function mentions, and what it does to them."""

import argparse
import ast
import contextlib
import dis
import functools
import linecache
import re
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, Literal, NamedTuple

from papertune.store.changes.fingerprint.files import is_a, is_users, unwrapped
from papertune.store.changes.fingerprint.source import parse

Action = Literal["read", "look up", "fill", "grow", "assign"]
"""`f(x)`; `x[key]` or `key in x`; `x[key] = 1`; `x += 1` or `x.append(1)`; `x = 1`."""
_SETS = re.compile(r"(?m)(?:^ *|, )(\w+)(?=\.\S+\(|[^=(\n]*[^=!<>]= )")


class Variable(NamedTuple):
    """A value, under its `key` in a `holder`. Its `name` starts in the module of `namespace`."""

    name: str
    value: Any
    holder: int
    key: str
    namespace: dict[str, Any]


def mentions(function: FunctionType) -> Iterator[tuple[Variable, Action]]:
    """What it uses of its globals and its closure. Without its source, it reads each whole."""
    code, namespace = function.__code__, function.__globals__
    names = set(_globals_in(code))
    if {"globals", "eval"} & names or ("__name__" in names and "modules" in code.co_names):
        names |= {name for name, value in namespace.items() if is_users(unwrapped(value))}
    found = {name: (namespace[name], id(namespace)) for name in sorted(names & namespace.keys())}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the cell is empty
            found[name] = (cell.cell_contents, id(cell))
    named = _source(code.co_filename).get(code.co_name, [])
    nearest = min((abs(each.lineno - code.co_firstlineno) for each in named), default=0)
    named = [each for each in named if abs(each.lineno - code.co_firstlineno) == nearest]
    nodes = [node for each in named for node in ast.walk(each)]
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    for name, (value, holder) in found.items():
        if not re.fullmatch("__.+__", name):
            variable = Variable(name, value, holder, name, namespace)
            uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
            uses.sort(key=lambda use: (use.end_lineno, type(use.ctx) is ast.Store))
            followed = [_followed(variable, use, parents) for use in uses] or [(variable, "read")]
            for each, action in followed:  # `x = x.to(device)` keeps the content of x
                yield each, "read" if action == "assign" and followed[0][1] == "read" else action


def statements_setting(name: str, namespace: dict[str, Any]) -> list[Any]:
    return _source(namespace.get("__file__") or "").get(f"{name} =", [])


def _source(file: str) -> dict[str, list[Any]]:
    linecache.checkcache(file)
    return _index("".join(linecache.getlines(file)))


@functools.lru_cache(maxsize=128)
def _index(text: str) -> dict[str, list[Any]]:
    """A file's functions under "name", and its top-level statements under "name ="."""
    index: dict[str, list[Any]] = defaultdict(list)
    for statement in parse(text).body:
        for node in ast.walk(statement):
            if isinstance(node, ast.FunctionDef | ast.Lambda):
                index[getattr(node, "name", "<lambda>")].append(node)
        code = "" if hasattr(statement, "decorator_list") else ast.unparse(statement)
        for name in _SETS.findall("" if "__name__ ==" in code else code):
            index[f"{name} ="].append(statement)
    return index


def _globals_in(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_in(step.argval)


def _followed(variable: Variable, node: Any, parents: dict[Any, Any]) -> tuple[Variable, Action]:
    """From `args` to `args.rate`, as far as no code has to run; and what is done to that."""
    parent = parents[node]
    is_item = isinstance(parent, ast.Subscript) and parent.value is node
    is_get = getattr(parent, "attr", "") == "get" and getattr(parents[parent], "args", None)
    index = parent.slice if is_item else parents[parent].args[0] if is_get else None
    key: Any = getattr(index, "value", None) if index else getattr(parent, "attr", None)
    holder: Any = _members(variable.value, are_items=bool(index)) if type(key) is str else None
    if holder is not None and (index or key in holder) and not is_a(holder.get(key), classmethod):
        name = variable.name + (f"[{key!r}]" if index else f".{key}")
        inner = Variable(name, holder.get(key), id(variable.value), key, variable.namespace)
        if is_a(variable.value, ModuleType):
            inner = inner._replace(name=key, holder=id(holder), namespace=holder)
        return _followed(inner, parents[parent] if is_get else parent, parents)
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return variable, "grow" if isinstance(getattr(parent, "op", None), ast.Add) else "assign"
    if key in ("append", "extend", "add") and not is_a(variable.value, dict):
        return variable, "grow"
    if (is_item and isinstance(parent.ctx, ast.Store)) or key == "setdefault":
        return variable, "fill"
    is_measured = getattr(getattr(parent, "func", None), "id", "") == "len"
    return variable, "look up" if index or is_measured or type(parent) is ast.Compare else "read"


def _members(owner: Any, *, are_items: bool) -> Any:
    """The dict in which its items or attributes are plainly stored, if there is one."""
    kind = type(owner)
    if are_items:
        return owner if kind is dict else None
    is_plain = all(map(is_users, kind.__mro__[:-1])) and "__getattribute__" not in vars(kind)
    is_plain = is_plain or kind in (argparse.Namespace, SimpleNamespace) or is_users(owner)
    return getattr(owner, "__dict__", None) if is_plain else None
