"""Where in the training each line stands, by its own words and by the lines before it."""

import re
from dataclasses import dataclass, field, replace
from enum import IntEnum

from papertune.adapters.program.reading import words
from papertune.adapters.program.reading.fields import Field, Parsed, number_in
from papertune.adapters.program.reading.words import TEST, TRAIN, part_in, words_in

_ROUND = re.compile(r"(?:\[(\d+)\]|(\d+):)\t")  # XGBoost and LightGBM; CatBoost
_EPOCH_AND_BATCH = re.compile(r"\[(\d+), +\d+\] |Train: (\d+) \[")  # the second is timm's
_BRACKETED_RANK = re.compile(r"\[(\d+)\] |(\d+): ")  # as mpirun and srun put it
_SETTINGS = re.compile(r"(Namespace|Config|Arguments)\(")
_LONGEST_HEADING = 8  # words


class Kind(IntEnum):
    """What places a line in the training. Of two kinds that give a metric, the earlier counts."""

    CALLBACK = 0  # it is no line: the trainer itself has said so
    EPOCH = 1  # it gives its epoch
    UNDER_EPOCH = 2  # an earlier line has given one
    STEP = 3  # it gives its step
    ORDER = 4  # only its order among the others
    TAG = 5  # it is a scalar in TensorBoard's events
    PROGRESS = 6  # it is a state of a progress bar, or a batch's line


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    """One line. Its epoch and step are the program's own numbers, which may start at 0.

    Attributes:
        number: among all the lines that were read.
        time: when it arrived, in seconds since 1970.
        counter: the 3 of "3/10", in a line of progress.
        is_partial: that progress has not reached its end.
        is_round: its step is a round of boosting, which stands for an epoch.
        heading: the words of the heading above it.
        is_after_training: the program has said that its training is over.
    """

    text: str
    kind: Kind
    number: int = 0
    time: float = 0
    epoch: float | None = None
    step: int | None = None
    fold: str = ""
    rank: str = ""
    counter: float = 0
    is_partial: bool = False
    is_round: bool = False
    heading: tuple[str, ...] = ()
    is_after_training: bool = False

    @property
    def shown(self) -> str:
        return " ".join(self.text.split())


@dataclass
class EpochFacts:
    """What all the lines so far show of how the program numbers its epochs.

    Attributes:
        total: the 10 of "Epoch 3/10".
        trained_in: which of epochs 0 and 1 have had a line that spoke of training.
    """

    seen: set[float] = field(default_factory=set)
    current: float | None = None
    total: int | None = None
    has_fractions: bool = False
    trained_in: set[float] = field(default_factory=set)


class Places:
    """Follows a program's lines.

    Args:
        epochs: those that it is to train for, if that is known.
        inherits: a line without an epoch is of the last that was given, and not of the next.
    """

    def __init__(self, epochs: int | None, *, inherits: bool = True) -> None:
        self._epochs = epochs
        self._inherits = inherits
        self._has_counter = False
        self.facts = EpochFacts()
        self.begin_attempt()

    def begin_attempt(self) -> None:
        self.facts.current = None
        self._step: int | None = None
        self._fold = ""
        self._doubted_epoch: float | None = None
        self._heading: tuple[str, ...] = ()
        self._under_heading: set[tuple[str, ...]] = set()
        self._is_after_training = False

    def place(self, line: Parsed, *, is_bar: bool) -> Place:
        own = _Indices(line)
        epoch, counter = own.epoch, own.counter
        is_progress = is_bar or own.has_batch or any(each.running_mean for each in line.fields)
        if counter and not is_progress and epoch is None and own.step is None:
            if counter.total == self._epochs and (self.facts.current is None or self._has_counter):
                epoch, counter, self._has_counter = counter, None, True  # "[3/10]"
            elif self.facts.current is None:
                own.step, counter = int(_value(counter)), None
        is_progress |= counter is not None and (own.step is None or epoch is not None)
        if epoch and not _SETTINGS.search(line.text):
            self._note_epoch(epoch, is_alone=not own.scores)
        self._step = self._step if own.step is None else own.step
        self._fold = own.fold or self._fold
        self._follow_headings(line, own, is_progress=is_progress)
        if self.facts.current in (0, 1) and own.step != 0 and _speaks_of_training(line):
            self.facts.trained_in.add(self.facts.current)
        at = _value(epoch) if epoch else self.facts.current if self._inherits else None
        place = Place(
            text=line.text,
            kind=_kind(is_progress, epoch is not None, own.step is not None, at is not None),
            epoch=at,
            step=self._step,
            fold=self._fold,
            rank=own.rank,
            is_round=own.is_round,
            heading=self._heading,
            is_after_training=self._is_after_training,
        )
        if not is_progress:
            return place
        count = _value(counter) if counter else 0
        is_partial = count < (counter.total or 0) if counter else own.has_batch
        return replace(place, step=None, counter=count, is_partial=is_partial)

    def _note_epoch(self, marker: Field, *, is_alone: bool) -> None:
        """A first "epoch: 10" may be a setting. It is believed once a greater one follows."""
        epoch, facts = _value(marker), self.facts
        is_early = epoch <= 1 or epoch < (self._epochs or 0)
        has_advanced = self._doubted_epoch is not None and epoch > self._doubted_epoch
        if is_alone and not (is_early or marker.total or facts.seen or has_advanced):
            self._doubted_epoch = epoch
            return
        if epoch != facts.current:
            self._step, self._is_after_training = None, False
            if part_in(self._heading) in (TEST, ""):
                self._heading = ()
        facts.seen.add(epoch)
        facts.current, facts.total = epoch, marker.total or facts.total
        facts.has_fractions |= epoch % 1 != 0

    def _follow_headings(self, line: Parsed, own: "_Indices", *, is_progress: bool) -> None:
        """A heading holds until the next, or until a label comes a second time under it."""
        labels = {each.tokens for each in own.scores}
        if ("train_runtime",) in labels:  # Transformers' last word on a training
            self._is_after_training = True
        if labels and not is_progress:
            names_test = any(TEST in words_in(each.key) for each in own.scores)
            if labels & self._under_heading:
                self._heading = ()
            self._under_heading |= labels
            if names_test:  # the heading was for this line, which needs none
                self._heading = ()
        elif not labels and _is_heading(line):
            self._heading, self._under_heading = line.words, set()
            if part_in(line.words) == TRAIN:
                self._is_after_training = bool(words.ENDED.intersection(line.words))


