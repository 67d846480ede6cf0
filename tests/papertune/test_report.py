import csv
import importlib.metadata
import json
import re
import shutil
import struct
import sys

import optuna
import pytest

from benchmarks.report_paper import complaints_about
from papertune import (
    Choice,
    InputError,
    LinePlot,
    Metric,
    Published,
    Real,
    Setting,
    Space,
    Table,
    TracePlot,
    open_run,
)
from papertune.report.findings import group as group_findings
from papertune.report.formats.latex import to_latex
from papertune.report.formats.latex_text import latex_text
from papertune.report.tables.sheet import Column, Entry, Sheet, key
from papertune.runner.trial import usage
from papertune.search.optuna_trials import quiet, study_of
from tests.papertune.toy import bowl, run_without_ray, toy_job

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


def test_a_table_of_the_best_says_how_many_configurations_have_not_run(tmp_path, no_figures):
    space = Space({"hard": Choice([False, True]), "method": Choice(["good", "close", "poor"])})
    table = Table("t", "T", rows=["hard"], values=["accuracy"])
    fields = {"space": space, "metrics": [Metric("accuracy", "max")], "objective": scored}
    job = toy_job(search="grid", exhibits=[table], **fields)
    table_rows(job, tmp_path, 2, confirm=0)
    assert "Not run: 4 of the 6 configurations." in (tmp_path / "tables/t.md").read_text()
    table_rows(job, tmp_path, confirm=0)
    assert "Not run" not in (tmp_path / "tables/t.md").read_text()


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
    assert "Ours" not in mine
    assert "Trials and compute" in (tmp_path / "tables/compute-2.md").read_text()


AWKWARD = ["<b>", "a_b%", "=1+1", "[x]|*y*", "$\\frac{$ #&~^", "--θ é", "بحر", "@sum", "</script>"]


@pytest.fixture(scope="module")
def awkward_run(tmp_path_factory, render):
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
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("papertune.report.figures.picture.render", render)
        open_run(path).write_report()
    return path


def markup_and_trials(run):
    """The page without its scripts; and the data of its trials, by column."""
    markup, _, scripts = (run / "report.html").read_text().partition('<script id="trial-data"')
    data = json.loads(scripts.partition(">")[2].partition("</script>")[0])
    return markup, data | {column["label"]: column["values"] for column in data["columns"]}


@pytest.mark.slow
def test_users_text_stays_text(awkward_run, capsys):
    page, trials = markup_and_trials(awkward_run)
    assert set(trials["text"]) == set(AWKWARD)
    assert "&lt;b&gt;" in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<u>", "<script>", "</script>"))
    assert page.count("100% &lt;u&gt;") == 1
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


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_everything_fits_a_two_column_paper(awkward_run, tmp_path):
    assert r"a\_b\% & " in (awkward_run / "tables/t.tex").read_text()
    assert r"\ensuremath{\theta}" in (awkward_run / "tables/t.tex").read_text()
    extra = tmp_path / "extra"
    (extra / "tables").mkdir(parents=True)
    symbols = [chr(code) for code in range(0x2800) if "U+" not in latex_text(chr(code))]
    (extra / "appendix.tex").write_text("\n\n".join(map(latex_text, symbols)))
    cells = [Entry("-10.00 ± 10.00", -10, mark="best")] * 30
    columns = [key("W" * 50, ["[m" * 30] * 30)]
    columns += [Column(f"column {n}", cells, "many") for n in range(12)]
    large = to_latex(Sheet(columns, "large", "Large"))
    (extra / "tables/large.tex").write_text(large)
    assert len(set(re.findall(r"\\fontsize\S+|\\resizebox", large))) == 1
    assert complaints_about([awkward_run, extra], tmp_path) == []


@pytest.mark.slow
def test_a_figure_has_a_papers_width_and_its_caption_beside_it(awkward_run):
    figures = sorted((awkward_run / "figures").glob("*.png"))
    assert len(figures) == 5
    for path in figures:
        latex = path.with_suffix(".tex").read_text()
        [pixels] = struct.unpack(">I", path.read_bytes()[16:20])
        assert pixels / 200 == (6.25 if "figure*" in latex else 3)
        assert r"100\% \ensuremath{<}u" in latex
        assert "100% &lt;u&gt;" in path.with_suffix(".md").read_text()


def climb(trial):
    if trial.params["idle"] > 0.9:
        raise ValueError("<b>too idle</b>")
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"score": trial.params["x"] * epoch / trial.epochs})


def climbing(path, **flags):
    space = {"x": Real.between(0, 1), "idle": Real.between(0, 1)}
    job = toy_job(space=space, objective=climb, metrics=[Metric("score", "max")], epochs=4)
    records = run_without_ray(job, path, search="random", trials=30, confirm=0, **flags)
    open_run(path).write_report()
    return records


def test_the_page_has_every_trial(tmp_path, no_figures):
    records = climbing(tmp_path, scheduler="none")
    page, trials = markup_and_trials(tmp_path)
    assert any(record.error for record in records)
    for record in records:
        place = trials["trial"].index(record.trial_id)
        assert trials["x"][place] == record.params["x"]
        assert trials["errors"][place].endswith(record.cause)
        curve = [100 * point["score"] for point in record.curve]
        assert trials["curves"][0]["values"][place] == pytest.approx(curve, rel=1e-4)
    assert page.count("Search scores are on validation data") == 1
    assert not re.search(r"all:|: all\b", page + (tmp_path / "appendix.tex").read_text())
    importance = (tmp_path / "tables/importance-all.md").read_text()
    assert "| x | 100 |\n| idle | *no clear effect* |" in importance


