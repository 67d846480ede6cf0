"""The errors that a job and its objective raise on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A mistake in the command, the data or the run folder. Shown as one message, exit status 2.

    Example:
        >>> from papertune import Real, Space
        >>> try:
        ...     Space({"dropout": Real([2], high=1)})
        ... except InputError as error:
        ...     print(error)
        dropout=2 is out of range: it must be at most 1
    """


class DivergedError(ArithmeticError):
    """Raised by an objective whose numbers cannot be trusted. The trial is marked `diverged`.

    Example:
        >>> def check(loss):
        ...     if loss > 1e6:
        ...         raise DivergedError(f"the loss is {loss:g}")
        >>> check(1e9)
        Traceback (most recent call last):
        papertune.spec.errors.DivergedError: the loss is 1e+09
    """


class TrialError(Exception):
    """Fails a trial with a message that needs no traceback. Its last line is the cause.

    Attributes:
        fault: the same for trials that fail alike.
    """

    def __init__(self, message: str, fault: str) -> None:
        super().__init__(message)
        self.fault = fault


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that is not among `known`, with the likeliest correction."""
    known = list(known)
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    return InputError(f"unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}")
