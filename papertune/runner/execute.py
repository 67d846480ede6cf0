"""Running one objective, and turning whatever it does into a record."""

import math
import operator
import random
import resource
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from papertune.search.queue import Task
from papertune.spec.errors import DivergedError
from papertune.spec.metrics import Metric
from papertune.spec.trial import Metrics, Objective, Trial
from papertune.store.records import Record, Status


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
    on_epoch: Callable[[Record], None],
    epochs: int | None = None,
    device: str = "cpu",
) -> Outcome:
    """Run the trial. An exception fails it; a metric that is not finite marks it diverged.

    Args:
        on_epoch: gets, after each new epoch, the record that the trial has if it is stopped there.
    """
    earlier = task.progress or task.record("stopped_early")
    points = {int(point["epoch"]): point for point in earlier.curve}

    def record(status: Status, metrics: dict[str, float], error: str = "") -> Record:
        return replace(
            task.record(status, error),
            metrics=metrics,
            curve=[points[epoch] for epoch in sorted(points)],
            started=earlier.started or round(started, 3),
            seconds=round(earlier.seconds + time.perf_counter() - clock, 4),
            cpu_seconds=round(earlier.cpu_seconds + time.process_time() - cpu_clock, 4),
            peak_megabytes=max(earlier.peak_megabytes, _peak_memory() // 10**6),
        )

    def best_epoch() -> dict[str, float]:
        best = min(points.values(), key=lambda point: metric.cost(point[metric.name]), default={})
        return {name: value for name, value in best.items() if name != "epoch"}

    def on_report(epoch: int, metrics: Metrics) -> None:
        if (epoch := operator.index(epoch)) < 1:
            raise ValueError(f"epochs are counted from 1, but the objective reported epoch {epoch}")
        is_new = epoch > max(points, default=0)
        points[epoch] = {**_checked(metrics, metric), "epoch": epoch}
        if is_new:
            on_epoch(record("stopped_early", best_epoch()))

    trial = Trial(
        params=dict(task.params),
        seed=task.seed,
        data=data,
        device=device,
        epochs=epochs or 1,
        checkpoint_dir=checkpoint_dir,
        on_report=on_report,
    )
    seed_globals(task.seed)
    _reset_peak_memory()
    started, clock, cpu_clock = time.time(), time.perf_counter(), time.process_time()
    try:
        returned = objective(trial)
        ended = record(
            "completed", _checked(best_epoch() if returned is None else returned, metric)
        )
    except DivergedError as diverged:
        ended = record("diverged", {}, str(diverged))
    except Exception:
        ended = record("failed", {}, traceback.format_exc())
    return Outcome(ended, trial.attachments)


def seed_globals(seed: int) -> None:
    """A reused worker must not carry random state from one trial into the next."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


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


def _reset_peak_memory() -> None:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
