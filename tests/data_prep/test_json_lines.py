"""Tagged sentences and verses as Hugging Face's `datasets` writes them. All text is invented."""

import gzip
import json

import numpy as np
import pytest

from data_prep.errors import DataError
from data_prep.parts import part_files
from data_prep.splits import TEST, VALIDATION
from data_prep.tagged.plain import read_new_text
from data_prep.tagged.reader import read_tagged
from data_prep.verses.collection import read_verses
from data_prep.verses.reader import Columns
from tests.data_prep.test_verses import CLEAN, read, rows
from tune_jobs.objectives.tagging.scores import score_tags

# What Dataset.to_json and DatasetInfo.write_to_directory of datasets 5.2 gave.
NUMBERED = r"""{"id":"0","tokens":["Zo\u00eb","Orm","#","a\/b"],"chunk_tags":[1,2,3,0],"ner_tags":[1,2,0,0]}
{"id":"1","tokens":[],"chunk_tags":[],"ner_tags":[]}
{"id":"2","tokens":["Oslo","\ud83d\ude02"],"chunk_tags":[1,0],"ner_tags":[3,0]}
"""  # noqa: E501
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
CHUNKS = {"feature": {"names": ["O", "B-NP", "I-NP", "B-VP"], "_type": "ClassLabel"}}
INFO = {
    "features": {
        "id": {"dtype": "string", "_type": "Value"},
        "chunk_tags": CHUNKS | {"_type": "List"},
        "ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"},
    }
}
WORDS = [["Zoë", "Orm", "#", "a/b"], ["Oslo", "😂"]]
TAGS = [["B-PER", "I-PER", "O", "O"], ["B-LOC", "O"]]


def written(path, examples):
    path.write_text("".join(f"{json.dumps(example)}\n" for example in examples))
    return path


@pytest.fixture
def numbered(tmp_path):
    (tmp_path / "train.jsonl").write_text(NUMBERED)
    return tmp_path / "train.jsonl"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dataset_info.json", json.dumps(INFO)),
        ("label.json", json.dumps({name: NAMES.index(name) for name in sorted(NAMES)})),
        ("labels.txt", "\n".join(NAMES)),
    ],
    ids=["info", "numbers", "list"],
)
def test_class_numbers_take_their_names_from_a_file_beside_them(numbered, name, content):
    numbered.with_name(name).write_text(content)
    for part in ("validation.jsonl.gz", "test.json"):
        compress = gzip.compress if part.endswith("gz") else bytes
        numbered.with_name(part).write_bytes(compress(NUMBERED.encode()))
    for path in part_files(numbered.parent).values():
        file = read_tagged(path)
        found = [(s.line, s.words, s.tags) for s in file.sentences]
        assert found == list(zip([1, 3], WORDS, TAGS, strict=True))
        assert "IOB2 tags in column 3 (ner_tags)" in file.found
        assert "empty sentences passed over: 1" in file.found


def test_class_numbers_are_never_guessed_and_predict_needs_none(numbered):
    with pytest.raises(DataError, match=r"line 1: 'ner_tags' holds class numbers.*labels.txt"):
        read_tagged(numbered)
    assert [sentence.words for sentence in read_new_text(numbered)] == WORDS
    numbered.with_name("labels.txt").write_text("O\nB-PER\nI-PER\n")
    with pytest.raises(DataError, match="line 3: class 3 has no name"):
        read_tagged(numbered)


def test_one_file_with_gold_and_predicted_tags_is_scored(tmp_path):
    answers = [TAGS[0], ["O", "O"]]
    examples = [
        {"spans": ["PER: Zoë Orm"], "ner_tags": tags, "words": words, "predictions": answer}
        for words, tags, answer in zip(WORDS, TAGS, answers, strict=True)
    ]
    scores = score_tags(written(tmp_path / "a.jsonl", examples)).scores
    assert (scores["entity_precision"], scores["entity_recall"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "has 2 tokens, but 1 tags"),
        ('{"tokens": ["a"], "tags": null}', "has no list under 'tags'"),
        ('{"tokens": [null], "tags": ["O"]}', "'tokens' holds 'null'"),
        ('{"tokens": ["a"], "tags": [0]}', "'0' is no tag"),
        ('{"tokens": ["a"], "tags": ["O"', "expected one whole JSON object"),
        (r'{"tokens": ["\ud83d"], "tags": ["O"]}', "half of a character"),
    ],
)
def test_a_bad_sentence_is_refused_with_its_line(tmp_path, line, message):
    path = written(tmp_path / "a.jsonl", [{"tokens": WORDS[0], "tags": TAGS[0]}])
    path.write_text(f"{path.read_text()}\n{line}")
    with pytest.raises(DataError, match=f"a.jsonl, line 3: .*{message}"):
        read_tagged(path)


METERS = ["taweel", "kamel", "hazaj"]
VERSES = [{"text": row[0], "label": number % 3} for number, row in enumerate(rows())]


def test_verses_read_as_their_table_does(tmp_path, capsys):
    path, expected = written(tmp_path / "a.jsonl", VERSES), read(tmp_path, CLEAN).digest()
    assert read_verses(path, "arabic", Columns()).classes == ["0", "1", "2"]
    assert "no meter is known by name" in capsys.readouterr().err
    info = {"features": {"label": {"names": METERS, "_type": "ClassLabel"}}}
    written(tmp_path / "dataset_info.json", [info])
    assert read_verses(path, "arabic", Columns()).digest() == expected
    written(path, [*VERSES, {"text": "قال", "label": -1}])
    with pytest.raises(DataError, match=r"line 61: .* has no label"):
        read_verses(path, "arabic", Columns())


def test_the_datas_own_parts_stay_apart(tmp_path):
    (tmp_path / "labels.txt").write_text("\n".join(METERS))
    written(tmp_path / "train.jsonl", VERSES[:43])
    written(tmp_path / "test.jsonl", VERSES[40:53])
    verses = read_verses(tmp_path, "arabic", Columns())
    assert (np.bincount(verses.parts).tolist(), verses.dropped) == ([36, 4, 13], {"repeats": 3})
    written(tmp_path / "validation.jsonl", VERSES[53:])
    verses = read_verses(tmp_path, "arabic", Columns())
    assert verses.parts.tolist() == [TEST] * 13 + [VALIDATION] * 7 + [0] * 40
    assert verses.classes == ["hazaj", "kamil", "tawil"]
