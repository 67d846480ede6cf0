"""Reading an experiment's folder, and all that is written from it."""

import csv
import json
import os
import re
import shutil
from dataclasses import replace
from html import unescape
from statistics import fmean, stdev

import pytest

from benchmarks.report_paper import complaints_about
from papertune import InputError, Metric, open_run
from papertune.experiment.design import Quoted, read_design, write_design
from papertune.experiment.report import figures, files, open_experiment
from papertune.experiment.report.appendix import appendix_latex
from papertune.experiment.report.tables import ablation_sheet, main_sheet
from papertune.report.figures import picture
from papertune.report.formats.latex_text import latex_text
from tests.papertune.paper import LONG_METHODS, Paper, accuracy, awkward_paper, job_at
from tests.papertune.toy import run_without_ray

WINNER = {"rule": "sgd", "layers": 2, "dropout": 0.5}
ONE_POINT = {"set": ["rule=sgd", "layers=2"]}


def truth(level, **changes):
    return [accuracy(level, WINNER | changes, seed) - 0.01 for seed in (1000, 1001, 1002)]


def scoring(score, **changes):
    """A job whose trials give `score(trial)` as both metrics."""
    metrics = ("val_accuracy", "test_accuracy")
    return job_at(0, objective=lambda trial: dict.fromkeys(metrics, score(trial)), **changes)


def rows_of(sheet):
    return [[entry.text for entry in row] for row in sheet.rows]


def findings_of(paper):
    return open_experiment(paper.path)._findings