class _Indices:
    """What one line says of its own place. `scores` are its other labelled numbers."""

    def __init__(self, line: Parsed) -> None:
        self.epoch: Field | None = None
        self.step: int | None = None
        self.counter: Field | None = None
        self.fold = self.rank = ""
        self.has_batch = self.is_round = False
        self.scores: list[Field] = []
        before = None
        for each in line.fields:
            self._take(each, _is_recalled(each, before, line.text))
            before = each
        self._take_prefix(line.text)

    def _take(self, each: Field, is_recalled: bool) -> None:
        key, is_whole = each.key, each.number.replace(",", "").isdecimal()
        is_present = not is_recalled and not each.number.lstrip("+-").isalpha()
        if key in words.EPOCHS:
            self.epoch = self.epoch or (each if is_present and _value(each) >= 0 else None)
        elif key in words.STEPS and each.total and part_in(each.aside) not in ("", TRAIN):
            self.has_batch, self.counter = True, each  # "Iter(val) [3/10]"
        elif key in words.STEPS and is_whole:
            self.step = int(_value(each)) if self.step is None and is_present else self.step
        elif key in words.BATCHES and is_whole:
            self.has_batch, self.counter = True, each if each.total else self.counter
        elif key in words.FOLDS and is_whole:
            self.fold += f"{key}{each.number} " if is_present else ""
        elif key in words.RANKS and is_whole:
            self.rank = self.rank or f"{key}{each.number}"
        elif each.total is not None and is_whole and _labels_nothing(key):
            self.counter = each
        elif key:
            self.scores.append(each)

    def _take_prefix(self, text: str) -> None:
        if found := _ROUND.match(text):
            self.step, self.is_round = int(found[1] or found[2]), True
        elif (found := _EPOCH_AND_BATCH.match(text)) and not self.epoch:
            self.epoch, self.has_batch = Field(tokens=(), number=found[1] or found[2]), True
        elif (found := _BRACKETED_RANK.match(text)) and (self.epoch or self.step is not None):
            self.rank = self.rank or f"rank{found[1] or found[2]}"


def _is_recalled(index: Field, before: Field | None, text: str) -> bool:
    """As in "best epoch 3", "Best: epoch 3" and "(best 0.5 at epoch 3)"."""
    qualifiers = words_in(" ".join(index.tokens[:-1]))
    if words.NEW.intersection([*index.context, *qualifiers]):
        return False
    if words.NOT_THE_PRESENT.intersection(qualifiers[-3:]) or "best" in index.context:
        return True
    if not before or not words.RECALLING.intersection(words_in(" ".join(before.tokens))):
        return False
    between = text[before.start : index.start]
    is_in_brackets = text.count("(", 0, index.start) > text.count(")", 0, index.start)
    return is_in_brackets or bool(re.search(r"@|\b(at|in)\b", between))


def _labels_nothing(key: str) -> bool:
    return not key or key in words.FILLERS or bool(part_in(words_in(key)[-1:]))


def _kind(is_progress: bool, has_own_epoch: bool, has_own_step: bool, has_epoch: bool) -> Kind:
    if is_progress:
        return Kind.PROGRESS
    if has_own_step:
        return Kind.STEP
    if has_own_epoch:
        return Kind.EPOCH
    return Kind.UNDER_EPOCH if has_epoch else Kind.ORDER


def _is_heading(line: Parsed) -> bool:
    is_setting = re.search(r"\w ?= ?\w|_\w+\W*: *\w", line.text)
    if (
        len(line.words) > _LONGEST_HEADING
        or is_setting
        or words.CHORES.search(" ".join(line.words))
    ):
        return False
    return bool(part_in(line.words) or {"best", "final"}.intersection(line.words))


def _speaks_of_training(line: Parsed) -> bool:
    labels = (word for each in line.fields for word in words_in(" ".join(each.tokens)))
    return "before" not in line.words and any(
        words.PARTS.get(word) == TRAIN for word in (*line.words, *labels)
    )


def _value(index: Field) -> float:
    return number_in(index.number)
