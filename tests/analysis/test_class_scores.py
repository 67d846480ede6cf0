import numpy as np
import pytest

from analysis.class_scores import accuracy_and_f1, confusion, f1_by_class


def test_scores_leave_out_a_class_that_neither_occurs_nor_is_predicted():
    counts = confusion(np.array([0, 0, 0, 2]), np.array([0, 0, 3, 0]), classes=4)
    assert counts.tolist() == [[2, 0, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert f1_by_class(counts) == pytest.approx({0: 2 / 3, 2: 0, 3: 0})
    assert accuracy_and_f1(counts, "") == pytest.approx({"accuracy": 1 / 2, "macro_f1": 2 / 9})