@pytest.fixture
def paper(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_IN_FULL", 0)
    return Paper(tmp_path / "paper")


@pytest.mark.slow
def test_marks_and_ranks_are_within_each_data_set(paper):
    loss = [Metric("val_accuracy", "min"), Metric("test_accuracy", "min")]
    for method, level in {"a": 0.8, "b": 0.80001, "c": 0.6}.items():
        paper.add(method, "more", job_at(level), ONE_POINT)
        paper.add(method, "less", job_at(level / 2, metrics=loss), ONE_POINT)
    paper.published.append(Quoted(name="P", source="Doe 2020", means={"more": 0.99}))
    paper.save()
    summary = open_experiment(paper.path).summary()
    first, *_ = cells = summary["cells"]
    assert (first["method"], first["dataset"], first["params"]) == ("a", "more", WINNER)
    expected = [fmean(truth(0.8)), stdev(truth(0.8)), 3]
    assert [first["mean"], first["sd"], first["n"]] == pytest.approx(expected)
    verdicts = [cell["verdict"] for cell in cells]
    assert sorted(verdicts[0:4:2]) == ["best", "tied"]
    assert verdicts[1::2] + verdicts[4:5] == ["worse", "worse", "best", "worse"]
    assert summary["ranks"]["mean"]["c"] == 2
    assert summary["ranks"]["test"] is None
    sheet = main_sheet(findings_of(paper))
    assert rows_of(sheet)[-1] == ["P (published)", "99.0", "", ""]
    assert "P from Doe 2020" in sheet.caption
    assert "Lower is better on less." in sheet.caption


@pytest.mark.slow
def test_a_cell_without_a_whole_score_shows_no_number_and_costs_no_other(paper, capsys):
    def second_seed(result):
        return scoring(lambda trial: result() if trial.seed == 1001 else 0.9)

    paper.add("good", "d", job_at(0.8), ONE_POINT)
    paper.add("absent", "d")
    paper.add("halfway", "d", job_at(0.9), {"stop_after": 2, **ONE_POINT})
    paper.add("crashed", "d", second_seed(lambda: 1 / 0), ONE_POINT)
    paper.add("diverged", "d", second_seed(lambda: float("nan")), ONE_POINT)
    paper.add("hopeless", "d", scoring(lambda trial: {}["x"]), ONE_POINT)
    paper.add("misnamed", "d", job_at(0.9), ONE_POINT, metric="test_f1")
    paper.add("refused", "d", job_at(0.9), ONE_POINT, problem="its data has changed")
    damaged = paper.add("damaged", "d", job_at(0.9), ONE_POINT)
    (paper.path / damaged.path / "manifest.json").write_text("{")
    capsys.readouterr()

    experiment = open_experiment(paper.path)
    good, *others = experiment.summary()["cells"]
    assert good["mean"] == pytest.approx(fmean(truth(0.8)))
    assert {(c["mean"], c["sd"], c["n"], c["verdict"]) for c in others} == {
        (None, None, 0, "unknown")
    }
    shown = [row[1] for row in rows_of(main_sheet(experiment._findings))[1:]]
    assert shown == ["waiting"] * 2 + ["failed"] * 6
    assert [cell.name for cell in experiment.failed] == [cell.name for cell in paper.cells[3:]]
    experiment.print_results()
    printed = capsys.readouterr().out
    assert "halfway on d. Trials: 2 completed, 2 waiting." in printed
    assert "gave no test_f1" in printed
    assert "runs/damaged/d/manifest.json: is damaged" in printed
    assert "stopped; run its command again to continue. Cells: 1 completed, 6 failed, 2" in printed
    folder, trial = re.search(r"division by zero\n  papertune logs (\S+) (\w+)", printed).groups()
    assert "ZeroDivisionError" in open_run(folder).log(trial)


@pytest.mark.slow
def test_the_mean_rank_is_over_a_block_without_gaps(paper):
    levels = {
        "a": [0.9, 0.9, 0.5, 0.5],
        "b": [0.8, 0.8, 0.8, None],
        "new": [0.95, None, None, None],
    }
    for method, own in levels.items():
        for dataset, level in zip("wxyz", own, strict=True):
            paper.add(method, dataset, level and job_at(level, confirm=1), ONE_POINT)
    ranks = open_experiment(paper.path).summary()["ranks"]
    assert (ranks["datasets"], ranks["mean"]) == (list("wxy"), {"a": 4 / 3, "b": 5 / 3})
    assert "The ranks leave out new, and z," in main_sheet(findings_of(paper)).caption


def test_a_column_has_one_unit_and_a_doubtful_one_is_said(paper):
    plain = [Metric(name, "max", percent=False) for name in ("val_accuracy", "test_accuracy")]
    for dataset, other in {"same": 0.7, "mixed": 70}.items():
        paper.add("program", dataset, scoring(lambda _, s=other: s, metrics=plain), ONE_POINT)
        paper.add("job", dataset, scoring(lambda _: 0.8), ONE_POINT)
    sheet = main_sheet(findings_of(paper))
    assert [row[1:3] for row in rows_of(sheet)] == [
        ["70.00 ± 0.00", "70.000 ± 0.000"],
        ["80.00 ± 0.00", "0.800 ± 0.000"],
    ]
    assert "Check the units on mixed: the scores of program look like" in sheet.caption
    assert open_experiment(paper.path).summary()["cells"][1]["mean"] == pytest.approx(0.8)


def test_an_ablation_is_a_paired_difference_from_the_current_winner(paper):
    from scipy.stats import ttest_rel

    job = job_at(0.8)
    method = paper.add("m", "d", job)
    for name, change in {
        "less": {"dropout": 0},
        "same": {"layers": 2},
        "idle": {"beta": 0},
    }.items():
        paper.follow("m", "d", job, [change], name)
    less, same, idle = open_experiment(paper.path).summary()["ablations"]
    test = ttest_rel(truth(0.8, dropout=0), truth(0.8))
    assert less["difference"] == pytest.approx(less["mean"] - fmean(truth(0.8)))
    assert [*less["interval"], less["p"]] == pytest.approx(
        [*test.confidence_interval(), test.pvalue]
    )
    assert (same["mean"], same["difference"]) == (pytest.approx(fmean(truth(0.8))), 0)
    assert (idle["mean"], idle["difference"], idle["status"]) == (None, None, "not applicable")
    sheet = ablation_sheet(findings_of(paper))
    assert [row[-1] for row in rows_of(sheet)[1:]] == ["unchanged", ""]
    assert not {"best", "tie"} & {entry.mark for row in sheet.rows for entry in row}

    run_without_ray(job, paper.path / method.path, set=["layers=3"])
    less, same, _ = open_experiment(paper.path).summary()["ablations"]
    assert [(each["status"], each["mean"]) for each in (less, same)] == [("waiting", None)] * 2


def test_a_sensitivity_plot_draws_each_mean_and_sd_and_rings_the_winner(paper, monkeypatch):
    paper.add("m", "d", job := job_at(0.8))
    paper.follow("m", "d", job, [{"layers": 4}, {"layers": 1}, {"beta": 0.5}])
    monkeypatch.setattr(figures, "finish", lambda figure, *_: figure)
    findings = findings_of(paper)
    with picture.drawing():
        [figure], none = (
            list(figures.sensitivity_pictures(findings, each)) for each in findings.sensitivities
        )
    assert none == []
    [panel] = figure.axes
    [(_, _, [bars])] = panel.containers
    for layers, (low, high) in zip((1, 2, 4), bars.get_segments(), strict=True):
        mean, sd = (100 * f(truth(0.8, layers=layers)) for f in (fmean, stdev))
        assert [*low, *high] == pytest.approx([layers, mean - sd, layers, mean + sd])
    assert list(panel.lines[0].get_xydata()[0]) == pytest.approx([2, 100 * fmean(truth(0.8))])


def test_where_methods_were_not_treated_alike_is_said(paper):
    paper.add("a", "x", job_at(0.8), ONE_POINT)
    paper.add("b", "x", job_at(0.7), ONE_POINT)
    paper.add("a", "y", job_at(0.8), {"seeds": 2, **ONE_POINT})
    assert open_experiment(paper.path).summary()["not_alike"] == []
    paper.add("b", "y", job_at(0.7, notes=["Sampled."]), {"search": "random", "trials": 2})
    assert open_experiment(paper.path).summary()["not_alike"] == [
        "Search, on y: an exhaustive grid for a; random search for b.",
        "Configurations tried, on y: 1 for a; 2 for b.",
        "Seeds for each configuration, on y: 2 for a; 1 for b.",
    ]
    assert "were not treated alike (search, " in main_sheet(findings_of(paper)).caption
    appendix = appendix_latex(findings_of(paper))
    assert "For b on y: Sampled." in appendix
    assert "On y, the space has rule: sgd, adam; layers: 1, 2." in appendix


def test_with_folds_a_seeds_score_is_its_mean_over_them(paper):
    paper.add(
        "a",
        "d",
        scoring(lambda trial: 0.1 * trial.fold + 0.01 * trial.instance),
        {"folds": 2, **ONE_POINT},
    )
    paper.add("b", "d", job_at(0.7), ONE_POINT)
    summary = open_experiment(paper.path).summary()
    assert summary["cells"][0]["scores"] == pytest.approx([0.05, 0.06, 0.07])
    assert summary["not_alike"] == ["Folds: 2 for a; none for b."]
    assert summary["notes"] == ["For a: A seed's score is its mean over 2 folds."]


def test_scores_that_the_winner_was_chosen_on_are_called_optimistic(paper):
    job, fields = job_at(0.8), {"metric": "val_accuracy", "is_on_test": False}
    paper.add("a", "d", job, ONE_POINT, **fields)
    paper.follow("a", "d", job, [{"layers": 2}], "same")
    findings = findings_of(paper)
    captions = [main_sheet(findings).caption, ablation_sheet(findings).caption]
    for text in (*captions, appendix_latex(findings)):
        assert "Validation scores are optimistic" in text
        assert "Nothing was selected" not in text


def test_no_secret_and_no_path_is_published(paper, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "made-up-123456")

    def refuse(trial):
        raise OSError("/home/jdoe/data/x.csv refuses made-up-123456")

    paper.notes.append("From /home/jdoe/data/cora")
    paper.add("a", "d", scoring(refuse), ONE_POINT)
    paper.add("b", "d", problem="/home/jdoe/train.py --token made-up-123456")
    changes = [{"api_key": "made-up-654321"}]
    paper.add("b", "d", kind="ablation", name="k", changes=changes, follows_winner=True)
    open_experiment(paper.path).write_report()
    written = [*paper.path.glob("*.*"), *paper.path.glob("tables/*")]
    own = [path for path in written if path.name not in ("experiment.json", "plotly.min.js")]
    text = "".join(path.read_text() for path in own)
    assert ".../x.csv refuses $HF_TOKEN" in text
    assert not re.search(f"jdoe|made-up|{re.escape(str(paper.path))}", text)


def test_only_outdated_reports_are_rebuilt_and_old_exhibits_go(paper, capsys):
    cells = [paper.add(name, "d", job_at(0.8), ONE_POINT) for name in "ab"]
    paper.follow("a", "d", job_at(0.8), [{"layers": 2}], "same")
    open_experiment(paper.path).write_report()
    assert (paper.path / "tables/ablation.tex").exists()
    pages = [paper.path / cell.path / "report.html" for cell in cells]
    for page in pages:
        page.write_text("kept")
    os.utime(pages[1], (0, 0))
    write_design(paper.path, replace(read_design(paper.path), cells=cells))
    open_experiment(paper.path).write_report()
    assert [page.read_text() == "kept" for page in pages] == [True, False]
    assert capsys.readouterr().err.endswith("Writing the reports of 1 cell.\n")
    assert sorted(path.stem for path in paper.path.glob("tables/[!.]*")) == ["main"] * 3


def test_a_run_is_no_experiment(tmp_path):
    with pytest.raises(InputError, match=r"has no experiment\.json"):
        open_experiment(tmp_path)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory, render):
    path = awkward_paper(tmp_path_factory.mktemp("experiment") / "paper", 3, 6)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture, "render", render)
        open_experiment(path).write_report()
    return path


