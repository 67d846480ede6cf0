"""The dialogue state tracker: embeddings, a GRU, and a projection of its state after a turn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Ints
from models.layers import glorot_linear, on_device_of
from models.recurrent import Recurrent

MEMORY_BIAS = 2
"""A goal must outlast turns of some twenty tokens, so the update gate starts mostly open."""


class Tracker(nn.Module):
    """Turns to a class for each head.

    Args:
        heads: the classes of each: one head over whole states, or one for each slot.
        history: carry the GRU's state from turn to turn, rather than start each turn afresh.
    """

    def __init__(
        self, words: int, embedding_dim: int, hidden_dim: int, heads: Sequence[int], history: bool
    ) -> None:
        super().__init__()
        self.heads, self.history = list(heads), history
        self.embedding = nn.Embedding(words, embedding_dim)
        self.recurrent = Recurrent("gru", embedding_dim, hidden_dim, memory_bias=MEMORY_BIAS)
        self.output = glorot_linear(hidden_dim, sum(heads))

    def forward(self, tokens: Ints, turn_lengths: Ints, turns: Ints) -> Sequence[Tensor]:
        """For each head, logits (turns, classes).

        Args:
            tokens: of all the turns of all the dialogues, one after another.
            turn_lengths: each turn's, in tokens.
            turns: each dialogue's number of turns.
        """
        ends = np.cumsum(turn_lengths)
        lengths = np.diff(ends[np.cumsum(turns) - 1], prepend=0) if self.history else turn_lengths
        outputs = self.recurrent(self.embedding(on_device_of(self, tokens)), lengths)
        logits: Tensor = self.output(outputs.index_select(0, on_device_of(self, ends - 1)))
        return list(logits.split(self.heads, dim=1))


def summed_loss(logits: Sequence[Tensor], labels: Tensor) -> Tensor:
    """The sum of the heads' cross-entropies. `labels` is (turns, heads)."""
    return torch.stack(list(map(functional.cross_entropy, logits, labels.T))).sum()
