import gzip
import zipfile

import numpy as np
import pytest

from data_prep.errors import DataError
from data_prep.roles.corpus import PAD
from data_prep.roles.english import inflect
from data_prep.roles.grammar import generate_corpus
from data_prep.roles.labels import lexicon, token_labels
from data_prep.roles.reader import read_corpus

KUMAR = """\
the hen sings . # N1-A1
the key that the fox stole was lent to zoë . # N1-O1 N2-A1 N1-O2 N3-R2
"""
HINAUT = """\
A header that shows a line: walk hen <o> AP </o> ; the hen walk -s .
<train data>
1.\tsing hen <o> AP </o> ; the hen sing -s . # ['the', 'X', 'X', '-s', '.']
lend _X_ key Zoë , steal fox key <o> OPR , OAP </o> {a}{b c} ; \
the key that the fox steal -ed was lend -ed to Zoë .
</train data>
"""


def read(tmp_path, content, name="corpus.txt"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(path)


def test_both_formats_give_the_same_corpus(tmp_path):
    for corpus in read(tmp_path, KUMAR), read(tmp_path, HINAUT):
        assert (
            " ".join(corpus.tokens(1))
            == "<start> the key that the fox stole was lent to zoë . <end>"
        )
        assert corpus.role_letters == "AOR"
        assert np.argwhere(corpus.roles[1]).tolist() == [[0, 0, 1], [0, 1, 1], [1, 0, 0], [2, 1, 2]]
        assert (corpus.noun_at[1].tolist(), corpus.verb_at[1].tolist()) == ([2, 5, 10], [6, 8])


@pytest.mark.parametrize("text", [KUMAR, HINAUT], ids=["kumar", "hinaut"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" the ", "\tthe\u00a0").replace(" .", "."),
        lambda text: text.replace("ë", "e\u0308"),
        lambda text: "My corpus\n\n# a comment\n" + text.rstrip(),
        str.upper,
        str.lower,
    ],
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, text, save):
    assert read(tmp_path, save(text)).digest() == read(tmp_path, KUMAR).digest()


def test_compressed_files_read_as_plain_ones(tmp_path):
    with zipfile.ZipFile(tmp_path / "c.zip", "w") as archive:
        archive.writestr("inside.txt", KUMAR)
    expected = read(tmp_path, KUMAR).digest()
    assert read_corpus(tmp_path / "c.zip").digest() == expected
    assert read(tmp_path, gzip.compress(KUMAR.encode()), "c.txt.gz").digest() == expected
    with pytest.raises(DataError, match="cannot be read"):
        read(tmp_path, gzip.compress(KUMAR.encode())[:-12], "cut.gz")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no labelled sentence"),
        (KUMAR + "the hen sings .", "line 3: no labels"),
        ("the hen sings .\n" + KUMAR, "line 1: "),
        (KUMAR + "the hen sings . # N1A1", "line 3: 'N1A1' is not a label"),
        (KUMAR + "the hen sings . # N0-A1", "line 3: 'N0-A1' is not a label"),
        (KUMAR + "the hen sings . # X1-A1", "line 3: 'X1-A1' is not a label like N2-O1"),
        (KUMAR + "the hen sings . # N9-A1", "line 3: a label names N9"),
        (KUMAR + "a b . # N1-A1 a b . # N1-A1", "line 3: two sentences"),
        (KUMAR + "hen " * 101 + "# N1-A1", "line 3: 101 tokens"),
        (KUMAR + "x" * 20_000, "line 3: longer than"),
        (KUMAR.encode("latin-1"), "line 2: not UTF-8"),
        (KUMAR.encode("utf-16-le"), "line 1: not UTF-8"),
        (HINAUT.replace("sing hen <", "sing owl <"), "line 3: the meaning names 'owl'"),
        (HINAUT.replace("OPR ,", "APR ,"), "line 4: the order 'APR' does not fit"),
        (HINAUT.replace("sing -s", "sing -z"), "line 3: '-z' is not one of"),
        (HINAUT.replace("</train data>", ""), "cut short"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_a_malformed_corpus_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(DataError, match=f"corpus.txt.*{message}"):
        read(tmp_path, content)


def test_inflections_are_real_forms():
    pairs = "kiss -s,carry -s,carry -ed,stop -ed,chase -ed,chase -ing,see -ing,throw -ed,who -m"
    forms = [inflect(*pair.split()) for pair in pairs.split(",")]
    assert " ".join(forms) == "kisses carries carried stopped chased chasing seeing thrown whom"


def test_the_generated_corpus_has_462_distinct_structures():
    corpus = generate_corpus()
    assert len({tuple(corpus.tokens(row)) for row in range(len(corpus))}) == len(corpus) == 462
    assert corpus.roles.shape == (462, 4, 2, 3)
    assert (corpus.verb_at[:, 1] == PAD).sum() == 2 + 6 + 24
    assert (corpus.roles.sum(axis=3) <= 1).all()


def test_scrambling_moves_each_label_with_its_word():
    corpus = generate_corpus()
    scrambled = corpus.scrambled(np.random.default_rng(0))
    assert (scrambled.words != corpus.words).any(axis=1).mean() > 0.99
    assert ((scrambled.words == PAD) == (corpus.words == PAD)).all()
    assert (scrambled.words[:, 0] != corpus.words[:, 0]).any()
    tagged = [np.sort(10 * c.words[:, None] + token_labels(c)) for c in (corpus, scrambled)]
    np.testing.assert_array_equal(*tagged)


def test_the_localist_form_keeps_only_function_words(tmp_path):
    assert " ".join(read(tmp_path, KUMAR).abstracted().tokens(1)[1:-1]) == (
        "the <content> that the <content> <content> was <content> to <content> ."
    )


def test_hinauts_corpus_gives_kumars_sentences_and_labels(esn_data):
    ours, his = (read_corpus(esn_data / f"corpus-462{end}.txt") for end in ("", "-parsed"))
    assert ours.digest() == his.digest()
    assert (ours.words != PAD).sum() == 7472
    np.testing.assert_array_equal(token_labels(ours), token_labels(his))


def test_the_generated_corpus_has_the_label_patterns_of_the_real_one(esn_data):
    def patterns(corpus):
        return sorted(roles.tobytes() for roles in corpus.roles)

    assert patterns(generate_corpus()) == patterns(read_corpus(esn_data / "corpus-462.txt"))


def test_the_large_corpus_is_read_from_its_zip(esn_data):
    corpus = read_corpus(esn_data / "corpus-90582.zip")
    assert corpus.roles.shape == (90582, 5, 2, 3)
    assert {"gives", "given", "throws", "thrown", "whom"} <= set(corpus.vocabulary)
    assert not {"gave", "threw", "-s"} & set(corpus.vocabulary)


def test_the_robot_corpus_numbers_all_its_content_words(esn_data):
    corpus = read_corpus(esn_data / "corpus-373-parsed.txt")
    assert corpus.roles.shape == (373, 6, 2, 3)
    assert set(corpus.ending) == {2}
    classes = lexicon(corpus)
    assert [classes[word] for word in ("put", "left", "red", "twice")] == ["noun"] * 2 + [
        "function"
    ] * 2
