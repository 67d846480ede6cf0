"""sharing.json: what `--gpus-per-trial auto` has measured, and what it concludes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from papertune.spec.spaces.params import StoredParams
from papertune.store.files import read_lines, write_whole

Limit = Literal["pace", "memory", "cpus", "concurrency", "ceiling", "untried"]
"""Why no more trials share a card."""


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """A part of one trial's time: some epochs in about the same company, or all but its epochs.

    Attributes:
        cell: in an experiment, where a method's cells are measured together; else empty.
        epochs: 0 for the rest, which is from its start to its first report, and after its last.
        company: the mean number of trials on its card meanwhile, itself included.
        is_cold: it is the rest of a worker's first trial, which also loads libraries and data.
    """

    cell: str = ""
    trial_id: str
    params: StoredParams
    epochs: float
    seconds: float
    company: float
    is_cold: bool = False


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The best number of trials on a card, of those that were tried.

    Attributes:
        gain: their trials an hour, in those of one trial a card.
        interval: holds that with a chance of 95%.
    """

    on_a_card: int
    gain: float
    interval: tuple[float, float]
    limit: Limit


@dataclass(frozen=True, kw_only=True)
class Packing:
    """A later command on the same `hardware` goes on from these measurements.

    Attributes:
        needs: by trial, the part of a card's memory that it took.
    """

    hardware: str
    verdict: Verdict
    stretches: Sequence[Stretch]
    needs: Mapping[str, float]


_PACKING = TypeAdapter(Packing)


def read_packing(path: Path) -> Packing | None:
    complaint = "not a measure of sharing ({}). Delete the file to have it measured again"
    return next(iter(read_lines(path, _PACKING, complaint)), None)


def write_packing(path: Path, packing: Packing) -> None:
    write_whole(path, _PACKING.dump_json(packing) + b"\n")
