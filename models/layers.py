"""Small helpers that the neural models share."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn


def on_device_of(model: nn.Module, array: NDArray[Any]) -> Tensor:
    return torch.from_numpy(array).to(next(model.parameters()).device)


def glorot_linear(inputs: int, outputs: int) -> nn.Linear:
    """Weights uniform within ±sqrt(6 / (inputs + outputs)), and no initial bias."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
