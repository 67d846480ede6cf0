"""Reads compiled code, which is at hand even where its source is not."""

import bisect
import dis
import functools
import inspect
import re
from collections.abc import Iterator
from types import CodeType
from typing import Any, Literal, NamedTuple

Action = Literal["read", "check", "assign", "fill", "grow"]
"""`f(x)`; `x is None` or `x[key]`; `x = 1`; `x[key] = 1`; `x += 1` or `x.append(1)`."""

_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
_PADDING = ("NOP", "EXTENDED_ARG", "PUSH_NULL", "TO_BOOL", "COPY", "SWAP")
_LONGEST_EXPRESSION = 60  # instructions


class Key(str):
    """A fixed key in a path, as opposed to an attribute."""


class Use(NamedTuple):
    """One mention of a variable: `a.b["c"] = 1` assigns to the path ("a", "b", Key("c"))."""

    path: tuple[str, ...]
    action: Action
    is_global: bool


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@functools.lru_cache(maxsize=1024)
def instructions(code: CodeType) -> list[dis.Instruction]:
    """The instructions that matter, each with one argument."""
    steps = []
    for step in dis.get_instructions(code):
        if step.opname.count("FAST") == 2:  # from Python 3.13, such as STORE_FAST_LOAD_FAST
            first, second = re.findall("(?:LOAD|STORE)_FAST", step.opname)
            steps.append(step._replace(opname=first, argval=step.argval[0]))
            steps.append(step._replace(opname=second, argval=step.argval[1], positions=None))
        elif step.opname not in _PADDING:
            steps.append(step)
    return steps


def outline(code: CodeType) -> str:
    """What the code does, without line numbers or docstrings. It varies with Python's version."""
    steps = instructions(code)
    position = functools.partial(bisect.bisect_left, [step.offset for step in steps])
    starred = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    lines: list[Any] = [code.co_name, code.co_varnames, code.co_argcount, starred]
    for step in steps:
        argument = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if step.opname == "STORE_NAME" and argument in ("__doc__", "__firstlineno__"):
            lines.pop()
            continue
        if step.opcode in dis.hasjrel:
            argument = position(argument)
        elif isinstance(argument, CodeType):
            argument = outline(argument)
        elif isinstance(argument, frozenset):
            argument = sorted(map(repr, argument))
        lines.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument))
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        lines.append((position(handler.start), position(handler.end), position(handler.target)))
    return repr(lines)


def uses(code: CodeType) -> Iterator[Use]:
    """Every mention of a variable in the code, but for assignments to local ones."""
    for block in nested(code):
        steps = instructions(block)
        for index, step in enumerate(steps):
            is_global = step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "LOAD_NAME")
            is_cell = step.argval in (*block.co_cellvars, *block.co_freevars)
            is_local = "LOAD_FAST" in step.opname and not is_cell
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                yield Use((step.argval,), "assign", is_global)
            elif is_global or is_local or step.opname.endswith("DEREF"):
                members, action = _follow(steps[index : index + _LONGEST_EXPRESSION])
                if action == "read" and steps[index - 1].argval == "len":
                    action = "check"
                yield Use((step.argval, *members), action, is_global)


def _follow(steps: list[dis.Instruction]) -> tuple[list[str], Action]:
    """The attributes and fixed keys taken from the variable that `steps` load, and their fate."""
    members: list[str] = []
    has_computed_key = False
    last = 0
    for index, step in enumerate(steps[1:-1], start=1):
        # An operation on the variable comes straight after it, or starts at the same column.
        is_next_attribute = index == last + 1 and step.opname in _ATTRIBUTE
        if not is_next_attribute and start(step) != start(steps[0]):
            continue
        method = step.argval if step.opname in _ATTRIBUTE else None
        if step.argrepr == "+=":
            return members, "grow"
        if method in ("append", "appendleft", "extend", "add") and _is_called(steps[index:]):
            return [*members, method], "grow"
        if step.opname.endswith("_SUBSCR") or method in ("get", "setdefault"):
            key = _fixed_key(steps[index + 1 :] if method else steps[last + 1 :])
            has_computed_key = has_computed_key or key is None
            member: str = Key(key)
        elif method:
            member = method
        else:
            break
        if not has_computed_key:
            members.append(member)
        if step.opname.startswith("STORE") or method == "setdefault":
            return members, "fill" if has_computed_key else "assign"
        last = index
        if method == "get":
            break
    following = steps[min(last + 1, len(steps) - 1)].opname
    is_tested = following == "CONTAINS_OP" or following.startswith("POP_JUMP")
    return members, "check" if has_computed_key or is_tested else "read"


def _is_called(steps: list[dis.Instruction]) -> bool:
    return any(step.opname == "CALL" and start(step) == start(steps[0]) for step in steps)


def _fixed_key(steps: list[dis.Instruction]) -> str | None:
    """The "a" of `["a"]`, `.get("a")` or `.get("a", 0)`, given what follows the bracket."""
    after = next((step.opname for step in steps if step.opname != "LOAD_CONST"), "")
    is_whole_key = after in ("BINARY_SUBSCR", "STORE_SUBSCR", "PRECALL", "CALL")
    is_text = steps[0].opname == "LOAD_CONST" and isinstance(steps[0].argval, str)
    return steps[0].argval if is_text and is_whole_key else None


def start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)