@pytest.mark.slow
def test_the_page_links_every_cell_and_export_and_names_stay_text(awkward):
    page = (awkward / "report.html").read_text()
    links = {unescape(link) for link in re.findall(r'href="([^"#:]+)"', page)}
    patterns = ("*/*/*/report.html", "tables/[!.]*", "figures/[!.]*", "*.tex", "summary.json")
    assert links == {str(p.relative_to(awkward)) for each in patterns for p in awkward.glob(each)}
    assert {"figures/critical-difference.pdf", "tables/ranks.tex", "tables/ablation.csv"} < links
    assert not re.search("<[bi]>", page)
    assert latex_text(LONG_METHODS[0]) in (awkward / "appendix.tex").read_text()
    summary = json.loads((awkward / "summary.json").read_text())
    assert summary == open_experiment(awkward).summary()
    rows = list(csv.DictReader((awkward / "tables/main.csv").read_text().splitlines()))
    by_dataset = {row["data set"]: row for row in rows}  # the longer side goes down
    for cell in summary["cells"]:
        shown = float(by_dataset[cell["dataset"]][cell["method"]])
        assert shown == pytest.approx(100 * cell["mean"])
    for cell_page in awkward.glob("*/*/*/report.html"):
        [script] = re.findall(r'data-src="(.+?)"', cell_page.read_text())
        assert (cell_page.parent / script).is_file()


