"""Describes code by its syntax tree, which comments, layout and Python's version do not affect."""

import __future__

import ast
import functools
import linecache
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType, FunctionType

from papertune.store.fingerprint import bytecode

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Source:
    """A file or a notebook's cell. One that does not parse is taken to be empty."""

    def __init__(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self.statements = ast.parse(text).body
        except (SyntaxError, ValueError, RecursionError):
            self.statements = []
        self.bindings: dict[str, list[ast.stmt]] = defaultdict(list)
        """The top-level statements that set or alter each name."""
        self.functions: dict[str, list[tuple[Function, ast.stmt]]] = defaultdict(list)
        """The functions of each name, each with the top-level statement that holds it."""
        for statement in self.statements:
            for name in _names_set_by(statement):
                self.bindings[name].append(statement)
            for node in ast.walk(statement):
                if isinstance(node, Function):
                    self.functions[getattr(node, "name", "<lambda>")].append((node, statement))

    def statements_behind(self, name: str) -> list[ast.stmt]:
        """Those that set the name, and the definitions that a decorator may enter in it."""
        statements = list(self.bindings.get(name, []))
        if any(isinstance(statement, ast.Assign | ast.AnnAssign) for statement in statements):
            for statement in self.statements:
                decorators = set().union(*map(_names, getattr(statement, "decorator_list", [])))
                code = [part for each in decorators for part in self.bindings.get(each, [])]
                if name in decorators.union(*map(_names, code)):
                    statements.append(statement)
        return statements

    def is_made_from(self, name: str, pattern: str, depth: int = 3) -> bool:
        """Whether a variable's one assignment, or that of an input to it, matches the pattern."""
        statements = self.bindings.get(name, [])
        if len(statements) != 1 or not isinstance(statements[0], ast.Assign | ast.AnnAssign):
            return False
        if any(isinstance(node, ast.BoolOp | ast.IfExp) for node in ast.walk(statements[0])):
            return False
        if re.search(pattern, ast.unparse(statements[0])):
            return True
        inputs = _names(statements[0]) - {name}
        return depth > 0 and any(self.is_made_from(other, pattern, depth - 1) for other in inputs)


parse = functools.lru_cache(maxsize=128)(Source)


def read(filename: str) -> Source:
    linecache.checkcache(filename)
    return parse("".join(linecache.getlines(filename)))


def describe_function(function: FunctionType) -> str:
    """Its syntax tree if that compiles to the code that is loaded, and otherwise its bytecode."""
    code = function.__code__
    loaded = bytecode.outline(code)
    flags = code.co_flags & __future__.annotations.compiler_flag
    file = read(code.co_filename)
    for node, statement in file.functions.get(code.co_name, []):
        # A notebook compiles each statement alone, which can give other code than the file does.
        for unit in ([statement], file.statements):
            if loaded in map(bytecode.outline, _code_of(node, compiled(*unit, flags=flags))):
                return describe(node, without=("decorator_list", "defaults", "kw_defaults"))
    return loaded


def _code_of(node: Function, outer: CodeType) -> Iterator[CodeType]:
    """The function's own code, within the code that defines it."""
    for block in bytecode.nested(outer):
        for step in bytecode.instructions(block):
            is_at_node = bytecode.start(step) == (node.lineno, node.col_offset)
            if is_at_node and isinstance(step.argval, CodeType):
                yield step.argval


@functools.lru_cache(maxsize=1024)
def compiled(*statements: ast.stmt, flags: int = 0) -> CodeType:
    """The statements' code, which is empty if they do not compile."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.Module(list(statements), type_ignores=[])
            code: CodeType = compile(module, "", "exec", flags, dont_inherit=True)
    except (SyntaxError, RecursionError):
        return compile("", "", "exec")
    return code


def describe(tree: ast.AST, without: tuple[str, ...] = ()) -> str:
    """The tree without docstrings, type annotations, or the named fields of its head."""
    words: list[object] = []
    pending: list[object] = [tree]
    head = (tree, getattr(tree, "args", None))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.AST):
            words.append(type(node).__name__)
            ignored = ("annotation", "returns", "kind", *(without if node in head else ()))
            for field, value in ast.iter_fields(node):
                if field not in ignored and value not in (None, []):
                    words.append(field)
                    pending.append(value)
        elif isinstance(node, list):
            items = [item for item in node if not _is_docstring(item)]
            words.append(len(items))
            pending.extend(items)
        else:
            words.append(node)
    return repr(words)


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _names_set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, ast.If) and "__name__ ==" in ast.unparse(statement.test):
        return set()
    names = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, Definition):
            names.add(node.name)
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        call = node.value if isinstance(node, ast.Expr) else None
        is_method_call = isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)
        if is_stored or is_method_call:  # x = 1, x.a["b"] = 1, x.update(y)
            while isinstance(node, ast.Expr | ast.Call | ast.Attribute | ast.Subscript):
                node = node.func if isinstance(node, ast.Call) else node.value
            if isinstance(node, ast.Name):
                names.add(node.id)
    return names
