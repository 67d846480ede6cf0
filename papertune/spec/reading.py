"""What passes between the engine and an objective that reads a program's output."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

RSS_UNIT = 1 if sys.platform == "darwin" else 1024
"""Bytes, in a process's `ru_maxrss`."""

Point = dict[str, float]
"""The metrics of one evaluation, with the key "epoch". That is a fraction within an epoch."""


@dataclass(frozen=True)
class Counting:
    """How a program's own numbers become epochs: `scale` × (its number + `offset`).

    Only a whole training shows whether its epoch 0 is the first or comes before training, and
    whether `--epochs` counts its steps. So later trials take this from one that has completed.

    Attributes:
        unit: the number: an epoch, a step, or the place of the evaluation among the others.
        copies: how often each evaluation is printed, where nothing else tells copies apart.
    """

    unit: Literal["epoch", "step", "evaluation"]
    scale: float = 1
    offset: int = 0
    copies: int = 1


@dataclass(frozen=True, kw_only=True)
class Reading:
    """All that a program's whole output says. The attributes follow those of a record."""

    metrics: dict[str, float]
    curve: list[Point] = field(default_factory=list)
    best_epoch: float | None = None
    checkpoint_epoch: float | None = None
    other_epochs: dict[str, float] = field(default_factory=dict)
    read_from: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    counting: Counting | None = None


@dataclass(kw_only=True)
class ProgramChannel:
    """One trial's. The engine gives the first three attributes, and the objective fills the rest.

    Attributes:
        transcript: where to keep the output, so that it can be read again.
        counting: that of a trial that has completed.
        warn: tells the user at once that the output has two readings.
        read_as: stands for the names and patterns that the output is read with.
        read_from: the line or tag of each metric, so far.
        reading: once the program has ended.
        cpu_seconds: of the program and its children.
        peak_bytes: their greatest resident memory.
        last_output: the end of what it printed, if it failed.
    """

    transcript: Path | None = None
    counting: Counting | None = None
    warn: Callable[[str], None] = lambda _: None
    read_as: str = ""
    read_from: dict[str, str] = field(default_factory=dict)
    reading: Reading | None = None
    cpu_seconds: float = 0
    peak_bytes: int = 0
    last_output: str = ""


def whole_if_it_is(epoch: float) -> float:
    """An epoch as it is shown.

    >>> whole_if_it_is(2.0), whole_if_it_is(2 / 3)
    (2, 0.6667)
    """
    return int(epoch) if epoch == int(epoch) else round(epoch, 4)
