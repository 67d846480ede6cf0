"""Dropout that draws one random byte a unit. torch's own takes a fifth of a small LSTM's time."""

import torch
from torch import Tensor
from torch.nn import functional


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """On a CPU the rate is rounded to 256ths, and the units kept are scaled to match."""
    if not training or not rate:
        return values
    if values.is_cuda:
        return functional.dropout(values, rate)
    threshold = min(round(rate * 256), 255)
    words = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[: values.numel()].view(values.shape).ge_(threshold)
    return values * kept.to(values.dtype).mul_(256 / (256 - threshold))
