"""The statistics against scipy's, and their stated levels in a seeded simulation."""

import json

import numpy as np
import pytest
from scipy import stats

from papertune import Input, Metric, open_run
from papertune.stats.intervals import difference_of, mean_of
from papertune.stats.multiple import against_best
from tests.papertune.toy import run_without_ray, toy_job
from tune_jobs.cli import main

ONE, OTHER = [0.81, 0.84, 0.80, 0.86], [0.79, 0.83, 0.74, 0.82]


@pytest.mark.parametrize(("first_seed", "test"), [(0, "ttest_rel"), (9, "ttest_ind")])
def test_a_difference_is_scipys(first_seed, test):
    expected = getattr(stats, test)(ONE, OTHER, **({"equal_var": False} if first_seed else {}))
    found = difference_of(dict(enumerate(ONE)), dict(enumerate(OTHER, first_seed)))
    assert (found.p, *found.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_one_seed_or_seeds_that_agree_show_nothing():
    assert (
        against_best({0: 1}, {0: 9}, 2) == against_best({0: 1, 1: 1}, {0: 9, 1: 9}, 2) == "unknown"
    )
    assert mean_of([1]).interval is None


def share_marked_worse(means, seeds, tables):
    """Of the rows that are not their table's best."""
    draw, marked = np.random.default_rng(0), []
    for scores in draw.normal(np.array(means)[:, None], 1, (tables, len(means), seeds)):
        best, *rest = (dict(enumerate(row)) for row in sorted(scores.tolist(), key=sum))
        marked += [against_best(row, best, len(means)) == "worse" for row in rest]
    return np.mean(marked)


@pytest.mark.parametrize("seeds", [3, 5])
def test_the_stated_levels_hold(seeds):
    samples = np.random.default_rng(0).normal(size=(2000, seeds)).tolist()
    assert np.mean([low < 0 < high for low, high in (mean_of(s).interval for s in samples)]) >= 0.93
    for rows in (2, 6, 20):
        assert share_marked_worse([0] * rows, seeds, 2000 // (rows - 1)) <= 0.07


def test_rows_three_deviations_apart_are_told_apart_at_five_seeds():
    assert share_marked_worse([0, 3], 5, 1000) >= 0.8


def finished(path, test_scores, xs=(1, 2), name="val", **changes):
    def objective(trial):
        held_out = {"held_out": test_scores[trial.instance]} if trial.may_test else {}
        return {name: trial.params["x"] / 10, **(held_out if name == "val" else {})}

    fields = {"metrics": [Metric(name, "max")], "confirm": len(test_scores), "version": "1"}
    run_without_ray(toy_job(space={"x": list(xs)}, objective=objective, **fields | changes), path)
    return str(path)


def test_with_nothing_declared_the_winners_lead_with_the_test_score(tmp_path, no_figures):
    open_run(finished(tmp_path, ONE)).write_report()
    lines = (tmp_path / "tables/winners.md").read_text().splitlines()
    assert lines[2].startswith("| group | test held out | val (%): confirmed | val (%): search |")
    assert lines[4].startswith("| all | 0.8275 ± 0.02754 | 20.00 ± 0.00 | 20.00 |")
    assert "Test and confirmed: mean ± SD over 4 fresh seeds" in lines[-1]


def test_compare_tests_each_pair_on_the_test_score_and_warns(tmp_path, capsys):
    third = [0.5, 0.52, 0.49, 0.51]
    runs = [
        finished(tmp_path / "a", ONE, inputs={"corpus": Input("x", "11")}),
        finished(tmp_path / "b", OTHER, xs=(1, 2, 3), inputs={"corpus": Input("y", "22")}),
        finished(tmp_path / "c", third),
    ]
    capsys.readouterr()
    assert main(["compare", *runs, "--out", str(tmp_path / "out")]) == 0
    pairs = json.loads((tmp_path / "out/summary.json").read_text())["pairs"]
    couples = [(ONE, OTHER), (ONE, third), (OTHER, third)]
    assert [[pair["a"], pair["b"]] for pair in pairs] == [runs[:2], runs[::2], runs[1:]]
    gaps = [np.mean(a) - np.mean(b) for a, b in couples]
    assert [pair["difference"] for pair in pairs] == pytest.approx(gaps)
    ps = [stats.ttest_rel(*couple).pvalue for couple in couples]
    assert [pair["p"] for pair in pairs] == pytest.approx(
        [ps[0], 3 * ps[1], max(2 * ps[2], 3 * ps[1])]
    )
    printed = capsys.readouterr().out
    assert printed.count("other data: they differ in corpus") == 1
    assert "budgets are unequal: from 2 to 3 trials" in printed
    assert (tmp_path / "out/figures/runs.png").exists()


def test_compare_refuses_what_it_cannot_compare(tmp_path, capsys):
    one, other = finished(tmp_path / "a", ONE), finished(tmp_path / "b", ONE, name="f1")
    out = ["--out", str(tmp_path / "out")]
    for arguments, message in (
        ([one, other, *out], "no metric in common"),
        ([one, one, *out], "two or more different"),
        ([one, other, "--out", one], "is a run folder"),
    ):
        assert main(["compare", *arguments]) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
