import csv
import shutil
import subprocess

import pytest

from papertune import (
    Choice,
    InputError,
    LinePlot,
    Metric,
    Published,
    Setting,
    Space,
    Table,
    TracePlot,
    open_run,
)
from tests.papertune.toy import run_without_ray, toy_job

SCORES = {"good": [0.90, 0.92], "close": [0.91, 0.89], "poor": [0.5, 0.52], "broken": [0.99]}


def scored(trial):
    trial.attach("wrong", [1, trial.instance, 0, 0])
    return {"accuracy": SCORES[trial.params["method"]][trial.instance] - trial.params["hard"] / 4}


def evaluation(table):
    space = Space({"hard": Choice([False, True]), "method": Choice(list(SCORES))})
    metrics = [Metric("accuracy", "max"), Metric("always", "min", flags="wrong")]
    family = [Setting(params) for params in space.grid()]
    fields = {"space": space, "metrics": metrics, "objective": scored, "exhibits": [table]}
    return toy_job(search=None, evaluate={"all": family}, **fields)


def table_rows(job, path, stop_after=999, **flags):
    run_without_ray(job, path, stop_after, **flags)
    open_run(path).write_report()
    lines = (path / "tables/t.md").read_text().splitlines()
    return [
        line[2:-2].split(" | ") for line in lines if line.startswith("| ") and ":--" not in line
    ]


def test_a_pivot_marks_the_best_the_ties_and_the_cells_without_a_score(tmp_path):
    table = Table("t", "T", of=["all"], rows=["method"], columns=["hard"], values=["accuracy"])
    assert table_rows(evaluation(table), tmp_path, 11) == [
        ["method", "hard=false: accuracy (%)", "hard=true: accuracy (%)"],
        ["good", "**91.00 ± 1.41**", "66.00 ± 1.41"],
        ["close", "90.00 ± 1.41†", "*unfinished*"],
        ["poor", "51.00 ± 1.41", "*not run*"],
        ["broken", "*failed*", "*not run*"],
    ]


def test_published_figures_stand_beside_ours_and_never_fill_a_cell(tmp_path):
    table = Table(
        "t",
        "T",
        of=["all"],
        where={"hard": False, "method": ["good", "broken"]},
        rows=["method"],
        values=["accuracy"],
        published=[Published("accuracy", 0.935, sd=0.01)],
        quoted=[Published("accuracy", 0.8, where={"method": "good"}, source="rival")],
        deviations=["Less data."],
    )
    assert table_rows(evaluation(table), tmp_path)[1:] == [
        ["good", "91.00 ± 1.41", "93.50 ± 1.00", "-2.50", "80.00"],
        ["broken", "*failed*", "93.50 ± 1.00", "", ""],
    ]
    assert all(
        "Less data." in (tmp_path / name).read_text() for name in ("tables/t.tex", "report.html")
    )
    good, broken = csv.DictReader((tmp_path / "tables/t.csv").read_text().splitlines())
    assert (good["accuracy (%): ours"], good["accuracy (%): ours: n"]) == ("91", "2")
    assert (broken["accuracy (%): ours"], broken["accuracy (%): ours: mark"]) == ("", "failed")


def test_a_table_never_chooses_among_evaluated_settings(tmp_path):
    table = Table(
        "t", "T", of=["all"], where={"method": "good"}, rows=["method"], values=["always"]
    )
    assert [
        [config.strip("*") for config in row] for row in table_rows(evaluation(table), tmp_path)
    ] == [
        ["method", "hard", "always (%)"],
        ["good", "false", "25.00"],
        ["good", "true", "25.00"],
    ]


def test_a_table_of_a_search_shows_the_best_of_each_group(tmp_path):
    table = Table("t", "T", where={"rate": 1}, rows=["rate"], values=["x"])
    assert table_rows(toy_job(exhibits=[table]), tmp_path)[1:] == [
        ["1", "a", "1"],
        ["1", "b", "2.5"],
    ]


