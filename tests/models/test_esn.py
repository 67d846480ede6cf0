from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from data_prep.roles.grammar import generate_corpus
from data_prep.splits import shuffled_folds
from models.arrays import PAD
from models.esn import ridge, validation
from models.esn.memory import recycled
from models.esn.prefix_tree import build_tree, split_into_batches
from models.esn.reservoir import Reservoir
from models.esn.ridge import IllConditionedError, NormalEquations, Rows, solve_dual
from models.esn.tasks import RoleTask, decode_roles
from models.esn.validation import Readouts
from papertune.spec.cache import WorkCache
from tests.models.oracles import reservoirpy_states, role_targets

CORPUS = generate_corpus().sample(30, np.random.default_rng(0))
CORPUS = CORPUS.select(np.array([*range(30), 3]))  # one sentence twice
VECTORS = np.random.default_rng(1).normal(size=(len(CORPUS.vocabulary), 8))
SEQUENCES = [VECTORS[words[words != PAD]] for words in CORPUS.words]
RIDGE = 1e-3
FOLD_OF = shuffled_folds(len(CORPUS), 3, np.random.default_rng(0))


def network(units, seed=0, input_scaling=1.5):
    scales = {"spectral_radius": 1.8, "input_scaling": input_scaling, "leak_rate": 0.3}
    return Reservoir.random(units=units, inputs=8, seed=seed, **scales)


def readouts(reservoir, mode, ridge=RIDGE, **sharing):
    task = RoleTask(CORPUS.words, VECTORS, CORPUS.roles, CORPUS.ending, mode)
    return Readouts(reservoir, task, ridge, **sharing)


@cache
def their_states(units):
    return reservoirpy_states(network(units), SEQUENCES)


def plain_fit(states, mode, training):
    targets = role_targets(CORPUS, mode)
    x = np.vstack([states[row][-len(targets[row]) :] for row in training])
    y = np.vstack([targets[row] for row in training])
    return Ridge(RIDGE, fit_intercept=False).fit(np.insert(x, 0, 1, axis=1), y).coef_.T


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=5), min_size=1, max_size=12))
def test_the_tree_has_a_node_per_distinct_prefix(sequences):
    symbols = np.array([[*each, *[PAD] * (5 - len(each))] for each in sequences])
    tree = build_tree(symbols)
    nodes = {
        (tuple(each[: step + 1]), tree.node_at[row, step])
        for row, each in enumerate(sequences)
        for step in range(len(each))
    }
    assert len(nodes) == len({prefix for prefix, _ in nodes}) == len(tree)
    assert sorted(np.concatenate(split_into_batches(symbols, 4))) == list(range(len(sequences)))


@pytest.mark.parametrize("input_scaling", [1.5, 900])
def test_states_match_reservoirpy(input_scaling):
    reservoir, tree = network(60, input_scaling=input_scaling), build_tree(CORPUS.words)
    ours = reservoir.features(tree, VECTORS)[tree.node_at[CORPUS.words != PAD]]
    theirs = np.vstack(reservoirpy_states(reservoir, SEQUENCES))
    np.testing.assert_allclose(ours[:, 1:], theirs, atol=1e-12)
    assert (ours[:, 0] == 1).all()


@pytest.mark.parametrize(("units", "seed"), [(2, 0), (50, 0), (201, 1), (400, 2), (400, 3)])
def test_the_spectral_radius_is_the_one_asked_for(units, seed):
    eigenvalues = np.linalg.eigvals(network(units, seed).recurrent.toarray())
    assert np.abs(eigenvalues).max() == pytest.approx(1.8, rel=1e-9)


@pytest.mark.parametrize("mode", ["scl", "sfl", "final"])
@pytest.mark.parametrize("units", [20, 21, 420], ids=["primal-odd", "primal-even", "dual"])
@pytest.mark.parametrize("streamed", [False, True])
def test_fold_weights_match_a_plain_fit_to_each_training_set(monkeypatch, mode, units, streamed):
    if streamed:
        monkeypatch.setattr(validation, "STATE_BYTES", 8 * units * 60)
        monkeypatch.setattr(validation, "GRAM_BYTES", 0)
    states, ours = their_states(units), readouts(network(units), mode)
    weights = ours.fit_folds(FOLD_OF)
    expected = [plain_fit(states, mode, np.flatnonzero(fold != FOLD_OF)) for fold in range(3)]
    np.testing.assert_allclose(weights, expected, atol=1e-7)
    np.testing.assert_allclose(ours.fit(), plain_fit(states, mode, range(len(CORPUS))), atol=1e-7)
    last = np.insert([each[-1] for each in states], 0, 1, axis=1)
    batches = list(ours.outputs(weights))
    assert (len(batches) > 1) == streamed
    assert sorted(np.concatenate([batch.sentence for batch in batches])) == list(range(len(CORPUS)))
    for batch in batches:
        np.testing.assert_allclose(batch.values, last[batch.sentence] @ weights, atol=1e-9)


