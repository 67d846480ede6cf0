import bz2
import pickle

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors, Word2Vec
from gensim.models.fasttext import save_facebook_model

from data_prep.errors import DataError
from data_prep.vectors.pickles import read_dictionary
from data_prep.vectors.prose import write_tokens
from data_prep.vectors.reader import read_vectors

WORDS = ["the", ",", "#", "zoë", "2024", "hen"]
VALUES = np.random.default_rng(0).normal(size=(6, 5)).astype(np.float32)
GLOVE = "".join(f"{w} {' '.join(map(str, row))}\n" for w, row in zip(WORDS, VALUES, strict=True))
TEXT = "6 5\n" + GLOVE


def keyed():
    vectors = KeyedVectors(5)
    vectors.add_vectors(WORDS, VALUES)
    return vectors


def model():
    whole = Word2Vec([WORDS], vector_size=5, min_count=1)
    whole.wv = keyed()
    return whole


def read(tmp_path, content, wanted=WORDS):
    path = tmp_path / "v.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_vectors(path, wanted)


def assert_is_the_table(vectors):
    assert list(vectors.words) == WORDS
    np.testing.assert_array_equal(vectors.values, VALUES)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("v.txt", lambda path: keyed().save_word2vec_format(path)),
        ("v.txt", lambda path: keyed().save_word2vec_format(path, write_header=False)),
        ("v.bin", lambda path: keyed().save_word2vec_format(path, binary=True)),
        ("v.bin.gz", lambda path: keyed().save_word2vec_format(path, binary=True)),
        ("v.kv", lambda path: keyed().save(path)),
        ("v.kv", lambda path: keyed().save(path, pickle_protocol=2)),
        ("v.kv", lambda path: keyed().save(path, pickle_protocol=5)),
        ("v.kv", lambda path: keyed().save(path, sep_limit=1)),
        ("v.kv.gz", lambda path: keyed().save(path, sep_limit=1)),
        ("v.model", lambda path: model().save(path)),
        ("v.model", lambda path: model().save(path, sep_limit=1)),
    ],
)
def test_every_format_that_gensim_writes_gives_the_same_table(tmp_path, name, save):
    save(str(tmp_path / name))
    assert_is_the_table(read_vectors(tmp_path / name, WORDS))


