"""Keeping tokens, keys and passwords out of all that a run writes or prints.

A secret is masked as a shell variable, such as $HF_TOKEN. So a masked command can still be run,
and it is the same whatever the secret was.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote, unquote

from papertune.spec.secret_names import is_secret, name_words

_TOKEN_SHAPES = {
    "HF_TOKEN": r"hf_(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{16,}|hf_[a-z]{30,}",
    "GITHUB_TOKEN": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    "GITLAB_TOKEN": r"glpat-[\w-]{16,}",
    "API_KEY": r"sk-(?=[\w-]{0,64}[A-Za-z0-9]{16})[\w-]{20,}|AIza[\w-]{35}",
    "AWS_ACCESS_KEY_ID": r"A[KS]IA[A-Z0-9]{16}",
    "SLACK_TOKEN": r"xox[abprs]-[\w-]{10,}",
    "WANDB_API_KEY": r"wandb_v1_\w{20,}",
    "JWT": r"eyJ[\w-]{8,500}\.[\w-]{8,}\.[\w-]{8,}",
}
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?=[hgsAxwe])(?:"
    + "|".join(f"(?P<{name}>{shape})" for name, shape in _TOKEN_SHAPES.items())
    + ")"
)
# In Azure's storage addresses, what stands before the @ is the container.
_URL_USER = re.compile(r"""://(?<!abfs://)(?<!abfss://)(?<!wasbs://)([^\s/"']+)@""")
_URL_VARIABLE = "URL_CREDENTIALS"

_VALUE = r"""(?:\\?"(?P<double>[^"]*?)\\?"|'(?P<single>[^']*)'|(?P<bare>(?!-)[^\s"';&|]+))"""
_SCHEME = r"(?:(?:Bearer|Basic|Token|token) +)?"
_NAMED_IN_TEXT = [
    re.compile(rf"(?<![\w.-])(?=(?P<name>{name}){between}{_VALUE})")
    for name, between in [
        (r"--?[A-Za-z][\w.-]*", r"\s+"),  # a flag, in a shell's command
        (r"[\w.-]+", "="),  # that, a variable, or a part of a URL's query
        (r"[\w.-]+", rf"""\\?["']?:\s*{_SCHEME}"""),  # a header, or JSON
    ]
]
_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
_ASSIGNMENT = re.compile(r"([-+]*[\w.-]+)=(.*)", re.DOTALL)
_SHORTEST_IN_TEXT = 3
_SHORTEST_IN_ENVIRONMENT = 6

_SHORTEST_LINE = 16

_noted: dict[str, str] = {}
_hidden_constants: dict[str, str] = {}


@dataclass(frozen=True)
class Secrets:
    """Secret values, and how to mask them.

    Attributes:
        variables: for each value, the name of the variable that stands for it.
        constants: the values that `hidden_constant` has masked, by their masks.

    >>> secrets = Secrets.of(["train.py", "--hf-token", "made-up"], {"DB_PASSWORD": "pa55-word"})
    >>> secrets.mask("Namespace(hf_token='made-up'), pa55-word, https://me:pw@example.org/")
    "Namespace(hf_token='$HF_TOKEN'), $DB_PASSWORD, https://$URL_CREDENTIALS@example.org/"
    """

    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    constants: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, arguments: Sequence[str], environment: Mapping[str, str]) -> "Secrets":
        found: dict[str, str] = {}
        for name, value in environment.items():
            found |= _in_variable(name, value)
        found = {v: name for v, name in found.items() if len(v) >= _SHORTEST_IN_ENVIRONMENT}
        return cls(found | _Masking(arguments).found)

    def __bool__(self) -> bool:
        return bool(self.variables)

    def __or__(self, other: "Secrets") -> "Secrets":
        return Secrets({**self.variables, **other.variables}, {**self.constants, **other.constants})

    def mask(self, text: str) -> str:
        """Without these values, any well-known shape of token, and any URL's user part."""
        text = _URL_USER.sub(lambda found: f"://{_masked_user(found[1])}@", self.mask_values(text))
        return _TOKEN.sub(lambda found: f"${found.lastgroup}", text)

    def mask_values(self, text: str) -> str:
        """Without these values; all else stays."""
        if not self.spellings:
            return text
        return self.pattern.sub(lambda found: f"${self.spellings[found[0]]}", text)

    def mask_within(self, value: Any) -> Any:
        """The same lists and dicts, without these values in their texts."""
        return _with_texts(value, self.mask_values) if self else value

    def reveal_within(self, params: Any) -> Any:
        """Parameters as the objective needs them: with the real value of each hidden constant."""
        return _with_texts(params, lambda text: self.constants.get(text, text))

    def unmistakable(self) -> "Secrets":
        """Those that no text holds by chance."""
        return Secrets({v: name for v, name in self.variables.items() if not _is_ordinary(v)})

    def mask_bytes(self, data: bytes) -> bytes:
        """Give it whole lines: a secret that is cut in two is not found."""
        return self.mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each value as it is, line by line, and as Python, JSON, a URL and a shell write it."""
        return {
            spelling: name
            for value, name in self.variables.items()
            for spelling in (
                value,
                repr(value)[1:-1],
                json.dumps(value)[1:-1],
                quote(value, safe="", errors="surrogateescape"),
                value.replace("'", "'\"'\"'"),
                *(line for line in value.splitlines() if len(line) >= _SHORTEST_LINE),
            )
            if len(value) >= _SHORTEST_IN_TEXT
        }

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """A value that could be part of a word or a number is masked only where it stands alone."""
        return re.compile(
            "|".join(
                rf"(?<![\w$])(?<!\d\.){re.escape(value)}(?!\w|\.\d)"
                if _is_ordinary(value)
                else re.escape(value)
                for value in sorted(self.spellings, key=len, reverse=True)
            )
        )


@lru_cache(maxsize=4096)  # an experiment asks a dozen times for each cell
def _in_variable(name: str, value: str) -> Mapping[str, str]:
    found = {}
    if is_secret(name, value) and not os.path.exists(value):  # noqa: PTH110
        found[value] = name
    for user in _URL_USER.findall(value):
        found |= _url_secrets(user)
    return found


def note_secrets(arguments: Sequence[str]) -> None:
    """Tell `known_secrets` of a command line that may not be the process's own."""
    _noted.update(Secrets.of(arguments, {}).variables)


