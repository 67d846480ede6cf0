"""Running one objective, and turning whatever it does into a record."""

import math
import random
import resource
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from papertune.errors import DivergedError
from papertune.metrics import Metric
from papertune.runner.agenda import Task
from papertune.store.records import Record, Status
from papertune.trial import Metrics, Objective, Trial


@dataclass(frozen=True)
class Outcome:
    """A finished trial."""

    record: Record
    attachments: Mapping[str, Any]


def execute(
    objective: Objective,
    task: Task,
    metric: Metric,
    *,
    data: Any,
    checkpoint_dir: Path,
    on_epoch: Callable[[dict[str, float]], None],
) -> Outcome:
    """Run the trial. An exception fails it; a metric that is not finite marks it diverged."""
    curve: list[dict[str, float]] = []

    def on_report(epoch: int, metrics: Metrics) -> None:
        curve.append({**_checked(metrics, metric), "epoch": epoch})
        on_epoch(curve[-1])

    trial = Trial(
        params=dict(task.params),
        seed=task.seed,
        data=data,
        checkpoint_dir=checkpoint_dir,
        on_report=on_report,
    )
    _seed_globals(task.seed)
    _reset_peak_memory()
    started, clock, cpu_clock = time.time(), time.perf_counter(), time.process_time()
    status: Status = "completed"
    metrics, error = {}, ""
    try:
        returned = objective(trial)
        metrics = _checked(best_epoch(curve, metric) if returned is None else returned, metric)
    except DivergedError as diverged:
        status, error = "diverged", str(diverged)
    except Exception:
        status, error = "failed", traceback.format_exc()
    record = Record(
        trial_id=task.id,
        stage=task.stage,
        status=status,
        seed=task.seed,
        params=dict(task.params),
        metrics=metrics,
        curve=curve,
        started=round(started, 3),
        seconds=round(time.perf_counter() - clock, 4),
        cpu_seconds=round(time.process_time() - cpu_clock, 4),
        peak_megabytes=_peak_memory() // 10**6,
        error=error,
    )
    return Outcome(record, trial.attachments)


def best_epoch(curve: list[dict[str, float]], metric: Metric) -> dict[str, float]:
    """The metrics of the first epoch with the best score; none for an empty curve."""
    best = min(curve, key=lambda point: metric.cost(point[metric.name]), default={})
    return {name: value for name, value in best.items() if name != "epoch"}


def _checked(metrics: Metrics, selecting: Metric) -> dict[str, float]:
    if not isinstance(metrics, Mapping):
        raise TypeError(f"an objective gives a dict of metrics, not {metrics!r}")
    if selecting.name not in metrics:
        given = ", ".join(map(str, metrics)) or "none"
        raise ValueError(f"the objective gave no metric {selecting.name!r}; it gave {given}")
    numbers = {str(name): float(value) for name, value in metrics.items()}
    for name, value in numbers.items():
        if not math.isfinite(value):
            raise DivergedError(f"{name} is {value}")
    return numbers


def _seed_globals(seed: int) -> None:
    """A reused worker must not carry random state from one trial into the next."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _reset_peak_memory() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
