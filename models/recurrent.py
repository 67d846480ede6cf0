"""Recurrent layers over sequences of different lengths, on torch's dense kernels.

On a CPU, packed sequences miss the fused kernels, and batches sorted by length can cripple
learning, since length may predict the label. So batches stay shuffled, and every layer gets one
more input, which is 1 on steps that belong to no sequence. Its weights saturate the gates:

- an LSTM's forget and input gates close, so its state becomes zero. Several sequences can then
  share a row, with one such step between them, and little of the row is padding;
- a GRU's update gate opens, so its state passes over padding unchanged.

Either way each sequence is computed as if it were alone. Saturated gates pass no gradient, so
those weights stay as they are. On a CPU, GRUs take the faster way of `models.gru`.
"""

import heapq
import math

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Ints
from models.gru import StepOrder, run_gru
from models.layers import dropout

_SATURATING = 1e4
_FEW_ROWS, _ROWS_STEP = 32, 8
"""More rows go in steps: torch keeps a CPU kernel for each shape, which can come to gigabytes."""


class Recurrent(nn.Module):
    """A stack of LSTM or GRU layers, with dropout between them.

    Input weights are Glorot-uniform, and recurrent ones orthogonal unless `orthogonal` is off.

    Args:
        cell: lstm, bilstm, gru or bigru.
        size: of the state, in each direction.
        memory_bias: the initial bias of the gate that keeps the state: forget, or update.
    """

    def __init__(
        self,
        cell: str,
        inputs: int,
        size: int,
        *,
        layers: int = 1,
        dropout: float = 0,
        memory_bias: float = 1,
        orthogonal: bool = True,
    ) -> None:
        super().__init__()
        self.size, self.dropout = size, dropout
        self.is_lstm, self.is_bidirectional = cell.endswith("lstm"), cell.startswith("bi")
        self.width = size * (1 + self.is_bidirectional)
        kind = nn.LSTM if self.is_lstm else nn.GRU
        self.layers = nn.ModuleList(
            kind(width + 1, size, bidirectional=self.is_bidirectional)
            for width in [inputs] + [self.width] * (layers - 1)
        )
        with torch.no_grad():
            for name, weights in self.layers.named_parameters():
                self._initialise(name, weights, memory_bias, orthogonal)

    def forward(self, steps: Tensor, lengths: Ints) -> Tensor:
        """From (steps, inputs), the sequences one after another, to (steps, width)."""
        if self.is_lstm or steps.is_cuda:
            return self.forward_dense(steps, lengths)
        order = StepOrder(lengths, 1 + self.is_bidirectional)
        for depth, layer in enumerate(self.layers):
            steps = dropout(steps, self.dropout if depth else 0, self.training)
            steps = run_gru(layer, steps, order)
        return steps

    def forward_dense(self, steps: Tensor, lengths: Ints) -> Tensor:
        """`forward`, on torch's kernels."""
        shares_rows = self.is_lstm and not steps.is_cuda  # a GPU prefers many short rows
        places, duration, rows = lay_out(lengths, shares_rows)
        at = torch.from_numpy(places).to(steps.device)
        outside = steps.new_ones(duration * rows).index_fill_(0, at, 0).view(duration, rows, 1)
        values = steps.new_zeros(duration * rows, steps.shape[1]).index_copy_(0, at, steps)
        values = values.view(duration, rows, -1)
        for depth, layer in enumerate(self.layers):
            values = dropout(values, self.dropout if depth else 0, self.training)
            values, _ = layer(torch.cat([values, outside], dim=2))
        return values.reshape(duration * rows, -1).index_select(0, at)

    def final_states(self, outputs: Tensor, lengths: Ints) -> Tensor:
        """(sequences, width): each direction's state after it has read the whole sequence."""
        ends = torch.from_numpy(np.cumsum(lengths)).to(outputs.device)
        if not self.is_bidirectional:
            return outputs[ends - 1]
        starts = ends - torch.from_numpy(lengths).to(outputs.device)
        last, first = outputs.index_select(0, torch.cat([ends - 1, starts])).chunk(2)
        return torch.cat([last[:, : self.size], first[:, self.size :]], dim=1)

    def _initialise(self, name: str, weights: Tensor, memory_bias: float, orthogonal: bool) -> None:
        # torch's gates: input, forget, cell, output; and reset, update, new.
        gates = weights.split(self.size)
        if "bias" in name:
            weights.zero_()
            gates[1].fill_(memory_bias if "bias_ih" in name else 0)
        elif "weight_hh" in name:
            for gate in gates:
                (nn.init.orthogonal_ if orthogonal else nn.init.xavier_uniform_)(gate)
        else:
            weights.zero_()
            for gate in gates:
                nn.init.xavier_uniform_(gate[:, :-1])
            if self.is_lstm:
                weights[: 2 * self.size, -1] = -_SATURATING
            else:
                gates[1][:, -1] = _SATURATING


def lay_out(lengths: Ints, shares_rows: bool) -> tuple[Ints, int, int]:
    """Each step's place in a flattened (duration, rows) array, then the duration and the rows.

    Shared rows are filled evenly: the longest sequence left goes to the emptiest.
    """
    count = len(lengths)
    row_of, start_of, rows = np.arange(count), np.zeros(count, np.int64), count
    if shares_rows:
        rows = max(1, min((count + 1) // 2, int(lengths.sum() + count) // int(lengths.max() + 1)))
        if rows > _FEW_ROWS:
            rows = math.ceil(rows / _ROWS_STEP) * _ROWS_STEP
        filled = [(0, row) for row in range(rows)]
        for sequence in np.argsort(-lengths, kind="stable").tolist():
            start_of[sequence], row_of[sequence] = start, row = filled[0]
            heapq.heapreplace(filled, (start + int(lengths[sequence]) + 1, row))
    times = np.arange(lengths.sum()) + np.repeat(start_of - (np.cumsum(lengths) - lengths), lengths)
    return times * rows + np.repeat(row_of, lengths), int(times.max()) + 1, rows
