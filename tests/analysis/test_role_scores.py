import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from analysis.class_scores import macro_scores
from analysis.literature import published
from analysis.role_scores import confusion_counts, role_counts, role_errors


def test_only_pairs_of_a_true_noun_and_a_true_verb_count():
    true = np.zeros((2, 3, 2, 3), bool)
    true[:, 0, 0, 0] = true[:, 1, 0, 1] = True
    decoded = true.copy()
    decoded[0, 2, 0, 0] = decoded[0, 0, 1, 0] = True  # an absent noun, and an absent verb
    decoded[1, 1, 0] = [False, False, True]  # one of two pairs
    errors = role_errors(role_counts(true, decoded).sum(axis=0))
    assert errors == {"meaning_error": 0.25, "sentence_error": 0.5}


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_macro_scores_match_scikit_learn(pairs):
    true, decoded = np.array(pairs).T
    expected = precision_recall_fscore_support(true, decoded, average="macro", zero_division=0)
    scores = macro_scores(confusion_counts(true, decoded, 5).sum(axis=0))
    assert list(scores.values()) == pytest.approx(expected[:3])


def test_published_figures_become_fractions_with_their_place():
    figures = published("esn", "experiment-6", own="thesis")
    first, last = figures[0], figures[-1]
    assert (first.value, first.sd) == pytest.approx((0.4265, 0.0136))
    assert (first.name, first.source, first.where["units"]) == ("sentence_error", "thesis", 500)
    assert (last.name, last.source, last.where["units"]) == ("always_wrong", "θRARes", 1000)
