import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics

from analysis.entity_scores import entity_scores
from analysis.state_scores import state_scores
from papertune.cli.commands import main

TAG = st.sampled_from(["O", "O", "B-x", "I-x", "B-y-z", "I-y-z"])


@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1), min_size=1))
def test_entity_scores_are_seqevals(sentences):
    gold, predicted = ([[pair[side] for pair in s] for s in sentences] for side in (0, 1))
    ours = entity_scores(gold, gold, predicted)
    for name in ("f1", "precision", "recall"):
        theirs = getattr(metrics, f"{name}_score")(gold, predicted, zero_division=0)
        assert ours[f"entity_{name}"] == pytest.approx(theirs)


def test_a_form_counts_once_and_keeps_its_case():
    scores = entity_scores([["Bo", "Bo", "Bo", "bo"]], [["B-x"] * 4], [["B-x"] * 3 + ["O"]])
    assert (scores["entity_recall"], scores["surface_recall"]) == (3 / 4, 1 / 2)


def test_a_submission_that_altered_its_tokens_gets_its_published_scores(real_data, capsys):
    """The test of the teams' table checks all five submissions."""
    names = ("emerging.test.annotated", "submissions/mic-cis.txt")
    assert main(["score", *(str(real_data / "wnut17" / name) for name in names), "--json"]) == 0
    printed = capsys.readouterr()
    scores = json.loads(printed.out)
    assert [round(100 * scores[name], 2) for name in ("entity_f1", "surface_f1")] == [37.06, 34.25]
    assert "1,283 of its tokens differ" in printed.err


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ("a O\nb O\n\nc O\n", "line 4: this sentence has 1 tokens"),
        ("a O\nb O\n", "has 1 sentences"),
        ("w O\nx O\n\ny O\nz O\n", "most of its tokens differ"),
    ],
)
def test_files_that_do_not_align_are_not_scored(tmp_path, capsys, predicted, message):
    (tmp_path / "gold").write_text("a B-x\nb O\n\nc O\nd O\n")
    (tmp_path / "ours").write_text(predicted)
    assert main(["score", str(tmp_path / "gold"), str(tmp_path / "ours")]) == 2
    assert message in capsys.readouterr().err


PAIRED = [("Ann", "B-x", "B-x"), ("met", "O", "O"), ("Bo", "B-x", "O"), ("Orm", "B-y", "O")]


@pytest.fixture
def scored(tmp_path, capsys):
    """Runs `papertune score` on files with a row of each of some forms for every token."""

    def score(*forms, flags=""):
        paths = [tmp_path / f"{at}.txt" for at in range(len(forms))]
        for path, form in zip(paths, forms, strict=True):
            rows = (form.format(n=n, w=w, gold=g, ours=o) for n, (w, g, o) in enumerate(PAIRED))
            path.write_text("\n".join(rows))
        return main(["score", *map(str, paths), *flags.split()]), capsys.readouterr()

    return score


@pytest.mark.parametrize(
    ("forms", "flags"),
    [
        (["{w} {gold} {ours}"], ""),
        (["{w} NN I-NP {gold} {ours}"], ""),
        (["{n} {w} {gold} {ours}"], ""),
        (["{w} {ours} {gold}"], "--tag-column 3"),
        (["{n} {w} {gold} O {ours} O"], "--tag-column 3 --predicted-column 5"),
        (["{n} {w} {gold}", "{n} {w} {ours}"], ""),
        (["{w} {gold}", "{w} {gold} {ours}"], ""),
        (["{w} {gold}", "{w} {ours} {gold}"], "--word-column 1 --tag-column 2"),
        (["{w} {gold} {ours}"] * 2, "--tag-column 2 --predicted-column 3"),
    ],
)
def test_one_file_or_two_in_any_layout_get_the_same_scores(scored, forms, flags):
    status, printed = scored(*forms, flags=flags)
    assert status == 0
    assert printed.out.split()[1::2] == ["50.00", "100.00", "33.33"] * 2
    assert printed.err.startswith("note: gold: ")


@pytest.mark.parametrize(
    ("forms", "message"),
    [
        (["{w} {gold}"], "Name a second file"),
        (["{w} NN I-NP {gold}"], "Name a second file"),
        (["{w} {gold} {ours} {ours}"], "--tag-column for the gold tags and --predicted-column"),
        (["{w} {gold}", "{w} {ours} O"], "1.txt: the tag could be column 2"),
    ],
)
def test_columns_that_cannot_be_told_are_not_scored(scored, forms, message):
    status, printed = scored(*forms)
    [line] = printed.err.splitlines()
    assert (status, message in line) == (2, True)


def test_state_scores_by_turn_dialogue_slot_and_novelty():
    gold = [("a", "x"), ("a", "y"), ("b", "y"), ("c", "y")]
    predicted = [("a", "x"), ("a", "x"), ("b", "y"), ("a", "x")]
    scores = state_scores(gold, predicted, turns=[1, 3], trained=gold[:2], slots=["one", "two"])
    assert scores == pytest.approx(
        {
            "accuracy": 2 / 4,
            "dialogue_accuracy": (1 + 1 / 3) / 2,
            "partial_accuracy": 5 / 8,
            "unseen_accuracy": 1 / 2,
            "one_accuracy": 3 / 4,
            "two_accuracy": 2 / 4,
        }
    )
