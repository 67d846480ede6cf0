"""Rules such as "width % heads == 0". simpleeval evaluates them, and they can call nothing else."""

import ast
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from simpleeval import EvalWithCompoundTypes

from papertune.spec.errors import InputError, unknown
from papertune.spec.spaces.compound import unwrapped
from papertune.spec.spaces.params import Params, show_all

_FUNCTIONS = {f.__name__: f for f in (abs, float, int, len, max, min, round, sum)}


@dataclass(frozen=True)
class Constraint:
    """A parsed rule. In `tree`, the parameter `names[0]` is called `_0`, and so on."""

    text: str
    names: tuple[str, ...]
    tree: ast.expr

    def allows(self, params: Params) -> bool:
        """A rule about a parameter that the configuration lacks does not apply to it."""
        if any(name not in params for name in self.names):
            return True
        values = {f"_{place}": unwrapped(params[name]) for place, name in enumerate(self.names)}
        evaluator = EvalWithCompoundTypes(functions=dict(_FUNCTIONS), names=values)
        try:
            verdict = evaluator.eval(self.text, previously_parsed=self.tree)
        except Exception as error:
            where = show_all({name: params[name] for name in self.names})
            raise InputError(f"the constraint {self.text!r} fails at {where}: {error}") from None
        if not isinstance(verdict, bool):
            raise InputError(f"the constraint {self.text!r} gives {verdict!r}, not true or false")
        return verdict


def parse_constraint(text: Any, parameters: Collection[str]) -> Constraint:
    """A parameter is written by its name, with dots if it is nested, and with _ for a hyphen."""
    if not isinstance(text, str):
        raise InputError(f'a constraint is a text, such as "width % heads == 0", not {text!r}')
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except SyntaxError as error:
        raise InputError(f"the constraint {text!r} is no expression: {error.msg}") from None
    renamer = _Renamer({name.replace("-", "_"): name for name in parameters})
    try:
        tree = renamer.visit(tree)
    except InputError as error:
        raise InputError(f"the constraint {text!r}: {error}") from None
    return Constraint(text, tuple(renamer.found), tree)


class _Renamer(ast.NodeTransformer):
    def __init__(self, spellings: dict[str, str]) -> None:
        self._spellings = spellings
        self.found: list[str] = []

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (function := ast.unparse(node.func)) not in _FUNCTIONS:
            raise unknown("function", function, _FUNCTIONS)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        return node

    def visit_Name(self, node: ast.expr) -> ast.AST:
        spelling = ast.unparse(node)
        if spelling not in self._spellings:
            raise unknown("parameter", spelling, self._spellings)
        if (name := self._spellings[spelling]) not in self.found:
            self.found.append(name)
        return ast.Name(f"_{self.found.index(name)}", ast.Load())

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self.visit_Name(node)
