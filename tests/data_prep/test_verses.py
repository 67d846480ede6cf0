"""Cleaning, encoding and reading verses. The verses here are generated strings of letters."""

import csv
import io
import random
import re
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pytest

from data_prep.errors import DataError
from data_prep.ragged import Ragged
from data_prep.splits import TEST, TRAIN, VALIDATION
from data_prep.verses.arabic import DAMMA, FATHA, KASRA, LETTERS, MARKS, SUKUN, meter_named
from data_prep.verses.collection import read_verses
from data_prep.verses.languages import LANGUAGES
from data_prep.verses.reader import Columns

ARABIC, ENGLISH = LANGUAGES["arabic"], LANGUAGES["english"]
SHADDA, DAMMATAN = "\u0651", "\u064c"


def spelt(text, diacritics=True):
    stored = np.frombuffer(ARABIC.to_symbols(text), np.uint8)
    symbols = ARABIC.as_read(Ragged(stored, np.array([0, len(stored)])), diacritics).values
    names = [" ", *(letter + mark for mark in ["", *MARKS] for letter in LETTERS)]
    return "".join(names[symbol] for symbol in symbols)


@pytest.mark.parametrize(
    ("text", "factored", "bare"),
    [
        (f"مد{SHADDA}{FATHA}", f"مد{SUKUN}د{FATHA}", "مد"),
        (f"مد{FATHA}{SHADDA}", f"مد{SUKUN}د{FATHA}", "مد"),
        (f"مد{SHADDA}", f"مد{SUKUN}د", "مد"),
        (f"علم{DAMMATAN}", f"علم{DAMMA}ن{SUKUN}", "علم"),
        (f"حب{DAMMATAN}{SHADDA}", f"حب{SUKUN}ب{DAMMA}ن{SUKUN}", "حب"),
        (f"بـــ{KASRA}ك", f"ب{KASRA}ك", "بك"),
        ("\ufefb \ufe91\ufe76\ufeae", f"لا ب{FATHA}ر", "لا بر"),
        (unicodedata.normalize("NFD", "أآؤ"), "أآؤ", "أآؤ"),
        (f"{FATHA} «قال»، 12 # abc {KASRA} ل\u200fي! ", "قال لي", "قال لي"),
    ],
)
def test_factoring_and_that_it_leaks_nothing_without_diacritics(text, factored, bare):
    assert (spelt(text), spelt(text, diacritics=False)) == (factored, bare)


def test_english_keeps_letters_spaces_and_apostrophes():
    assert ENGLISH.to_symbols("  O’er the Café—2 ‘doors!") == ENGLISH.to_symbols(
        "o'er the cafe 'doors"
    )
    assert list(ENGLISH.to_symbols("a z'")) == [1, 0, 26, 27]


@pytest.mark.parametrize(
    ("language", "kind", "shape"),
    [
        (ARABIC, "one-hot", (181, 181)),
        (ARABIC, "binary", (181, 8)),
        (ARABIC, "two-hot", (181, 41)),
        (ENGLISH, "one-hot", (28, 28)),
        (ENGLISH, "binary", (28, 5)),
    ],
)
def test_each_symbol_has_its_own_code_unlike_padding(language, kind, shape):
    table = language.encoding(kind, diacritics=True)
    assert table.shape == shape
    assert len({row.tobytes() for row in table}) == len(table)
    assert table.any(axis=1).all()


def test_a_meter_has_many_spellings():
    assert {meter_named(x) for x in ("الطويل", "طويل", "بحر الطَّويل", "Taweel", "tawil")} == {
        "tawil"
    }
    assert meter_named("موشح") is None


def rows(count=60):
    draw = random.Random(0)
    return [
        [
            " ".join("".join(draw.choices(LETTERS, k=4)) + FATHA for _ in range(3)) + "، له",
            ("الطويل", "الكامل", "الهزج")[number % 3],
            f"شاعر {number % 10}",
        ]
        for number in range(count)
    ]


def as_csv(table, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(table)
    return buffer.getvalue()


HEADER = ["البيت", "البحر", "الشاعر"]
CLEAN = as_csv([HEADER, *rows()])


def read(tmp_path, content, name="verses.csv", language="arabic", **columns):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_verses(tmp_path / name, language, Columns(**columns))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook(table):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["notes"])
    sheet = book.create_sheet("verses")
    for row in table:
        sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


