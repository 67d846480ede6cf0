"""Small helpers that the neural models share."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional


def on_device_of(model: nn.Module, array: NDArray[Any]) -> Tensor:
    return torch.from_numpy(array).to(next(model.parameters()).device)


def glorot_linear(inputs: int, outputs: int) -> nn.Linear:
    """Weights uniform within ±sqrt(6 / (inputs + outputs)), and no initial bias."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Draws one random byte a unit, since torch's own takes a fifth of a small LSTM's time.

    So on a CPU the rate is rounded to 256ths, and the units kept are scaled to match.
    """
    if not training or not rate:
        return values
    if values.is_cuda:
        return functional.dropout(values, rate)
    threshold = min(round(rate * 256), 255)
    words = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: values.numel()].view(values.shape).ge_(threshold)
    return values * kept.to(values.dtype).mul_(256 / (256 - threshold))
