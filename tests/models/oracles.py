"""Independent versions of the ESN, for tests and benchmarks."""

import numpy as np
from scipy import sparse

from models.esn.reservoir import Reservoir, spectral_radius_of


def authors_network(seed, spectral_radius, input_scaling, leak_rate, units=1000, inputs=50):
    """The reservoir that Kumar's code draws, each matrix from a legacy generator made anew."""
    draw = np.random.RandomState(seed)
    places = tuple(draw.randint(0, units, (2, 10 * units)))
    recurrent = sparse.csr_array((draw.randn(10 * units), places), (units, units))
    draw = np.random.RandomState(seed)
    places = draw.randint(0, units, 2 * units), draw.randint(0, inputs, 2 * units)
    input_weights = sparse.csr_array((draw.randn(2 * units), places), (units, inputs))
    recurrent *= spectral_radius / spectral_radius_of(recurrent)
    return Reservoir(recurrent, input_weights * input_scaling, leak_rate)


def authors_folds(seed, units=1000):
    """Kumar's ten folds of 46, which leave two sentences untested."""
    draw = np.random.RandomState(seed)
    draw.randint(0, 1, 2), draw.randint(0, units, 2), draw.randn(2)
    fold_of = np.full(462, -1)
    fold_of[draw.permutation(462)[:460]] = np.arange(460) // 46
    return fold_of


def reservoirpy_states(reservoir, sequences):
    """A (steps, units) array for each (steps, inputs) sequence, each started at zero."""
    from reservoirpy.nodes import Reservoir as Theirs

    node = Theirs(
        W=reservoir.recurrent, Win=reservoir.input_weights, lr=reservoir.leak_rate, bias=0.0
    )
    node.initialize(sequences[0])
    states = []
    for sequence in sequences:
        node.reset()
        states.append(node.run(sequence))
    return states


def role_targets(corpus, mode):
    """A (steps, outputs) array for each sentence, written out step by step."""
    targets = []
    for row, roles in enumerate(corpus.roles):
        tokens = corpus.tokens(row)
        steps = -np.ones((len(tokens), roles.size))
        start = {"scl": 1, "sfl": -3 if tokens[-2] == "." else -2, "final": -1}[mode]
        steps[start:, roles.ravel()] = 1
        targets.append(steps[-1:] if mode == "final" else steps)
    return targets