@pytest.mark.parametrize("text", [TEXT, GLOVE], ids=["word2vec", "glove"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace("\n", "\n  "),
        lambda text: "Vectors of 12 May\n" + text,
        str.upper,
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text, save):
    assert_is_the_table(read(tmp_path, save(text)))


def test_lower_case_wins_and_a_phrase_is_not_its_first_word(tmp_path):
    vectors = read(tmp_path, "Hen 1 1\n. . . 2 2\nhen 3 3\n. 4 4\nHEN 5 5\n", ["hen", "."])
    assert vectors.values.tolist() == [[3, 3], [4, 4]]


@pytest.mark.parametrize(
    "word", [b"\x97", b"\x80", b"caf\xc3", "\ufeffthe".encode(), "\ufeff".encode(), b""]
)
@pytest.mark.parametrize("is_binary", [False, True])
def test_a_damaged_word_is_passed_over_and_counted(tmp_path, capsys, word, is_binary):
    rows = zip([b"the", word, b"hen"], VALUES, strict=False)
    as_bytes = np.ndarray.tobytes if is_binary else lambda row: " ".join(map(str, row)).encode()
    content = b"3 5\n" + b"".join(b"%s %s\n" % (spelt, as_bytes(row)) for spelt, row in rows)
    (tmp_path / "v.vec").write_bytes(content)
    vectors = read_vectors(tmp_path / "v.vec", ["the"], also_first=9)
    assert vectors.words == ("the", "hen")
    np.testing.assert_array_equal(vectors.values, VALUES[[0, 2]])
    assert "damaged words passed over: 1, the first at" in capsys.readouterr().err


@pytest.mark.parametrize(
    "save", [save_facebook_model, FastText.save, lambda whole, path: whole.wv.save(path)]
)
def test_a_fasttext_model_is_named_with_the_file_to_give(tmp_path, save):
    whole = FastText(vector_size=4, min_count=1, bucket=8)
    whole.build_vocab([WORDS])
    save(whole, str(tmp_path / "v.bin"))
    with pytest.raises(DataError, match=r"v\.bin: a fastText model.*the \.vec file"):
        read_vectors(tmp_path / "v.bin", WORDS)


def test_only_the_words_asked_for_are_kept(tmp_path):
    (tmp_path / "v.txt").write_text(TEXT)
    assert read_vectors(tmp_path / "v.txt", ["hen"], also_first=2).words == ("the", ",", "hen")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not word vectors"),
        (GLOVE.replace(" ", ";"), "not word vectors"),
        ("the 1 2\nhen 1\n", "line 2: 'hen' has 1 numbers"),
        ("the 1 2\nhen 1 2 3\n", "line 2: 'hen' has 3 numbers"),
        ("the 0,5 0,25\n", "line 1: '0,5' is not a number"),
        ("the 1 2\nhen 1 nan\n", "line 2: .* not finite"),
        ("the 1 2\nthe 1 3\n", "line 2: a second, different vector"),
        ("7 5\n" + GLOVE, "gives 7 words, but it holds 6"),
        ("1 99999\nthe 1\n", "99,999 dimensions"),
        (b"2 2\nthe " + VALUES[0, :2].tobytes() + b"hen \x00", "ends in word 2"),
        (pickle.dumps({"the": [1, 2]}), "Other pickles are never opened"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_malformed_vectors_are_refused_with_their_place(tmp_path, content, message):
    with pytest.raises(DataError, match=f"v.txt.*{message}"):
        read(tmp_path, content)


def test_reading_a_pickle_calls_nothing(tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    with pytest.raises(DataError):
        read(tmp_path, pickle.dumps(Writes()))
    assert not (tmp_path / "written").exists()


def test_missing_and_zero_vectors_are_named(tmp_path):
    vectors = read(tmp_path, "the 3 4\nhen 0 0\n")
    assert vectors.unit_rows(["the"]).tolist() == [[0.6, 0.8]]
    with pytest.raises(DataError, match=r"2 of the words in c\.txt: 'hen', 'owl'"):
        vectors.require(["the", "hen", "owl"], "v.txt", "c.txt")


def test_a_text_on_one_endless_line_loses_no_word(tmp_path):
    (tmp_path / "in.txt").write_text("Alpha, betas 12 " * 30_000)
    assert write_tokens(tmp_path / "in.txt", tmp_path / "out.txt") == 60_000
    lines = (tmp_path / "out.txt").read_text().splitlines()
    assert set(" ".join(lines).split()) == {"alpha", "betas"}
    assert max(len(line.split()) for line in lines) <= 10_000


def test_a_wikipedia_dump_gives_the_words_of_its_articles(tmp_path):
    page = "<page><title>T</title><ns>{}</ns><id>1</id><revision><text>{}</text></revision></page>"
    pages = [(0, "A [[bird|hen]] {{cite}} sings."), (1, "Talk."), (0, "#REDIRECT [[Hen]]")]
    dump = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/">'
    dump += "".join(page.format(*each) for each in pages)
    (tmp_path / "d.bz2").write_bytes(bz2.compress(f"{dump}</mediawiki>".encode()))
    write_tokens(tmp_path / "d.bz2", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "a hen sings\n"
    (tmp_path / "cut.xml").write_text(dump)
    with pytest.raises(DataError, match="not a whole Wikipedia dump"):
        write_tokens(tmp_path / "cut.xml", tmp_path / "out.txt")


@pytest.mark.parametrize("name", ["vectors-373-50d", "vectors-462-50d"])
def test_the_thesis_pickles_from_python_2_hold_the_vectors_of_their_text_files(esn_data, name):
    table = read_dictionary(esn_data / f"{name}.pkl")
    written = KeyedVectors.load_word2vec_format(esn_data / f"{name}.txt")
    assert table.keys() == written.key_to_index.keys()
    np.testing.assert_allclose(list(table.values()), written[list(table)], atol=1e-7)
