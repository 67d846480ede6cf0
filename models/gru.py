"""A GRU layer for the CPU, where torch has no fused one and pays autograd's cost at every step.

With the input's share x_g = W_g x + b_g of each gate, and the state's share h_g = U_g h + c_g:

    r = σ(x_r + h_r)    z = σ(x_z + h_z)    n = tanh(x_n + r h_n)    h' = n + z (h - n)

The sequences advance together, longest first, so those still running are always the first rows
and no padding is computed. The backward direction is the same loop over the reversed sequences.
Arrays are (directions, gates, steps, size), with the steps in that order of work.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from models.arrays import Ints

_Floats = NDArray[np.floating[Any]]


class StepOrder:
    """The order of work for a batch whose sequences lie one after another.

    Attributes:
        bounds: where each time's steps begin in that order.
        source: (directions, steps): which of the batch's steps each one is.
        place: the inverse of `source`.
    """

    def __init__(self, lengths: Ints, directions: int) -> None:
        longest_first = np.argsort(-lengths, kind="stable")
        times, rows = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
        sequences, ends = longest_first[rows], np.cumsum(lengths)
        both = [(ends - lengths)[sequences] + times, ends[sequences] - 1 - times]
        self.bounds: list[int] = [0, *np.cumsum(np.bincount(times)).tolist()]
        self.source = np.array(both[:directions])
        self.place = np.argsort(self.source, axis=1)


def run_gru(layer: nn.Module, steps: Tensor, order: StepOrder) -> Tensor:
    """What a one-layer `nn.GRU` gives for each sequence alone: (steps, directions * size).

    Input weights beyond the width of `steps` are unused.
    """
    parameters: list[Tensor] = list(layer.parameters())
    inputs, recurrent, input_bias, state_bias = (torch.cat(parameters[at::4]) for at in range(4))
    shares = functional.linear(steps, inputs[:, : steps.shape[1]], input_bias)
    outputs: Tensor = _Recurrence.apply(shares, recurrent, state_bias, order)
    return outputs


def _to_work_order(values: _Floats, source: Ints, gates: int) -> _Floats:
    """From (steps, directions * gates * size)."""
    blocks = len(source) * gates
    rows = source[:, None] * blocks + np.arange(blocks).reshape(-1, gates, 1)
    ordered: _Floats = values.reshape(len(values) * blocks, -1).take(rows, axis=0)
    return ordered


def _from_work_order(values: _Floats, place: Ints) -> _Floats:
    directions, gates, steps, size = values.shape
    rows = place.T[:, :, None] + steps * np.arange(directions * gates).reshape(-1, gates)
    ordered: _Floats = values.reshape(-1, size).take(rows, axis=0)
    return ordered.reshape(steps, -1)


def _sigmoid_in_place(values: _Floats, steepness: int = 1) -> None:
    values *= -steepness
    np.exp(values, out=values)
    values += 1
    np.reciprocal(values, out=values)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    @np.errstate(over="ignore", invalid="ignore")
    def forward(ctx: Any, shares: Tensor, recurrent: Tensor, bias: Tensor, order: StepOrder) -> Any:
        directions, size = len(order.source), recurrent.shape[1]
        weights = recurrent.detach().numpy().reshape(directions, 3, size, size)
        transposed = np.ascontiguousarray(weights.swapaxes(2, 3))
        biases = bias.detach().numpy().reshape(directions, 3, 1, size)
        biases = np.repeat(biases, order.bounds[1], axis=2)
        gates = _to_work_order(shares.detach().numpy(), order.source, 3)
        before, after, reset_state = (np.zeros_like(gates[:, :1]) for _ in range(3))
        previous = 0
        for start, end in pairwise(order.bounds):
            state, count = before[:, :, start:end], end - start
            state[...] = after[:, :, previous : previous + count]
            own = state @ transposed
            own += biases[:, :, :count]
            both = own[:, :2] + gates[:, :2, start:end]
            _sigmoid_in_place(both)
            new = np.multiply(both[:, :1], own[:, 2:], out=reset_state[:, :, start:end])
            new = new + gates[:, 2:, start:end]
            _sigmoid_in_place(new, steepness=2)  # tanh(x) = 2 σ(2x) - 1, and exp is faster
            new += new - 1
            gates[:, :2, start:end], gates[:, 2:, start:end] = both, new
            np.add(new, both[:, 1:] * (state - new), out=after[:, :, start:end])
            previous = start
        ctx.kept = order, weights, gates, before, reset_state
        return torch.from_numpy(_from_work_order(after, order.place))

    @staticmethod
    @np.errstate(over="ignore", invalid="ignore")
    def backward(ctx: Any, *output_gradients: Tensor) -> Any:
        order, weights, gates, before, reset_state = ctx.kept
        reset, update, new = gates[:, :1], gates[:, 1:2], gates[:, 2:]
        # Each gradient below is first the factor that multiplies the new state's own gradient.
        of_new = (1 - update) * (1 - new * new)
        of_own = np.empty_like(gates)
        np.multiply(of_new * reset_state, 1 - reset, out=of_own[:, :1])
        np.multiply((before - new) * update, 1 - update, out=of_own[:, 1:2])
        np.multiply(of_new, reset, out=of_own[:, 2:])
        of_state = _to_work_order(output_gradients[0].contiguous().numpy(), order.source, 1)
        bounds = order.bounds
        for time in range(len(bounds) - 2, -1, -1):
            start, end = bounds[time], bounds[time + 1]
            state, own = of_state[:, :, start:end], of_own[:, :, start:end]
            own *= state
            if time:
                earlier = of_state[:, :, bounds[time - 1] : bounds[time - 1] + end - start]
                earlier += (own @ weights).sum(axis=1, keepdims=True)
                earlier += state * update[:, :, start:end]
        of_weights = (of_own.swapaxes(2, 3) @ before).reshape(-1, weights.shape[-1])
        of_bias = (np.ones(bounds[-1], gates.dtype) @ of_own).ravel()
        np.multiply(of_new, of_state, out=of_own[:, 2:])
        of_shares = _from_work_order(of_own, order.place)
        return *map(torch.from_numpy, (of_shares, of_weights, of_bias)), None
