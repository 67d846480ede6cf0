"""What goes into a paper: no absolute path, no secret, and nothing that clashes or overwrites."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from papertune import Choice, Input, Space, open_run
from papertune.cli.commands import main
from papertune.report.formats.latex import figure_latex, to_latex
from papertune.report.paths import ShortPaths
from papertune.report.tables.sheet import Column, Entry, Sheet
from papertune.store.folder import Folder
from tests.papertune.test_findings import Said, job_of, rewrite_records, sweep_of
from tests.papertune.toy import run_without_ray


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ('File "/home/jdoe/my work/fit.py", line 3', 'File ".../fit.py", line 3'),
        ("/Users/Jane Doe/corpus.txt", ".../corpus.txt"),
        (
            "/opt/jdoe/bin/python /opt/jdoe/fit.py -o/opt/jdoe/out",
            ".../python .../fit.py -o.../out",
        ),
        ("sh -c '/opt/jdoe/bin/python code/fit.py'", "sh -c '.../python code/fit.py'"),
        ("/opt/jdoe/lib/site-packages/torch/nn.py:12", "torch/nn.py:12"),
        ("No such file: /home/jdoe.", "No such file: ~."),
        (
            "PATH=/opt/jdoe/a:/opt/jdoe/b db=sqlite:////opt/jdoe/c",
            "PATH=.../a:.../b db=sqlite:///.../c",
        ),
        ("file:///opt/jdoe/a and ../../home/jdoe/b", "file://.../a and .../b"),
        ("--data=HERE/sets/a.txt", "--data=sets/a.txt"),
        *[
            (text, text)
            for text in (
                "https://example.org:80/a/b s3://bucket/a/b",
                "{out}/a/b ./a/b ../sets/a ~/a/b $HOME/a/b val/acc/top1 3/4/5 12 it/s </b>",
            )
        ],
    ],
)
def test_a_path_keeps_only_what_names_no_one(tmp_path, monkeypatch, text, short):
    monkeypatch.chdir(tmp_path)
    assert ShortPaths()(text.replace("HERE", str(tmp_path))) == short


def test_a_released_folder_is_published_without_its_paths_and_secrets(tmp_path, capsys):
    def objective(trial):
        return {"loss": len(trial.params["data"]) / (trial.params["data"] != "/srv/jdoe/bad/x")}

    axes = {
        "task": Choice(["/srv/jdoe/task"]),
        "data": Choice(["/srv/jdoe/en/train.txt", "/srv/jdoe/deu/train.txt", "/srv/jdoe/bad/x"]),
    }
    job = sweep_of(objective, Space(axes, group_by=["task"]), "fit", confirm=0)
    inputs = {**job.inputs, "/srv/jdoe/fit.py": Input("/srv/jdoe/fit.py", "00")}
    run_without_ray(replace(job, inputs=inputs), tmp_path)

    command = "python /srv/jdoe/fit.py --hf-token made-up-123 '{data}'"
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    manifest["title"] = manifest["inputs"]["command"]["source"] = command
    manifest["invocations"][0]["command"] = f"papertune sweep --out /srv/jdoe/run -- {command}"
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    error = f"$ {command}\nmade-up-123 may not read /srv/jdoe/bad/x"
    line = {"loss": "loss=1, saved to /srv/jdoe/model.pt"}
    rewrite_records(tmp_path, lambda r: replace(r, error=r.error and error, read_from=line))

    said = Said(tmp_path, capsys)
    exports = [path for path in tmp_path.glob("*/*") if path.parent.name in ("tables", "figures")]
    published = [said.markup, said.appendix, *(f"{p.name} {p.read_text()}" for p in exports)]
    assert len(published) > 20
    assert not any("jdoe" in text for text in published)
    for text in (*published, said.terminal, str(said.summary), open_run(tmp_path).log()):
        assert "made-up" not in text
    assert "python .../fit.py --hf-token $HF_TOKEN" in said.first_screen
    assert said.answers()[0] == "data=.../en/train.txt"
    assert said.group["best"]["data"] == open_run(tmp_path).best()["data"] == axes["data"].values[0]
    assert Folder(tmp_path).records.read_text().count("made-up-123") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_two_runs_go_into_one_paper(tmp_path, render):
    from matplotlib.figure import Figure

    sheet = Sheet([Column("x", [Entry.plain(1)])], "winners", "Winners")
    body, pdf = [], render(Figure(figsize=(1, 1)))[1]
    for name in ("a/deep", "b/deep", "wide"):
        run = tmp_path / name
        run.mkdir(parents=True)
        (run / "table.tex").write_text(to_latex(sheet, run))
        (run / "figure.tex").write_text(figure_latex("history", "History", run, is_wide=False))
        (run / "history.pdf").write_bytes(pdf)
        body.append(rf"\input{{{name}/table}}\input{{{name}/figure}}")
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *body, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, text=True).stdout
    labels = re.findall(r"newlabel\{(.*?)\}\{\{(\d)\}", (tmp_path / "paper.aux").read_text())
    assert len(dict(labels)) == len(labels) == 12
    expected = {"tab:winners": "1", "tab:deep:winners": "1", "fig:wide:history": "3"}
    assert dict(labels).items() >= expected.items()
    assert "b/deep/history.pdf" in log.replace("\n", "")


def test_compare_overwrites_only_its_own_files_and_publishes_no_path(tmp_path, capsys):
    runs = [tmp_path / "jdoe" / name / "run" for name in "ab"]
    for run in runs:
        run_without_ray(job_of(lambda trial: {"loss": 1}, {"x": [1]}, confirm=0), run)

    def compare(out):
        return main(["compare", *map(str, runs), "--out", str(tmp_path / out)])

    for number, name in enumerate(["summary.json", "tables/runs.tex", "figures"]):
        own = tmp_path / str(number) / name
        own.parent.mkdir(parents=True)
        own.write_text('{"mine": 1}')
        assert compare(str(number)) == 2
        assert str(own) in capsys.readouterr().err
        assert list(own.parent.iterdir()) == [own]
        assert own.read_text() == '{"mine": 1}'
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/paper.tex").write_text("mine")
    assert compare("paper") == compare("paper") == 0
    assert "| .../a/run | .../b/run |" in (tmp_path / "paper/tables/pairs.md").read_text()
    assert not any("jdoe" in path.read_text() for path in tmp_path.glob("paper/*/*"))
