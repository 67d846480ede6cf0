"""The two-way reservoir and its kernel readout, against reservoirpy and scikit-learn."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import normalize

from models.arrays import PAD
from models.esn.kernel import KernelReadout, held_out_outputs
from models.esn.pairs import TwoWayReservoir
from models.esn.ridge import IllConditionedError
from tests.models.oracles import reservoirpy_states
from tests.models.test_esn import CORPUS, SEQUENCES, VECTORS, network


def test_a_pair_has_both_directions_states_at_its_noun_and_its_verb():
    reservoirs = TwoWayReservoir(network(12, seed=0), network(12, seed=1))
    pairs = reservoirs.pairs(CORPUS.words, VECTORS, CORPUS.noun_at, CORPUS.verb_at)
    forward = reservoirpy_states(reservoirs.forward, SEQUENCES)
    backward = reservoirpy_states(reservoirs.backward, [each[::-1] for each in SEQUENCES])
    expected = {
        (row, noun, verb): np.ravel([forward[row][[n, v]], backward[row][::-1][[n, v]]])
        for row in range(len(CORPUS))
        for noun, n in enumerate(CORPUS.noun_at[row])
        for verb, v in enumerate(CORPUS.verb_at[row])
        if PAD not in (n, v)
    }
    assert list(zip(pairs.sentence, pairs.noun, pairs.verb, strict=True)) == list(expected)
    np.testing.assert_allclose(pairs.states, normalize(list(expected.values())), atol=1e-12)


def test_the_kernel_readout_and_its_folds_match_scikit_learn():
    draw = np.random.default_rng(0)
    rows, new_rows = normalize(draw.normal(size=(40, 6))), normalize(draw.normal(size=(5, 6)))
    targets, fold_of = draw.normal(size=(40, 3)), draw.choice([0, 1, 3], size=40)
    theirs = KernelRidge(alpha=1e-3, kernel="rbf", gamma=0.7)
    np.testing.assert_allclose(
        held_out_outputs(rows, targets, fold_of, gamma=0.7, ridge=1e-3),
        cross_val_predict(theirs, rows, targets, cv=PredefinedSplit(fold_of)),
        atol=1e-9,
    )
    ours = KernelReadout.fit(rows, targets, gamma=0.7, ridge=1e-3).outputs(new_rows)
    np.testing.assert_allclose(ours, theirs.fit(rows, targets).predict(new_rows), atol=1e-9)


def test_a_singular_kernel_is_refused():
    with pytest.raises(IllConditionedError):
        KernelReadout.fit(np.ones((3, 1)), np.ones((3, 1)), gamma=1, ridge=1e-300)