def test_a_misspelt_name_in_a_table_is_refused_before_the_run(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'loss'"):
        run_without_ray(toy_job(exhibits=[Table("t", "T", rows=["x"], values=["los"])]), tmp_path)


def test_every_row_and_every_table_appears(tmp_path):
    space = Space({"x": [1], "extra": [2]})
    table = Table("compute", "Mine", of=["all"], rows=["x"], values=["loss"])
    fields = {"space": space, "objective": lambda t: {"loss": len(t.params)}, "exhibits": [table]}
    family = [Setting({"x": 1}, seeds=1), Setting({"x": 1, "extra": 2}, seeds=1)]
    run_without_ray(toy_job(search=None, evaluate={"all": family}, **fields), tmp_path)
    open_run(tmp_path).write_report()
    mine = (tmp_path / "tables/compute.md").read_text()
    assert "| 1 |  | **1** |\n| 1 | 2 | 2 |" in mine
    assert "no difference can be told from chance" in mine
    assert "†" not in mine
    assert "Trials and compute" in (tmp_path / "tables/compute-2.md").read_text()


AWKWARD = ["<b>", "a_b%", "=1+1", "[x]|*y*", "$\\frac{$ #&~^", "--θ é", "بحر", "@sum"]


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory):
    def objective(trial):
        trial.attach("trace", {"steps": AWKWARD[:2], "named": {AWKWARD[4]: [0, 1]}, "others": []})
        return {"loss": AWKWARD.index(trial.params["text"])}

    shown = {"values": ["loss"], "deviations": AWKWARD}
    job = toy_job(
        title="<script>",
        space=Space({"group": Choice(["<i>/.."]), "text": Choice(AWKWARD)}, group_by=["group"]),
        objective=objective,
        notes=["100% <u>"],
        exhibits=[
            Table("t", "50% & <b>", rows=["text"], **shown),
            Table("wide", "Wide", rows=["group"], columns=["text"], **shown),
            LinePlot("line", "$x", x="text", **shown),
            TracePlot("trace", "$y", of=["confirm"], attachment="trace"),
        ],
    )
    path = tmp_path_factory.mktemp("awkward")
    run_without_ray(job, path)
    open_run(path).write_report()
    return path


def test_users_text_stays_text(awkward_run, capsys):
    page = (awkward_run / "report.html").read_text()
    assert "&lt;b&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>", "<script>"))
    assert page.count("data:image/png;base64,") == 4
    markdown = (awkward_run / "tables/t.md").read_text()
    assert all(text in markdown for text in ("| &lt;b&gt; |", "| a_b% |", r"| \[x\]\|\*y\* |"))
    for name in ("tables/t.csv", "trials.csv"):
        texts = {
            row["text"] for row in csv.DictReader((awkward_run / name).read_text().splitlines())
        }
        assert texts == {"'" + text if text[0] in "=-@" else text for text in AWKWARD}
    open_run(awkward_run).print_results()
    printed = capsys.readouterr().out
    assert all(text in printed for text in AWKWARD)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_tables_compile_with_pdflatex(awkward_run, tmp_path):
    tables = [path.read_text() for path in sorted((awkward_run / "tables").glob("*.tex"))]
    assert r"a\_b\% & " in "".join(tables)
    tables.append((awkward_run / "appendix.tex").read_text())
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([head, *tables, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_a_report_drops_its_own_stale_files_and_keeps_the_users(tmp_path):
    run_without_ray(toy_job(), tmp_path, 1)
    open_run(tmp_path).write_report()
    (tmp_path / "tables/mine.tex").write_text("mine")
    run_without_ray(toy_job(), tmp_path, 1, set=["task=a"])
    open_run(tmp_path).write_report()
    names = {path.name for path in (tmp_path / "tables").iterdir()}
    assert {"mine.tex", "leaders-a.md"} <= names
    assert "leaders-b.md" not in names


def test_the_appendix_tells_how_the_search_went(tmp_path, no_figures, capsys):
    metrics = [Metric("loss", "min"), Metric("test_loss", "min")]  # not fractions, so no percent
    run_without_ray(toy_job(metrics=metrics, save_model=lambda *_: None), tmp_path)
    run = open_run(tmp_path)
    run.write_report()
    text = (tmp_path / "appendix.tex").read_text()
    for fact in (
        "We tried 24 configurations over 2 separate tasks, using an exhaustive grid",
        "the lowest loss on validation data",
        "rate: 0.01, 0.1, 1 (log scale)",
        "a: task=a, x=1, rate=0.1. In the search, loss 0.25.",
        r"On test data, test loss 1.25 $\pm$ 0.",
        "28 trials (28 completed)",
    ):
        assert fact in text
    assert run.model_folder().name == "a"
    assert "Using the group a" in capsys.readouterr().err
