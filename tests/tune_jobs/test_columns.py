"""--word-column and --tag-column, from the command line to the reader."""

import json
from pathlib import Path

import pytest
import tyro

from papertune.cli.commands import main
from tune_jobs.objectives.tagging.data import ColumnOptions, read_part

FORMAT_1 = Path(__file__).parent / "format-1"
OFFSETS_FIRST = "0 3 Ann B-PER O\n4 7 ran O B-LOC\n"


def test_a_job_reads_the_columns_that_its_flags_name_and_says_so(tmp_path, capsys):
    (path := tmp_path / "train.txt").write_text(OFFSETS_FIRST)
    options = tyro.cli(ColumnOptions, args=["--word-column", "3", "--tag-column", "5"])
    [sentence] = read_part(path, options)
    assert (sentence.words, sentence.tags) == (["Ann", "ran"], ["O", "B-LOC"])
    assert "words in column 3; IOB2 tags in column 5" in capsys.readouterr().err


def test_a_model_that_reads_no_columns_refuses_the_flags(capsys):
    flags = ["--group", "final", "--word-column", "1"]
    assert main(["predict", str(FORMAT_1 / "esn_grid"), "new.txt", *flags]) == 2
    assert "do not apply to esn_grid" in capsys.readouterr().err


@pytest.mark.parametrize("job", ["conll_grid", "wnut_search"])
def test_predict_takes_the_words_of_the_column_named(tmp_path, capsys, job):
    rows = "1 Hens hen NOUN _ _ 2 nsubj _ _\n2 ran run VERB _ _ 0 root _ _\n"
    (path := tmp_path / "new.conllu").write_text(rows)
    assert main(["predict", str(FORMAT_1 / job), str(path), "--word-column", "3"]) == 0
    assert json.loads(capsys.readouterr().out)["tokens"] == ["hen", "run"]
