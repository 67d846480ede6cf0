"""The meter classifier of Yousef et al.: recurrent layers over a verse's encoded letters."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from models.arrays import Ints
from models.layers import dropout, on_device_of
from models.recurrent import Recurrent

DROPOUT = 0.2


class MeterNetwork(nn.Module):
    """Symbols to a logit for each meter.

    Args:
        encoding: (symbols, inputs), the fixed vector of each symbol.
        pooling: "last" reads the final states, as the paper does; "mean" averages all steps.
    """

    encoding: Tensor

    def __init__(
        self,
        encoding: NDArray[np.float32],
        classes: int,
        *,
        cell: str,
        layers: int,
        size: int,
        pooling: str,
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.register_buffer("encoding", torch.tensor(encoding))
        self.recurrent = Recurrent(cell, encoding.shape[1], size, layers=layers, dropout=DROPOUT)
        self.output = nn.Linear(self.recurrent.width, classes)

    def forward(self, symbols: NDArray[np.uint8], lengths: Ints) -> Tensor:
        """From the verses' symbols, one verse after another, to (verses, classes)."""
        steps = self.encoding.index_select(0, on_device_of(self, symbols.astype(np.int64)))
        outputs = self.recurrent(steps, lengths)
        if self.pooling == "last":
            verses = self.recurrent.final_states(outputs, lengths)
        else:
            counts = on_device_of(self, lengths)
            sums = outputs.new_zeros(len(lengths), outputs.shape[1])
            owner = torch.repeat_interleave(counts, output_size=len(outputs))
            verses = sums.index_add_(0, owner, outputs) / counts[:, None]
        logits: Tensor = self.output(dropout(verses, DROPOUT, self.training))
        return logits


def class_weights(sizes: Ints) -> NDArray[np.float32]:
    """The paper's w_c = (1 / n_c) / sum(1 / n), times a constant that makes the mean weight 1.

    Adam is blind to that constant, and with it gradient clipping acts as it does unweighted.
    """
    present = sizes > 0
    return np.asarray(present * sizes.sum() / (np.maximum(sizes, 1) * present.sum()), np.float32)
