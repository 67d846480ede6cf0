"""A linear-chain CRF over IOB2 tags, for sentences that are laid one after another."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchcrf import CRF

from models.arrays import Ints
from models.layers import on_device_of
from models.recurrent import lay_out

_FORBIDDEN = -1e30  # finite, so that the CRF's gradient there is 0 and not NaN


class Iob2Crf(CRF):
    """A CRF in which an I- tag can follow only a tag of its own type.

    Its methods take `scores`, (tokens, tags), and the `lengths` of the sentences.

    Args:
        tags: O, then B- and I- of each type.
    """

    def __init__(self, tags: Sequence[str]) -> None:
        super().__init__(len(tags))
        with torch.no_grad():
            for column, tag in enumerate(tags):
                if tag.startswith("I-"):
                    self.start_transitions[column] = _FORBIDDEN
                    self.transitions[[other[2:] != tag[2:] for other in tags], column] = _FORBIDDEN

    def loss(self, scores: Tensor, lengths: Ints, tags: Ints) -> Tensor:
        """The mean negative log-likelihood of a sentence's tags."""
        padded_tags = _padded(on_device_of(self, tags), lengths)
        mask = self._mask(lengths)
        likelihood: Tensor = self(_padded(scores, lengths), padded_tags, mask, reduction="mean")
        return -likelihood

    def best_tags(self, scores: Tensor, lengths: Ints, entity_bonus: float) -> list[list[int]]:
        """Each sentence's best valid tags, where each entity adds `entity_bonus` to the score."""
        padded = _padded(scores, lengths)
        padded[:, :, 1::2] += entity_bonus
        return list(self.decode(padded, self._mask(lengths)))

    def _mask(self, lengths: Ints) -> Tensor:
        return on_device_of(self, np.arange(lengths.max())[:, None] < lengths)


def _padded(values: Tensor, lengths: Ints) -> Tensor:
    """From (tokens, ...) to (steps, sentences, ...), with zeros after each sentence's end."""
    places, steps, rows = lay_out(lengths, shares_rows=False)
    at = torch.from_numpy(places).to(values.device)
    padded = values.new_zeros(steps * rows, *values.shape[1:]).index_copy(0, at, values)
    return padded.view(steps, rows, *values.shape[1:])
