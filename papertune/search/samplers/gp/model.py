"""A Gaussian process, fitted afresh to the results that it is given.

With x a row of features, y its score (lower is better), and r = |(x - x') / lengths|,

    cov(y, y') = variance * (1 + sqrt(5) r + 5 r**2 / 3) * exp(-sqrt(5) r),
    var(noise) = noise + forecast_noise * doubt,

where a result's doubt runs from 0, if it was measured, to 1, if it is all forecast. scikit-learn's
regressor can fit neither a prior nor such a noise, and is too slow to fit for every suggestion.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist, squareform

from papertune.search.samplers.gp.cube import Array

# Each is the median of a log-normal prior, and its deviation in the logarithm. Lengths that span
# the cube make the model follow a trend to a range's end, where a few trials can show no more.
# With a greater noise it would try the leader's place again and again, to average that away.
_VARIANCE = (1.0, 0.7)
_NOISE = (0.002, 1.0)
_FORECAST_NOISE = (0.1, 1.0)
_LENGTH = (1.5, 0.55)
_FARTHEST = 4
"""From a prior's median, in its deviations."""

_LEAST_NOISE = 1e-4
_STEPS = 8


@dataclass(frozen=True)
class Kernel:
    variance: float
    noise: float
    forecast_noise: float
    lengths: Array

    @classmethod
    def most_probable(cls, features: Array, scores: Array, doubts: Array) -> "Kernel":
        """A few steps from the priors' medians, so that no fit depends on an earlier one."""
        priors = [_VARIANCE, _NOISE, _FORECAST_NOISE, *[_LENGTH] * features.shape[1]]
        medians, deviations = np.array(priors).T

        def at(z: Array) -> Kernel:
            variance, noise, forecast_noise, *lengths = medians * np.exp(deviations * z)
            return cls(variance, noise, forecast_noise, np.array(lengths))

        def with_prior(z: Array) -> tuple[float, Array]:
            value, gradient = at(z).unlikelihood(features, scores, doubts)
            return value + float(z @ z) / 2, gradient * deviations + z

        bounds = [(-_FARTHEST, _FARTHEST)] * len(priors)
        limits = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-3}
        return at(minimize(with_prior, 0 * medians, jac=True, bounds=bounds, options=limits).x)

    def between(self, some: Array, others: Array) -> Array:
        return self.variance * _matern(cdist(some / self.lengths, others / self.lengths))[0]

    def noises(self, doubts: Array) -> Array:
        return _LEAST_NOISE + self.noise + self.forecast_noise * doubts

    def unlikelihood(self, features: Array, scores: Array, doubts: Array) -> tuple[float, Array]:
        """The negative log likelihood, less a constant; and its gradient in the fields' logs."""
        scaled = features / self.lengths
        shape, slope = _matern(squareform(pdist(scaled)))
        factor = cho_factor(self.variance * shape + np.diag(self.noises(doubts)))
        inverse = cho_solve(factor, np.eye(len(scores)))
        weights = inverse @ scores
        by_covariance = (inverse - np.outer(weights, weights)) / 2
        by_distance = self.variance * by_covariance * slope
        gradient = [
            self.variance * np.sum(by_covariance * shape),
            self.noise * np.trace(by_covariance),
            self.forecast_noise * np.diag(by_covariance) @ doubts,
            *2 * (by_distance.sum(axis=1) @ scaled**2 - np.sum(scaled * (by_distance @ scaled), 0)),
        ]
        return scores @ weights / 2 + np.log(np.diag(factor[0])).sum(), np.array(gradient)


class Posterior:
    """What the kernel makes of some results. `features` is (results, features)."""

    def __init__(self, kernel: Kernel, features: Array, scores: Array, doubts: Array) -> None:
        self.features = features
        self._kernel, self._scores, self._doubts = kernel, scores, doubts
        covariance = kernel.between(features, features) + np.diag(kernel.noises(doubts))
        root = np.linalg.cholesky(covariance)
        self._whitening = solve_triangular(root, np.eye(len(scores)), lower=True)
        self._whitened_scores = self._whitening @ scores

    def predict(self, features: Array) -> tuple[Array, Array]:
        """The mean and the deviation of each row's score, without its noise."""
        whitened = self._kernel.between(features, self.features) @ self._whitening.T
        variances = self._kernel.variance - np.sum(whitened**2, axis=1)
        return whitened @ self._whitened_scores, np.sqrt(np.maximum(variances, 1e-9))

    def misses(self) -> Array:
        """How far each result lies from what all the others predict for it."""
        precisions = np.sum(self._whitening**2, axis=0)
        return np.asarray(self._whitening.T @ self._whitened_scores / precisions)

    def believing(self, running: Array) -> "Posterior":
        """As if these had scored what is predicted, so that nothing is left to learn near them."""
        return Posterior(
            self._kernel,
            np.vstack([self.features, running]),
            np.concatenate([self._scores, self.predict(running)[0]]),
            np.concatenate([self._doubts, np.zeros(len(running))]),
        )


def _matern(distances: Array) -> tuple[Array, Array]:
    """The correlation, and -2 times its derivative by the squared distance."""
    reach = np.sqrt(5) * distances
    decay = np.exp(-reach)
    return (1 + reach + reach**2 / 3) * decay, 5 / 3 * (1 + reach) * decay
