"""Loading the dialogues that the flags name, and scoring a tracker's answers to them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from analysis.state_scores import state_scores
from data_prep.catalog import data_name, locate
from data_prep.dialogues.candidates import check_lengths
from data_prep.dialogues.coding import digest, states_of
from data_prep.dialogues.dialogue import SLOTS, Dialogue, State
from data_prep.dialogues.reader import read_parts
from papertune import Input, InputError, Options
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import Provenance, StudyData

DstcDataset = Mapping[str, Sequence[Dialogue]]
"""The dialogues of "train", "validation" and "test"."""

_DATA_SETS = {
    "dstc2": "dstc2",
    "dstc2-official": "dstc2-official",
    "dstc2-nbest": "dstc2-nbest/dstc2-clean.zip",
}
# The dialogues and turns of each part, which no layout of the files changes.
_SPLITS: dict[tuple[tuple[int, int], ...], str] = {
    ((2264, 17877), (324, 2531), (647, 5093)): "text",
    ((1612, 11677), (506, 3934), (1117, 9890)): "official",
}


_PREFIXES = {"train": "train_", "validation": "val_", "test": "test_"}


@reading_input()
def load(options: Options) -> StudyData[DstcDataset]:
    """`--data` is by default dstc2. The benchmark is a split: "text" (Valek's) or "official"."""
    if options.vectors is not None:
        raise InputError("dstc_search learns its own embeddings, so it takes no --vectors")
    source = "dstc2" if options.data is None else options.data
    provenance = Provenance()
    parts = {}
    for name, part in read_parts(locate(source, _DATA_SETS)).items():
        rows = provenance.sample(len(part), options.limit, f"{name} dialogues")
        dialogues = [part[row] for row in rows]
        size = f"{len(dialogues):,} dialogues"
        provenance.inputs[f"{name} set"] = Input(source, digest(dialogues), size)
        parts[name] = dialogues
    sizes = tuple((len(part), sum(map(len, part))) for part in parts.values())
    return StudyData(
        name=data_name(source),
        dataset=parts,
        provenance=provenance,
        benchmark=_SPLITS.get(sizes),
    )


@reading_input()
def load_best(options: Options) -> StudyData[DstcDataset]:
    """`--data` is by default dstc2-nbest."""
    source = "dstc2-nbest" if options.data is None else options.data
    data = load(replace(options, data=source))
    for name, dialogues in data.dataset.items():
        check_lengths(dialogues, f"{source}, {name} set")
        # The paper recipe's hash leaves out hypotheses and acts, which it does not read.
        size = data.provenance.inputs[f"{name} set"].description
        content = json.dumps(dialogues).encode()
        data.provenance.inputs[f"{name} set"] = Input.of(source, content, size)
    return data


def has_hypotheses(parts: DstcDataset) -> bool:
    """Whether some training turn has a choice of them."""
    return any(len(turn.hypotheses) > 1 for dialogue in parts["train"] for turn in dialogue)


def check(params: Mapping[str, Any], parts: DstcDataset) -> None:
    if params["input"] == "nbest" and not has_hypotheses(parts):
        raise InputError(
            "input=nbest needs scored hypotheses, and these dialogues have none. Use --set "
            "input=asr, or --data dstc2-nbest, or the corpus's own call folders"
        )


def part_scores(parts: DstcDataset, part: str, answers: Sequence[State]) -> dict[str, float]:
    """`answers` has a state for each turn of that part."""
    scores = state_scores(
        states_of(parts[part]),
        answers,
        turns=[len(dialogue) for dialogue in parts[part]],
        trained=set(states_of(parts["train"])),
        slots=SLOTS,
    )
    return {_PREFIXES[part] + name: value for name, value in scores.items()}


def final_metrics(
    validated: Mapping[str, float], score: Callable[[str], dict[str, float]], *, may_test: bool
) -> dict[str, float]:
    """The best epoch's validation scores, with those of the other parts."""
    metrics = {**validated, **score("train")}
    if may_test:
        metrics |= score("test")
    return metrics | {"gap": metrics["train_accuracy"] - metrics["val_accuracy"]}
