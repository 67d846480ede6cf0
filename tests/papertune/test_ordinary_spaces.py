"""Bare dicts, Tune's domains, ranges, constraints and random search."""

import itertools
import json
import math
import statistics

import numpy as np
import pytest
from ray import tune

import papertune
from papertune import Choice, InputError, Integer, Metric, Options, Real, Setting, Space, open_run
from papertune.search.resolve import resolve
from papertune.spec.spaces.axes import span_of
from papertune.spec.spaces.space import size_of
from tests.papertune.toy import run_without_ray, toy_job


def echo(trial):
    return {"loss": len(repr(trial.params)), "got": repr(trial.params)}


def job_of(space, **changes):
    fields = {"objective": echo, "metrics": [Metric("loss", "min", percent=False)], "confirm": 0}
    return toy_job(space=space, **fields | changes)


def received(records):
    return {record.extras["got"] for record in records}


@pytest.mark.parametrize("search", ["grid", "refine", "random", "optuna"])
@pytest.mark.slow
def test_an_objective_gets_what_was_declared_also_after_continuing(tmp_path, search):
    choices = [None, [64, 64], (32,), {"kind": "wide"}, "none"]
    space = {"net": {"shape": choices, "a.b": True}, "epochs": 2, "flat.name": "x", "extra": {}}
    first = run_without_ray(job_of(space), tmp_path, 2, search=search)
    rest = run_without_ray(job_of(space), tmp_path, search=search)
    expected = [{**space, "net": {"shape": shape, "a.b": True}} for shape in choices]
    assert (len(first + rest), received(first + rest)) == (5, set(map(repr, expected)))
    run = open_run(tmp_path)
    assert run.best() == expected[0]
    assert run.summary()["groups"][0]["best"]["net.shape"] is None
    stored = [json.loads(line) for line in (tmp_path / "trials.jsonl").read_text().splitlines()]
    assert [64, 64] in [record["params"]["net.shape"] for record in stored]
    assert set(run.trials().param_epochs) == {2}


def test_such_choices_can_be_set_be_conditions_and_be_drawn(tmp_path):
    space = {"depth": [None, 3, [1, 2]], "leaves": Integer([8, 16], when={"depth": None})}
    job = job_of(space, evaluate={"paper": [Setting({"depth": [1, 2]}, seeds=1)]})
    records = run_without_ray(job, tmp_path, set=["depth=[1,2],None"])
    assert [r.extras["got"] for r in records if r.stage == "evaluate"] == ["{'depth': [1, 2]}"]
    assert received(records) == {
        *("{'depth': [1, 2]}", "{'depth': None, 'leaves': 8}", "{'depth': None, 'leaves': 16}")
    }
    assert '<td class="">[1, 2]</td>' in open_run(tmp_path).write_report().read_text()


@pytest.mark.parametrize(
    ("declared", "kind", "span", "log"),
    [
        (tune.uniform(0, 1), Real, (0, 1), False),
        (tune.loguniform(1e-5, 1e-1), Real, (1e-5, 1e-1), True),
        (tune.randint(1, 10), Integer, (1, 9), False),
        (tune.lograndint(1, 100), Integer, (1, 99), True),
    ],
)
def test_tunes_ranges(declared, kind, span, log):
    axis = Space({"x": declared}).axes["x"]
    assert (type(axis), span_of(axis), axis.log) == (kind, span, log)


@pytest.mark.parametrize(
    "declared",
    [
        tune.quniform(0.1, 0.5, 0.1),
        tune.qrandint(3, 12, 4),
        tune.choice([1, "a"]),
        tune.randint(1, 2),
    ],
)
def test_tunes_lists_have_the_values_that_tune_draws(declared):
    drawn = declared.sample(size=300, random_state=0)
    expected = {value if isinstance(value, str) else round(value, 9) for value in drawn}
    assert set(Space({"x": declared}).axes["x"].values) == expected


def test_lists_of_any_spelling():
    space = Space({"a": tune.grid_search([1, 2]), "b": range(2), "c": np.array([0.5, 1.0])})
    assert [axis.values for axis in space.axes.values()] == [(1, 2), (0, 1), (0.5, 1.0)]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (tune.randn(), "opt.x: tune.randn"),
        (tune.sample_from(lambda _: 1), "opt.x: tune.sample_from"),
        (tune.qloguniform(1e-3, 1, 1e-3), "opt.x: tune.qloguniform"),
        (tune.quniform(0, 1, 1e-6), "opt.x: its steps make 1,000,001 values"),
        ([abs, min], "opt.x has the value <built-in function abs>"),
        (tune.choice([{"y": tune.uniform(0, 1)}]), "opt.x has the value"),
        ((0.1, 0.9), r"opt.x=\(0.1, 0.9\) could mean several things"),
        ([], "opt.x has no values"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(declared, message):
    with pytest.raises(InputError, match=message):
        Space({"opt": {"x": declared}})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Real.between(1, 0), "goes up"),
        (lambda: Real.between(0, 1, log=True), "above 0"),
        (lambda: Integer.between(0.5, 4), "must be whole"),
        (lambda: Real.between(0, 1, points=[0.5, 2]), "two or more values in the range"),
        (lambda: Real(1e-4, 1e-1), r"Real.between\(0.0001, 0.1\)"),
        (lambda: resolve(job_of({"x": Real.between(0, 1)}), Options(search="grid")), "points="),
        (lambda: resolve(job_of({"x": [1]}), Options(search_seed=-1)), "--search-seed -1"),
    ],
)
def test_a_bad_range_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_the_default_search_follows_the_space():
    def search(axis, *flags):
        return resolve(job_of({"x": axis}), Options(set=list(flags))).manifest.search

    assert search(Real.between(0, 1)) == search([1, 2], "x=1..9") == "optuna"
    assert search(Real.between(0, 1, points=3)) == search(Real.between(0, 1), "x=0.5,3") == "grid"
    assert search(Real([0, 1], continuous=True)) == "grid"


