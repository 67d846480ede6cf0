"""One trial: the candidate tracker, trained on the dialogues and on altered copies of them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor

from data_prep.dialogues.candidates import Encoded, encode, feature_numbers, joined
from data_prep.dialogues.dialogue import SLOTS, State
from data_prep.dialogues.evidence import EvidenceReader
from data_prep.dialogues.lexicon import Lexicon
from data_prep.dialogues.variants import variants
from data_prep.ragged import Ints
from data_prep.splits import batches
from models.candidate_tracker import CandidateTracker
from papertune import Trial
from tune_jobs.objectives.dstc.data import final_metrics, part_scores
from tune_jobs.objectives.training import train

_SCORING_BATCH = 64


@dataclass(frozen=True)
class TrainingSet:
    """What is learnt from the training dialogues before any network, and those encoded."""

    lexicon: Lexicon
    numbers: Mapping[str, int]
    originals: Sequence[Encoded]
    variants: Sequence[Encoded]


def objective(trial: Trial) -> dict[str, float]:
    params = trial.params
    training = training_set(trial)
    model = network(params, len(training.numbers))
    examples = [*training.originals, *training.variants]
    count = len(training.originals)
    variants_per_epoch = round(params["variants"] * count)

    def one_epoch(generator: np.random.Generator) -> Iterator[Ints]:
        drawn = count + generator.permutation(count)[:variants_per_epoch]
        return batches(np.concatenate([np.arange(count), drawn]), params["batch_size"], generator)

    def loss(rows: Ints) -> Tensor:
        batch = joined(examples[row] for row in rows)
        return model.loss(batch, batch.labels)

    encoded = {"train": training.originals}

    def score(part: str) -> dict[str, float]:
        if part not in encoded:
            encoded[part] = _encoded_part(trial, part, training)
        answers = [state for states in track(model, encoded[part]) for state in states]
        return part_scores(trial.data, part, answers)

    metrics = train(
        trial,
        model,
        batches=one_epoch,
        loss=loss,
        validate=lambda: score("validation"),
        maximise="val_accuracy",
        clip=1,
        steps_per_epoch=math.ceil((count + variants_per_epoch) / params["batch_size"]),
    )
    return final_metrics(metrics, score, may_test=trial.may_test)


def training_set(trial: Trial) -> TrainingSet:
    """It depends only on the input, so the trials of a worker share it."""
    dialogues, source = trial.data["train"], trial.params["input"]

    def prepare() -> TrainingSet:
        lexicon = Lexicon.of(dialogues, source)
        reader = EvidenceReader(lexicon, source)
        named = [encode(dialogue, reader) for dialogue in [*dialogues, *variants(dialogues)]]
        numbers = feature_numbers(named)
        numbered = [dialogue.numbered(numbers) for dialogue in named]
        return TrainingSet(lexicon, numbers, numbered[: len(dialogues)], numbered[len(dialogues) :])

    return trial.cached(("train", source), prepare)


def network(params: Mapping[str, Any], features: int) -> CandidateTracker:
    shape = {name: params[name] for name in ("embedding_dim", "hidden_dim", "dropout", "members")}
    return CandidateTracker(features, **shape)


def track(model: CandidateTracker, dialogues: Sequence[Encoded]) -> Iterator[list[State]]:
    """For each dialogue, the state after each turn."""
    for start in range(0, len(dialogues), _SCORING_BATCH):
        some = dialogues[start : start + _SCORING_BATCH]
        chosen = model.beliefs(joined(some)).argmax(dim=1)
        turns = iter(chosen.view(-1, len(SLOTS)).tolist())
        for dialogue in some:
            yield dialogue.states(islice(turns, len(dialogue.steps.labels) // len(SLOTS)))


def _encoded_part(trial: Trial, part: str, training: TrainingSet) -> list[Encoded]:
    source = trial.params["input"]

    def prepare() -> list[Encoded]:
        reader = EvidenceReader(training.lexicon, source)
        return [encode(each, reader).numbered(training.numbers) for each in trial.data[part]]

    return trial.cached((part, source), prepare)
