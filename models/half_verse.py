"""A meter classifier with a convolutional front, for half verses or whole lines.

Each letter is described by a convolution over its neighbours, spaces included. The recurrent
layers, which are nearly all of the cost, then read the letters alone: a fifth fewer steps.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.arrays import Ints
from models.layers import dropout, on_device_of
from models.recurrent import Recurrent

SPACE = 0
_EMBEDDING_DIM = 32


class HalfVerseNetwork(nn.Module):
    """Symbols to a logit for each meter.

    Args:
        symbols: how many there are, the space included.
        window: the convolution's width, in symbols.
        size: of the convolution's output, and of the Bi-LSTM's state in each direction.
    """

    def __init__(
        self, symbols: int, classes: int, *, window: int, layers: int, size: int, dropout: float
    ) -> None:
        super().__init__()
        self.outside, self.window, self.dropout = symbols, window, dropout
        self.embedding = nn.Embedding(symbols + 1, _EMBEDDING_DIM)
        self.front = nn.Sequential(
            nn.Linear(window * _EMBEDDING_DIM, size), nn.LayerNorm(size), nn.ReLU()
        )
        self.recurrent = Recurrent("bilstm", size, size, layers=layers, dropout=dropout)
        self.output = nn.Linear(self.recurrent.width, classes)

    def forward(self, symbols: NDArray[np.uint8], lengths: Ints) -> Tensor:
        """From the pieces' symbols, one piece after another, to (pieces, classes)."""
        windows, piece_of = letter_windows(symbols, lengths, self.window, self.outside)
        letters = np.bincount(piece_of)
        embedded = self.embedding.weight.index_select(0, on_device_of(self, windows.ravel()))
        steps = self.front(embedded.view(len(windows), -1))
        outputs = self.recurrent(dropout(steps, self.dropout, self.training), letters)
        sums = outputs.new_zeros(len(lengths), outputs.shape[1])
        sums.index_add_(0, on_device_of(self, piece_of), outputs)
        # Unlike a mean, this keeps the length, which says much about the meter.
        pooled = sums / torch.sqrt(on_device_of(self, letters))[:, None]
        logits: Tensor = self.output(dropout(pooled, self.dropout, self.training))
        return logits


def letter_windows(
    symbols: NDArray[np.uint8], lengths: Ints, window: int, outside: int
) -> tuple[Ints, Ints]:
    """For each symbol that is no space: the `window` symbols around it, and its piece.

    `outside` stands for the places beyond either end of the piece.
    """
    letters = np.flatnonzero(symbols != SPACE)
    piece_of = np.repeat(np.arange(len(lengths)), lengths)[letters]
    ends = np.cumsum(lengths)[piece_of, None]
    places = letters[:, None] + np.arange(window) - window // 2
    is_inside = (places >= ends - lengths[piece_of, None]) & (places < ends)
    around = symbols.take(places, mode="clip").astype(np.int64)
    return np.where(is_inside, around, outside), piece_of
