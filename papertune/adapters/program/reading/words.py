"""The words that training logs are written in."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

TRAIN, VALIDATION, TEST, RECALLED = "train", "validation", "test", "recalled"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PARTS = {
    word: part
    for part, words in {
        TRAIN: "train training trn tr",
        VALIDATION: "val valid validation validate validating dev eval evaluate evaluating "
        "evaluation holdout heldout held cv oob",
        TEST: "test testing tst predict predicting prediction",
    }.items()
    for word in words.split()
}
"""The part of the data that each word speaks of."""

EXTREMES = _set("min max minimum maximum lowest highest")
RECALLING = EXTREMES | _set(
    "best previous prev old initial untrained baseline before sanity target"
)
"""A score with one of these is not that of the model as it is now, unless it is also `NEW`."""

NEW = _set("new improved")
AVERAGES = _set("mean average avg overall median")
PREPOSITIONS = _set("on of for over at in after across")

FOLLOWERS = PREPOSITIONS | PARTS.keys() | _set("score value reached")
"""These may stand between a name and its number."""

FILLERS = PREPOSITIONS | _set(
    "a an and the is was with set data dataset subset current info debug warning root "
    "all score value reached s ms sec secs second seconds minutes h it mb gb"
)
"""These say nothing about which score is meant."""

EPOCHS = _set("epoch ep current_epoch cur_epoch train_epoch train/epoch")
STEPS = _set(
    "step iter iteration it update round episode generation global_step train_step num_updates "
    "iter_num total_timesteps"
)
BATCHES = _set("batch minibatch batch_idx")
FOLDS = _set("fold cv split run seed repeat repetition trial subject")
RANKS = _set("rank local_rank global_rank gpu worker process proc replica")
SUBSETS = _set("class label top task client dataloader layer")
"""With a number, as in "class 3", each of these names another score."""

INDICES = EPOCHS | STEPS | BATCHES | FOLDS | RANKS | SUBSETS

PLACING = _set("epoch step iter fold seed run train val test predict best")
"""A line with none of these, and no word of a metric's name, says nothing that matters."""

NOT_THE_PRESENT = RECALLING | _set(
    "per num number total from since until every warmup time took duration patience last "
    "load loaded loading resume resumed resuming restoring restored saved"
)
"""An epoch or step that follows one of these is not where the training stands."""

CHORES = re.compile(
    r"\b(load|read|download|prepar|build|creat|cach|sav|writ|skip|us(e|ing)\b|split|tokeniz|"
    r"found|no\b|new\b|improv|warn|mode\b)"
)
"""A line with one of these is no heading."""

ENDED = _set("done finished complete completed stopped ended")


@lru_cache(maxsize=4096)
def words_in(text: str) -> tuple[str, ...]:
    """In lower case, however they are joined. An index keeps its number.

    >>> words_in("valid_1's Loss/total"), words_in("rank 0 Acc@1")
    (('valid', '1', 'loss', 'total'), ('rank0', 'acc@1'))
    """
    words: list[str] = []
    plain = re.sub(r"'s\b", "", unicodedata.normalize("NFKC", text).lower())
    for word in re.findall(r"(?:[^\W_]|[@^])+", plain):
        if word.isdecimal() and words and words[-1] in FOLDS | RANKS | SUBSETS:
            words[-1] += word
        else:
            words.append(word)
    return tuple(words)


def part_in(words: Iterable[str]) -> str:
    """The last part of the data that they name; empty if none."""
    return next((PARTS[word] for word in reversed(list(words)) if word in PARTS), "")
