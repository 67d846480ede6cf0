"""What a program gives out, in the order that it arrived. Times are in seconds since 1970."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, slots=True)
class Printed:
    """A line. `is_bar` marks a state of a progress bar."""

    text: str
    is_bar: bool = False
    time: float = 0
    kind: Literal["printed"] = "printed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Logged:
    """Scalars by name, from a trainer's callback or from TensorBoard's events.

    Attributes:
        origin: the trainer's stage, or the folder of the events.
        epoch: as a number of epochs trained; only a callback knows it.
    """

    kind: Literal["callback", "events"]
    values: dict[str, float] = field(default_factory=dict)
    origin: str = ""
    epoch: float | None = None
    step: int | None = None
    time: float = 0


@dataclass(frozen=True, slots=True)
class Resumed:
    """The program starts again, with what its earlier attempt left in {out}."""

    kind: Literal["resumed"] = "resumed"


@dataclass(frozen=True, slots=True)
class Ended:
    """The program has exited with status 0. It last wrote to {out} at `saved_at`."""

    saved_at: float | None = None
    kind: Literal["ended"] = "ended"


Entry = Printed | Logged | Resumed | Ended
