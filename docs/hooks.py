"""What `make docs` adds to the Markdown pages: the README as the home page, and the reference."""

import io
import json
import os
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import papertune
from papertune.cli import commands

README = Path(__file__).parents[1] / "README.md"

SHOWN_WHOLE = {"Options", "Run", "Trial"}
CONSTRUCTORS = {"Input": ["of"], "Integer": ["between"], "Real": ["between"]}


class Doctests(griffe.Extension):
    """Griffe sets a doctest as code only under the heading "Examples", and ours say "Example"."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = obj.docstring.value.replace("\nExample:\n", "\nExamples:\n")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    home = README.read_text("utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=home))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if page.file.src_uri == "python.md":
        entries = [_entry_of(name) for name in papertune.__all__]
        return "\n\n".join([markdown, "## Every name", *entries])
    if page.file.src_uri == "commands.md":
        names = commands.every_command()
        entries = [f"### {name}\n\n```text\n{_help_of(name)}```" for name in names]
        return "\n\n".join([markdown, "## Every command", *entries])
    return markdown


def _entry_of(name: str) -> str:
    """Most classes' methods serve only the engine, and are left out."""
    if name in SHOWN_WHOLE:
        return f"::: papertune.{name}"
    methods = CONSTRUCTORS.get(name, [])
    options = {"members": methods, "inherited_members": methods}
    return f"::: papertune.{name}\n    options: {json.dumps(options)}"


def _help_of(command: str) -> str:
    printed = io.StringIO()
    with patch.dict(os.environ, COLUMNS="80"), redirect_stdout(printed), suppress(SystemExit):
        commands.main([command, "--help"])
    if not printed.getvalue():
        raise RuntimeError(f"papertune {command} --help printed nothing")
    return printed.getvalue()