FORMS = {
    "windows-1256.csv": CLEAN.replace("\n", "\r\n").encode("cp1256"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "semicolons.csv": "sep=;\n" + as_csv([HEADER, *rows()], delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs.tsv": as_csv([HEADER, *rows()], delimiter="\t"),
    "title.csv": "ديوان,,\n,,\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "long-header.csv": as_csv([[*HEADER, "نوع"], *rows()]),
    "joined.csv": as_csv([HEADER, *rows()[:9]]) + "\ufeff" + as_csv([HEADER, *rows()[9:]]),
    "sample.csv": as_csv([["", "BAYT_TEXT", " bahr"], *([7, *row[:2]] for row in rows())]),
    "apcd.zip": zipped({"a.csv": CLEAN + "قال لي,&nbsp;,x\nقال له,موشح,x\n"}),
    "scraped.csv": CLEAN.replace("، له", "<br/>&#1604;ه"),
    "book.xlsx": workbook([["title"], [], HEADER, *rows()]),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_clean_file(tmp_path, name):
    clean, verses = read(tmp_path, CLEAN), read(tmp_path, FORMS[name], name)
    assert verses.digest() == clean.digest()
    assert verses.classes == ["hazaj", "kamil", "tawil"]
    assert np.bincount(verses.parts).tolist() == [48, 6, 6]
    assert verses.dropped == ({"no classical meter": 2} if name == "apcd.zip" else {})


def test_a_users_own_columns_and_labels_stay(tmp_path):
    table = [["line", "kind"], *([f"verse {'ab' * n}", ("NA", "=1+1")[n % 2]] for n in range(20))]
    verses = read(tmp_path, as_csv(table), language="english", text="Line", label="kind")
    assert (verses.classes, len(verses)) == (["=1+1", "na"], 20)


def test_metrecs_test_file_stays_whole_and_its_verses_leave_training(tmp_path):
    lines = [f"{number % 2} {row[0].replace(' ', ' # ', 1)}\n" for number, row in enumerate(rows())]
    files = {
        "x/labels.txt": "taweel\nhazaj\n",
        "x/train.txt": "".join(lines[:52]).replace(FATHA, ""),
        "x/test.txt": "".join([*lines[50:], lines[-1]]),
    }
    verses = read(tmp_path, zipped(files), "baits.zip")
    assert np.bincount(verses.parts).tolist() == [45, 5, 11]
    assert verses.dropped == {"repeats": 2}
    assert verses.kept_classes(trimming=True) == ["tawil"]
    with pytest.raises(DataError, match=r"baits.zip/x/train.txt, line 2: expected a label's index"):
        read(tmp_path, zipped(files | {"x/train.txt": "0 قال\n2 قال له"}), "baits.zip")


def test_a_verse_with_two_labels_is_no_repeat_and_neither_is_trusted(tmp_path, capsys):
    first, second, *others = rows()
    relabelled, revowelled = [first[0], *second[1:]], [second[0].replace(FATHA, KASRA), *first[1:]]
    verses = read(tmp_path, CLEAN + as_csv([others[0], relabelled, first, revowelled]))
    assert verses.dropped == {"repeats": 1, "conflicting labels": 4}
    assert re.search("line 63: .* kamil, but tawil at line 2 of", capsys.readouterr().err)
    assert verses.digest() == read(tmp_path, as_csv([HEADER, second, *others])).digest()


def test_a_split_by_poet_keeps_each_poet_in_one_part(tmp_path):
    parts = read(tmp_path, CLEAN, with_poets=True).parts.reshape(-1, 10)
    assert (parts == parts[0]).all()
    assert sorted(parts[0]) == [TRAIN] * 8 + [VALIDATION, TEST]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header names the columns .* it is empty"),
        ("a,b\n1,2\n", "--text-column .* begins with 'a,b'"),
        ("Verse,Meter,verse\n", "line 1: two columns are called 'verse'"),
        (CLEAN + "قال,له,الطويل,شاعر\n", "line 62: 4 fields, but the header has 3"),
        (CLEAN + "قال\n", "line 62: 1 fields"),
        (CLEAN + '"قال,الطويل,x\n', "line 62: broken quoting"),
        (CLEAN.replace("البحر", "Meter") + "قال,,x\n", "line 62: 'قال' has no label"),
        (CLEAN + "قال " * 200 + ",الطويل,x\n", "line 62: a verse may have 500"),
        (CLEAN + "\0,x,y\n", "line 62: not UTF-8"),
        (CLEAN.replace("البحر", "Meter") + "قال,الطوبل,x\n", "line 62: .* fewer than 3 verses"),
        ("Verse,Meter\n????,a\n???,b\n", "line 2: '.{4}' has no Arabic letter"),
        (as_csv([HEADER, *rows(5)]), "too few to split"),
    ],
    ids=range(12),
)
def test_bad_files_are_refused_with_the_place(tmp_path, content, message):
    with pytest.raises(DataError, match=f"verses.csv.*{message}"):
        read(tmp_path, content)


def test_a_damaged_workbook_is_refused(tmp_path):
    with pytest.raises(DataError, match="cannot be read as an xlsx workbook"):
        read(tmp_path, CLEAN, "verses.xlsx")


@pytest.mark.parametrize(
    ("path", "language", "rows_in_file", "meters"),
    [
        ("metrec", "arabic", 55_440, 14),
        ("arabic-poems/by-meter", "arabic", 71_514, 10),
        ("arabic-poems/full_sample_100.csv", "arabic", 1600, 16),
        ("english-poems", "english", 17_743, 4),
    ],
)
def test_every_row_of_the_real_files_is_accounted_for(
    real_data, path, language, rows_in_file, meters
):
    verses = read_verses(real_data / path, language, Columns())
    assert (len(verses) + sum(verses.dropped.values()), len(verses.classes)) == (
        rows_in_file,
        meters,
    )
