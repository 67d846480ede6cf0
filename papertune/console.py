"""The terminal, as the runner and the report both write to it."""

import re

from rich.console import Console


def make_console() -> Console:
    """A console that takes no text for markup."""
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def count_of(number: int, noun: str) -> str:
    """The number with its noun.

    >>> count_of(1, "trial"), count_of(2, "trial")
    ('1 trial', '2 trials')
    """
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def printable(text: str) -> str:
    """Without the control characters that could steer a terminal. Line ends stay."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
