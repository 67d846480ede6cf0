"""The Gaussian process, and how much it expects a point to improve on the best so far."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from papertune.search.samplers.gp.cube import Array

# Each is the median of a log-normal prior, and its deviation in the logarithm. Lengths that span
# the cube make the model follow a trend to a range's end, where a few trials can show no more.
_VARIANCE = (1.0, 0.7)
_LENGTH = (1.1, 0.55)
_NOISE = (0.05, 1.0)
_STEPS = 8
_GROWTH_BETWEEN_FITS = 1.1


class Surrogate:
    """A Matérn 5/2 kernel with a length for each feature, over scores whose deviation is 1."""

    def __init__(self, features: int) -> None:
        shape = Matern(np.full(features, _LENGTH[0]), (0.02, 50), nu=2.5)
        noise = WhiteKernel(_NOISE[0], (1e-3, 3))
        self._kernel = ConstantKernel(_VARIANCE[0], (0.02, 50)) * shape + noise
        self._prior_mean = self._kernel.theta
        self._prior_deviation = np.array([_VARIANCE[1], *[_LENGTH[1]] * features, _NOISE[1]])
        self._results_at_fit = 0

    def needs_fit(self, results: int) -> bool:
        return results >= _GROWTH_BETWEEN_FITS * self._results_at_fit

    def improvement(
        self, features: Array, scores: Array, running: Array, results: int
    ) -> Callable[[Array], Array]:
        """The expected improvement as a function of features. Lower scores are better.

        Args:
            running: the features of trials under way. Each is taken to score what is predicted
                for it, so that another worker is sent elsewhere.
            results: how many the search has. The kernel is fitted again as they grow.
        """
        if self.needs_fit(results):
            fitting = GaussianProcessRegressor(self._kernel, optimizer=self._most_probable)
            self._kernel, self._results_at_fit = fitting.fit(features, scores).kernel_, results
        model = GaussianProcessRegressor(
            self._kernel.k1, alpha=self._kernel.k2.noise_level, optimizer=None
        )
        model.fit(features, scores)
        if len(running):
            believed = model.predict(running)
            model.fit(np.vstack([features, running]), np.concatenate([scores, believed]))
        best = model.predict(model.X_train_).min()

        def expected(candidates: Array) -> Array:
            mean, deviation = model.predict(candidates, return_std=True)
            z = (best - mean) / np.maximum(deviation, 1e-9)
            return np.asarray(deviation * (z * norm.cdf(z) + norm.pdf(z)))

        return expected

    def _most_probable(
        self, unlikelihood: Callable[[Array], tuple[float, Array]], start: Array, bounds: Any
    ) -> tuple[Array, float]:
        """A few steps from the last fit. scikit-learn's own optimiser has no prior."""

        def with_prior(theta: Array) -> tuple[float, Array]:
            value, gradient = unlikelihood(theta)
            z = (theta - self._prior_mean) / self._prior_deviation
            return value + z @ z / 2, gradient + z / self._prior_deviation

        limits = {"maxiter": _STEPS, "maxfun": _STEPS + 2}
        found = minimize(with_prior, start, jac=True, bounds=bounds, options=limits)
        return found.x, found.fun