@pytest.mark.parametrize(
    ("axis", "low", "high"),
    [([1, 2], 1, 9), ([0.1, 0.9], 0, 1), (Real.between(2, 3, points=3), 2, 3)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_fine_grid_keeps_to_sensible_values(tmp_path, axis, low, high, sign):
    job = job_of({"x": axis}, objective=lambda trial: {"loss": sign * trial.params["x"]})
    assert all(
        low <= r.params["x"] <= high for r in run_without_ray(job, tmp_path, search="refine")
    )


RANGES = {"rate": Real.between(1e-4, 1, log=True), "n": Integer.between(1, 4), "act": ["a", "b"]}


@pytest.mark.slow
def test_random_search_is_seeded_extendable_and_even(tmp_path):
    def search(name, **flags):
        records = run_without_ray(job_of(RANGES), tmp_path / name, search="random", **flags)
        return [record.params for record in records]

    whole = search("whole", trials=200)
    assert search("parts", trials=5) + search("parts", trials=12) == whole[:12]
    assert search("other", trials=5, search_seed=1) != whole[:5]
    exponents = [math.log10(params["rate"]) for params in whole]
    assert statistics.quantiles(exponents) == pytest.approx([-3, -2, -1], abs=0.35)
    assert all(35 < sum(params["n"] == n for params in whole) < 65 for n in (1, 2, 3, 4))


@pytest.mark.parametrize("search", ["grid", "optuna"])
@pytest.mark.slow
def test_the_search_seed_changes_the_order_or_the_draws(tmp_path, search):
    def first(name, seed):
        job = job_of({"x": range(999)}, search_seed=seed)
        return [r.params for r in run_without_ray(job, tmp_path / name, 3, search=search)]

    assert first("a", 1) == first("b", 1) != first("c", 2)


TIED = Space(
    {
        "net": {"width": [6, 8, 12], "heads": [2, 3, 4]},
        "opt": ["sgd", "adam"],
        "momentum": Real([0, 0.9], when={"opt": "sgd"}),
    },
    constraints=["net.width % net.heads == 0", "momentum < 0.5 or net.width > 6"],
)


def is_legal(params):
    width = params["net.width"]
    return width % params["net.heads"] == 0 and (params.get("momentum", 0) < 0.5 or width > 6)


@pytest.mark.parametrize("search", ["grid", "random", "optuna"])
@pytest.mark.slow
def test_every_search_runs_exactly_the_legal_cells(tmp_path, search):
    flags = {} if search == "grid" else {"trials": 99}
    records = run_without_ray(job_of(TIED), tmp_path, search=search, **flags)
    optimisers = [{"opt": "adam"}, {"opt": "sgd", "momentum": 0}, {"opt": "sgd", "momentum": 0.9}]
    cells = itertools.product([6, 8, 12], [2, 3, 4], optimisers)
    legal = list(filter(is_legal, ({"net.width": w, "net.heads": h, **o} for w, h, o in cells)))
    assert len(records) == size_of(TIED) == len(legal) == 19
    assert all(record.params in legal for record in records)


@pytest.mark.slow
def test_fine_grids_and_ranges_obey_constraints_too(tmp_path):
    records = run_without_ray(job_of(TIED), tmp_path / "fine", search="refine")
    assert any(record.stage == "fine" for record in records)
    assert all(is_legal(record.params) for record in records)
    space = Space({"a": Real.between(0, 1), "b": Real.between(0, 1)}, constraints=["a + b < 0.2"])
    for search in ("random", "optuna"):
        drawn = run_without_ray(job_of(space), tmp_path / search, search=search, trials=14)
        assert [record.params["a"] + record.params["b"] < 0.2 for record in drawn] == [True] * 14


def test_the_dry_run_counts_what_is_ruled_out(tmp_path, capsys):
    papertune.run(job_of(TIED), Options(out=tmp_path, dry_run=True, concurrency=1))
    said = capsys.readouterr().out
    assert "19 trials in the grid" in said
    assert "Ruled out by the constraints: 8 of 27" in said
    assert "Concurrency: 1 at a time" in said


def test_a_group_that_constraints_leave_empty_is_no_group(tmp_path):
    space = Space(
        {"task": Choice(["a", "b"]), "x": [1, 2]},
        group_by=["task"],
        constraints=["task == 'a' or x > 5"],
    )
    run_without_ray(job_of(space), tmp_path)
    assert [group["group"] for group in open_run(tmp_path).summary()["groups"]] == ["a"]


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("x > 9", "no configuration meets the constraints: 'x > 9'"),
        ("y > 9", "found no new configuration that meets 'y > 9'"),
        ("xx > 1", "unknown parameter 'xx'. Did you mean 'x'"),
        ("x >", "is no expression"),
        ("1 / (x - 1) > 0", "fails at x=1: division by zero"),
        ("x % 2", "not true or false"),
        ("__import__('os').getpid() > 0", "unknown function"),
        ("x.__class__ == 1", "unknown parameter"),
        (lambda params: True, "a constraint is a text"),
    ],
)
@pytest.mark.slow
def test_a_constraint_that_cannot_work_is_refused_at_once(constraint, message):
    with pytest.raises(InputError, match=message):
        resolve(
            job_of(Space({"x": [1, 2], "y": Real.between(0, 1)}, constraints=[constraint])),
            Options(),
        )
