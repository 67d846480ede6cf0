"""The front over several metrics, on generated results."""

import random

import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from papertune import InputError, Metric, Options, Real, open_run
from papertune.report.figures import picture
from papertune.search.configuration import Configuration
from papertune.search.resolve import resolve
from papertune.search.selection.pareto import front_of
from papertune.store.records import Record
from tests.papertune.toy import run_without_ray, toy_job

METRICS = [Metric("score", "max"), Metric("size", "min", percent=False), Metric("time", "min")]


def brute_force(points):
    """The places of the (score, size, ...) that nothing beats."""

    def beats(one, other):
        return (
            one != other
            and one[0] >= other[0]
            and all(a <= b for a, b in zip(one[1:], other[1:], strict=True))
        )

    return {at for at, point in enumerate(points) if not any(beats(p, point) for p in points)}


@given(st.lists(st.tuples(*[st.integers(0, 3)] * 3), max_size=25), st.sampled_from([2, 3]))
def test_the_front_is_the_brute_force_one_ties_included(points, count):
    configs = []
    for at, point in enumerate(points):
        metrics = {metric.name: value for metric, value in zip(METRICS, point, strict=True)}
        record = Record(
            trial_id="", stage="search", status="completed", seed=0, params={}, metrics=metrics
        )
        configs.append(Configuration({"at": at}, "search", {record.slot: record}))
    front = {config.params["at"] for config in front_of(configs, METRICS[:count])}
    assert front == brute_force([point[:count] for point in points])


def measured(n):
    draw = random.Random(n)
    size = draw.randint(1, 4)
    return (size + draw.randint(0, 1)) / 10, size


def objective(trial):
    trial.checkpoint_dir.mkdir(parents=True)
    (trial.checkpoint_dir / "model").write_text(str(trial.params["n"]))
    return dict(zip(["score", "size"], measured(trial.params["n"]), strict=True))


def job_of(**changes):
    fields = {"space": {"n": range(16)}, "objective": objective, "metrics": METRICS, "confirm": 2}
    return toy_job(**fields | changes)


@pytest.mark.parametrize(("search", "confirm"), [("grid", 2), ("random", 0), ("optuna", 1)])
def test_each_point_is_confirmed_and_keeps_its_model(tmp_path, search, confirm):
    flags = {"search": search, "confirm": confirm, "pareto": "score,size"}
    records = run_without_ray(job_of(), tmp_path, 7, **flags)
    records += run_without_ray(job_of(), tmp_path, **flags)
    [group] = open_run(tmp_path).summary()["groups"]
    expected = brute_force([measured(n) for n in range(16)])
    assert len(expected) > len({measured(n) for n in expected}) > 2
    assert {point["params"]["n"] for point in group["front"]} == expected
    assert group["best"]["n"] in expected
    assert len(records) == 16 + confirm * len(expected)
    for point in group["front"]:
        assert (tmp_path / point["model"] / "model").read_text() == str(point["params"]["n"])
        assert point["confirmed"].get("size", {"n": 0})["n"] == confirm


def test_a_front_asked_for_later_gets_its_models_table_and_figure(tmp_path, monkeypatch):
    run_without_ray(job_of(), tmp_path, confirm=0)
    assert run_without_ray(job_of(pareto=["score", "size"]), tmp_path, confirm=0) == []
    run = open_run(tmp_path)
    front = run.summary()["groups"][0]["front"]
    assert all(point["model"] for point in front)
    drawn = []
    monkeypatch.setattr(picture, "render", lambda figure: drawn.append(figure) or (b"", b""))
    run.write_report()
    [line] = [line for line in drawn[0].axes[0].lines if line.get_label() == "on the front"]
    assert line.get_xydata().tolist() == [
        [100 * point["search"]["score"]["mean"], point["search"]["size"]["mean"]] for point in front
    ]
    assert len((tmp_path / "tables/front-all.csv").read_text().splitlines()) == 1 + len(front)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.slow
def test_optuna_searches_on_both_metrics(tmp_path):
    def trade_off(trial):
        x, waste = trial.params["x"], trial.params["waste"]
        return {"score": x, "size": x + 5 * waste}

    job = job_of(space={"x": Real.between(0, 1), "waste": Real.between(0, 1)}, objective=trade_off)
    records = run_without_ray(job, tmp_path, trials=50, confirm=0, pareto="score,size")
    assert sum(record.params["waste"] < 0.25 for record in records[20:]) > 15  # at random, 7 or 8
    open_run(tmp_path).write_report()
    study = optuna.load_study(study_name="all", storage=f"sqlite:///{tmp_path}/optuna.db")
    assert len(study.best_trials) == len(open_run(tmp_path).summary()["groups"][0]["front"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"pareto": "score"}, "two or more"),
        ({"pareto": "score,sise"}, "Did you mean 'size'"),
        ({"pareto": "score,size", "search": "refine"}, "grid, random, optuna"),
        ({"pareto": "score,size", "scheduler": "asha"}, "a scheduler judges by one metric"),
    ],
)
def test_a_front_that_cannot_be_searched_for_is_refused(flags, message):
    with pytest.raises(InputError, match=message):
        resolve(job_of(epochs=4), Options(**flags))
