"""Loading the verses that the flags name."""

from dataclasses import dataclass
from typing import Annotated, Literal

import tyro

import papertune
from data_prep.catalog import locate
from data_prep.splits import sample
from data_prep.verses.collection import Verses, read_verses
from data_prep.verses.reader import Columns
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.origins import Origins

DATA_SETS = {
    "metrec": "metrec/baits.zip",
    "arabic-poems": "arabic-poems/by-meter",
    "apcd": "apcd",
    "english-poems": "english-poems/downsampled_iambic.csv",
}
_DIGESTS = {
    "130037f425bc5fb4a3071a1225deba5465b7b150178eceb8cc1653b7842bcb95": "metrec",
    "39ccf2657595680b533744f919e383524217ab08c37301b2125010be503a930b": "english-poems",
}
_Heading = Annotated[str | None, tyro.conf.arg(metavar="NAME")]


@dataclass(frozen=True, kw_only=True)
class Options(papertune.Options):
    language: Literal["arabic", "english"] = "arabic"
    """Which of the paper's two grids to run."""
    split: Literal["verse", "poet"] = "verse"
    """By poet, no poet of the validation or test verses is seen in training."""
    text_column: _Heading = None
    """The heading of the verses in a CSV or xlsx file, if it is not a usual one."""
    label_column: _Heading = None
    """The heading of the meters."""
    poet_column: _Heading = None
    """The heading of the poets, for --split poet."""

    @property
    def source(self) -> str:
        default = {"arabic": "metrec", "english": "english-poems"}[self.language]
        return default if self.data is None else self.data


@reading_input()
def load(options: Options) -> tuple[Verses, Origins]:
    if options.vectors:
        raise papertune.InputError("meter_grid reads letters, so it takes no --vectors")
    headings = options.text_column, options.label_column, options.poet_column
    columns = Columns(*headings, with_poets=options.split == "poet")
    verses = read_verses(locate(options.source, DATA_SETS), options.language, columns)
    origins = Origins(notes=["Split by poet."] if columns.with_poets else [])
    if dropped := [f"{count:,} ({cause})" for cause, count in verses.dropped.items()]:
        origins.notes.append(f"Rows left out: {', '.join(dropped)}.")
    if origins.note_sample(options.limit, len(verses), "verses"):
        verses = verses.select(sample(len(verses), options.limit))
    size = f"{len(verses):,} verses"
    origins.inputs["verses"] = papertune.Input(options.source, verses.digest(), size)
    return verses, origins


def known_as(digest: str) -> str | None:
    """The data set with published figures that has this content and split, if there is one."""
    return _DIGESTS.get(digest)
