"""papertune score GOLD PREDICTED"""

import json as json_format
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tyro

from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.wnut.submissions import score_file


@reading_input()
def score(
    gold: Path, predicted: Path, /, json: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
) -> None:
    """Score a tagging by entity and by surface form, as the WNUT-17 task does.

    Args:
        gold: A column file, with the tag last, in IOB1, IOB2 or BIOES.
        predicted: The same sentences, with a system's tags.
        json: Print one JSON object of fractions, rather than percentages.
    """
    scores, warnings = score_file(gold, predicted)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    lines = [f"{name:18}{100 * value:6.2f}" for name, value in scores.items()]
    print(json_format.dumps(scores) if json else "\n".join(lines))


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(score, args=arguments, prog=program)
