"""A callback that Lightning loads through its entry point, and that writes what a model logs.

Lightning's progress bar shows only some metrics, rounded, and only at the end. This file is copied
to where the swept program finds it, so it imports nothing of papertune and runs on any Python.
"""

from __future__ import annotations

import importlib
import json
import math
import os
from typing import Any

FILE_VARIABLE = "PAPERTUNE_LOGGED"
_PACKAGES = {"Callback": "lightning.pytorch", "OlderCallback": "pytorch_lightning"}


class _Hooks:
    """`callback_metrics` keeps old values. One that has been logged anew is another object."""

    def __init__(self) -> None:
        self._known: dict[str, Any] = {}
        self._epoch = 0
        self._share_done: float | None = None

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self._known = dict(trainer.callback_metrics)

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        self._write(trainer, "training", epoch=self._epoch)  # what the last epoch's end logged
        self._epoch = trainer.current_epoch + 1

    def on_train_batch_end(self, trainer: Any, module: Any, *outputs: Any) -> None:
        batches, index = trainer.num_training_batches, outputs[2]
        self._share_done = (index + 1) / batches if math.isfinite(batches) else None

    def on_train_end(self, trainer: Any, module: Any) -> None:
        self._write(trainer, "training", epoch=self._epoch)

    def on_validation_start(self, trainer: Any, module: Any) -> None:
        self._before_validation = dict(trainer.callback_metrics)

    def on_validation_end(self, trainer: Any, module: Any) -> None:
        if trainer.sanity_checking:
            return
        place: dict[str, float] = {}
        if trainer.state.fn == "fit" and self._share_done is None:
            place = {"epoch": trainer.current_epoch + 1, "step": trainer.global_step}
        elif trainer.state.fn == "fit":
            place = {"epoch": trainer.current_epoch + self._share_done}
        self._write(trainer, "validation", self._before_validation, **place)

    def on_test_end(self, trainer: Any, module: Any) -> None:
        self._write(trainer, "test")

    def _write(
        self, trainer: Any, stage: str, stale: dict[str, Any] | None = None, **place: float
    ) -> None:
        old = self._known if stale is None else stale
        new = {k: v for k, v in trainer.callback_metrics.items() if old.get(k) is not v}
        self._known.update(new)
        values = {name: float(value) for name, value in new.items() if value.numel() == 1}
        if values and trainer.is_global_zero:
            with open(os.environ[FILE_VARIABLE], "a") as file:  # noqa: PTH123
                file.write(json.dumps({"origin": stage, "values": values, **place}) + "\n")


def __getattr__(name: str) -> type:
    """Each package's class is made when it is first needed, which may be by pickle."""
    if name not in _PACKAGES:
        raise AttributeError(name)
    base = importlib.import_module(_PACKAGES[name]).Callback
    made = globals()[name] = type(name, (_Hooks, base), {"__module__": __name__})
    return made
