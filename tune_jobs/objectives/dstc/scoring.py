"""The metrics of a trial, under either recipe."""

from collections.abc import Callable, Mapping, Sequence

from analysis.state_scores import state_scores
from data_prep.dialogues.coding import states_of
from data_prep.dialogues.dialogue import SLOTS, State
from tune_jobs.objectives.dstc.data import DstcDataset

_PREFIXES = {"train": "train_", "validation": "val_", "test": "test_"}


def part_scores(parts: DstcDataset, part: str, answers: Sequence[State]) -> dict[str, float]:
    """`answers` has a state for each turn of that part."""
    scores = state_scores(
        states_of(parts[part]),
        answers,
        turns=[len(dialogue) for dialogue in parts[part]],
        trained=set(states_of(parts["train"])),
        slots=SLOTS,
    )
    return {_PREFIXES[part] + name: value for name, value in scores.items()}


def final_metrics(
    validated: Mapping[str, float], score: Callable[[str], dict[str, float]], *, may_test: bool
) -> dict[str, float]:
    """The best epoch's validation scores, with those of the other parts."""
    metrics = {**validated, **score("train")}
    if may_test:
        metrics |= score("test")
    return metrics | {"gap": metrics["train_accuracy"] - metrics["val_accuracy"]}
