"""papertune score GOLD [PREDICTED]"""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated

import tyro

from data_prep.errors import note
from tune_jobs.objectives.tagging.data import Column
from tune_jobs.objectives.tagging.scores import score_tags


def score(
    gold: Annotated[Path, tyro.conf.arg(metavar="GOLD")],
    predicted: Annotated[Path | None, tyro.conf.arg(metavar="[PREDICTED]")] = None,
    /,
    json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False,
    word_column: Column = None,
    tag_column: Column = None,
    predicted_column: Column = None,
) -> None:
    """Score a tagging by entity and by surface form, as the WNUT-17 task does.

    Args:
        gold: A column file. Alone, it has the gold tags and then a system's, as for conlleval.
        predicted: The same sentences, with a system's tags.
        json: Print one JSON object of fractions, rather than percentages.
        word_column: The words' column, from 1. Needed only if a file can be read in two ways.
        tag_column: The tags' column, likewise. If the files differ in width, both mean the wider.
        predicted_column: The column of the system's tags, if it is not --tag-column.
    """
    scored = score_tags(gold, predicted, word_column, tag_column, predicted_column)
    for found in scored.notes:
        note(found)
    for warning in scored.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    lines = [f"{name:18}{100 * value:6.2f}" for name, value in scored.scores.items()]
    print(json_format.dumps(scored.scores) if json else "\n".join(lines))
