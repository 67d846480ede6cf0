"""Reading DSTC2 dialogues: flattened into JSON files, or in the corpus's own folders."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from data_prep.errors import DataError, excerpt
from data_prep.parts import choose_parts
from data_prep.text import numbered_lines, text_stream

SLOTS = ("food", "area", "pricerange")
LONGEST_DIALOGUE = 20_000
"""The most words that a dialogue may have, over all its turns."""
LARGEST_FILE = 200_000_000
"""The most characters that a JSON file may have."""

State = tuple[str, ...]
"""A value for each slot."""


class Turn(NamedTuple):
    """The system's prompt, the user's answer as said and as recognised, and the goal after it."""

    prompt: str
    transcript: str
    asr: str
    state: State


Dialogue = Sequence[Turn]


def read_parts(folder: Path) -> dict[str, list[Dialogue]]:
    """The training, validation and test dialogues of a folder in either layout."""
    if not folder.is_dir():
        raise DataError(f"{folder}: --data must name a folder with train, dev and test dialogues")
    flattened = [path for path in folder.iterdir() if path.suffix.lower() == ".json"]
    if len(flattened) < 3 and (lists := list(folder.rglob("*.flist"))):
        calls = {path.parent.name: path.parent for path in folder.rglob("log.json")}
        files = choose_parts(folder, lists)
        parts = {name: _listed_calls(path, calls) for name, path in files.items()}
    else:
        files = choose_parts(folder, flattened)
        parts = {name: read_dialogues(path) for name, path in files.items()}
    trained = {_said(dialogue) for dialogue in parts["train"]}
    for name in ("validation", "test"):
        repeated = sum(_said(dialogue) in trained for dialogue in parts[name])
        if repeated > max(10, len(parts[name]) / 10):
            raise DataError(
                f"{files[name]}: {repeated:,} of its {len(parts[name]):,} dialogues are also in "
                f"{files['train'].name}. Do the two come from different splits?"
            )
    return parts


def read_dialogues(path: Path, *, needs_labels: bool = True) -> list[Dialogue]:
    """A list of dialogues, each a list of turns or an object with `turns`.

    A turn is [prompt, transcript, recognised text, its score, "food area pricerange"]. Where no
    labels are needed it may be [prompt, answer], and the file may hold one dialogue alone.
    """
    content = _load(path)
    if not needs_labels and _is_one_dialogue(content):
        content = [content]
    if not isinstance(content, list):
        raise DataError(f"{path}: expected a list of dialogues")
    if not content:
        raise DataError(f"{path}: holds no dialogue")
    dialogues = []
    for number, entry in enumerate(content, 1):
        place = f"{path}, dialogue {number}"
        turns = entry.get("turns") if isinstance(entry, dict) else entry
        if not isinstance(turns, list):
            raise DataError(f"{place}: expected a list of turns, or an object with `turns`")
        read = [_turn(t, f"{place}, turn {at}", needs_labels) for at, t in enumerate(turns, 1)]
        dialogues.append(_checked(read, place))
    return dialogues


def _is_one_dialogue(content: Any) -> bool:
    match content:
        case {"turns": _} | [[str(), *_], *_]:
            return True
    return False


def _turn(fields: Any, place: str, needs_labels: bool) -> Turn:
    match fields:
        case [str(prompt), str(transcript), str(asr), _, str(label)] if needs_labels:
            *food, area, price = ["", *label.lower().split()] if label.strip() else ["", ""]
            if len(food) < 2:
                cause = f"the label {excerpt(label)} lacks one of {', '.join(SLOTS)}"
                raise DataError(f"{place}: {cause}")
            return Turn(prompt, transcript, asr, (" ".join(food[1:]), area, price))
        case [str(prompt), str(transcript), str(asr), *rest] if len(rest) < 3 and not needs_labels:
            return Turn(prompt, transcript, asr, ())
        case [str(prompt), str(answer)] if not needs_labels:
            return Turn(prompt, answer, answer, ())
    form = "transcript, recognised text, score, label" if needs_labels else "answer"
    raise DataError(f"{place}: expected [prompt, {form}], not {excerpt(json.dumps(fields))}")


def _checked(turns: Dialogue, place: str) -> Dialogue:
    if not turns:
        raise DataError(f"{place}: has no turns")
    words = sum(
        len(turn.prompt.split()) + 1 + max(len(turn.transcript.split()), len(turn.asr.split()))
        for turn in turns
    )
    if words > LONGEST_DIALOGUE:
        raise DataError(f"{place}: has {words:,} words; the limit is {LONGEST_DIALOGUE:,}")
    return turns


def _said(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.transcript + turn.asr for turn in dialogue)


def _listed_calls(path: Path, calls: dict[str, Path]) -> list[Dialogue]:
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
        logged = list(_load(log)["turns"])
    with _expecting(label):
        labelled = list(_load(label)["turns"])
    if len(logged) != len(labelled):
        raise DataError(f"{label}: has {len(labelled)} turns, but log.json has {len(logged)}")
    turns = []
    for at, (entry, truth) in enumerate(zip(logged, labelled, strict=True), 1):
        with _expecting(f"{log}, turn {at}"):
            heard = entry["input"]["live"]["asr-hyps"]
            prompt, asr = entry["output"]["transcript"], heard[0]["asr-hyp"] if heard else ""
            prompt, asr = prompt.strip(), asr.strip()
        with _expecting(f"{label}, turn {at}"):
            state = tuple(truth["goal-labels"].get(slot, "none").lower() for slot in SLOTS)
            turns.append(Turn(prompt, truth["transcription"].strip(), asr, state))
    return _checked(turns, str(log))


@contextmanager
def _expecting(place: object) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise DataError(f"{place}: has no {error}") from None
    except (TypeError, AttributeError):
        raise DataError(f"{place}: is not in the form of the DSTC2 corpus") from None


def _load(path: Path) -> Any:
    with text_stream(path, legacy="cp1252") as stream:
        text = stream.read(LARGEST_FILE + 1)
    if len(text) > LARGEST_FILE:
        raise DataError(f"{path}: longer than {LARGEST_FILE:,} characters")
    if "\0" in text:
        raise DataError.not_text(path, text.count("\n", 0, text.index("\0")) + 1)
    if not text.strip():
        raise DataError(f"{path}: is empty")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError.at(
            path, error.lineno, f"not JSON: {error.msg}: column {error.colno}"
        ) from None
    except (RecursionError, ValueError):
        raise DataError(f"{path}: is nested too deeply, or holds too long a number") from None
