"""The scores of single examples, which an objective may attach for a bootstrap."""

from contextlib import suppress
from typing import Any

import numpy as np

from papertune.report.snapshot import Snapshot
from papertune.report.wording import show_interval
from papertune.search.configuration import Configuration
from papertune.spec.metrics import Metric
from papertune.stats.bootstrap import ExampleScores, difference_over, score_over, scores_from
from papertune.stats.intervals import Estimate

ATTACHMENT = "example_scores"
INTERVAL_HEADING = "95% over examples"
INTERVAL_NOTE = (
    "Over examples: a bootstrap interval for the score on other data like this, with these seeds."
)

_ROUNDING = 1e-3  # by which an objective may have rounded its metric


def example_scores(
    snapshot: Snapshot, config: Configuration | None, metric: Metric
) -> ExampleScores | None:
    """What every seed attached for this metric. What cannot be used is among the `problems`."""
    if not config or not config.stat(metric.name):
        return None
    attached = [snapshot.folder.attachment(r.trial_id, ATTACHMENT) for r in config.finished]
    if all(each is None for each in attached):
        return None
    try:
        return _checked(attached, config, metric)
    except ValueError as error:
        snapshot.problems[ATTACHMENT] = f"The attachment {ATTACHMENT!r} is not used: {error}."
        return None


def interval_over_examples(snapshot: Snapshot, config: Configuration | None, metric: Metric) -> str:
    """As a table prints it; empty if there is none."""
    examples = example_scores(snapshot, config, metric)
    interval = None if examples is None else score_over(examples).interval
    return show_interval(interval, metric) if interval else ""


def gap_over_examples(first: ExampleScores | None, second: ExampleScores | None) -> Estimate | None:
    """None unless both have examples, and as many."""
    if first is None or second is None or len(first) != len(second):
        return None
    return difference_over(first, second)


def _checked(attached: list[Any], config: Configuration, metric: Metric) -> ExampleScores | None:
    if not all(isinstance(each, dict) for each in attached):
        raise ValueError("on every seed, it must be a dict from a metric's name to a list")
    for name in attached[0]:
        if name not in config.finished[0].metrics:
            raise ValueError(f"the trial gave no metric called {name!r}")
    if not any(metric.name in each for each in attached):
        return None
    seeds = [_as_pairs(each.get(metric.name), metric) for each in attached]
    if len({len(pairs) for pairs in seeds}) > 1:
        raise ValueError(f"the trials have different numbers of examples for {metric.name}")
    examples = np.stack(seeds, axis=1)
    for record, score in zip(config.finished, scores_from(examples.sum(axis=0)), strict=True):
        given = record.metrics[metric.name]
        if abs(score - given) > _ROUNDING * max(1, abs(given)):
            raise ValueError(
                f"its examples give {metric.name} = {score:.4g}, but trial {record.trial_id} "
                f"gave {given:.4g}"
            )
    return examples


def _as_pairs(listed: Any, metric: Metric) -> ExampleScores:
    with suppress(TypeError, ValueError):
        pairs = np.array(listed, float)
        if pairs.ndim == 1:
            pairs = np.stack([pairs, np.ones_like(pairs)], axis=1)
        if pairs.shape[1:] == (2,) and len(pairs) and np.isfinite(pairs).all():
            return pairs
    raise ValueError(
        f"{metric.name} needs a list with a finite number, or a pair of them, for each example"
    )
