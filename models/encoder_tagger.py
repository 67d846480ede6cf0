"""A BiLSTM-CRF on the word vectors of a frozen encoder, and of its fine-tuned top layers.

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

_Vectors = NDArray[np.float16]
_Subwords = NDArray[np.void] | None

_WORDS_FOR_STATISTICS = 10_000
_SCALED_SD = 0.5
_LEAST_SD = 1e-3


class EncoderTagger(nn.Module):
    """Sentences to tags. Its methods take `vectors`, (words, bands, width), and their `lengths`.

    With `top`, they also take the `subwords` that it reads, and each word has one more vector.

    Args:
        mean: (vectors, width), subtracted from each word's vectors.
        scale: (vectors, width), by which they are then multiplied.
        tags: O, then B- and I- of each type.
        top: layers that are trained with the tagger. They give (words, width).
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
        top: nn.Module | None,
        projection: int,
        hidden: int,
        input_dropout: float,
        hidden_dropout: float,
    ) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("scale", scale)
        self.top = top
        self.input_dropout, self.hidden_dropout = input_dropout, hidden_dropout
        self.projection = nn.Linear(mean.numel(), projection)
        self.recurrent = Recurrent("bilstm", projection, hidden, orthogonal=False)
        self.scores = nn.Linear(self.recurrent.width, len(tags))
        self.crf = Iob2Crf(tags)

    def loss(self, vectors: _Vectors, lengths: Ints, subwords: _Subwords, tags: Ints) -> Tensor:
        """The mean negative log-likelihood of a sentence's tags."""
        return self.crf.loss(self._emissions(vectors, lengths, subwords), lengths, tags)

    def decode(
        self, vectors: _Vectors, lengths: Ints, subwords: _Subwords, entity_bonus: float
    ) -> list[list[int]]:
        """Each sentence's best valid tags, where each entity adds `entity_bonus` to the score."""
        emissions = self._emissions(vectors, lengths, subwords)
        return self.crf.best_tags(emissions, lengths, entity_bonus)

    def _emissions(self, vectors: _Vectors, lengths: Ints, subwords: _Subwords) -> Tensor:
        """The score of each tag for each word, (words, tags)."""
        words = on_device_of(self, vectors).float()
        if self.top is not None:
            words = torch.cat([words, self.top(subwords)[:, None]], dim=1)
        words = words.sub_(self.mean).mul_(self.scale).flatten(1)
        words = dropout(words, self.input_dropout, self.training)
        words = dropout(functional.gelu(self.projection(words)), self.hidden_dropout, self.training)
        states = dropout(self.recurrent(words, lengths), self.hidden_dropout, self.training)
        scores: Tensor = self.scores(states)
        return scores


def standardisation(vectors: NDArray[np.floating]) -> tuple[Tensor, Tensor]:
    """The `mean` and `scale` that give every dimension one spread, from an even sample of words.

    An encoder has a few dimensions that are far larger than the rest.
    """
    step = max(1, len(vectors) // _WORDS_FOR_STATISTICS)
    sd, mean = torch.std_mean(torch.tensor(vectors[::step]).float(), dim=0, correction=0)
    return mean, _SCALED_SD / sd.clamp(min=_LEAST_SD)
