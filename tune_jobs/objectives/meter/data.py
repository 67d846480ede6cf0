"""Loading the verses that the flags name, checking them, and what the report says of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
import tyro

import papertune
from analysis.class_scores import accuracy_by_lookup
from data_prep.catalog import data_name, locate
from data_prep.ragged import Ints
from data_prep.splits import TEST, TRAIN, VALIDATION, batches
from data_prep.verses.collection import Verses, read_verses
from data_prep.verses.halves import UNMARKED
from data_prep.verses.languages import LANGUAGES
from data_prep.verses.reader import Columns
from papertune import Facts, Input
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import Provenance, RecipeOptions, StudyData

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
_PARTS = {"training": TRAIN, "validation": VALIDATION, "test": TEST}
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
    if options.limit is not None:  # millions of verses are not copied without need
        verses = verses.select(provenance.sample(len(verses), options.limit, "verses"))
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
        for name, part in _PARTS.items():
            if len(verses.rows(part, trimming)) == 0:
                raise papertune.InputError(f"no verse is left for {name}; {remedy}")

    return lambda params: check_task(params.get("trimming", False))


def load_best(options: Options) -> StudyData[Verses]:
    data = load(options)
    if LANGUAGES[options.language].has_halves:
        cuts, inputs = data.dataset.cuts, data.provenance.inputs
        marked = f"{np.count_nonzero(cuts != UNMARKED):,} verses have a mark between their halves"
        inputs["halves"] = Input.of(inputs["verses"].source, cuts.tobytes(), marked)
    return data


def data_facts(verses: Verses) -> Facts:
    """The size of each task, and what can be scored on it without reading the verses."""
    tasks = {"full": False}
    if verses.kept_classes(trimming=True) != verses.kept_classes(trimming=False):
        tasks["trimmed"] = True
    rows: list[list[str | int | float]] = []
    for name, trimming in tasks.items():
        train, validation, test = (verses.rows(part, trimming) for part in _PARTS.values())
        if len(train) == 0 or len(test) == 0:
            continue
        meters = len(verses.kept_classes(trimming))
        baselines = _baselines(verses, train, test)
        rows.append([name, meters, len(train), len(validation), len(test), *baselines])
    tested = "The test verses are the data's own." if verses.has_own_test else ""
    baselines_shown = ["largest class (%)", "length alone (%)"]
    return Facts(
        "data",
        "The verses, and two baselines",
        columns=["task", "meters", "train", "validation", "test", *baselines_shown],
        rows=rows,
        deviations=[
            "The baselines are test accuracies. Length alone answers the commonest training meter "
            f"among verses with as many letters and spaces. {tested}".strip()
        ],
    )


def _baselines(verses: Verses, train: Ints, test: Ints) -> tuple[float, float]:
    """The test accuracy (%) of the commonest meter: among all verses, and among those as long."""
    train_labels, test_labels = verses.labels[train], verses.labels[test]
    train_lengths, test_lengths = _lengths(verses, train), _lengths(verses, test)
    largest_class = accuracy_by_lookup(
        np.zeros_like(train_lengths), train_labels, np.zeros_like(test_lengths), test_labels
    )
    length_alone = accuracy_by_lookup(train_lengths, train_labels, test_lengths, test_labels)
    return 100 * largest_class, 100 * length_alone


def _lengths(verses: Verses, rows: Ints) -> Ints:
    """In letters and spaces. The verses are read in batches, since there may be millions."""
    return np.concatenate(
        [verses.read(batch, diacritics=False).lengths for batch in batches(rows, 50_000)]
    )
