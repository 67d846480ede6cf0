"""A leaky tanh reservoir without bias or feedback.

    x(t) = (1 − a) x(t−1) + a tanh(W x(t−1) + W_in u(t)),    x(0) = 0

x is the state (units,), u the input (inputs,), a the leak rate, W the recurrent weights
(units, units) and W_in the input weights (units, inputs).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigs

from models.arrays import Floats
from models.esn.memory import recycled
from models.esn.prefix_tree import PrefixTree

RECURRENT_WEIGHTS_PER_UNIT = 10
INPUT_WEIGHTS_PER_UNIT = 2
_NODES_AT_ONCE = 64  # few enough for a block of states to stay in the processor's cache


@dataclass(frozen=True)
class Reservoir:
    """W, W_in and the leak rate."""

    recurrent: sparse.csr_array
    input_weights: sparse.csr_array
    leak_rate: float

    @classmethod
    def random(
        cls,
        *,
        units: int,
        inputs: int,
        spectral_radius: float,
        input_scaling: float,
        leak_rate: float,
        seed: int,
    ) -> "Reservoir":
        """Sparse N(0, 1) weights at random places. One seed gives one network, rescaled."""
        recurrent, input_weights = _unscaled_weights(units, inputs, seed)
        return cls(recurrent * spectral_radius, input_weights * input_scaling, leak_rate)

    @property
    def units(self) -> int:
        return int(self.recurrent.shape[0])

    def features(self, tree: PrefixTree, inputs: Floats) -> Floats:
        """[1, x] at each node, (nodes, 1 + units), given each symbol's input (symbols, inputs)."""
        features = recycled(len(tree), 1 + self.units)
        features[:, 0] = 1
        states = features[:, 1:]
        for level_start, level_end in pairwise(tree.level_starts):
            for start in range(level_start, level_end, _NODES_AT_ONCE):
                nodes = slice(start, min(start + _NODES_AT_ONCE, level_end))
                stacked = np.empty((self._doubled_weights.shape[1], nodes.stop - start))
                stacked[: self.units] = states[tree.parent[nodes]].T if level_start else 0
                stacked[self.units :] = inputs[tree.symbol[nodes]].T
                states[nodes] = self._step(stacked).T
        return features

    @cached_property
    def _doubled_weights(self) -> sparse.csr_array:
        return 2 * sparse.hstack([self.recurrent, self.input_weights], format="csr")

    def _step(self, stacked: Floats) -> Floats:
        """The next states, from columns [x; u], which are overwritten.

        It uses tanh(z) = 1 − 2 / (1 + exp(2z)), which halves the time of numpy's float64 tanh
        and differs from it by rounding.
        """
        update: Floats = self._doubled_weights @ stacked
        with np.errstate(over="ignore"):
            np.exp(update, out=update)
        update += 1
        np.divide(-2 * self.leak_rate, update, out=update)
        update += self.leak_rate
        previous = stacked[: self.units]
        previous *= 1 - self.leak_rate
        update += previous
        return update


def spectral_radius_of(matrix: sparse.csr_array) -> float:
    """The largest modulus among the eigenvalues.

    A random matrix has many eigenvalues near the rim of a disc, where Arnoldi iteration can
    settle on the wrong one. Taking a power of the matrix draws their moduli apart.
    """
    size, power = matrix.shape[0], 32
    if size <= 200:
        return float(np.abs(np.linalg.eigvals(matrix.toarray())).max())
    scale = np.sqrt((matrix.data**2).sum() / size)
    near_unit = matrix / scale

    def apply_power(vector: Floats) -> Floats:
        for _ in range(power):
            vector = near_unit @ vector
        return vector

    operator = LinearOperator(matrix.shape, matvec=apply_power, dtype=np.float64)
    values = eigs(operator, k=4, ncv=40, v0=np.ones(size), return_eigenvectors=False)
    return float(scale * np.abs(values).max() ** (1 / power))


@lru_cache(maxsize=32)
def _unscaled_weights(
    units: int, inputs: int, seed: int
) -> tuple[sparse.csr_array, sparse.csr_array]:
    generator = np.random.default_rng(seed)

    def scatter(columns: int, count: int) -> sparse.csr_array:
        places = generator.integers(units, size=count), generator.integers(columns, size=count)
        return sparse.csr_array((generator.standard_normal(count), places), (units, columns))

    recurrent = scatter(units, RECURRENT_WEIGHTS_PER_UNIT * units)
    input_weights = scatter(inputs, INPUT_WEIGHTS_PER_UNIT * units)
    return recurrent / spectral_radius_of(recurrent), input_weights
