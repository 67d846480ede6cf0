"""What an objective receives."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from papertune.spec.params import FIRST_FRESH_SEED

Metrics = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One configuration with one seed.

    An objective is `def objective(trial: Trial) -> Metrics | None`. It returns its metrics, or
    passes them to `report` after each epoch. To test one, make a Trial and call it.

    Attributes:
        params: the configuration.
        seed: the source of all the trial's randomness.
        data: the job's data. Trials share it, and its numpy arrays are read-only.
        device: where to put tensors: "cpu" or "cuda".
        epochs: how many to train for, if the job declares `epochs`.
        checkpoint_dir: a folder of this trial's own, which it creates if it needs it. It
            outlives a crash, and a winner's is kept.
        on_report: receives each epoch's metrics.
        attachments: what `attach` was given.
    """

    params: Mapping[str, Any]
    seed: int = 0
    data: Any = None
    device: str = "cpu"
    epochs: int = 1
    checkpoint_dir: Path = Path("checkpoint")
    on_report: Callable[[int, Metrics], None] = field(default=lambda *_: None, repr=False)
    attachments: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def may_test(self) -> bool:
        """Whether the trial may score test data. No trial of a search may."""
        return self.seed >= FIRST_FRESH_SEED

    @property
    def instance(self) -> int:
        """Which of its configuration's seeds this is, from 0."""
        return self.seed % FIRST_FRESH_SEED

    def report(self, epoch: int, metrics: Metrics) -> None:
        """Record the metrics after an epoch, counted from 1.

        If the objective returns nothing, the trial's metrics are those of its best epoch. If
        ASHA stops the trial, this call does not return. A continued trial may repeat reports.
        """
        self.on_report(epoch, metrics)

    def attach(self, name: str, value: Any) -> None:
        """Keep something that a table or figure needs beyond metrics. It must be JSON."""
        self.attachments[name] = json.loads(json.dumps(value, allow_nan=False))


Objective = Callable[[Trial], Metrics | None]
