"""The marks of a column: their thresholds against scipy's tests, and their power and level."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.marks import Case, share_called_worse
from papertune.stats.verdicts import verdicts


def judged(*rows, goal="max", **more):
    return verdicts([dict(enumerate(row)) for row in rows], goal, **more)


@pytest.mark.parametrize(
    ("best", "row", "test"),
    [
        ([1, 2, 3, 4, 5], [4, 1, 5, 2, 3], stats.ttest_ind),
        ([10, 20, 30, 40, 50], [11, 19, 32, 40, 48], stats.ttest_rel),
        ([10, 20, 30, 40, 50], [10, 20, 30, 40, 50], stats.ttest_ind),
    ],
    ids=["seeds that do not matter", "seeds that move both", "the same gap on every seed"],
)
def test_two_rows_part_where_scipys_test_parts_them(best, row, test):
    margin = test(best, row).confidence_interval().high
    assert judged(best, np.array(row) - 0.99 * margin) == ["best", "tied"]
    assert judged(best, np.array(row) - 1.01 * margin) == ["best", "worse"]
    assert judged(np.array(row) + 1.01 * margin, best, goal="min") == ["worse", "best"]
    assert judged(best, np.array(row) - 1.01 * margin, of=3) == ["best", "tied"]


def test_a_row_with_one_seed_or_none_that_differ_borrows_the_others_variance():
    assert judged([90, 91, 92], [90.5], [90, 90], [60]) == ["best", "tied", "tied", "worse"]


def test_without_seeds_that_differ_nothing_is_known():
    assert judged([9], [1], [9]) == judged([9, 9], [1, 1], [9, 9]) == ["best", "unknown", "best"]
    assert judged([9, 9], [0.1 + 0.2, 0.3]) == ["best", "unknown"]
    assert judged([9], [1], second_test=lambda *_: 1e-9) == ["best", "unknown"]


def test_a_seed_that_collapses_does_not_tie_the_whole_table():
    rows = [90.0, 90.2, 90.1], [90.1, 89.9, 90.0], [85.0, 85.2, 84.9], [88, 10, 89]
    assert judged(*rows) == ["best", "tied", "worse", "worse"]


def test_a_row_that_the_second_test_ties_holds_those_ahead_of_it():
    rows = [90, 90.1], [80.1, 80], [70, 70.1], [60.1, 60]
    found = judged(*rows, second_test=lambda row, best: 0.5 if row == 2 else 1e-9)
    assert found == ["best", "tied", "tied", "worse"]


def test_the_verdicts_follow_the_means():
    draw, order, seen = np.random.default_rng(0), ["best", "tied", "worse"], set()
    for _ in range(200):
        rows = [
            draw.normal(draw.normal(0, 4), draw.lognormal(0, 1.5), draw.integers(least, 5)).round()
            for least in (4, 4, 4, 2, 1, 1)
        ]
        by_mean = sorted(zip((-row.mean() for row in rows), judged(*rows), strict=True))
        found = [verdict for _, verdict in by_mean]
        assert found == sorted(found, key=order.index)
        assert len(set(by_mean)) == len(dict(by_mean))
        seen.update(found)
    assert seen == set(order)


@pytest.mark.parametrize(("seeds", "rows", "power"), [(3, 20, 85), (2, 6, 80)])
@pytest.mark.slow
def test_the_marks_are_powerful_and_calibrated(seeds, rows, power):
    def share(*kinds, tables):
        return share_called_worse(Case(*kinds), seeds, rows, tables)

    assert share((-5, 1), (0, 1), (-5, 1), tables=1000) >= power
    assert share((0, 1), (0, 1), (0, 1), tables=300) <= 5
    assert share((0, 3), (0, 1), (0, 1), tables=1500) <= 8
