"""Tagged files in the layouts of the public corpora."""

import gzip
import itertools
import random
import re

import pytest

from analysis.entity_scores import entities
from data_prep.errors import DataError
from data_prep.tagged.plain import read_new_text
from data_prep.tagged.reader import read_tagged
from data_prep.tagged.sentence import Parse
from tests.data_prep.layouts import LAYOUTS, SCHEMES, SEPARATORS, written

CORPUS = [
    (["Ann", "de", "Lee", "Bo", "flew", "home"], [(0, 3, "PER"), (3, 4, "PER")]),
    (["#rain", "in", "Zoëtown", "again"], [(2, 3, "LOC")]),
    (["#", "1", "at", "Acme", "Mills"], [(3, 5, "ORG")]),
]
AWKWARD_WORDS = [
    *["#", "#tag", "##", '"', "'", ",", ";", "|", "_", "-", "O", "I", "B", "e-mail", "U-Bahn"],
    *["1", "2", "3.5", "1,000", "1-2", "NA", "tag", "word", "=", "José", "£", "a|b", 'x"y', "..."],
]
PLAIN_WORDS = ["the", "hen", "saw", "a", "fox", "near", "old", "mill", "and", "ran", "to", "tell"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


@pytest.fixture
def save(tmp_path):
    def to_file(text):
        (tmp_path / "tags.txt").write_text(text, encoding="utf-8")
        return tmp_path / "tags.txt"

    return to_file


def as_corpus(sentences):
    return [(list(s.words), [tuple(entity) for entity in entities(s.tags)]) for s in sentences]


def random_corpus(draw):
    corpus = []
    for _ in range(6):
        words = draw.choices(AWKWARD_WORDS + PLAIN_WORDS, k=draw.randint(1, 9))
        cuts = sorted({0, len(words), *draw.choices(range(len(words)), k=3)})
        spans = [span for span in itertools.pairwise(cuts) if draw.random() < 0.5]
        corpus.append((words, [(*span, draw.choice(["PER", "creative-work"])) for span in spans]))
    return [*corpus, CORPUS[0]]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_scheme_separator_and_encoding_gives_the_same_entities(tmp_path, layout):
    """Each encoding meets each scheme, and each separator."""
    draw = random.Random(layout)
    for (i, scheme), (j, separator) in itertools.product(enumerate(SCHEMES), enumerate(SEPARATORS)):
        encoding = ENCODINGS[(i + j) % len(ENCODINGS)]
        corpus = random_corpus(draw)
        text = written(corpus, layout, scheme, separator)
        content = text.replace("\n", draw.choice(["\n", "\r\n", "\r"])).encode(encoding)
        path = tmp_path / draw.choice(["tags.txt", "tags.gz"])
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        assert as_corpus(read_tagged(path).sentences) == corpus, text


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_damaged_tag_is_refused_with_its_line_wherever_it_stands(save, layout):
    lines = written([(["Solo"], [(0, 1, "PER")]), *CORPUS], layout).split("\n")
    for at, line in enumerate(lines):
        if "-PER" in line or "-ORG" in line:
            damaged = line.replace("B-", "X-").replace("I-", "X-")
            with pytest.raises(DataError, match=f"line {at + 1}: 'X-...' is no tag"):
                read_tagged(save("\n".join([*lines[:at], damaged, *lines[at + 1 :]])))


@pytest.mark.parametrize(
    ("layout", "scheme", "found"),
    [
        ("conll-2003", "IOB1", "4 columns between tabs; words in column 1; IOB1 tags in column 4"),
        ("mit movie", "BMES", "words in column 2; BMES tags in column 1"),
        ("wikiann", "BILOU", "words in column 1, without their 'en:'; BILOU tags"),
        ("germeval", "IOB2", "IOB2 tags in column 3; .*comment lines passed over: 3"),
        ("norne", "BIOES", "column 10 under name=; CoNLL-U syntax; sentences: 3, entities: 4"),
    ],
)
def test_the_reader_says_what_it_found(save, layout, scheme, found):

    assert re.search(found, read_tagged(save(written(CORPUS, layout, scheme))).found)


def test_tags_may_have_the_place_last_no_type_or_only_a_type(save):
    def read(form):
        return as_corpus(read_tagged(save(written(CORPUS, form=form))).sentences)

    assert read("{kind}_{place}") == CORPUS
    assert read("{place}")[0][1] == [(0, 3, "ENTITY"), (3, 4, "ENTITY")]
    few_nerd = [spans for _, spans in read("kind-{kind}/other")]
    assert few_nerd[:2] == [[(0, 4, "kind-PER/other")], [(2, 3, "kind-LOC/other")]]


@pytest.mark.parametrize("words", [["O", "gato"], ["I", "B"], ["U-Bahn", "e-mail", "now"]])
@pytest.mark.parametrize("layout", ["two columns", "conll-2003", "index first", "mit movie"])
def test_words_that_look_like_tags_stay_words(save, words, layout):
    corpus = [(words, [(0, 1, "MISC")])]
    assert as_corpus(read_tagged(save(written(corpus, layout))).sentences) == corpus


def test_chunks_are_the_tags_where_there_are_no_others(save):
    [sentence] = read_tagged(save("Hens NNS B-NP\nsing VBP B-VP\n. . O\n")).sentences
    assert sentence.tags == ["B-NP", "B-VP", "O"]
    [sentence] = read_tagged(save("Hens NNS B-NP O\nsing VBP B-VP O\n")).sentences
    assert sentence.tags == ["O", "O"]


def test_nested_entities_give_way_to_the_outer_ones(save):
    text = "1\tBank\tB-ORG\tO\n2\tof\tI-ORG\tO\n3\tOrm\tI-ORG\tB-LOC\n4\tfell\tO\tO\n"
    assert as_corpus(read_tagged(save(text)).sentences)[0][1] == [(0, 3, "ORG")]
    assert as_corpus(read_tagged(save(text), tag_column=4).sentences)[0][1] == [(2, 3, "LOC")]


@pytest.mark.parametrize(
    ("text", "question", "flags"),
    [
        ("Ann B-PER B-PER\nran O B-LOC\n", "the tag could be column 2 .* or 3", (1, 2)),
        ("1 Ann B-PER B-PER\n2 ran O B-LOC\n", "the tag could be column 3 .* or 4", (2, 3)),
        ("0 3 Ann B-PER\n4 7 ran O\n", "the word could be column 1 .* or 3", (3, 4)),
        ("N Ann B-PER\nV ran O\nN far O\nN off O\n", "the word could be column 1 .* or 2", (2, 3)),
    ],
)
def test_two_readings_are_a_question_which_the_flags_answer(save, text, question, flags):
    with pytest.raises(DataError, match=f"{question}.*--word-column and --tag-column"):
        read_tagged(save(text))
    [sentence] = read_tagged(save(text), word_column=flags[0], tag_column=flags[1]).sentences
    assert (sentence.words[:2], sentence.tags[:2]) == (["Ann", "ran"], ["B-PER", "O"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"tag_column": 3}, "has columns 1 to 2, so --tag-column 3 is none"),
        ({"word_column": 0}, "--word-column 0 is none"),
        ({"word_column": 2, "tag_column": 2}, "cannot be both"),
        ({"tag_column": 1}, "column 1 holds no tags"),
    ],
)
def test_flags_that_do_not_fit_the_file_are_refused(save, flags, message):
    with pytest.raises(DataError, match=message):
        read_tagged(save("Ann B-PER\nran O\nfar O\n"), **flags)


