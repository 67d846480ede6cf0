import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep.errors import DataError
from data_prep.parts import part_files
from data_prep.tagged.corpus import TaggedCorpus, digest
from data_prep.tagged.parsing import in_tweet_tags, with_syntax
from data_prep.tagged.plain import read_new_text, tokenise
from data_prep.tagged.reader import read_tagged
from data_prep.tagged.sentence import Parse, TaggedSentence, normalised, to_iob2
from data_prep.tagged.windows import UNKNOWN, Windows
from data_prep.vectors.table import Vectors

WORDS = [["#", '"', "NA", "😂", ",", "O"], ["Ann", "Lee", "Bo", "in", "Zoë", ";"]]
TAGS = [["O"] * 6, ["B-PER", "I-PER", "B-PER", "O", "B-LOC", "O"]]
SCHEMES = {
    "iob1": ["I-PER", "I-PER", "B-PER", "O", "I-LOC", "O"],
    "bioes": ["B-PER", "E-PER", "S-PER", "O", "S-LOC", "O"],
    "bilou": ["B-PER", "L-PER", "U-PER", "O", "U-LOC", "O"],
}


def columns(between="\t", tags=TAGS, gap="\n"):
    pairs = (zip(words, own, strict=True) for words, own in zip(WORDS, tags, strict=True))
    return gap.join("".join(f"{word}{between}{tag}\n" for word, tag in rows) for rows in pairs)


def read(tmp_path, content, **options):
    path = tmp_path / "tags.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tagged(path, **options).sentences


