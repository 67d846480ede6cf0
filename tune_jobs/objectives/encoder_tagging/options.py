"""The flags of a tagging job that has both recipes."""

from dataclasses import dataclass
from typing import Annotated

import tyro

from papertune import InputError
from tune_jobs.objectives.columns import ColumnOptions
from tune_jobs.objectives.recipes import RecipeOptions

DEFAULT_ENCODER = "FacebookAI/roberta-base"


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(ColumnOptions, RecipeOptions):
    encoder: Annotated[str | None, tyro.conf.arg(metavar="NAME_OR_FOLDER")] = None
    """For --recipe best: a pretrained Hugging Face encoder, by default FacebookAI/roberta-base."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recipe == "paper" and self.encoder is not None:
            raise InputError("the paper's model has no encoder, so --encoder needs --recipe best")
        if self.recipe == "best" and self.vectors:
            raise InputError("--recipe best reads words with --encoder, so it takes no --vectors")
        if self.encoder == "":
            raise InputError("--encoder is empty; give a model's name or a folder")