@pytest.mark.slow
def test_the_diagram_draws_each_mean_rank_and_bar(awkward, monkeypatch):
    monkeypatch.setattr(figures, "finish", lambda figure, *_: figure)
    experiment = open_experiment(awkward)
    ranks = experiment.summary()["ranks"]
    with picture.drawing():
        [panel] = figures.ranks_picture(experiment._findings).axes
    drawn = {marker: [] for marker in ("o", "|", "None")}
    for line in (line for line in panel.lines if len(line.get_xdata()) < 3):
        drawn[line.get_marker()].append(list(line.get_xdata()))
    assert drawn["o"] == [[rank] for rank in sorted(ranks["mean"].values())]
    assert drawn["|"] == [[1, 1 + ranks["test"]["critical_difference"]]]
    for pair in ranks["test"]["pairs"]:
        a, b = ranks["mean"][pair["a"]], ranks["mean"][pair["b"]]
        assert any(low <= a <= b <= high for low, high in drawn["None"]) != pair["differ"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_an_experiment_and_two_runs_go_into_one_paper(awkward, tmp_path):
    runs = sorted(awkward.glob("runs/*/data-3"))[:2]  # their folders have the same name
    assert complaints_about([awkward, *runs], tmp_path) == []
    assert r"\newlabel{tab:main}" in (tmp_path / "paper.aux").read_text()
