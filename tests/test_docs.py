"""The manual against the code: its tables, links, examples and lists of names."""

import re
import runpy
import shutil
from dataclasses import fields
from pathlib import Path

import pytest

import papertune
from papertune.cli.commands import every_command, main
from tests.papertune.toy import run_without_ray

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RECORDS = ROOT / "docs/results/records"
TABLE = re.compile(r"<!-- ([\w-]+)/([\w-]+) -->\n(.*?)<!-- end -->", re.DOTALL)
SHOWN = [found for page in PAGES for found in TABLE.findall(page.read_text(encoding="utf-8"))]


@pytest.fixture
def no_figures(monkeypatch):
    for drawing in ("_group_pictures", "declared_pictures", "class_pictures"):
        monkeypatch.setattr(f"papertune.report.files.{drawing}", lambda *_: [])


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDS.iterdir()))
@pytest.mark.slow
def test_the_tables_of_results_are_those_that_the_records_give(name, tmp_path, no_figures):
    run = papertune.open_run(shutil.copytree(RECORDS / name, tmp_path / name))
    run.write_report()
    tables = {table: text for folder, table, text in SHOWN if folder == name}
    assert tables
    for table, text in tables.items():
        assert text.strip() == (run.path / f"tables/{table}.md").read_text("utf-8").strip()


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                plain = [re.sub(r"[^\w -]", "", heading.lower()) for heading in headings]
                assert anchor in [heading.replace(" ", "-") for heading in plain]


def test_the_manual_lists_every_public_name():
    manual = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in papertune.__all__ if f"`{name}`" not in manual] == []


def test_the_manual_lists_every_command_and_shared_flag():
    manual = (ROOT / "docs/commands.md").read_text("utf-8")
    assert [name for name in every_command() if f"`{name}`" not in manual] == []
    flags = [field.name.replace("_", "-") for field in fields(papertune.Options)]
    assert [flag for flag in flags if not re.search(rf"`--(no-)?{flag}[` ]", manual)] == []


def script_in(page, folder):
    """The page's text, and its first block of Python as a file."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    script = folder / "script.py"
    script.write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], "utf-8")
    return text, str(script)


def test_the_tutorials_program_prints_what_the_page_shows(tmp_path, monkeypatch, capsys):
    text, script = script_in("tutorial.md", tmp_path)
    monkeypatch.setattr("sys.argv", [script, "--epochs", "3"])
    runpy.run_path(script)
    assert f"```text\n{capsys.readouterr().out}```" in text


def test_the_study_writes_the_table_that_its_page_shows(tmp_path, no_figures):
    text, script = script_in("adding-a-study.md", tmp_path)
    run_without_ray(runpy.run_path(script)["job"], tmp_path / "run")
    papertune.open_run(tmp_path / "run").write_report()
    assert (tmp_path / "run/tables/loss.md").read_text("utf-8") in text


def test_the_tutorial_shows_the_examples_files_and_their_experiment_plans(monkeypatch, capsys):
    monkeypatch.chdir(ROOT / "docs/examples/experiment")
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for name in ("paper.toml", "paper.tex"):
        assert Path(name).read_text("utf-8") in text
    assert main(["experiment", "paper.toml", "--dry-run", "--out", "absent"]) == 0
    assert capsys.readouterr().out.partition("Concurrency")[0] in text
