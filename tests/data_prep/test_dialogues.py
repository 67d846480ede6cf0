import json
import math
import zipfile

import pytest

from data_prep.dialogues.dialogue import Turn
from data_prep.dialogues.reader import read_dialogues, read_parts
from data_prep.errors import DataError

TURNS = [
    ["Hello", "modern european food", "modern food", -0.4, "modern european none none"],
    ["Where?", "north", "", -1, "modern european north none"],
]
EXPECTED = [
    Turn("Hello", "modern european food", "modern food", ("modern european", "none", "none")),
    Turn("Where?", "north", "", ("modern european", "north", "none")),
]
SCORED = [
    {
        "system_transcript": "Hello",
        "system_acts": ["price range"],
        "transcript": "modern european food",
        "asr": [["modern food", 0.75], ["second best", 0.25]],
        "turn_label": [["food", "Modern European"], ["request", "phone"]],
    },
    {
        "system_transcript": "Where?",
        "system_acts": [["food", "modern european"]],
        "transcript": "north",
        "asr": [],
        "turn_label": [["", ""], ["area", "north"]],
    },
]
EXPECTED_SCORED = [
    EXPECTED[0]._replace(
        hypotheses=(("modern food", pytest.approx(0.75)), ("second best", pytest.approx(0.25))),
        has_acts=True,
        requested=("pricerange",),
    ),
    EXPECTED[1]._replace(
        hypotheses=(("", 1),), has_acts=True, confirmed=(("food", "modern european"),)
    ),
]
PARTS = ("train", "validation", "test")


def read(tmp_path, content, encoding="utf-8", **options):
    path = tmp_path / "calls.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
    return read_dialogues(path, **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_both_flattened_forms_give_the_same(tmp_path, encoding):
    assert read(tmp_path, [TURNS, {"turns": TURNS}], encoding) == [EXPECTED] * 2


def test_scored_hypotheses_come_from_a_zip_its_folder_or_the_unpacked_files(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "clean.zip", "w") as archive:
        archive.writestr("__MACOSX/clean/._dstc2_test_en.json", "junk")
        for part in ("train", "validate", "test"):
            archive.writestr(f"clean/dstc2_{part}_en.json", json.dumps([{"dialogue": SCORED}]))
        archive.extractall(tmp_path / "unpacked")
    for given in (path, tmp_path, tmp_path / "unpacked/clean"):
        assert read_parts(given) == {part: [EXPECTED_SCORED] for part in PARTS}
    with pytest.raises(DataError, match=r"en.json: --data must name a folder or a zip file"):
        read_parts(tmp_path / "unpacked/clean/dstc2_test_en.json")


def test_hypotheses_are_ranked_and_scaled(tmp_path):
    [[turn]] = read(tmp_path, [[SCORED[0] | {"asr": [["b", 0.125], ["a", 0.375]]}]])
    assert (turn.asr, turn.hypotheses) == ("a", (("a", 0.75), ("b", 0.25)))


def test_the_official_folders_give_the_same(tmp_path):
    scored = [("modern food", -900 + math.log(3)), ("second best", -900)]
    heard = [[{"asr-hyp": text, "score": score} for text, score in scored], []]
    acts = [
        [{"act": "welcomemsg", "slots": []}, {"act": "request", "slots": [["slot", "pricerange"]]}],
        [{"act": "expl-conf", "slots": [["food", "modern european"]]}],
    ]
    for part in ("train", "dev", "test"):
        (call := tmp_path / "data" / "Mar13" / f"voip-{part}").mkdir(parents=True)
        goals = [{"food": "modern european"}, {"food": "modern european", "area": "north"}]
        log = [
            {
                "output": {"transcript": turn[0], "dialog-acts": own},
                "input": {"live": {"asr-hyps": hyps}},
            }
            for turn, own, hyps in zip(TURNS, acts, heard, strict=True)
        ]
        label = [
            {"transcription": t[1], "goal-labels": g} for t, g in zip(TURNS, goals, strict=True)
        ]
        (call / "log.json").write_text(json.dumps({"turns": log}))
        (call / "label.json").write_text(json.dumps({"turns": label}))
        (tmp_path / "config").mkdir(exist_ok=True)
        (tmp_path / "config" / f"dstc2_{part}.flist").write_text(f"Mar13/voip-{part}\r\n\r\n")
    assert read_parts(tmp_path) == {part: [EXPECTED_SCORED] for part in PARTS}

    log[0] = {
        "output": {"transcript": "Hello"},
        "input": {"live": {"asr-hyps": [{"asr-hyp": "modern food"}]}},
    }
    (call / "log.json").write_text(json.dumps({"turns": log}))
    assert read_parts(tmp_path)["test"][0][0] == EXPECTED[0]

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
        *(
            ([[SCORED[0], SCORED[1] | change]], f"dialogue 1, turn 2: {message}")
            for change, message in [
                ({"asr": [["a", -0.4]]}, "expected a hypothesis"),
                ({"asr": [["a", math.nan]]}, "expected a hypothesis"),
                ({"asr": [["a", 0]]}, "every hypothesis has the probability 0"),
                ({"asr": "north"}, "expected 'asr' to be a list"),
                ({"system_acts": [["food"]]}, "expected an act"),
                ({"turn_label": [["colour", "red"]]}, "expected a label"),
            ]
        ),
        ([[{"system_transcript": "Hi", "transcript": "thai"}]], "turn 1: has no 'turn_label'"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(DataError, match=f"calls.json.*{message}"):
        read(tmp_path, content)


def test_a_new_dialogue_needs_no_labels(tmp_path):
    for turn in (["Hi", "thai"], {"system_transcript": "Hi", "transcript": "thai"}):
        assert read(tmp_path, [turn], needs_labels=False) == [[Turn("Hi", "thai", "thai", ())]]


def test_the_real_scored_turns_are_those_of_the_flattened_files(real_data):
    """The two forms were made independently. A few of their labels differ."""
    archive = real_data / "dstc2-nbest/dstc2-clean.zip"
    scored = read_dialogues(zipfile.Path(archive, "dstc2-clean/dstc2_validate_en.json"))
    flattened = read_dialogues(real_data / "dstc2-official/data.dstc2.dev.json")
    pairs = [
        pair for both in zip(scored, flattened, strict=True) for pair in zip(*both, strict=True)
    ]
    assert {len(turn.hypotheses) for turn, _ in pairs} == {10}
    assert (len(pairs), sum(one.state != other.state for one, other in pairs)) == (3934, 46)


def test_files_of_two_splits_are_not_mixed(real_data, tmp_path):
    for part, source in (("train", "dstc2"), ("dev", "dstc2"), ("test", "dstc2-official")):
        name = f"data.dstc2.{part}.json"
        (tmp_path / name).symlink_to(real_data / source / name)
    with pytest.raises(DataError, match=r"test.json: .* different splits"):
        read_parts(tmp_path)
