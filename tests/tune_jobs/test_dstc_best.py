"""The candidate tracker and its job, on generated dialogues."""

import json
import random

import pytest
import torch

from data_prep.dialogues.candidates import UNREACHABLE, encode, feature_numbers, joined
from data_prep.dialogues.dialogue import Turn
from data_prep.dialogues.evidence import EvidenceReader
from data_prep.dialogues.lexicon import Lexicon
from data_prep.dialogues.variants import variants
from models.candidate_tracker import CandidateTracker
from papertune import open_run
from papertune.cli.commands import main
from tests.papertune.toy import run_without_ray
from tune_jobs.dstc_search import Options, make_job

LEXICON = Lexicon(
    values={"food": ["north american", "gastropub"], "area": ["north"], "pricerange": ["moderate"]},
    words=["a", "food", "in", "the", "moderately"],
    cues={"moderately": [("pricerange", "moderate", 0.9)]},
)


def said(text, state=(), prompt=""):
    return Turn(prompt, text, text, state)


def test_the_longest_name_counts_and_unknown_words_join():
    tokens, mentions = LEXICON.read("North American, a gastro pub, Sri Lankan food in the north")
    assert " ".join(tokens) == "<food> a <food> <unknown> food in the <area>"
    assert mentions == [
        ("food", "north american", 0),
        ("food", "gastropub", 2),
        (None, "sri lankan", 3),
        ("area", "north", 7),
    ]


def test_a_cue_is_learnt_from_the_turns_that_lack_the_values_name():
    priced = [said("moderately", ("none", "none", "moderate"))]
    named = [said("moderate please", ("none", "none", "moderate"))]
    other = [said("moderately", ("none", "none", "none"))]
    lexicon = Lexicon.of([priced] * 4 + [named] * 4 + [other], "transcript")
    assert lexicon.cues == {"moderately": [("pricerange", "moderate", (4 - 1) / 5)]}


def test_a_mention_weighs_what_its_hypotheses_do():
    hypotheses = (("the north", 0.5), ("a food", 0.3), ("north north", 0.2))
    turn = said("")._replace(hypotheses=hypotheses)
    features = EvidenceReader(LEXICON, "nbest").read(turn).candidates["area", "north"]
    assert (features["user mention"], features["user after the"]) == pytest.approx((0.7, 0.5))
    assert not EvidenceReader(LEXICON, "asr").read(turn).candidates


def test_a_prompts_wording_is_read_only_where_there_are_no_acts():
    reader = EvidenceReader(LEXICON, "transcript")
    turns = [said("food", prompt=prompt) for prompt in ("In the north?", "A north food")]
    assert reader.read(turns[0]) != reader.read(turns[1])
    one, other = (reader.read(turn._replace(has_acts=True)) for turn in turns)
    assert one == other
    assert one.proposed == [("area", "north")]


def test_a_gold_value_is_unreachable_until_it_is_proposed():
    state = ("none", "north", "moderate")
    dialogue = [said("moderately", state), said("north", state, prompt="Nandos")]
    encoded = encode(dialogue, EvidenceReader(LEXICON, "transcript"))
    assert encoded.steps.labels.tolist() == [0, UNREACHABLE, 2, 0, 2, 2]
    assert encoded.states([[0, 2, 2]]) == [state]
    assert encoded.values[0] == ["none", "dontcare"]


def test_a_variant_renames_a_value_everywhere_or_nowhere():
    turn = said("thai", ("thai", "none", "none"), prompt="Thai?")
    turn = turn._replace(hypotheses=(("a thai", 1),), confirmed=(("food", "thai"),))
    copies = [copy for [copy] in variants([[turn]] * 20)]
    assert {copy.state[0] for copy in copies} == {"thai", "invented0"}
    assert all(("thai" in str(copy).lower()) != ("invented" in str(copy)) for copy in copies)
    assert sum(not copy.hypotheses and not copy.confirmed for copy in copies) == 10


