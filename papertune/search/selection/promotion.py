"""Training on what was stopped, once the trials that it lost to are out of the running.

That happens when `--set` narrows the space, or when the better trials later diverge or fail. In
any other search the best trial at each rung went on, so nothing is promoted.
"""

import math
from collections.abc import Sequence

from papertune.search.configuration import Configuration
from papertune.search.costs import costs_of
from papertune.search.schedulers.asha import REDUCTION
from papertune.spec.metrics import Metric
from papertune.spec.scheduler import best_until


def to_promote(configs: Sequence[Configuration], metric: Metric) -> list[Configuration]:
    """At the latest rung that has any: those in its top third that beat all that went further."""
    stopped = [config for config in configs if config.status == "stopped_early"]
    has_winner = any(config.status == "completed" for config in configs)
    rivals = configs if has_winner else stopped
    for epoch in sorted({_epochs(config) for config in stopped}, reverse=True):
        arrived = [config for config in rivals if _epochs(config) >= epoch]
        arrived.sort(key=lambda config: _cost(config, metric, epoch))
        went_on = [c for c in arrived if c.status != "stopped_early" or _epochs(c) > epoch]
        to_beat = _cost(went_on[0], metric, epoch) if went_on else math.inf
        top = arrived[: math.ceil(len(arrived) / REDUCTION)]
        if promoted := [config for config in top if _cost(config, metric, epoch) < to_beat]:
            return promoted
    return []


def _epochs(config: Configuration) -> int:
    return config.finished[0].epochs


def _cost(config: Configuration, metric: Metric, epoch: int) -> float:
    return best_until(costs_of(config.finished[0], metric), epoch)
