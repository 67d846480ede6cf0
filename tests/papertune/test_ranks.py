"""Ranks and tests over data sets, against autorank and scikit-posthocs."""

import numpy as np
import pytest

from papertune.stats.ranks import mean_ranks, rank_test


def scores(datasets, methods, *, decimals):
    """Skewed, so that autorank too chooses tests of ranks. Few decimals give many ties."""
    draw = np.random.default_rng(datasets * methods)
    levels = draw.lognormal(0, 2, (datasets, 1))
    return (levels + draw.normal(np.linspace(0, 2, methods), 1, (datasets, methods))).round(
        decimals
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("datasets", "methods", "decimals"), [(5, 3, 6), (5, 4, 0), (12, 6, 0), (30, 9, 1), (20, 2, 6)]
)
def test_they_agree_with_autorank_and_scikit_posthocs(datasets, methods, decimals):
    import pandas as pd
    from autorank import autorank
    from scikit_posthocs import posthoc_nemenyi_friedman

    table = scores(datasets, methods, decimals=decimals)
    assert decimals > 1 or any(len(set(row)) < methods for row in table)
    frame = pd.DataFrame(table).rename(columns=str)
    theirs = autorank(frame, order="descending", force_mode="nonparametric")
    ours = rank_test(-table)
    assert mean_ranks(-table) == pytest.approx(list(theirs.rankdf["meanrank"][frame.columns]))
    sides = 2 if methods == 2 else 1  # autorank's Wilcoxon test is one-sided, for whichever leads
    assert (ours.name.lower(), ours.p) == (theirs.omnibus, pytest.approx(sides * theirs.pvalue))
    if methods > 2:
        # autorank takes the studentized range from a table, by interpolation.
        assert ours.critical_difference == pytest.approx(theirs.cd, rel=1e-3)
        assert ours.pairs == pytest.approx(posthoc_nemenyi_friedman(table).to_numpy())


def test_bars_join_only_what_is_not_shown_to_differ():
    in_order = [[0, 1, 2, 3]]
    assert rank_test(in_order * 5).alike(range(4)) == [[0, 1, 2], [1, 2, 3]]  # CD = 2.10
    assert rank_test(in_order * 10).alike(range(4)) == [[0, 1], [1, 2], [2, 3]]  # 1.48
    assert rank_test(in_order * 30).alike(range(4)) == []  # 0.86


@pytest.mark.parametrize("methods", [2, 3])
def test_scores_that_differ_only_by_rounding_are_tied(methods):
    costs = [[0.1 + 0.2, 0.3, 0.3][:methods]] * 6
    assert len(set(mean_ranks(costs))) == 1
    assert (rank_test(costs).p, rank_test(costs).differ(0, 1)) == (1, False)