def hidden_constant(name: str, value: str) -> str:
    """A constant of a space as the run folder may hold it. Only the objective gets a secret one."""
    assignment = f"{name}={value}"
    masked = masked_arguments([assignment])[0].removeprefix(f"{name}=")
    if masked != value:
        note_secrets([assignment])
        _hidden_constants[masked] = value
    return masked


def known_secrets() -> Secrets:
    """Those in this process's environment and arguments, and those that it has been told of."""
    return Secrets.of(sys.argv, os.environ) | Secrets(_noted, _hidden_constants)


def masked_arguments(arguments: Sequence[str]) -> list[str]:
    """A command's arguments, each secret replaced by a variable. Masking twice changes nothing.

    >>> masked_arguments(["--hf-token", "abc", "--max-tokens", "512", "db.password=1234"])
    ['--hf-token', '$HF_TOKEN', '--max-tokens', '512', 'db.password=$DB_PASSWORD']
    """
    elsewhere = Secrets.of(arguments, os.environ).unmistakable()
    masked = _Masking(arguments).masked
    return [each if _FLAG.fullmatch(each) else elsewhere.mask(each) for each in masked]


def masked_command(arguments: Sequence[str]) -> str:
    """As `shlex.join`, but masked, and quoted so that a shell fills the variables in.

    >>> print(masked_command(["train", "--api-key=abc", "--lr", "{lr}"]))
    train --api-key=$API_KEY --lr '{lr}'
    """
    quoted = []
    for argument, masked in zip(arguments, masked_arguments(arguments), strict=True):
        if masked == argument:
            quoted.append(shlex.quote(argument))
        elif re.fullmatch(r"[\w@%+=:,./$-]+", masked):
            quoted.append(masked)
        else:
            quoted.append('"' + re.sub(r'(["\\`]|\$(?![A-Z]))', r"\\\1", masked) + '"')
    return " ".join(quoted)


class _Masking:
    """One pass over a command's arguments: `masked` has them without what is in `found`."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.found: dict[str, str] = {}
        self.masked = [
            self._argument(before, argument)
            for before, argument in zip(["", *arguments], arguments, strict=False)
        ]

    def _argument(self, before: str, argument: str) -> str:
        if _FLAG.fullmatch(before) and not argument.startswith("-") and is_secret(before, argument):
            return self._hidden(before, argument)
        assignment = _ASSIGNMENT.fullmatch(argument)
        is_script = bool(re.fullmatch(r"-[a-z]*c", before))
        if assignment and not is_script and is_secret(assignment[1].lstrip("-"), assignment[2]):
            return f"{assignment[1]}={self._hidden(assignment[1], assignment[2])}"
        for pattern in _NAMED_IN_TEXT:
            argument = self._text(argument, pattern.finditer(argument))
        for user in _URL_USER.findall(argument):
            self.found |= _url_secrets(user)
        self.found |= {token[0]: str(token.lastgroup) for token in _TOKEN.finditer(argument)}
        return Secrets().mask(argument)

    def _text(self, text: str, named_values: Iterable[re.Match[str]]) -> str:
        pieces, done = [], 0
        for named in named_values:
            start, end = named.span(str(named.lastgroup))
            if start < done or not is_secret(named["name"], text[start:end]):
                continue
            is_in_url = text[start:end].startswith("//") or re.search(r"://[^\s/]*$", text[:start])
            if not is_in_url:
                pieces += [text[done:start], self._hidden(named["name"], text[start:end])]
                done = end
        return "".join([*pieces, text[done:]])

    def _hidden(self, name: str, value: str) -> str:
        variable = "_".join(name_words(name)).upper()
        self.found[value] = variable
        return f"${variable}"


def _with_texts(value: Any, changed: Callable[[str], str]) -> Any:
    if type(value) is str:
        return changed(value)
    if type(value) is dict:
        return {key: _with_texts(each, changed) for key, each in value.items()}
    return [_with_texts(each, changed) for each in value] if type(value) is list else value


def _masked_user(user: str) -> str:
    is_filled_in_later = re.fullmatch(r"([^:]*:)?(\$[A-Z_][A-Z0-9_]*|\$?\{\w+\})", user)
    return user if is_filled_in_later else f"${_URL_VARIABLE}"


def _url_secrets(user: str) -> dict[str, str]:
    """The whole, and the password; or a name without one, if it is long enough to be a token."""
    name, _, password = user.partition(":")
    secret = password or ("" if _is_ordinary(name) else name)
    if not secret or _masked_user(user) == user:
        return {}
    return dict.fromkeys([user, secret, unquote(secret)], _URL_VARIABLE)


def _is_ordinary(value: str) -> bool:
    """Whether it may well appear by chance: it is short, a word or a number."""
    return len(value) < 6 or (len(value) < 12 and (value.isalpha() or value.isdecimal()))
