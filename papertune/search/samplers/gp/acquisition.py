"""Where the model would try next.

Expected improvement alone keeps returning to the leader, above all at the ends of ranges, where
steps that would leave the cube coincide. A gain there is likely but tiny, and costs a whole
training, since no rule stops a trial that ties with the leader. So a gain counts only beyond a
margin, and a candidate must keep its distance from the trials so far. Both shrink as the model
proves to predict well, so that a smooth optimum is still found closely.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import norm

from papertune.search.samplers.gp.cube import Array, Cube, near
from papertune.search.samplers.gp.model import Posterior

_DISTANCE_PER_ERROR = 1.5
_STEEPNESS = 8
"""The power by which a candidate's worth falls when it is too close."""

_BEYOND_THE_ENDS = 0.2
_CLIMB = ((0.8, 0.25), (0.5, 0.25), (0.25, 0.3), (0.1, 0.4))
"""Each round's step, and the share of the axes that it moves."""


def unexplained(model: Posterior) -> float:
    """The share of the scores' variance that the model misses when each is left out in turn."""
    return min(1.0, float(np.mean(model.misses() ** 2)))


def most_promising(
    model: Posterior, cube: Cube, leaders: Array, running: Array, generator: np.random.Generator
) -> Array:
    """Points, best first: random ones, some near the leaders, and rounds of steps from the best."""
    worth = _worth(model, cube, running, generator)
    anywhere = generator.uniform(-_BEYOND_THE_ENDS, 1 + _BEYOND_THE_ENDS, (150, cube.dimensions))
    candidates = np.vstack([np.clip(anywhere, 0, 1), near(leaders, 100, 0.3, 0.6, generator)])
    worths = worth(candidates)
    for step, share_moved in _CLIMB:
        moved = near(candidates[np.argsort(-worths)[:5]], 70, step, share_moved, generator)
        candidates, worths = np.vstack([candidates, moved]), np.concatenate([worths, worth(moved)])
    return candidates[np.argsort(-worths)]


def _worth(
    model: Posterior, cube: Cube, running: Array, generator: np.random.Generator
) -> Callable[[Array], Array]:
    """Of points. Trials under way count as tried, and are given the widest berth."""
    error, ended, under_way = unexplained(model), model.features, cube.features(running)
    at_random = cube.features(generator.random((60, cube.dimensions)))
    if len(running):
        model = model.believing(under_way)
    spacing = max(1e-9, float(np.median(cdist(at_random, model.features).min(axis=1))))
    berth = max(1e-9, spacing * min(1, _DISTANCE_PER_ERROR * error))
    to_beat = model.predict(model.features)[0].min() - error

    def worth(points: Array) -> Array:
        features = cube.features(points)
        mean, deviation = model.predict(features)
        z = (to_beat - mean) / deviation
        improvement = deviation * (z * norm.cdf(z) + norm.pdf(z))
        room = np.minimum(
            cdist(features, ended).min(axis=1) / berth,
            cdist(features, under_way).min(axis=1, initial=spacing) / spacing,
        )
        return np.asarray(improvement * room**_STEEPNESS)

    return worth
