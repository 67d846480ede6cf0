"""Which of Optuna's samplers proposes when. Importing this loads neither of them."""

import math

from papertune.spec.spaces.axes import span_of
from papertune.spec.spaces.space import Space
from papertune.store.manifest import Manifest

SAMPLERS = ("auto", "gp", "tpe")

TPE_RANDOM_START = 10
"""TPE draws at random until this many of a group's configurations have a result."""

GP_FEWEST_RESULTS = 3
GP_MOST_RESULTS = 200
"""The Gaussian process is fitted to no more, since its cost grows with their cube."""

_GP_MOST_FEATURES = 30


def gp_results(manifest: Manifest) -> float:
    """The Gaussian process proposes until a group has so many results, and TPE from then on."""
    if manifest.sampler == "gp":
        return math.inf
    suits_gp = not manifest.pareto and _features(manifest.space) <= _GP_MOST_FEATURES
    return GP_MOST_RESULTS if manifest.sampler == "auto" and suits_gp else 0


def first_spread(trials: int) -> int:
    """How many trials cover the space before the Gaussian process takes over.

    >>> [first_spread(trials) for trials in (5, 10, 20, 100)]
    [3, 4, 5, 5]
    """
    return min(5, max(GP_FEWEST_RESULTS, math.ceil(0.4 * trials)))


def _features(space: Space) -> int:
    """One for each axis that is searched; for a choice among texts, one for each text."""
    axes = [axis for name, axis in space.axes.items() if name not in space.group_by]
    texts = [0 if span_of(a) else sum(isinstance(v, str) for v in a.values) for a in axes]
    return sum(max(1, count) for axis, count in zip(axes, texts, strict=True) if axis.values[1:])
