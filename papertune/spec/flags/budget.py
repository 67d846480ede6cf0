"""`--budget`, in time or in trainings."""

import re
from dataclasses import dataclass

from papertune.spec.errors import InputError
from papertune.spec.flags.durations import seconds_in


@dataclass(frozen=True)
class Budget:
    """What a run may spend over all its commands, the confirmation included. One amount is 0.

    >>> Budget.of("1h30m").seconds, Budget.of("30x").trainings
    (5400.0, 30.0)
    """

    text: str
    seconds: float = 0
    trainings: float = 0

    @classmethod
    def of(cls, given: object) -> "Budget":
        text = str(given).strip().lower().replace("×", "x")
        if (count := re.fullmatch(r"(\d+\.?\d*) ?x", text)) and float(count[1]):
            return cls(text, trainings=float(count[1]))
        try:
            return cls(text, seconds=seconds_in("--budget", text))
        except InputError:
            raise InputError(
                f"--budget {given!r}: expected a time such as 8h or 90m, or a number of full "
                "trainings such as 30x"
            ) from None
