"""The corpus's own layout: a folder for each call, with log.json and label.json."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from data_prep.dialogues.dialogue import (
    NO_VALUE,
    SLOTS,
    Dialogue,
    Hypothesis,
    Turn,
    checked,
    ranked,
)
from data_prep.errors import DataError, excerpt
from data_prep.json_files import load_json
from data_prep.text import numbered_lines


def listed_calls(path: Path, calls: Mapping[str, Path]) -> list[Dialogue]:
    """The calls that a .flist file lists. `calls` has each call's folder, by its name."""
    dialogues = []
    for number, line in numbered_lines(path):
        name = line.replace("\\", "/").rstrip("/").rpartition("/")[2]
        if name not in calls:
            raise DataError.at(path, number, f"no folder {excerpt(line)} with a log.json is here")
        dialogues.append(_call(calls[name]))
    if not dialogues:
        raise DataError(f"{path}: lists no call")
    return dialogues


def _call(folder: Path) -> Dialogue:
    log, label = folder / "log.json", folder / "label.json"
    with _expecting(log):
        logged = list(load_json(log)["turns"])
    with _expecting(label):
        labelled = list(load_json(label)["turns"])
    if len(logged) != len(labelled):
        raise DataError(f"{label}: has {len(labelled)} turns, but log.json has {len(logged)}")
    turns = []
    for at, (entry, truth) in enumerate(zip(logged, labelled, strict=True), 1):
        with _expecting(f"{label}, turn {at}"):
            state = tuple(truth["goal-labels"].get(slot, NO_VALUE).lower() for slot in SLOTS)
            transcript = truth["transcription"].strip()
        place = f"{log}, turn {at}"
        with _expecting(place):
            heard = entry["input"]["live"]["asr-hyps"]
            acts = entry["output"].get("dialog-acts", [])
            turn = Turn(
                prompt=entry["output"]["transcript"].strip(),
                transcript=transcript,
                asr=heard[0]["asr-hyp"].strip() if heard else "",
                state=state,
                hypotheses=_hypotheses(heard, place),
                has_acts="dialog-acts" in entry["output"],
                requested=tuple(slot for _, slot in _arguments(acts, "request")),
                confirmed=tuple(_arguments(acts, "expl-conf", "impl-conf")),
            )
        turns.append(turn)
    return checked(turns, str(log))


def _hypotheses(heard: Sequence[Any], place: str) -> tuple[Hypothesis, ...]:
    """A score is the logarithm of a probability. A list without scores gives no hypotheses."""
    if heard and not any("score" in entry for entry in heard):
        return ()
    scores = [entry["score"] for entry in heard]
    if not all(map(math.isfinite, scores)):
        raise DataError(f"{place}: a hypothesis's score is not a finite number")
    best = max(scores, default=0)
    return ranked([(entry["asr-hyp"].strip(), math.exp(entry["score"] - best)) for entry in heard])


def _arguments(acts: Sequence[Any], *kinds: str) -> list[tuple[str, str]]:
    """The pairs of these acts: ("slot", "food") for a request, ("food", "thai") otherwise."""
    pairs = [pair for act in acts if act["act"] in kinds for pair in act["slots"]]
    return [(pair[0].lower(), pair[1].lower()) for pair in pairs]


@contextmanager
def _expecting(place: object) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: has no {error}") from None
    except (TypeError, AttributeError, IndexError, OverflowError):
        raise DataError(f"{place}: is not in the form of the DSTC2 corpus") from None
