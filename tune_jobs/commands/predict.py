"""papertune predict RUN FILE"""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import tyro

import papertune
from tune_jobs.objectives.registry import is_built_in, study_of
from tune_jobs.objectives.tagging.data import Column


def predict(
    run: Path,
    file: Path,
    /,
    group: Annotated[str | None, tyro.conf.arg(metavar="NAME")] = None,
    word_column: Column = None,
    tag_column: Column = None,
) -> None:
    """Apply a run's best model. Prints JSON Lines, with a `prediction` for each input.

    Args:
        run: The run folder of a search.
        file: The inputs. A sentence, verse or post on each line; for the taggers also a
            column file; for the tracker, dialogues in JSON.
        group: Whose winner to use; by default the one with the best search score, or the
            localist one of `esn-grid --recipe best`.
        word_column: For the taggers: the words' column, from 1, if there could be two.
        tag_column: The column of the tags, if the file has any.
    """
    opened = papertune.open_run(run)
    if not is_built_in(opened.job):
        model = opened.model_folder(group)
        raise papertune.InputError(f"{opened.job} is no built-in job; its model is in {model}")
    study = study_of(opened.job)
    if group is None and _has_winner(opened, study.group_for_new_text):
        group = study.group_for_new_text
        print(f"Using the group {group}, whose model suits new text.", file=sys.stderr)
    model = opened.model_folder(group)
    apply: Callable[..., Iterator[dict[str, Any]]] = study.predict
    flags = {"word_column": word_column, "tag_column": tag_column}
    columns = {name: number for name, number in flags.items() if number is not None}
    if not columns.keys() <= inspect.signature(apply).parameters.keys():
        raise papertune.InputError(f"--word-column and --tag-column do not apply to {opened.job}")
    is_unicode = sys.stdout.encoding.lower().startswith("utf")
    for result in apply(model, file, **columns):
        print(json.dumps(result, ensure_ascii=not is_unicode))


def _has_winner(run: papertune.Run, group: str | None) -> bool:
    return group is not None and any(
        each["group"] == group and each["finished"] for each in run.summary()["groups"]
    )
