import json

import pytest

from data_prep.dialogues.reader import Turn, read_dialogues, read_parts
from data_prep.errors import DataError

TURNS = [
    ["Hello", "modern european food", "modern food", -0.4, "modern european none none"],
    ["Where?", "north", "", -1, "modern european north none"],
]
EXPECTED = [
    Turn("Hello", "modern european food", "modern food", ("modern european", "none", "none")),
    Turn("Where?", "north", "", ("modern european", "north", "none")),
]


def read(tmp_path, content, encoding="utf-8", **options):
    path = tmp_path / "calls.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
    return read_dialogues(path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_both_flattened_forms_give_the_same(tmp_path, encoding):
    assert read(tmp_path, [TURNS, {"turns": TURNS}], encoding) == [EXPECTED] * 2


def test_the_official_folders_give_the_same(tmp_path):
    for part in ("train", "dev", "test"):
        (call := tmp_path / "data" / "Mar13" / f"voip-{part}").mkdir(parents=True)
        heard = [[{"asr-hyp": "modern food"}, {"asr-hyp": "second best"}], []]
        goals = [{"food": "modern european"}, {"food": "modern european", "area": "north"}]
        log = [
            {"output": {"transcript": turn[0]}, "input": {"live": {"asr-hyps": hyps}}}
            for turn, hyps in zip(TURNS, heard, strict=True)
        ]
        label = [
            {"transcription": t[1], "goal-labels": g} for t, g in zip(TURNS, goals, strict=True)
        ]
        (call / "log.json").write_text(json.dumps({"turns": log}))
        (call / "label.json").write_text(json.dumps({"turns": label}))
        (tmp_path / "config").mkdir(exist_ok=True)
        (tmp_path / "config" / f"dstc2_{part}.flist").write_text(f"Mar13/voip-{part}\r\n\r\n")
    assert read_parts(tmp_path) == {part: [EXPECTED] for part in ("train", "validation", "test")}

    (call / "label.json").write_text(json.dumps({"turns": [label[0], {"transcription": ""}]}))
    with pytest.raises(DataError, match=r"label.json, turn 2: has no 'goal-labels'"):
        read_parts(tmp_path)
    (tmp_path / "config" / "dstc2_dev.flist").write_text("\nMar13/voip-lost\n")
    with pytest.raises(DataError, match=r"dev.flist, line 2: no folder 'Mar13/voip-lost'"):
        read_parts(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n[["a", "b"\n', "line 3: not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("", "is empty"),
        ([], "holds no dialogue"),
        ({"a": 1}, "expected a list of dialogues"),
        ([TURNS, []], "dialogue 2: has no turns"),
        ([TURNS, 3], "dialogue 2: expected a list of turns"),
        ([[TURNS[0], TURNS[1][:4]]], "dialogue 1, turn 2: expected"),
        *(
            ([[[*TURNS[0][:4], label]]], f"dialogue 1, turn 1: the label '{label}' lacks one of")
            for label in ("thai north", "thai", "")
        ),
        ([[["a " * 20_000, *TURNS[0][1:]]]], "the limit is 20,000"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(DataError, match=f"calls.json.*{message}"):
        read(tmp_path, content)


def test_a_new_dialogue_needs_no_labels(tmp_path):
    assert read(tmp_path, [["Hi", "thai"]], needs_labels=False) == [[("Hi", "thai", "thai", ())]]


def test_files_of_two_splits_are_not_mixed(real_data, tmp_path):
    for part, source in (("train", "dstc2"), ("dev", "dstc2"), ("test", "dstc2-official")):
        name = f"data.dstc2.{part}.json"
        (tmp_path / name).symlink_to(real_data / source / name)
    with pytest.raises(DataError, match=r"test.json: .* different splits"):
        read_parts(tmp_path)
