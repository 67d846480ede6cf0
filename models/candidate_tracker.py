"""A state tracker that scores candidate values with one network, whatever their slot or name.

For a candidate c at turn t, with w_f the weight of a feature f and E_f its learnt vector:

    x_ct = relu(Σ_f w_f E_f)      h_ct = GRU(x_ct, h_c,t-1)      logit_ct = v · h_ct

The sum is over the features of the turn, of c's slot, and of c itself. A softmax over the slot's
candidates at that turn gives the belief. Only candidates have steps, about four of a slot at a
turn, so the cost does not depend on how many values there are.
"""

from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.layers import dropout, on_device_of
from models.recurrent import Recurrent

_INITIAL_SD = 0.03
_LOGIT_SCALE = 3  # a GRU's state is within ±1, and the beliefs must become sharp quickly


class CandidateSteps(Protocol):
    """A batch, as `data_prep.dialogues.candidates.Steps` describes it."""

    @property
    def features(self) -> NDArray[Any]: ...
    @property
    def weights(self) -> NDArray[Any]: ...
    @property
    def bag_sizes(self) -> NDArray[Any]: ...
    @property
    def bags(self) -> NDArray[Any]: ...
    @property
    def lengths(self) -> NDArray[Any]: ...
    @property
    def decisions(self) -> NDArray[Any]: ...
    @property
    def columns(self) -> NDArray[Any]: ...


class CandidateTracker(nn.Module):
    """An ensemble of such networks, which start from different weights.

    Args:
        features: how many there are. They are numbered from 1, and 0 is left out of the sum.
        dropout: of whole features, and of the units of x.
    """

    def __init__(
        self, features: int, *, embedding_dim: int, hidden_dim: int, dropout: float, members: int
    ) -> None:
        super().__init__()
        self.members = nn.ModuleList(
            _Scorer(features, embedding_dim, hidden_dim, dropout) for _ in range(members)
        )

    def forward(self, batch: CandidateSteps) -> Tensor:
        """Logits (members, decisions, columns); -inf in the columns that are no candidate yet."""
        scores = torch.stack([member(batch) for member in self.members])
        shape = (len(scores), int(batch.decisions.max()) + 1, int(batch.columns.max()) + 1)
        logits = scores.new_full(shape, -torch.inf)
        logits[:, on_device_of(self, batch.decisions), on_device_of(self, batch.columns)] = scores
        return logits

    def loss(self, batch: CandidateSteps, labels: NDArray[Any]) -> Tensor:
        """Each member learns alone: this is the mean of their cross-entropies, by decision."""
        logits = self.forward(batch).flatten(0, 1)
        targets = on_device_of(self, labels).repeat(len(self.members))
        return functional.cross_entropy(logits, targets, reduction="sum") / len(targets)

    def beliefs(self, batch: CandidateSteps) -> Tensor:
        """(decisions, columns), the mean of the members' probabilities."""
        return self.forward(batch).softmax(dim=2).mean(dim=0)


class _Scorer(nn.Module):
    def __init__(self, features: int, embedding_dim: int, hidden_dim: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.embedding = nn.EmbeddingBag(1 + features, embedding_dim, mode="sum")
        nn.init.normal_(self.embedding.weight, std=_INITIAL_SD)
        self.recurrent = Recurrent("gru", embedding_dim, hidden_dim)
        self.output = nn.Linear(hidden_dim, 1, bias=False)

    def forward(self, batch: CandidateSteps) -> Tensor:
        """A logit for each step."""
        # padding_idx would do the same, but takes torch off its fast kernel.
        weights = on_device_of(self, batch.weights * (batch.features > 0))
        bags = self.embedding(
            on_device_of(self, batch.features),
            on_device_of(self, np.cumsum(batch.bag_sizes) - batch.bag_sizes),
            dropout(weights, self.rate, self.training),
        )
        steps = functional.embedding_bag(on_device_of(self, batch.bags), bags, mode="sum").relu()
        states = self.recurrent(dropout(steps, self.rate, self.training), batch.lengths)
        logits: Tensor = _LOGIT_SCALE * self.output(states)[:, 0]
        return logits
