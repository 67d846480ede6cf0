"""The Optuna sampler: a spread of first trials, and then the most promising, among cheap draws."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.spatial.distance import cdist
from scipy.stats import qmc
from threadpoolctl import ThreadpoolController

from papertune.search.samplers.choice import GP_FEWEST_RESULTS, GP_MOST_RESULTS, first_spread
from papertune.search.samplers.gp.acquisition import most_promising, unexplained
from papertune.search.samplers.gp.cube import Array, Cube
from papertune.search.samplers.gp.model import Kernel, Posterior
from papertune.search.samplers.gp.scores import Ended, final_costs, scores_differ, scores_of
from papertune.spec.spaces.params import Params
from papertune.spec.spaces.space import Space
from papertune.store.manifest import Manifest

_LAST_TRIALS = 20
"""So many at a search's end are all the model's, since there trials are scarcer than epochs."""

_ERROR_WITHOUT_DRAWS = 0.25
_ERROR_WITH_MOST_DRAWS = 0.7
_MOST_DRAWS = 0.8


class GaussianProcessSampler(optuna.samplers.BaseSampler):
    """Chooses all of a trial's parameters together, and never an illegal or repeated set.

    It keeps nothing between suggestions: each follows from the seed and the study's trials.

    Args:
        new_params: gives the first of some configurations that is legal and has not been
            suggested; or, if there is none, a random one that is.
    """

    def __init__(
        self,
        space: Space,
        distributions: dict[str, BaseDistribution],
        new_params: Callable[[Iterator[Params]], Params],
        manifest: Manifest,
    ) -> None:
        self._cube, self._distributions = Cube(space), distributions
        self._new_params, self._manifest = new_params, manifest
        spread = first_spread(manifest.trials)
        self._first_points = _first_points(self._cube, spread, manifest.search_seed)
        self._thread_pools = ThreadpoolController()

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._distributions

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        generator = np.random.default_rng([self._manifest.search_seed, trial.number])
        others = [each for each in study.get_trials(deepcopy=False) if each.number != trial.number]
        finished = [each for each in others if each.state.is_finished()]
        running = [each for each in others if each.state == TrialState.RUNNING]
        sign = 1 if study.direction == StudyDirection.MINIMIZE else -1
        ended = [_as_ended(each, sign, self._manifest.epochs) for each in finished]
        if len(others) < len(self._first_points):
            candidates = self._first_points[len(others)][None]
        elif len(finished) < GP_FEWEST_RESULTS or not scores_differ(ended):
            candidates = self._apart_from(others, generator)
        else:
            with self._thread_pools.limit(limits=1):  # the cores belong to the trials
                candidates = self._learnt(finished, ended, running, generator)
        if self._manifest.started_from:  # they may mislead, so the centre still gets its turn
            candidates = np.vstack([self._cube.centre, candidates])
        return dict(self._new_params(map(self._cube.params_at, candidates)))

    def sample_independent(self, *_: Any, **__: Any) -> Any:
        raise AssertionError("sample_relative gives every parameter that applies")

    def _apart_from(self, trials: Sequence[FrozenTrial], generator: np.random.Generator) -> Array:
        """A few random points, the loneliest first. Of many, that would always be a corner."""
        points, features = generator.random((10, self._cube.dimensions)), self._cube.features
        room = cdist(features(points), features(self._points(trials))).min(axis=1)
        return points[np.argsort(-room)]

    def _learnt(
        self,
        finished: Sequence[FrozenTrial],
        ended: Sequence[Ended],
        running: Sequence[FrozenTrial],
        generator: np.random.Generator,
    ) -> Array:
        """Candidates from the results so far, best first."""
        costs = final_costs(ended)
        kept = _worth_keeping(costs)
        points = self._points([finished[at] for at in kept])
        features, scores = self._cube.features(points), scores_of(costs[kept])
        doubts = np.array([ended[at].doubt for at in kept])
        model = Posterior(Kernel.most_probable(features, scores, doubts), features, scores, doubts)

        to_come = self._manifest.trials - len(finished) - len(running)
        draws_are_cheap = to_come > _LAST_TRIALS and any(each.was_stopped for each in ended)
        if draws_are_cheap and generator.random() < _share_of_draws(unexplained(model)):
            return generator.random((1, self._cube.dimensions))
        leaders = points[np.argsort(scores)[:3]]
        return most_promising(model, self._cube, leaders, self._points(running), generator)

    def _points(self, trials: Sequence[FrozenTrial]) -> Array:
        return self._cube.points_of([trial.params for trial in trials])


def _first_points(cube: Cube, count: int, seed: int) -> Array:
    """The centre, where people put the values that they believe in, and a Latin hypercube."""
    spread = qmc.LatinHypercube(cube.dimensions, seed=seed).random(count - 1)
    return np.vstack([cube.centre, spread])


def _share_of_draws(error: float) -> float:
    """Most random trials are stopped soon, so four cost what one of the model's does.

    They are the better buy while the model explains little.
    """
    errors = [_ERROR_WITHOUT_DRAWS, _ERROR_WITH_MOST_DRAWS]
    return float(np.interp(error, errors, [0, _MOST_DRAWS]))


def _as_ended(trial: FrozenTrial, sign: int, epochs: int) -> Ended:
    curve = trial.intermediate_values
    costs = sign * np.fromiter(curve.values(), float)
    final = sign * trial.values[0] if trial.state == TrialState.COMPLETE else None
    return Ended(np.fromiter(curve, float) / epochs, np.minimum.accumulate(costs), final)


def _worth_keeping(costs: Array) -> list[int]:
    """The places of the results to model: if they are too many, the best and the last."""
    best = np.argsort(costs, kind="stable")[: GP_MOST_RESULTS // 2].tolist()
    return list(dict.fromkeys([*best, *reversed(range(len(costs)))]))[:GP_MOST_RESULTS]