def test_a_belief_depends_neither_on_later_turns_nor_on_the_batch():
    reader = EvidenceReader(LEXICON, "transcript")
    turns = [said("gastropub"), said("the north"), said("north american, tibetan")]
    named = [encode(dialogue, reader) for dialogue in (turns[:2], turns, turns[::-1])]
    numbers = feature_numbers(named * 3)
    short, whole, other = (dialogue.numbered(numbers) for dialogue in named)
    torch.manual_seed(0)
    model = CandidateTracker(len(numbers), embedding_dim=8, hidden_dim=4, dropout=0.5, members=2)
    alone = model.eval().beliefs(joined([short]))
    together = model.beliefs(joined([other, whole]))[9:15]
    torch.testing.assert_close(together[:, :3], alone)
    assert not together[:, 3:].any()


def scored_turn(prompt, hypotheses, *label):
    return {"system_transcript": prompt, "asr": hypotheses, "turn_label": list(label)}


@pytest.fixture
def folder(tmp_path):
    """The area is never in the first hypothesis."""
    draw = random.Random(0)
    for part, count in {"train": 64, "dev": 8, "test": 8}.items():
        dialogues = []
        for _ in range(count):
            food, area = draw.choice(["thai", "greek"]), draw.choice(["north", "east"])
            dialogues.append(
                [
                    scored_turn("Food?", [[f"{food} food", 1]], ["food", food]),
                    scored_turn("Area?", [["um", 0.6], [area, 0.4]], ["area", area])
                    | {"transcript": area},
                ]
            )
        (tmp_path / f"{part}.json").write_text(json.dumps(dialogues))
    return tmp_path


def test_the_job_reads_every_hypothesis_and_names_a_value_that_training_lacks(folder, capsys):
    job = make_job(Options(data=str(folder), recipe="best"))
    out, axes = folder / "run", ["members=1", "variants=1", "learning_rate=0.03"]
    records = run_without_ray(job, out, trials=1, confirm=1, epochs=6, set=axes)
    assert [(r.stage, r.metrics.get("test_accuracy")) for r in records] == [
        ("search", None),
        ("confirm", 1),
    ]
    assert open_run(out).summary()["groups"][0]["best"]["input"] == "nbest"

    new = folder / "new.txt"
    new.write_text(json.dumps([["Food?", "Sri Lankan food"], ["Area?", "east"]]))
    capsys.readouterr()
    assert main(["predict", str(out), str(new)]) == 0
    assert json.loads(capsys.readouterr().out)["prediction"] == [
        {"food": "sri lankan", "area": area, "pricerange": "none"} for area in ("none", "east")
    ]
    new.write_text(json.dumps([["Food?", "thai"]] * 201))
    assert main(["predict", str(out), str(new)]) == 2
    assert "new.txt, dialogue 1: has 201 turns" in capsys.readouterr().err


def test_only_the_best_recipe_takes_other_hypotheses_for_other_data(folder):
    def inputs():
        options = [Options(data=str(folder), recipe=recipe) for recipe in ("paper", "best")]
        return [make_job(each).inputs for each in options]

    paper, best = inputs()
    (folder / "dev.json").write_text((folder / "dev.json").read_text().replace("0.4", "0.3"))
    assert inputs()[0] == paper
    assert inputs()[1] != best


def test_without_hypotheses_the_input_is_the_transcript_and_nbest_is_refused(tmp_path, capsys):
    for part in ("train", "dev", "test"):
        (tmp_path / f"{part}.json").write_text('[[["Food?", "thai", "", 0, "thai none none"]]]')
    job = make_job(Options(data=str(tmp_path), recipe="best"))
    assert job.space.axes["input"].values == ("transcript",)
    command = ["dstc-search", "--recipe", "best", "--data", str(tmp_path), "--dry-run"]
    assert main([*command, "--set", "input=nbest"]) == 2
    assert "input=nbest needs scored hypotheses" in capsys.readouterr().err
