"""Lengths of time, as flags give them."""

import math

import durationpy

from papertune.spec.errors import InputError


def seconds_in(flag: str, time: str | None) -> float:
    """The seconds in a flag's time. No time means no limit.

    >>> seconds_in("--time-budget", "1h30m")
    5400.0
    """
    if time is None:
        return math.inf
    refusal = InputError(f"{flag} {time!r}: expected a time such as 2h, 90m, 1h30m or 45s")
    try:
        seconds = durationpy.from_str(str(time).lower().replace(" ", "")).total_seconds()
    except durationpy.DurationError:
        raise refusal from None
    if seconds <= 0:
        raise refusal
    return seconds
