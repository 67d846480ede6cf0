"""The folder of a Ray Tune experiment, from each trial's result.json.

The experiment's own metric and mode are kept only in pickles, so this job's rank its trials.
"""

import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from papertune.search.earlier.source import Candidate, Source, best_first, flat, heading_of
from papertune.spec.errors import InputError
from papertune.spec.metrics import Metric

_TUNES_OWN = (
    *("timestamp", "training_iteration", "pid", "iterations_since_restore"),
    *("time_this_iter_s", "time_total_s", "time_since_restore"),
)


def trial_folders(path: Path) -> list[Path]:
    """Those of an experiment; or the folder itself, if it is one trial's."""
    files = sorted([*path.glob("result.json"), *path.glob("*/result.json")])
    return [file.parent for file in files if file.with_name("params.json").is_file()]


def read_tune_experiment(path: Path, names: Collection[str], metric: Metric) -> Source:
    """A trial counts with its best report, unless it ended in an error."""
    scored = []
    reported: dict[str, None] = {}
    for folder in trial_folders(path):
        if (folder / "error.txt").exists():
            continue
        reports = _reports(folder / "result.json")
        reported |= dict.fromkeys(name for report in reports for name in report)
        heading = heading_of(metric.name, reported)
        costs = [metric.cost(report[heading]) for report in reports if heading in report]
        if finite := list(filter(math.isfinite, costs)):
            params = _object(folder / "params.json", (folder / "params.json").read_bytes(), 1)
            scored.append((min(finite), Candidate(f"trial {folder.name}", flat(params, names))))
    if reported and not heading_of(metric.name, reported):
        raise InputError(
            f"its trials report {', '.join(reported)}, but not {metric.name}, by which they would "
            "be ranked. Save the configurations to try as a CSV file"
        )
    return Source("Tune experiment", [best_first(scored)])


def _reports(path: Path) -> list[dict[str, float]]:
    """The trainable's own numbers. A last line that has no end was cut short, and is left out."""
    *lines, _ = path.read_bytes().split(b"\n")
    results = (_object(path, line, at) for at, line in enumerate(lines, 1) if line.strip())
    return [
        {
            name: value
            for name, value in flat(result, ["config"]).items()
            if type(value) in (int, float) and name not in _TUNES_OWN
        }
        for result in results
    ]


def _object(path: Path, content: bytes, line: int) -> dict[str, Any]:
    place = f"{path.parent.name}/{path.name}, line {line}"
    try:
        value = json.loads(content)
    except ValueError as error:
        raise InputError(f"{place}: is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise InputError(f"{place}: is not a JSON object")
    return value
