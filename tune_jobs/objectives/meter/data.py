"""Loading the verses that the flags name, and checking what they can support."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import tyro

import papertune
from data_prep.catalog import data_name, locate
from data_prep.splits import TEST, TRAIN, VALIDATION, sample
from data_prep.verses.collection import Verses, read_verses
from data_prep.verses.reader import Columns
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.provenance import Provenance
from tune_jobs.objectives.recipes import RecipeOptions
from tune_jobs.objectives.study import StudyData

_DATA_SETS = {
    "metrec": "metrec/baits.zip",
    "arabic-poems": "arabic-poems/by-meter",
    "apcd": "apcd",
    "english-poems": "english-poems/downsampled_iambic.csv",
}
_DEFAULT_DATA = {"arabic": "metrec", "english": "english-poems"}
# The data sets with published figures, by the hash of their content and split.
_BENCHMARKS = {
    "130037f425bc5fb4a3071a1225deba5465b7b150178eceb8cc1653b7842bcb95": "metrec",
    "39ccf2657595680b533744f919e383524217ab08c37301b2125010be503a930b": "english-poems",
}
_Heading = Annotated[str | None, tyro.conf.arg(metavar="NAME")]


@dataclass(frozen=True, kw_only=True)
class Options(RecipeOptions):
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
    factors: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False
    """Instead of the grid, vary one of the paper's factors at a time from its Bi-LSTM of 4 x 50."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factors and (self.recipe, self.language) != ("paper", "arabic"):
            raise papertune.InputError(
                "--factors varies the paper's Arabic network, so it takes neither --recipe best "
                "nor --language english"
            )


@reading_input()
def load(options: Options) -> StudyData[Verses]:
    """`--data` is by default metrec for Arabic, and english-poems for English."""
    if options.vectors:
        raise papertune.InputError("meter_grid reads letters, so it takes no --vectors")
    source = _DEFAULT_DATA[options.language] if options.data is None else options.data
    by_poet = options.split == "poet"
    columns = Columns(
        options.text_column, options.label_column, options.poet_column, with_poets=by_poet
    )
    verses = read_verses(locate(source, _DATA_SETS), options.language, columns)

    provenance = Provenance()
    if by_poet:
        provenance.notes.append("Split by poet.")
    if verses.dropped:
        causes = [f"{count:,} ({cause})" for cause, count in verses.dropped.items()]
        provenance.notes.append(f"Rows left out: {', '.join(causes)}.")
    if options.limit is not None and options.limit < len(verses):
        provenance.note_sample(options.limit, len(verses), "verses")
        verses = verses.select(sample(len(verses), options.limit))
    digest = verses.digest()
    provenance.inputs["verses"] = papertune.Input(source, digest, f"{len(verses):,} verses")
    return StudyData(
        name=data_name(source),
        dataset=verses,
        provenance=provenance,
        benchmark=_BENCHMARKS.get(digest),
    )


def make_check(verses: Verses) -> Callable[[Mapping[str, Any]], None]:
    """A job's `check`. It passes over the verses once for each task, not for each configuration."""

    @cache
    def check_task(trimming: bool) -> None:
        remedy = "use --set trimming=false, or more verses" if trimming else "use more verses"
        if len(verses.kept_classes(trimming)) < 2:
            raise papertune.InputError(f"trimming leaves fewer than two meters; {remedy}")
        for name, part in (("training", TRAIN), ("validation", VALIDATION), ("test", TEST)):
            if len(verses.rows(part, trimming)) == 0:
                raise papertune.InputError(f"no verse is left for {name}; {remedy}")

    return lambda params: check_task(params.get("trimming", False))
