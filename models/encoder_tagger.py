"""A BiLSTM-CRF on the word vectors of a frozen encoder.

A word's vectors are standardised, joined and projected by one GELU layer. A BiLSTM turns these
into a score for each IOB2 tag, and a CRF scores whole sequences.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Ints
from models.crf import Iob2Crf
from models.layers import dropout, on_device_of
from models.recurrent import Recurrent

_WORDS_FOR_STATISTICS = 10_000
_SCALED_SD = 0.5
_LEAST_SD = 1e-3


class EncoderTagger(nn.Module):
    """Sentences to tags. Its methods take `vectors`, (words, bands, width), and their `lengths`.

    Args:
        mean: (bands, width), subtracted from each word's vectors.
        scale: (bands, width), by which they are then multiplied.
        tags: O, then B- and I- of each type.
        projection: the size of the GELU layer.
        hidden: the size of the LSTM's state, in each direction.
        input_dropout: on the encoder's vectors.
        hidden_dropout: before and after the LSTM.
    """

    mean: Tensor
    scale: Tensor

    def __init__(
        self,
        mean: Tensor,
        scale: Tensor,
        tags: Sequence[str],
        *,
        projection: int,
        hidden: int,
        input_dropout: float,
        hidden_dropout: float,
    ) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        self.input_dropout, self.hidden_dropout = input_dropout, hidden_dropout
        self.projection = nn.Linear(mean.numel(), projection)
        self.recurrent = Recurrent("bilstm", projection, hidden, orthogonal=False)
        self.scores = nn.Linear(self.recurrent.width, len(tags))
        self.crf = Iob2Crf(tags)

    def loss(self, vectors: NDArray[np.float16], lengths: Ints, tags: Ints) -> Tensor:
        """The mean negative log-likelihood of a sentence's tags."""
        return self.crf.loss(self._emissions(vectors, lengths), lengths, tags)

    def decode(
        self, vectors: NDArray[np.float16], lengths: Ints, entity_bonus: float
    ) -> list[list[int]]:
        """Each sentence's best valid tags, where each entity adds `entity_bonus` to the score."""
        return self.crf.best_tags(self._emissions(vectors, lengths), lengths, entity_bonus)

    def _emissions(self, vectors: NDArray[np.float16], lengths: Ints) -> Tensor:
        """The score of each tag for each word, (words, tags)."""
        words = on_device_of(self, vectors).float().sub_(self.mean).mul_(self.scale).flatten(1)
        words = dropout(words, self.input_dropout, self.training)
        words = dropout(functional.gelu(self.projection(words)), self.hidden_dropout, self.training)
        states = dropout(self.recurrent(words, lengths), self.hidden_dropout, self.training)
        scores: Tensor = self.scores(states)
        return scores


def standardisation(vectors: NDArray[np.float16]) -> tuple[Tensor, Tensor]:
    """The `mean` and `scale` that give every dimension one spread, from an even sample of words.

    An encoder has a few dimensions that are far larger than the rest.
    """
    step = max(1, len(vectors) // _WORDS_FOR_STATISTICS)
    sd, mean = torch.std_mean(torch.tensor(vectors[::step]).float(), dim=0, correction=0)
    return mean, _SCALED_SD / sd.clamp(min=_LEAST_SD)
