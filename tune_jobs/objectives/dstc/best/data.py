"""Loading dialogues with their hypotheses and system acts."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from data_prep.dialogues.candidates import check_lengths
from papertune import Input, InputError, Options
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.dstc import data as paper
from tune_jobs.objectives.dstc.data import DstcDataset
from tune_jobs.objectives.study import StudyData


@reading_input()
def load(options: Options) -> StudyData[DstcDataset]:
    """`--data` is by default dstc2-nbest."""
    source = "dstc2-nbest" if options.data is None else options.data
    data = paper.load(replace(options, data=source))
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
