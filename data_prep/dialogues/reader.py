"""Reading DSTC2 dialogues: from three JSON files, a zip of them, or the corpus's own folders."""

import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from data_prep.dialogues.calls import listed_calls
from data_prep.dialogues.dialogue import NO_VALUE, SLOTS, Dialogue, Turn, checked
from data_prep.dialogues.nbest import nbest_turn
from data_prep.errors import DataError, excerpt
from data_prep.json_files import load_json
from data_prep.parts import choose_parts
from data_prep.text import Source


def read_parts(path: Path) -> dict[str, list[Dialogue]]:
    """The training, validation and test dialogues of a folder or a zip file."""
    sources = _json_files(path)
    files: Mapping[str, Source]
    if len(sources) < 3 and (lists := list(path.rglob("*.flist"))):
        calls = {log.parent.name: log.parent for log in path.rglob("log.json")}
        files = chosen = choose_parts(path, lists)
        parts = {name: listed_calls(file, calls) for name, file in chosen.items()}
    else:
        by_name = {Path(str(file)): file for file in sources}
        files = {part: by_name[name] for part, name in choose_parts(path, by_name).items()}
        parts = {name: read_dialogues(file) for name, file in files.items()}
    trained = {_said(dialogue) for dialogue in parts["train"]}
    for name in ("validation", "test"):
        repeated = sum(_said(dialogue) in trained for dialogue in parts[name])
        if repeated > max(10, len(parts[name]) / 10):
            raise DataError(
                f"{files[name]}: {repeated:,} of its {len(parts[name]):,} dialogues are also in "
                f"{files['train'].name}. Do the two come from different splits?"
            )
    return parts


def read_dialogues(path: Source, *, needs_labels: bool = True) -> list[Dialogue]:
    """A list of dialogues, each a list of turns or an object with `turns` or `dialogue`.

    A turn is [prompt, transcript, recognised text, its score, "food area pricerange"], or an
    object as in `data_prep.dialogues.nbest`. Where no labels are needed it may be
    [prompt, answer], and the file may hold one dialogue alone.
    """
    content = load_json(path)
    if not needs_labels and _is_one_dialogue(content):
        content = [content]
    if not isinstance(content, list):
        raise DataError(f"{path}: expected a list of dialogues")
    if not content:
        raise DataError(f"{path}: holds no dialogue")
    return [
        _dialogue(entry, f"{path}, dialogue {number}", needs_labels)
        for number, entry in enumerate(content, 1)
    ]


def _json_files(path: Path) -> Sequence[Source]:
    """Those of a zip file, or of a folder; or, if that has none, of the one zip file in it."""
    if path.is_dir():
        files = [file for file in path.iterdir() if file.suffix.lower() == ".json"]
        archives = [file for file in path.iterdir() if file.suffix.lower() == ".zip"]
        is_packed = not files and len(archives) == 1 and not any(path.rglob("*.flist"))
        return _json_files(archives[0]) if is_packed else files
    try:
        archive = zipfile.ZipFile(path)
    except (OSError, zipfile.BadZipFile):
        raise DataError(
            f"{path}: --data must name a folder or a zip file with train, dev and test dialogues"
        ) from None
    members = [member for member in archive.infolist() if member.filename.lower().endswith(".json")]
    if any(member.flag_bits & 1 for member in members):
        raise DataError(f"{path}: is encrypted; unpack it first")
    return [zipfile.Path(archive, member.filename) for member in members]


def _is_one_dialogue(content: Any) -> bool:
    match content:
        case {"turns": _} | {"dialogue": _} | [[str(), *_], *_] | [{"system_transcript": _}, *_]:
            return True
    return False


def _dialogue(entry: Any, place: str, needs_labels: bool) -> Dialogue:
    listed = entry.get("turns", entry.get("dialogue")) if isinstance(entry, dict) else entry
    if not isinstance(listed, list):
        raise DataError(
            f"{place}: expected a list of turns, or an object with `turns` or `dialogue`"
        )
    turns = []
    goal = (NO_VALUE,) * len(SLOTS)
    for at, fields in enumerate(listed, 1):
        if isinstance(fields, dict):
            turn = nbest_turn(fields, f"{place}, turn {at}", goal if needs_labels else None)
        else:
            turn = _flattened_turn(fields, f"{place}, turn {at}", needs_labels)
        turns.append(turn)
        goal = turn.state
    return checked(turns, place)


def _flattened_turn(fields: Any, place: str, needs_labels: bool) -> Turn:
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


def _said(dialogue: Dialogue) -> tuple[str, ...]:
    return tuple(turn.transcript + turn.asr for turn in dialogue)
