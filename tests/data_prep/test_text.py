import bz2
import gzip
import lzma
from pathlib import Path

import pytest

from data_prep import text
from data_prep.errors import DataError
from data_prep.text import numbered_lines


def lines_of(path, content, legacy="cp1252"):
    path.write_bytes(content)
    return [line for _, line in numbered_lines(path, legacy=legacy)]


@pytest.mark.parametrize(("suffix", "library"), [(".gz", gzip), (".BZ2", bz2), (".xz", lzma)])
def test_a_compressed_file_is_read_whole_or_refused(tmp_path, suffix, library):
    content = library.compress("Zoë\nran\n".encode())
    assert lines_of(tmp_path / f"a{suffix}", content) == ["Zoë", "ran"]
    for damaged in (content[:-9], b"not compressed at all"):
        with pytest.raises(DataError, match="cannot be read"):
            lines_of(tmp_path / f"a{suffix}", damaged)


def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert lines_of(Path("run:1#a?.txt"), b"hen") == ["hen"]


@pytest.mark.parametrize("line", ["\u200b\u200f\ufe0f O", "\x96 O", "→ ★ ♥♥♥", "« São Tomé »"])
def test_sound_utf8_is_never_taken_for_a_code_page(tmp_path, capsys, line):
    assert lines_of(tmp_path / "a.txt", line.encode()) == [line]
    assert capsys.readouterr().err == ""


def test_a_code_page_is_named(tmp_path, capsys):
    assert lines_of(tmp_path / "a.txt", "¿ O\nMuñoz B-PER".encode("cp1252"))[1] == "Muñoz B-PER"
    assert "a.txt: is not UTF-8, and was read as cp1252" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "encoding", "legacy"),
    [
        ("« » § ¶ O", "cp1252", "cp1252"),
        ("قَالَ لَهُ", "cp1256", "cp1256"),
        *(("قَالَ → ★", name, "cp1256") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        ("# coding: cp1252 é", "utf-8", "cp1252"),
    ],
)
def test_every_documented_encoding_is_read(tmp_path, line, encoding, legacy):
    assert lines_of(tmp_path / "a.txt", f"{line}\r\n".encode(encoding) * 2, legacy) == [line] * 2


def test_a_bad_byte_is_refused_by_its_line_where_no_code_page_is_allowed(tmp_path):
    with pytest.raises(DataError, match="line 2: not UTF-8"):
        lines_of(tmp_path / "a.txt", "Muñoz\n".encode() + b"cut \xc3\n", legacy=None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("sampled", [8, 12, 16, 20])
def test_a_sample_that_ends_inside_a_character_misleads_nothing(
    tmp_path, monkeypatch, encoding, sampled
):
    monkeypatch.setattr(text, "_SAMPLE_BYTES", sampled)
    line = "aé😂é😂 é😂é😂 end"
    assert lines_of(tmp_path / "a.txt", line.encode(encoding)) == [line]
