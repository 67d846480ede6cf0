"""Describes code in a way that comments, docstrings and layout do not affect."""

import ast
import bisect
import dis
import functools
import hashlib
import warnings
from pathlib import Path
from types import CodeType

_UNPARSED = ast.Module([], [])


def file_hash(path: str | Path) -> str:
    """The SHA-256 of a file; for Python code, that of its syntax tree."""
    with Path(path).open("rb") as file:
        if str(path).endswith(".py") and (tree := parse(file.read())) is not _UNPARSED:
            return hashlib.sha256(describe(tree).encode()).hexdigest()
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=512)
def parse(text: str | bytes) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return _UNPARSED


@functools.lru_cache(maxsize=512)
def describe(tree: ast.AST) -> str:
    """The tree without docstrings or type annotations."""
    words: list[object] = []
    pending: list[object] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.AST):
            words.append(type(node).__name__)
            for field, value in ast.iter_fields(node):
                if field not in ("annotation", "returns", "kind") and value not in (None, []):
                    words.append(field)
                    pending.append(value)
        elif isinstance(node, list):
            texts = (item for item in node if isinstance(item, ast.Expr))
            docstrings = [item for item in texts if isinstance(item.value, ast.Constant)]
            items = [item for item in node if item not in docstrings]
            words.append(len(items))
            pending.extend(items)
        else:
            words.append(node)
    return repr(words)


def outline(code: CodeType) -> str:
    """What a function does as it is loaded, whether or not its source is at hand and the same."""
    padding = ("NOP", "EXTENDED_ARG", "PUSH_NULL")
    steps = [step for step in dis.get_instructions(code) if step.opname not in padding]
    position = functools.partial(bisect.bisect_left, [step.offset for step in steps])
    lines: list[object] = [code.co_name, code.co_varnames, code.co_argcount]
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