@pytest.mark.parametrize(
    ("units", "streamed"), [(20, False), (20, True), (420, False)], ids=["primal", "stream", "dual"]
)
@pytest.mark.parametrize("megabytes", [0.02, 50], ids=["evicting", "roomy"])
def test_the_cache_changes_no_bit_of_the_weights(monkeypatch, units, streamed, megabytes):
    if streamed:
        monkeypatch.setattr(validation, "STATE_BYTES", 8 * units * 200)
    reservoir, shared = network(units), WorkCache(megabytes).get
    splits = FOLD_OF, FOLD_OF[::-1]
    for penalty, mode, fold_of in product([RIDGE, 1], ["sfl", "final", "scl"], splits):
        alone = readouts(reservoir, mode, penalty).fit_folds(fold_of)
        assert (readouts(reservoir, mode, penalty, cache=shared).fit_folds(fold_of) == alone).all()


def test_modes_and_ridges_repeat_no_states_gram_matrix_or_factor(monkeypatch):
    calls = Counter()

    def count_calls(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.update([name]) or real(*a, **k))

    count_calls(Reservoir, "features")
    count_calls(ridge.lapack, "dsfrk")
    count_calls(ridge.lapack, "dpftrf")
    reservoir, shared = network(60), WorkCache(50).get
    for mode, penalty in product(["scl", "sfl", "final"], [RIDGE, 1]):
        readouts(reservoir, mode, penalty, cache=shared).fit_folds(FOLD_OF)
    assert calls == {"features": 1, "dsfrk": 3, "dpftrf": 3 * 2}  # final takes the dual form


@pytest.mark.parametrize("mode", ["scl", "final"])
@pytest.mark.parametrize("units", [20, 420], ids=["primal", "dual"])
def test_leave_one_out_matches_a_fit_without_each_sentence(mode, units):
    states, outputs = their_states(units), readouts(network(units), mode).leave_one_out()
    everything = plain_fit(states, mode, range(len(CORPUS)))
    for row, unseen, seen in zip(outputs.sentence, *outputs.values, strict=True):
        last = np.insert(states[row][-1], 0, 1)
        without = plain_fit(states, mode, np.delete(np.arange(len(CORPUS)), row))
        np.testing.assert_allclose([unseen, seen], [last @ without, last @ everything], atol=1e-6)


def test_a_singular_readout_gets_the_least_norm_solution():
    draw = np.random.default_rng(0)
    features = draw.normal(size=(40, 3)) @ draw.normal(size=(3, 30))
    rows = Rows(np.arange(40), np.ones(40), draw.normal(size=(40, 2)))
    expected = np.linalg.lstsq(features, rows.target_sums, rcond=1e-8)[0]
    equations = NormalEquations.zeros(1, 30, 2)
    equations.add_rows(0, features, rows)
    np.testing.assert_allclose(next(equations.solve(1e-300)), expected, atol=1e-9)
    dual = solve_dual(features, features @ features.T, rows, 1e-300)
    np.testing.assert_allclose(dual, expected, atol=1e-9)


def test_leave_one_out_refuses_a_readout_that_it_cannot_trust():
    with pytest.raises(IllConditionedError):
        readouts(network(100, input_scaling=1e-9), "scl", 1e-300).leave_one_out()


def test_a_role_needs_the_largest_output_and_a_positive_one():
    decoded = decode_roles(np.array([[0.2, 0.7, -1], [-0.1, -0.5, -1]]))
    assert decoded.tolist() == [[False, True, False], [False, False, False]]


def test_memory_is_recycled_only_when_no_view_of_it_is_left():
    array = recycled(7, 13)
    address, view = array.ctypes.data, array[2:].T
    del array
    assert not np.shares_memory(recycled(7, 13), view)
    del view
    assert recycled(13, 7).ctypes.data == address
