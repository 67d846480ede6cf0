"""The statistics against scipy's and opda's, and their stated levels in a seeded simulation."""

import json
import math

import numpy as np
import pytest
from opda.nonparametric import EmpiricalDistribution
from scipy import stats

from papertune import Input, Metric, Setting, Table, open_run
from papertune.cli.commands import main
from papertune.stats.bootstrap import difference_over, score_over
from papertune.stats.importance import importances
from papertune.stats.intervals import difference_of, mean_of
from papertune.stats.tuning_curve import mean_best, median_best
from papertune.stats.verdicts import verdicts
from tests.papertune.toy import run_without_ray, toy_job

ONE, OTHER = [0.81, 0.84, 0.80, 0.86], [0.79, 0.83, 0.74, 0.82]


@pytest.mark.parametrize(("first_seed", "test"), [(0, "ttest_rel"), (9, "ttest_ind")])
def test_a_difference_is_scipys(first_seed, test):
    expected = getattr(stats, test)(ONE, OTHER, **({"equal_var": False} if first_seed else {}))
    found = difference_of(dict(enumerate(ONE)), dict(enumerate(OTHER, first_seed)))
    assert (found.p, *found.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


@pytest.mark.parametrize("gap", [0.125, 0.1])
def test_the_same_gap_on_every_seed_is_no_certainty(gap):
    behind = [score - gap for score in ONE]
    found = difference_of(dict(enumerate(ONE)), dict(enumerate(behind)))
    assert found.p == pytest.approx(stats.ttest_ind(ONE, behind, equal_var=False).pvalue)


def test_one_seed_or_seeds_that_agree_show_nothing():
    assert difference_of({0: 1}, {0: 9}).p is difference_of({0: 1, 1: 1}, {0: 9, 1: 9}).p is None
    assert mean_of([1]).interval is None


@pytest.mark.parametrize("seeds", [3, 5])
def test_an_interval_over_seeds_covers_the_true_mean(seeds):
    samples = np.random.default_rng(0).normal(size=(2000, seeds)).tolist()
    assert np.mean([low < 0 < high for low, high in (mean_of(s).interval for s in samples)]) >= 0.93


def outcomes(*seeds):
    """Examples that are each right or wrong, on each seed."""
    right = np.array(seeds, float).T
    return np.stack([right, np.ones_like(right)], axis=2)


def test_a_bootstrap_is_scipys():
    draw = np.random.default_rng(0)
    hits, tries = draw.exponential(size=(2, 80)) ** 2 + [[0], [1]]
    other = hits + draw.normal(0.2, 1, 80)
    first, second = (np.stack([each, tries], axis=1)[:, None] for each in (hits, other))

    def scipys(above, method):
        def ratio(above, below, axis):
            return above.sum(axis) / below.sum(axis)

        found = stats.bootstrap((above, tries), ratio, paired=True, method=method, random_state=0)
        return pytest.approx(tuple(found.confidence_interval), abs=0.2 * found.standard_error)

    assert score_over(first).interval == scipys(hits, "BCa")
    assert difference_over(first, second).interval == scipys(hits - other, "percentile")
    assert score_over(outcomes([1, 1, 1])).interval is None


def test_the_examples_tell_rows_apart_among_many_as_among_few():
    models = [outcomes(*[np.arange(171) < right] * 2) for right in (165, 163, 140)]
    rows = [dict.fromkeys((0, 1), model[..., 0].mean()) for model in models]

    def over_examples(row, best):
        return difference_over(models[row], models[best]).p

    for count in (3, 102, 5000):
        found = verdicts(rows, "max", of=count, second_test=over_examples)
        assert found == ["best", "tied", "worse"]


def test_the_same_gap_on_every_example_gets_the_sign_test():
    assert difference_over(outcomes([1] * 4), outcomes([0] * 4)).p == stats.binomtest(4, 4).pvalue
    assert difference_over(outcomes([1, 0]), outcomes([1, 0])).p == 1


def test_many_examples_in_any_order_get_the_binomial_interval():
    low, high = score_over(outcomes(np.arange(50_000) < 45_000)).interval
    wilsons = stats.binomtest(45_000, 50_000).proportion_ci(method="wilson")
    assert (low, high) == pytest.approx(wilsons, abs=0.05 * (wilsons.high - wilsons.low))
    assert score_over(outcomes([1])).interval is None


@pytest.mark.parametrize("accuracy", [0.8, 0.95])
@pytest.mark.slow
def test_an_interval_over_171_examples_covers_the_true_accuracy(accuracy):
    """Summed exactly over the numbers of right answers; one too rare to try counts as a miss."""
    covered = 0
    for right, chance in enumerate(stats.binom.pmf(range(172), 171, accuracy)):
        if chance > 0.002:
            low, high = score_over(outcomes(np.arange(171) < right)).interval
            covered += chance * (low <= accuracy <= high)
    assert covered >= 0.93


def test_the_tuning_curve_is_opdas():
    costs, budgets = np.random.default_rng(0).normal(size=15), [1, 2, 3, 5, 8, 15]
    highest, found, lowest = EmpiricalDistribution.confidence_bands(
        costs, 0.8, method="ld_equal_tailed", generator=np.random.default_rng(0), n_jobs=1
    )
    means = found.average_tuning_curve(budgets, minimize=True)
    assert mean_best(costs, budgets) == pytest.approx(means)
    for ours, theirs in zip(median_best(costs, budgets), (found, lowest, highest), strict=True):
        assert ours.tolist() == theirs.quantile_tuning_curve(budgets, minimize=True).tolist()


def drawn(count, draw):
    """Only SGD has a momentum, and only Adam a beta."""
    points = []
    for _ in range(count):
        point = {"idle": draw.random(), "x": draw.random(), "y": draw.random(), "z": draw.random()}
        point |= {"kind": str(draw.choice(list("abcd"))), "opt": str(draw.choice(["sgd", "adam"]))}
        points.append(point | {"momentum" if point["opt"] == "sgd" else "beta": draw.random()})
    return points


def ishigami(point):
    x, y, z = (math.tau * (point[name] - 0.5) for name in "xyz")
    return math.sin(x) * (1 + z**4 / 10) + 7 * math.sin(y) ** 2


NAMES = ["idle", "beta", "kind", "z", "y", "x", "opt", "momentum"]
KNOWN = {
    "a bowl": (lambda p: 12 * (p["x"] - 0.5) ** 2 + p["y"], [{"x"}, {"y"}]),
    "only together": (lambda p: (p["x"] - 0.5) * (p["y"] - 0.5), [{"x", "y"}]),
    "a choice": (lambda p: 2 * (p["kind"] == "c") + p["x"] / 4, [{"kind", "x"}]),
    "a conditional one": (lambda p: 3 * p.get("momentum", 0.5), [{"momentum"}]),
    "a branch, not its children": (lambda p: p["opt"] == "sgd", [{"opt"}]),
    "Ishigami's": (ishigami, [{"x", "y"}, {"z"}]),
}


@pytest.mark.parametrize("name", KNOWN)
def test_importance_ranks_the_true_causes_first(name):
    (function, causes), draw = KNOWN[name], np.random.default_rng(0)
    points = drawn(200, draw)
    shares = importances(points, [function(p) + draw.normal(0, 0.02) for p in points], NAMES)
    for equals in causes:
        leading = list(shares)[: len(equals)]
        assert set(leading) == equals
        for cause in leading:
            assert shares.pop(cause)
    assert all((share or 0) < 0.03 for share in shares.values())


@pytest.mark.parametrize("count", [20, 100])
def test_importance_finds_no_clear_effect_in_noise(count):
    draw = np.random.default_rng(0)
    points = drawn(count, draw)
    found = [importances(points, draw.standard_cauchy(count), NAMES) for _ in range(45)]
    assert np.mean([any(shares.values()) for shares in found]) <= 0.07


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
    assert lines[4].startswith("| all | 0.8275 ± 0.0275 | 20.00 ± 0.00 | 20.00 |")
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
    table = (tmp_path / "out/tables/runs.md").read_text()
    assert "| 0.8275 ± 0.0275 |" in table
    assert "No marks: no Metric says whether more or less held out is better" in table
    printed = capsys.readouterr().out
    assert printed.count("other data: they differ in corpus") == 1
    assert "use `papertune experiment`" in printed
    assert "budgets are unequal: from 2 to 3 trials" in printed
    assert (tmp_path / "out/figures/runs.png").exists()


def test_compare_marks_a_test_score_by_the_goal_of_its_kin(tmp_path, monkeypatch):
    monkeypatch.setattr("papertune.report.figures.picture.render", lambda _: (b"", b""))

    def run(name, errors):
        def objective(trial):
            tested = {"test_error": errors[trial.instance]} if trial.may_test else {}
            return {"val_error": 0.5, **tested}

        metrics = [Metric("val_error", "min")]
        return deterministic(tmp_path / name, objective, metrics=metrics, confirm=2)

    runs = [run("a", [0.5, 0.52]), run("b", [0.11, 0.13]), run("c", [0.12, 0.1])]
    assert main(["compare", *runs, "--out", str(tmp_path / "out")]) == 0
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [each["verdict"] for each in summary["runs"]] == ["worse", "tied", "best"]
    table = (tmp_path / "out/tables/runs.md").read_text().splitlines()
    scores = [line.split(" | ")[1] for line in table[4:7]]
    assert scores == ["51.00 ± 1.41", "12.00 ± 1.41†", "**11.00 ± 1.41**"]


def right_on(count):
    """A model without chance, which gets the first so many of 171 test examples right."""

    def objective(trial):
        right = [int(place < trial.params.get("right", count)) for place in range(171)]
        if not trial.may_test:
            return {"val": trial.params["x"]}
        trial.attach("example_scores", {"test_accuracy": right})
        return {"val": trial.params["x"], "test_accuracy": np.mean(right)}

    return objective


def deterministic(path, objective, **changes):
    metrics = [Metric("val", "max"), Metric("test_accuracy", "max")]
    fields = {"space": {"x": [1]}, "metrics": metrics, "objective": objective, "version": "1"}
    run_without_ray(toy_job(**fields | changes), path)
    return str(path)


def test_where_seeds_agree_a_table_goes_by_the_examples(tmp_path, no_figures):
    deterministic(
        tmp_path,
        right_on(165),
        space={"x": [1], "right": [165]},
        evaluate={"all": [Setting({"x": 1, "right": count}) for count in (165, 163, 140)]},
        exhibits=[Table("t", "T", of=["all"], rows=["right"], values=["test_accuracy"])],
    )
    page = open_run(tmp_path).write_report().read_text()
    table = (tmp_path / "tables/t.md").read_text()
    rows = [line.split(" | ") for line in table.splitlines()[4:7]]
    assert [row[1] for row in rows] == ["**96.49 ± 0.00**", "95.32 ± 0.00†", "81.87 ± 0.00"]
    interval = rows[0][2].rstrip(" |")
    wilsons = stats.binomtest(165, 171).proportion_ci(method="wilson")
    ends = [float(end) / 100 for end in interval.split(" to ")]
    assert ends == pytest.approx(list(wilsons), abs=0.01)
    assert interval in (tmp_path / "tables/winners.md").read_text()
    assert f"95% interval over examples: {interval}" in page
    assert "An SD of 0 means only that the seeds agree" in table
    assert page.count("An SD of 0 means only") == 1


def test_compare_goes_by_the_examples_too(tmp_path):
    runs = [deterministic(tmp_path / str(count), right_on(count)) for count in (165, 163, 140)]
    assert main(["compare", *runs, "--out", str(tmp_path / "out")]) == 0
    near, far, _ = json.loads((tmp_path / "out/summary.json").read_text())["pairs"]
    assert near["p"] is far["p"] is None
    # A resample lacks both of the two examples that differ with the chance (169/171)^171.
    assert near["over_examples"]["p"] == pytest.approx(2 * (169 / 171) ** 171, abs=0.03)
    assert far["over_examples"]["p"] < 0.01
    low, high = far["over_examples"]["interval"]
    assert 0 < low < 25 / 171 < high


@pytest.mark.parametrize(
    ("attached", "message"),
    [
        ([1, 0], "must be a dict"),
        ({"acuracy": [1, 0]}, "no metric called 'acuracy'"),
        ({"test_accuracy": ["yes", "no"]}, "a finite number, or a pair"),
        ({"test_accuracy": [1, 1]}, "its examples give test_accuracy = 1, but trial"),
        ({"test_accuracy": [[1, 1], [1, 3]]}, None),
    ],
)
def test_example_scores_that_cannot_be_used_say_why(
    tmp_path, no_figures, capsys, attached, message
):
    def objective(trial):
        trial.attach("example_scores", attached)
        return {"val": 1} | ({"test_accuracy": 0.5} if trial.may_test else {})

    open_run(deterministic(tmp_path, objective)).write_report()
    warnings = capsys.readouterr().err
    assert (message in warnings) if message else not warnings
    assert ("over examples" in (tmp_path / "tables/winners.md").read_text()) == (not message)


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
