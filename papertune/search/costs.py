"""A trial's curve as the stopping rules see it."""

from collections.abc import Mapping

from papertune.spec.metrics import Metric
from papertune.store.records import Record

Costs = Mapping[float, float]
"""A trial's selecting metric by epoch, lower for better."""


def costs_of(record: Record, metric: Metric) -> dict[float, float]:
    return {point["epoch"]: metric.cost(point[metric.name]) for point in record.curve}
