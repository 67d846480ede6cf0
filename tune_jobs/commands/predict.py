"""papertune predict RUN FILE"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.registry import is_built_in, study_of


@reading_input()
def predict(
    run: Path, file: Path, /, group: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None
) -> None:
    """Apply a run's best model. Prints JSON Lines, with a `prediction` for each input.

    Args:
        run: The run folder of a search.
        file: The inputs. A sentence, verse or post on each line; for the taggers also a
            column file; for the tracker, dialogues in JSON.
        group: Whose winner to use; by default the one with the best search score.
    """
    opened = papertune.open_run(run)
    model = opened.model_folder(group)
    if not is_built_in(opened.job):
        raise papertune.InputError(f"{opened.job} is no built-in job; its model is in {model}")
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    for result in study_of(opened.job).predict(model, file):
        print(json.dumps(result, ensure_ascii=not is_unicode))


def main(arguments: Sequence[str], program: str) -> None:
    tyro.cli(predict, args=arguments, prog=program)