def test_a_stopped_trial_shows_its_recorded_reason(tmp_path, no_figures, capsys):
    records = climbing(tmp_path, stop_after=12, scheduler="asha")
    stopped = [r for r in records if r.status == "stopped_early"]
    run, last, trials = open_run(tmp_path), stopped[-1], markup_and_trials(tmp_path)[1]
    run.print_results()
    reason = f"stopped after epoch 1: by ASHA, with score {100 * last.metrics['score']:.2f} where"
    assert reason in trials["errors"][trials["trial"].index(last.trial_id)]
    assert reason in run.log(last.trial_id)
    assert f"({last.trial_id}) was {reason}" in " ".join(capsys.readouterr().out.split())


def test_optuna_reads_from_optuna_db_what_it_would_have_stored_itself(tmp_path, no_figures):
    def objective(trial):
        for epoch in range(1, 5):
            trial.report(epoch, {"loss": bowl(trial)["loss"] + 1 / epoch})

    run_without_ray(toy_job(objective=objective, epochs=4), tmp_path, search="random", trials=6)
    run = open_run(tmp_path)
    run.write_report()
    for group in run._plan.groups:
        stored = optuna.load_study(study_name=group.name, storage=f"sqlite:///{tmp_path}/optuna.db")
        with quiet():
            expected = study_of(group, group.configs).trials
        assert {trial.state.name for trial in expected} == {"COMPLETE", "PRUNED"}
        for ours, theirs in zip(stored.trials, expected, strict=True):
            assert vars(ours) | {"_trial_id": 0} == vars(theirs) | {"_trial_id": 0}
        stored.optimize(lambda trial: -1, n_trials=1)
        assert stored.best_trial.number == 6


def test_each_finding_is_computed_once_for_all_outputs(tmp_path, monkeypatch):
    def counted(name, function):
        return lambda *arguments: calls.append(name) or function(*arguments)

    calls, names = [], ["effects_in", "importance_in", "noise_in", "replays_of"]
    for name in names:
        monkeypatch.setattr(group_findings, name, counted(name, getattr(group_findings, name)))
    space = {"x": [0.1, 0.2], "idle": [0.1, 0.2], "data": ["/home/ann/a.txt"]}
    job = toy_job(space=space, objective=climb, metrics=[Metric("score", "max")], epochs=4)
    run_without_ray(job, tmp_path, scheduler="none")
    calls.clear()
    run = open_run(tmp_path)
    run.print_results()
    assert "/home/ann" not in run.write_report().read_text()
    assert run.summary()["groups"][0]["best"]["data"] == "/home/ann/a.txt"
    assert sorted(calls) == names


@pytest.mark.parametrize(
    ("optimum", "seeds", "noise", "expected"),
    [
        (2, 3, 0.01, ["x=2", "5.010 ± 0.010", "Yes", "No sign that more would pay"]),
        (9, 3, 9, ["x=3", "20.00 ± 9.00", "Not shown", "Widen x"]),
        (
            2,
            1,
            9,
            ["x=2", "14.00 ± 9.00", "Its lead is within 2 SD", "No sign that more would pay"],
        ),
        (2, 1, 0, ["x=2", "5 ± 0", "Unknown", "No sign that more would pay"]),
    ],
)
def test_the_page_begins_with_four_answers(tmp_path, no_figures, optimum, seeds, noise, expected):
    def objective(trial):
        x = trial.params["x"]
        luck = (trial.instance + x) % (3 if trial.may_test else seeds)
        loss = abs(x - optimum) + noise * luck
        return {"loss": loss} | ({"test_loss": loss + 5} if trial.may_test else {})

    job = toy_job(space={"x": Real([1, 2, 3])}, objective=objective)
    run_without_ray(job, tmp_path, seeds=seeds, confirm=3)
    page = open_run(tmp_path).write_report().read_text()
    assert re.findall("<dd><strong>(.*?)</strong>", page) == expected


def test_provenance_names_the_libraries_that_the_objective_loaded(
    tmp_path, monkeypatch, no_figures
):
    def objective(trial):
        importlib.import_module("iniconfig")
        return {"loss": 1}

    monkeypatch.delitem(sys.modules, "iniconfig", raising=False)
    usage._libraries.cache_clear()  # it goes by the number of modules, which will be as before
    run_without_ray(toy_job(space={"x": [1]}, objective=objective), tmp_path)
    open_run(tmp_path).write_report()
    for text in (markup_and_trials(tmp_path)[0], (tmp_path / "appendix.tex").read_text()):
        for library in ("iniconfig", "pytest"):  # imported in the objective, and beside it
            assert f"{library} {importlib.metadata.version(library)}" in text
    assert "gensim" not in (tmp_path / "manifest.json").read_text()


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
        r"On test data, test loss 1.25 \ensuremath{\pm} 0.",
        "28 trials (28 completed)",
    ):
        assert fact in text
    assert run.model_folder().name == "a"
    assert "Using the group a" in capsys.readouterr().err