def test_the_layout_comes_from_the_whole_file(save):
    text = "1 it O O\n2 rains O O\n\n" * 400 + "1 Orm O B-LOC\n2 floods O O\n"
    with pytest.raises(DataError, match=r"the tag could be column 3 .* or 4"):
        read_tagged(save(text))


@pytest.mark.parametrize(
    "text",
    [
        "Sentence #,Word,POS,Tag\nS 1,Ann,N,B-PER\n,ran,V,O\nS 2,It,P,O\n,fell,V,O\n",
        "sentence_id,words,labels\n0,Ann,B-PER\n0,ran,O\n1,It,O\n1,fell,O\n",
        "1 Ann B-PER\n2 ran O\n1 It O\n2 fell O\n",
        "7 Ann B-PER\n8 ran O\n\n9 It O\n10 fell O\n",
        "doc1 1 Ann B-PER\ndoc1 2 ran O\n\ndoc2 1 It O\ndoc2 2 fell O\n",
        "lemma token ner\nann Ann B-PER\nrun ran O\n\nlemma token ner\nit It O\nfall fell O\n",
        "# global.columns = ID LEMMA FORM NE\n1 a Ann B-PER\n2 r ran O\n\n1 i It O\n2 f fell O\n",
        "###MEDLINE:1\n\nAnn\tB-PER\nran\tO\n\n###MEDLINE:2\n\nIt\tO\nfell\tO\n",
        "Ann B B-PER\nran E O\n\nIt S O\nfell S O\n",
        "My tweets\n\nAnn\tB-PER\nran\tO\n\nIt\tO\nfell\tO\n",
        "Wort Tag\nAnn B-PER\nran O\n\nIt O\nfell O\n",
        "sep=;\nAnn;B-PER;;\nran;O;;\n;;;\nIt;O;;\nfell;O;;\n",
    ],
)
def test_numbering_headers_and_other_columns_are_told_from_words(save, text):
    expected = [(["Ann", "ran"], [(0, 1, "PER")]), (["It", "fell"], [])]
    assert as_corpus(read_tagged(save(text)).sentences) == expected


