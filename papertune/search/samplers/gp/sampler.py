"""The Optuna sampler: a spread of first trials, and then mostly the most promising."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import optuna
import sklearn
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.spatial.distance import cdist
from scipy.stats import norm, qmc, rankdata
from threadpoolctl import ThreadpoolController

from papertune.search.samplers.choice import GP_FEWEST_RESULTS, GP_MOST_RESULTS
from papertune.search.samplers.gp.cube import Array, Cube, near
from papertune.search.samplers.gp.model import Surrogate
from papertune.search.schedulers.adaptive import Ended, expected_finals
from papertune.spec.schedule import Schedule
from papertune.spec.spaces.params import Params
from papertune.spec.spaces.space import Space

_RANDOM_CANDIDATES = 100
_RESULTS_BEFORE_PROBES = 14
_PROBE_EVERY = 3
_CEILING_QUANTILE = 0.6
_PESSIMISM = 0.7
"""Where nothing has been tried, expect a score this many deviations worse than the trials' mean."""


class GaussianProcessSampler(optuna.samplers.BaseSampler):
    """Chooses all of a trial's parameters together, and never an illegal or repeated set.

    Args:
        new_params: gives the first of some configurations that is legal and has not been
            suggested; or, if there is none, a random one that is.
        spread: how many of the first trials cover the space, whatever their results.
    """

    def __init__(
        self,
        space: Space,
        distributions: dict[str, BaseDistribution],
        new_params: Callable[[Iterator[Params]], Params],
        schedule: Schedule | None,
        spread: int,
        seed: int,
    ) -> None:
        self._cube, self._distributions = Cube(space), distributions
        self._new_params, self._schedule, self._seed = new_params, schedule, seed
        self._first_points = _first_points(self._cube, spread, seed)
        self._surrogate = Surrogate(self._cube.features(self._first_points).shape[1])
        self._thread_pools = ThreadpoolController()

    def catch_up(self, study: optuna.Study, given: int) -> None:
        """Repeat the fits of an earlier command, since each begins where the last one ended.

        Args:
            given: how many of the first trials are the job's own, and so needed no fit.
        """
        finished = [
            trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()
        ]
        for number in range(max(given, len(self._first_points)), len(finished)):
            if self._surrogate.needs_fit(number):
                self._learnt(finished[:number], [], study.direction, self._generator(number))

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        generator = self._generator(trial.number)
        others = [each for each in study.get_trials(deepcopy=False) if each.number != trial.number]
        finished = [each for each in others if each.state.is_finished()]
        running = [each for each in others if each.state == TrialState.RUNNING]
        if len(others) < len(self._first_points):
            candidates = self._first_points[len(others)][None]
        elif len(finished) < GP_FEWEST_RESULTS:
            candidates = generator.random((1, self._cube.dimensions))
        else:
            candidates = self._learnt(finished, running, study.direction, generator)
        return dict(self._new_params(map(self._cube.params_at, candidates)))

    def sample_independent(self, *_: Any, **__: Any) -> Any:
        raise AssertionError("sample_relative gives every parameter that applies")

    def _generator(self, trial_number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, trial_number])

    def _learnt(
        self,
        finished: Sequence[FrozenTrial],
        running: Sequence[FrozenTrial],
        direction: StudyDirection,
        generator: np.random.Generator,
    ) -> Array:
        """Candidates from the results so far: now and then probes, and otherwise the model's."""
        sign = 1 if direction == StudyDirection.MINIMIZE else -1
        finals = expected_finals([_as_ended(trial, sign) for trial in finished], self._schedule)
        kept = _worth_keeping(finals)
        points = self._points([finished[place] for place in kept])
        costs = np.array([finals[place] for place in kept])
        scores = _scores(costs)
        turn, phase = divmod(len(finished) + len(running), _PROBE_EVERY)
        if len(finished) >= _RESULTS_BEFORE_PROBES and not phase:
            probes = _probes(points[np.argsort(scores)], turn % self._cube.dimensions, generator)
            nearest = cdist(probes, points).argmin(axis=1)
            safe: Array = probes[np.isfinite(costs[nearest])]  # not where trials go wrong
            if len(safe):
                return safe
        return self._most_promising(points, scores, running, len(finished), generator)

    def _most_promising(
        self,
        points: Array,
        scores: Array,
        running: Sequence[FrozenTrial],
        results: int,
        generator: np.random.Generator,
    ) -> Array:
        """Candidates, best first: random ones, and three rounds of steps from the best so far."""
        features, leaders = self._cube.features, points[np.argsort(scores)[:3]]
        anywhere = generator.random((_RANDOM_CANDIDATES, self._cube.dimensions))
        candidates = np.vstack([anywhere, near(leaders, 200, 0.3, 0.6, generator)])
        with (
            self._thread_pools.limit(limits=1),  # the cores belong to the trials
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            improvement = self._surrogate.improvement(
                features(points), scores, features(self._points(running)), results
            )
            gains = improvement(features(candidates))
            for _ in range(2):
                closer = near(candidates[np.argsort(-gains)[:5]], 100, 0.1, 0.4, generator)
                candidates = np.vstack([candidates, closer])
                gains = np.concatenate([gains, improvement(features(closer))])
        candidates, places = np.unique(candidates, axis=0, return_index=True)
        return candidates[np.argsort(-gains[places])]

    def _points(self, trials: Sequence[FrozenTrial]) -> Array:
        points = [self._cube.point_of(trial.params) for trial in trials]
        return np.array(points).reshape(len(trials), self._cube.dimensions)


def _first_points(cube: Cube, count: int, seed: int) -> Array:
    """The centre, where people put the values that they believe in, and a Latin hypercube."""
    return np.vstack(
        [cube.centre, qmc.LatinHypercube(cube.dimensions, seed=seed).random(count - 1)]
    )


def _probes(best_first: Array, axis: int, generator: np.random.Generator) -> Array:
    """The leader with one axis moved away from the other leaders: this axis first, then the next.

    The model can settle on an axis's end for good, if its first trials sloped that way.
    """
    dimensions = best_first.shape[1]
    probes = np.tile(best_first[0], (dimensions, 1))
    for probe, moved in zip(probes, np.roll(range(dimensions), -axis), strict=True):
        shares = generator.uniform(0.1, 0.9, 6)
        distances = np.abs(shares[:, None] - best_first[:8, moved]).min(axis=1)
        probe[moved] = shares[distances.argmax()]
    return probes


def _as_ended(trial: FrozenTrial, sign: int) -> Ended:
    costs = {float(epoch): sign * value for epoch, value in trial.intermediate_values.items()}
    is_complete = trial.state == TrialState.COMPLETE
    return Ended(costs, sign * trial.values[0] if is_complete else None)


def _worth_keeping(finals: Sequence[float | None]) -> list[int]:
    """The places of the results that say something: if they are too many, the best and the last."""
    known = {place: final for place, final in enumerate(finals) if final is not None}
    best = sorted(known, key=known.__getitem__)[: GP_MOST_RESULTS // 2]
    return list(dict.fromkeys([*best, *reversed(known)]))[:GP_MOST_RESULTS]


def _scores(costs: Array) -> Array:
    """The mean of two views of the costs, in neither of which a wild loss flattens the others.

    Ranks tell bad trials from worse. Costs that are cut off above the median keep the shape of the
    optimum's basin.
    """
    normal_ranks = norm.ppf((rankdata(costs) - 0.5) / len(costs))
    finite = costs[np.isfinite(costs)]
    ceiling = np.quantile(finite, _CEILING_QUANTILE) if len(finite) else 0
    views = _standardised(normal_ranks) + _standardised(np.minimum(costs, ceiling))
    return _standardised(views) - _PESSIMISM


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / (values.std() or 1))
