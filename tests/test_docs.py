"""The manual against the code: its tables, links and list of names."""

import re
import shutil
from pathlib import Path

import pytest

import papertune

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
RECORDS = ROOT / "docs/results/records"
TABLE = re.compile(r"<!-- ([\w-]+)/([\w-]+) -->\n(.*?)<!-- end -->", re.DOTALL)
SHOWN = [found for page in PAGES for found in TABLE.findall(page.read_text(encoding="utf-8"))]


@pytest.mark.parametrize("name", sorted(path.name for path in RECORDS.iterdir()))
def test_the_tables_of_results_are_those_that_the_records_give(name, tmp_path, monkeypatch):
    for drawing in ("_group_pictures", "_declared_pictures", "class_pictures"):
        monkeypatch.setattr(f"papertune.report.files.{drawing}", lambda *_: [])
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
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_manual_lists_every_public_name():
    manual = (ROOT / "docs/own-model.md").read_text("utf-8")
    assert [name for name in papertune.__all__ if f"`{name}`" not in manual] == []
