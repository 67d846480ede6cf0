"""A sweep file's command, with placeholders that give the arguments that W&B's agent would."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from papertune.adapters.program.template import literal
from papertune.spec.errors import InputError, unknown

DEFAULT_COMMAND = ["${env}", "${interpreter}", "${program}", "${args}"]

_PREFIXES = {
    "args": "--",
    "args_no_boolean_flags": "--",
    "args_no_hyphens": "",
    "args_append_hydra": "+",
    "args_override_hydra": "++",
}
_OF_PARAMETERS = [*_PREFIXES, "args_no_equals", "args_json"]
_MACROS = ["env", "interpreter", "program", *_OF_PARAMETERS]
_VARIABLE = re.compile(r"\$\{envvar:([A-Z0-9_]*)\}")


@dataclass(frozen=True)
class Leaf:
    """A parameter. One that `is_written_out` has one value, and is no part of the space."""

    name: str
    values: list[Any] | str
    is_written_out: bool = False


Tree = Mapping[str, "Leaf | Tree"]
Spell = dict[str, Callable[[Any], str]]


def command_of(given: Any, program: Any, tree: Tree) -> tuple[list[str], Spell]:
    """The command, and how to spell the values that stand within a dict."""
    if not isinstance(given, list) or not all(isinstance(w, str | int | float) for w in given):
        raise InputError("expected a list of arguments, such as ${program} and ${args}")
    words = [_VARIABLE.sub(_variable, str(word)) for word in given]
    macros = [word[2:-1] if re.fullmatch(r"\$\{.*\}", word) else None for word in words]
    passing = [macro for macro in macros if macro in _OF_PARAMETERS]
    spell: Spell = {}
    command: list[str] = []
    for place, (word, macro) in enumerate(zip(words, macros, strict=True)):
        if macro is None:
            command.append(literal(word))
        elif macro == "env":
            has_settings = re.match(r"-|\w+=", "".join(words[place + 1 : place + 2]))
            command += ["env"] if has_settings else []
        elif macro == "interpreter":
            command.append("python")
        elif macro == "program":
            if not isinstance(program, str):
                raise InputError("${program} needs the key program, as in program: train.py")
            command.append(literal(program))
        elif macro in _OF_PARAMETERS:
            command += _arguments(macro, tree, spell)
        elif macro == "args_json_file":
            raise InputError(f"{word} cannot be expressed; ${{args_json}} can")
        else:
            raise unknown("macro", word, [f"${{{name}}}" for name in _MACROS])
    if not passing:
        raise InputError(
            "passes no parameter to the program, and wandb.config is not filled in. Add ${args} as "
            "an item of its own, and have the program read its arguments"
        )
    if "args_json" in passing and len(set(passing)) > 1:
        raise InputError("${args_json} cannot be expressed beside another ${args...}")
    return command, spell


def _variable(found: re.Match[str]) -> str:
    if found[1] not in os.environ:
        raise InputError(f"{found[0]}: the variable {found[1]} is not set")
    return os.environ[found[1]]


def _arguments(macro: str, tree: Tree, spell: Spell) -> Iterator[str]:
    if macro == "args_json":
        yield _template(tree, json.dumps, spell)
        return
    for key, node in tree.items():
        value = _template(node, str if isinstance(node, Leaf) else repr, spell)
        if macro == "args_no_equals":
            yield from (f"--{key}", value)
        elif macro == "args_no_boolean_flags" and isinstance(node, Leaf) and _is_switch(node):
            if not node.is_written_out:
                yield f"{{{key}?--{key}}}"
            elif node.values[0]:
                yield f"--{key}"
        else:
            yield f"{_PREFIXES[macro]}{key}={value}"


def _is_switch(leaf: Leaf) -> bool:
    are_booleans = {isinstance(value, bool) for value in leaf.values}
    if len(are_booleans) > 1:
        raise InputError(
            f"${{args_no_boolean_flags}} cannot be expressed for {leaf.name}, which has both "
            "booleans and other values"
        )
    return are_booleans == {True}


def _template(node: Leaf | Tree, write: Callable[[Any], str], spell: Spell) -> str:
    if not isinstance(node, Leaf):
        items = (f"{write(key)}: {_template(each, write, spell)}" for key, each in node.items())
        return "{{" + ", ".join(items) + "}}"
    if node.is_written_out:
        return literal(write(node.values[0]))
    if write is not str:
        spell[node.name] = write
    return f"{{{node.name}}}"
