"""A trial that has yet to run."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from papertune.spec.reading import Counting
from papertune.spec.seeds import Slot
from papertune.spec.spaces.params import Params, trial_id
from papertune.store.records import Record, Stage, Status

Purpose = Literal["search", "promote", "finalist", "confirm", "evaluate", "retrain"]
"""Why a trial runs.

search: to be ranked. Only these may be stopped early.
promote: it was stopped earlier, and now it trains to the end.
finalist: a leader, on a further validation seed.
confirm: a winner, on a fresh seed.
evaluate: a setting that the job declares.
retrain: a winner whose checkpoint is gone. It has its record, and runs only for its model.
"""


@dataclass(frozen=True)
class Task:
    """One configuration with one seed, on one fold if there are folds.

    Attributes:
        progress: its record so far, if it was interrupted or paused, and left a checkpoint.
        checkpoint_dir: where its checkpoint belongs.
        log: where what it prints belongs; None leaves that on the terminal.
        transcript: where a program's output is kept in the form that can be read again.
        journal: where what it reads is noted as it goes; None if it is not watched.
        counting: that of a program's trial that has completed.
        has_relatives: as for a `Trial`.
        gpus: its share of a card, to which its memory is held.
        reserved_gpus: what Ray sets aside for its worker.
    """

    params: Params
    slot: Slot
    stage: Stage
    purpose: Purpose = "search"
    epochs: int = 1
    folds: int = 0
    progress: Record | None = None
    checkpoint_dir: Path = Path("checkpoint")
    log: Path | None = None
    transcript: Path | None = None
    journal: Path | None = None
    counting: Counting | None = None
    has_relatives: bool = False
    gpus: float = 0
    reserved_gpus: float = 0

    @cached_property
    def id(self) -> str:
        return trial_id(self.params, *self.slot)

    @property
    def seed(self) -> int:
        return self.slot.seed

    def record(self, status: Status, error: str = "", fault: str = "") -> Record:
        """A record with nothing measured."""
        return Record(
            trial_id=self.id,
            stage=self.stage,
            status=status,
            seed=self.seed,
            fold=self.slot.fold,
            params=dict(self.params),
            error=error,
            fault=fault,
        )
