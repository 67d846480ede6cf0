"""Accuracies of a dialogue state tracker."""

from collections.abc import Collection, Sequence

import numpy as np

State = tuple[str, ...]


def state_scores(
    gold: Sequence[State],
    predicted: Sequence[State],
    *,
    turns: Sequence[int],
    trained: Collection[State],
    slots: Sequence[str],
) -> dict[str, float]:
    """Shares of the turns, except `dialogue_accuracy`, which weighs every dialogue alike.

    `accuracy` needs every slot right, and `partial_accuracy` counts slots. `unseen_accuracy` is
    over the turns whose state is not among the `trained`, and is left out if there are none.

    Args:
        turns: the number of them in each dialogue.
    """
    right = np.array(gold, object) == np.array(predicted, object)
    whole = right.all(axis=1)
    unseen = np.array([state not in trained for state in gold])
    by_dialogue = np.add.reduceat(whole.astype(int), np.cumsum(turns) - turns) / turns
    samples = {
        "accuracy": whole,
        "dialogue_accuracy": by_dialogue,
        "partial_accuracy": right,
        "unseen_accuracy": whole[unseen],
        **{f"{slot}_accuracy": right[:, at] for at, slot in enumerate(slots)},
    }
    return {name: float(sample.mean()) for name, sample in samples.items() if len(sample)}
