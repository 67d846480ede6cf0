"""What the page holds. benchmarks/report_page.py uses it in a browser."""

import re

import pytest

from papertune import Choice, Integer, Metric, Space, Table, open_run
from papertune.report.figures.scales import told_apart, usual_range
from tests.papertune.test_report import markup_and_trials
from tests.papertune.toy import run_without_ray, toy_job

MODELS = [f"an-organisation/a-long-name-<b>{size}</b>-of-a-model-with-more" for size in "SML"]
RATES = [1, 2, 3, 4]


def awkward(trial):
    """One configuration's loss is a million times the others'."""
    size, rate = MODELS.index(trial.params["model"]), trial.params["rate"]
    explodes = (size, rate, trial.params["task"]) == (0, 4, "easy")
    for epoch in range(1, trial.epochs + 1):
        loss = (1 + size / 3 + rate / 17) / epoch + trial.instance / 100
        scores = {"loss": 1e6 if explodes else loss, "val_accuracy": 1 - loss / 4}
        scores |= {"seconds": 7, "rate": rate / 2}
        trial.report(epoch, scores | ({"test_accuracy": 0.75} if trial.may_test else {}))


def awkward_job():
    axes = {"task": Choice(["easy", "hard/er"]), "model": Choice(MODELS), "rate": RATES}
    return toy_job(
        space=Space(axes, group_by=["task"]),
        objective=awkward,
        metrics=[Metric("loss", "min", percent=False), Metric("val_accuracy", "max")],
        exhibits=[Table("compute", "Mine", rows=["model"], values=["loss"])],
        epochs=3,
        confirm=2,
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Its folder, and its figures."""
    path, figures = tmp_path_factory.mktemp("page"), []
    run_without_ray(awkward_job(), path, scheduler="none")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "papertune.report.figures.picture.render",
            lambda figure: figures.append(figure) or (b"", b""),
        )
        open_run(path).write_report()
    return path, figures


def test_the_page_links_to_every_export_and_to_nothing_else(run):
    path, _ = run
    markup, _ = markup_and_trials(path)
    links = set(re.findall(r'<a href="([^#"]+)"', markup))
    exports = {str(file.relative_to(path)) for file in path.glob("*/[!.]*.*")}
    exports = {name for name in exports if name.startswith(("tables/", "figures/"))}
    assert links == exports | {"appendix.tex", "summary.json", "trials.csv"}
    assert "tables/compute-2.csv" in links
    for title, name in re.findall(r'<figcaption>(.*?)<.*?"(tables/\S+\.md)"', markup, re.DOTALL)[
        :2
    ]:
        assert title in (path / name).read_text()


def test_a_metric_that_is_called_like_a_column_is_shown(run):
    _, trials = markup_and_trials(run[0])
    assert set(trials["seconds (metric)"]) == {7} != set(trials["seconds"])
    assert [2 * half for half in trials["rate (metric)"]] == trials["rate (parameter)"]


def test_a_test_score_has_the_units_of_its_kin(run):
    markup, trials = markup_and_trials(run[0])
    assert set(trials["test accuracy (%)"]) == {75, None}
    assert "<strong>75.00 ± 0.00</strong>" in markup


def test_long_texts_do_not_look_alike(run):
    _, trials = markup_and_trials(run[0])
    [column] = [each for each in trials["columns"] if each["label"] == "model"]
    for shown in (dict(column["short"]).values(), dict(column["ticks"]).values()):
        assert sorted(re.search("[SML]", text)[0] for text in shown) == sorted("SML")
    assert [*told_apart(["a" * 30 + end for end in ("", "a")], 8).values()] == ["…aaa", "…aaaa"]
    twice = ["-" * 20 + first + "-" * 20 + second + "-" * 20 for first in "ab" for second in "ab"]
    assert len(set(told_apart(twice, 12).values())) == 4


def test_one_outlier_flattens_no_plot(run):
    path, figures = run
    _, trials = markup_and_trials(path)
    [loss] = [each for each in trials["columns"] if each["label"] == "loss"]
    assert max(loss["values"]) == 1e6
    assert sum(0.2 < height < 0.8 for height in loss["heights"]) > 10
    assert loss["ticks"][-1][1].startswith("≥ 0.")
    assert trials["curves"][0]["usual"][1] < 2
    by_trial = [p for f in figures for p in f.axes if p.get_xlabel().startswith(("epoch", "conf"))]
    assert len(by_trial) == 4
    assert all(panel.get_ylim()[1] < 3 for panel in by_trial)
    for name in ("history-easy", "curves-easy", "effects-easy"):
        assert "beyond the frame: 1." in (path / f"figures/{name}.md").read_text()


def test_the_usual_group_among_others_is_called_as_its_files_are(tmp_path, no_figures):
    space = Space({"task": Integer([1]), "x": [1, 2]}, group_by=["task"])
    job = toy_job(space=space, objective=lambda trial: {"loss": trial.params["x"]})
    run_without_ray(job, tmp_path, set=["task=1,2"])
    open_run(tmp_path).write_report()
    markup, trials = markup_and_trials(tmp_path)
    assert re.findall("<h3>(.*?)</h3>", markup) == ["all (task=1)", "task-2"]
    assert set(trials["group"]) == set(re.findall(r'href="tables/leaders-(\S+).md', markup))


def test_a_winner_is_never_an_outlier():
    scores = [[0.1], [0.11], [0.12], [0.1], [0.9]]
    assert usual_range(scores, "max") is None
    assert usual_range(scores, "min") == usual_range(scores, None) == (0.1, 0.12)
