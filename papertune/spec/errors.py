"""The errors that a job and its objective raise on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A mistake in the command, the data or the run folder. Shown as one message, exit status 2."""


class DivergedError(ArithmeticError):
    """Raised by an objective whose numbers cannot be trusted. The trial is marked `diverged`."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, with the likeliest correction."""
    known = list(known)
    close = get_close_matches(name.lower(), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}")