@pytest.mark.parametrize(
    "content",
    [
        columns(),
        *(columns(between) for between in (" ", "   ", " NN I-NP ", ",", ";", "|", " \t")),
        *(columns(tags=[TAGS[0], tags]) for tags in SCHEMES.values()),
        *(columns(gap=gap) for gap in ("\t\n", "\n\n\n", "\n-DOCSTART- O\n\n", "\n# id = 2\n")),
        columns(";", gap=";\n"),
        columns(",").replace("\n,,", '\n",",').replace('\n",O', '\n"""",O'),
        columns(", ").replace("\n,,", '\n",",').replace('\n", O', '\n"""", O'),
        columns().replace('\n"\t', '\n""""\t'),
        columns().replace("\n", "\r\n").encode("utf-8-sig"),
        columns().encode("utf-16"),
        "-DOCSTART- -X- O O\n\n" + columns(),
        "My tweets, 2017\n\n" + columns(),
        "My tweets, 2017\nToken\tTag\n" + columns(),
        columns().rstrip(),
        re.sub(r"[^\t\n]+", lambda field: '"' + field[0].replace('"', '""') + '"', columns()),
    ],
)
def test_every_way_of_saving_gives_the_same_sentences(tmp_path, content):
    sentences = read(tmp_path, content)
    assert [s.words for s in sentences] == WORDS
    assert [s.tags for s in sentences] == TAGS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (columns().replace("Lee\tI-PER", "Lee"), "line 9: 'Lee' has 1 columns, not 2"),
        (columns(" NN ").replace("# NN", "#", 1).replace("NA NN", "NA"), "line 3: .* 2 columns"),
        ("EU NNP\n" + columns(" NN "), "line 1: 'EU NNP' has 2 columns, not 3"),
        (columns().replace("I-PER", "PER"), "line 9: 'PER' is no tag"),
        (columns().replace("in\tO", "in\t0"), "line 11: '0' is no tag"),
        (columns().replace("\n", "\n\n"), "a blank line follows every token"),
        ("a\tO\n" * 10_001, "line 1: a sentence of over 10,000 tokens"),
        ('{"text": "a", "tags": ["O"]}', "line 1: expected a list under 'tokens'"),
        ("1 a O\n2 b O\n\n3 c O\n\n1 d O\n", "line 4: a sentence begins with token number 3"),
        ("B-PER O\nO O\n", "has no column of words"),
        ("Ann 1\nran 0\n", "line 1: expected a token and a tag"),
        ("Just some prose.\n", "line 1: expected a token and a tag"),
        ("Go 1 V 0 _ O\n\n! 2 , -1 _ O\n", "line 3: token 1 of its sentence has the position '2'"),
        ("\n\n", "is empty"),
        (b"a\tO\n\x00\x01", "line 2: not UTF-8"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(DataError, match=f"tags.txt.*{message}"):
        read(tmp_path, content)


def test_syntax_comes_from_wnut_columns_and_from_conllu(tmp_path):
    (tagged,) = read(tmp_path, "Go\t1\tV\t0\t_\tO\n!\t2\t,\t-1\t_\tO\n")
    (untagged,) = read(tmp_path, "Go\t1.0\tV\t0.0\t_\n!\t2.0\t,\t-1.0\t_\n", needs_tags=False)
    assert tagged.syntax == untagged.syntax == [Parse("V", 0, "_"), Parse(",", -1, "_")]
    rows = ["# text = Go!", "1-2 Go! _ _ _ _ _ _ _ _", "1 Go go VERB _ _ 0 root _ _"]
    rows += ["2 ! ! PUNCT _ _ 1 punct _ _"]
    (universal,) = read(tmp_path, "\n".join(rows), needs_tags=False)
    assert universal.words == ["Go", "!"]
    assert in_tweet_tags(universal).syntax == tagged.syntax


def test_spacy_gives_syntax_or_the_message_says_what_is_missing(tmp_path, monkeypatch):
    sentences = [TaggedSentence(1, ["Ann", "left"])]
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(DataError, match=r"no parts of speech or heads.*pip install spacy"):
        with_syntax(sentences, tmp_path)
    root = SimpleNamespace(i=1)
    tokens = [
        SimpleNamespace(i=0, head=root, pos_="PROPN", dep_="nsubj"),
        SimpleNamespace(i=1, head=root, pos_="VERB", dep_="ROOT"),
    ]
    parser = SimpleNamespace(vocab=None, pipe=lambda documents: [tokens for _ in documents])
    fake = SimpleNamespace(load=lambda *_, **__: parser, tokens=SimpleNamespace(Doc=lambda *_: 0))
    monkeypatch.setitem(sys.modules, "spacy", fake)
    (parsed,) = with_syntax(sentences, tmp_path)
    assert parsed.syntax == [Parse("PROPN", 2, "NSUBJ"), Parse("VERB", 0, "ROOT")]


@given(st.lists(st.sampled_from(["O", *(f"{p}-{kind}" for p in "BIES" for kind in "xy")])))
def test_any_scheme_gives_seqevals_spans(tags):
    from seqeval.metrics.sequence_labeling import get_entities

    assert get_entities(to_iob2(tags)) == get_entities(tags)


def test_spellings_of_a_type_are_one_type():
    one, other = (
        [TaggedSentence(1, ["Up"], [tag])] for tag in ("B-creative-work", "B-CreativeWork")
    )
    corpus = TaggedCorpus.of({"train": one, "test": other}, "data")
    assert corpus.tags == ["O", "B-creative-work", "I-creative-work"]
    assert corpus.parts["test"] == one
    assert digest(one) == digest(other)


def test_plain_text_is_split_as_the_corpora_are(tmp_path):
    text = "U.N. chief O'Neil's well-paid aide can't pay $1,200... @bo #go 👍🏽 http://t.co/x."
    assert tokenise(text) == [
        *["U.N.", "chief", "O'Neil", "'s", "well-paid", "aide", "ca", "n't", "pay", "$", "1,200"],
        *["...", "@bo", "#go", "👍🏽", "http://t.co/x", "."],
    ]
    assert [normalised(word) for word in ("HTTP://t.co/x", "R2D22")] == ["<url>", "r0d0"]
    (path := tmp_path / "new.txt").write_text("Paris is big.\n\nThey moved to the U-Bahn\n")
    assert [(s.line, len(s.words)) for s in read_new_text(path)] == [(1, 4), (3, 5)]


def test_a_window_stops_at_its_sentences_edge():
    vectors = Vectors(("a", "b", "0", UNKNOWN), np.array([[1], [2], [3], [9]], np.float32))
    sentences = [TaggedSentence(1, ["A", "b"]), TaggedSentence(2, ["42", "new"])]
    windows = Windows.of(sentences, vectors, 3, case_features=False)
    assert windows.features(np.arange(4)).tolist() == [[0, 1, 2], [1, 2, 0], [0, 3, 9], [3, 9, 0]]
    cased = Windows.of(sentences, vectors, 1, case_features=True).features(np.arange(3))
    assert cased.tolist() == [[1, 1, 1, 0, 0], [2, 0, 0, 1, 0], [3, 0, 0, 0, 1]]


def test_parts_are_found_by_name(tmp_path):
    for name in ("eng.train", "eng.testa", "eng.testb", "latest-notes.txt"):
        (tmp_path / name).touch()
    assert [path.suffix for path in part_files(tmp_path).values()] == [".train", ".testa", ".testb"]
    (tmp_path / "valid.txt").touch()
    with pytest.raises(DataError, match=r"eng.testa and valid.txt could each be the validation"):
        part_files(tmp_path)
    (tmp_path / "eng.train").unlink()
    with pytest.raises(DataError, match="has no train file"):
        part_files(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["x_train_en.conll", "x_validate_en.conll", "x_test_en.conll"],
        ["train.tsv", "devel.tsv", "test.tsv", "train_dev.tsv"],
        ["engtrain.bio", "engdev.bio", "engtest.bio", "latest.txt"],
        ["TrainSet.txt", "ValidationSet.txt", "TestSet.txt"],
    ],
)
def test_parts_go_by_many_names(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    assert [path.name for path in part_files(tmp_path).values()] == names[:3]


def test_conll_2003_has_its_known_counts(real_data):
    parts = [read_tagged(path).sentences for path in part_files(real_data / "conll2003").values()]
    tags = [[tag for sentence in part for tag in sentence.tags] for part in parts]
    assert [len(own) for own in tags] == [203_621, 51_362, 46_435]
    assert [sum(tag[0] == "B" for tag in own) for own in tags] == [23_499, 5942, 5648]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Ann NNP\nran VBD\n. .\n", [["Ann", "ran", "."]]),
        ("1 Ann ann\n2 ran run\n3 off off\n", [["Ann", "ran", "off"]]),
        ("Ann ann\nran run\n\nBo bo\nsat sit\n", [["Ann", "ran"], ["Bo", "sat"]]),
        ("I ran .\nI sat .\nI left .\n", [["I", verb, "."] for verb in ("ran", "sat", "left")]),
        ("GO ON\nWE WON\nOH NO\n", [["GO", "ON"], ["WE", "WON"], ["OH", "NO"]]),
    ],
)
def test_columns_without_tags_are_told_from_running_text(tmp_path, content, words):
    (tmp_path / "new.txt").write_text(content)
    assert [sentence.words for sentence in read_new_text(tmp_path / "new.txt")] == words