def test_ontonotes_has_its_entities_in_brackets(save):
    rows = [("Ann", "(PERSON*"), ("de", "*"), ("Lee", "*)"), ("left", "*"), ("Orm", "(GPE)")]
    lines = [f"bc/x  0  {at}  {w}  NN  *  -  -  -  -  {ne}" for at, (w, ne) in enumerate(rows)]
    body = "".join(f"{line}  -\n" for line in lines) + f"\n{lines[-1]}  (V*)  -\n"
    text = f"#begin document (bc/x); part 000\n{body}\n#end document\n"
    first, second = read_tagged(save(text)).sentences
    assert as_corpus([first]) == [([w for w, _ in rows], [(0, 3, "PERSON"), (4, 5, "GPE")])]
    assert (second.line, second.tags) == (8, ["B-GPE"])


@pytest.mark.parametrize("row", [" \tO", "\tO", "  O", "\xa0\tO"])
def test_a_blank_token_keeps_its_place(save, row):
    [sentence] = read_tagged(save(f"hail\tO\n{row}\nOrm\tB-LOC\n")).sentences
    assert sentence.words[1].isspace()
    assert entities(sentence.tags) == [(2, 3, "LOC")]


def test_a_sentence_may_be_as_long_as_a_document(save):
    [sentence] = read_tagged(save("".join(f"{number} O\n" for number in range(5000)))).sentences
    assert sentence.words == [str(number) for number in range(5000)]


@pytest.mark.parametrize("first", ["Solo\tPER", "Solo", "Solo\t", "#solo\tPER", "#solo"])
def test_a_mistagged_first_sentence_is_neither_title_nor_comment(save, first):
    with pytest.raises(DataError, match="line 1: "):
        read_tagged(save(f"{first}\n\n{written(CORPUS)}"))


CONLLU = """\
#text
#
1-2\tAnn's\t_\t_\t_\t_\t_\t_\t_\t_{range}
1\tAnn\tAnn\tPROPN\t_\t_\t{head}\tnsubj\t_\t_{name}
2\t's\tbe\tAUX\t_\t_\t{head}\troot\t_\t_{outside}
2.1\tis\tbe\tAUX\t_\t_\t_\t_\t_\t_{range}
"""


def test_conllu_may_have_any_comment_ranges_and_no_heads(save, capsys):
    tagged = CONLLU.format(range="\t_", name="\tB-PER", outside="\tO", head=0)
    assert as_corpus(read_tagged(save(tagged)).sentences) == [(["Ann", "'s"], [(0, 1, "PER")])]
    headless = save(CONLLU.format(range="", name="", outside="", head="_"))
    [sentence] = read_new_text(headless)
    assert sentence.words == ["Ann", "'s"]
    assert sentence.syntax == [Parse("PROPN", -1, "NSUBJ"), Parse("AUX", -1, "ROOT")]
    assert "CoNLL-U syntax" in capsys.readouterr().err
    with pytest.raises(DataError, match="CoNLL-U without entity tags"):
        read_tagged(headless)


@pytest.mark.parametrize(
    "text",
    [
        *(written(CORPUS, layout, separator=" ") for layout in LAYOUTS),
        re.sub(r"\t\S+\n", "\n", written(CORPUS, "index first")),
        re.sub(r" \S+\n", " _\n", written(CORPUS, "multiconer", separator=" ")),
        "\n\n".join("\n".join(words) for words, _ in CORPUS),
    ],
    ids=range(len(LAYOUTS) + 3),
)
def test_new_text_may_be_in_columns_with_or_without_tags(save, text):
    assert [s.words for s in read_new_text(save(text))] == [words for words, _ in CORPUS]


@pytest.mark.parametrize(
    "text",
    [
        "O gato dorme\nO cão ladra\n",
        "I take vitamin B\nI have plan B\n",
        "Paris\nLondon\n",
        "one two three four five six seven eight nine ten (see below)\nand so on\n",
        "1\tThe hen sings\n2\tThe fox runs\n",
        "Yes, I do\nNo, I don't\n",
    ],
)
def test_prose_is_not_taken_for_columns(save, text):
    assert [sentence.line for sentence in read_new_text(save(text))] == [1, 2]


def test_an_untagged_row_is_no_header(save):
    [sentence] = read_new_text(save("1\tthe\n2\tlabel\n3\tfell\n"))
    assert sentence.words == ["the", "label", "fell"]
