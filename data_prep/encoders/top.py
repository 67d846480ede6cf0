"""An encoder's top layers, which a tagger fine-tunes, and the frozen states that they read."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Subwords = NDArray[np.void]
"""A record of `subword_type` for each subword and mark, window after window."""

_SUBWORDS_IN_A_ROW = 512


def subword_type(width: int) -> np.dtype[np.void]:
    """The flags refer to no position, so any sentences can be laid one after another.

    A subword `is_kept` if it counts towards its word: it is no mark, and no window's margin.
    """
    flags = ["opens_sentence", "opens_window", "opens_word", "is_kept"]
    return np.dtype([("state", np.float16, (width,)), *((flag, np.bool_) for flag in flags)])


class TopLayers(nn.Module):
    """Copies of transformer layers, each of which takes states and an additive attention mask.

    Nothing is padded: windows lie end to end in a row, and the mask keeps them apart.
    """

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(copy.deepcopy, layers))

    def last(self, depth: int) -> "TopLayers":
        """A copy of the highest `depth` of them."""
        return TopLayers(list(self.layers)[-depth:])

    def forward(self, subwords: Subwords) -> Tensor:
        """(words, width): the mean of each word's subwords, after the last layer."""
        starts = np.flatnonzero(subwords["opens_window"])
        _, firsts = np.unique(starts // _SUBWORDS_IN_A_ROW, return_index=True)
        states = torch.cat([self._read(row) for row in np.split(subwords, starts[firsts[1:]])])

        kept = np.flatnonzero(subwords["is_kept"])
        owners = np.cumsum(subwords["opens_word"][kept]) - 1
        counts = np.bincount(owners)
        sums = states.new_zeros(len(counts), states.shape[1])
        sums = sums.index_add(0, self._tensor(owners), states[self._tensor(kept)])
        return sums / self._tensor(counts)[:, None]

    def _read(self, row: Subwords) -> Tensor:
        states = self._tensor(row["state"]).float()[None]
        windows = self._tensor(np.cumsum(row["opens_window"]))
        mask = torch.where(windows[:, None] == windows, 0, -torch.inf)[None, None]
        for layer in self.layers:
            states = layer(states, mask)
        return states[0]

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array.copy()).to(next(self.parameters()).device)
