"""A feed-forward network that tags the middle word of a window, and its four losses."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from models.layers import glorot_linear

FOCUS = 2
"""The exponent of the focal loss."""

_ACTIVATIONS = {"sigmoid": nn.Sigmoid, "tanh": nn.Tanh, "relu": nn.ReLU, "leaky_relu": nn.LeakyReLU}


def window_network(
    inputs: int, hidden: Sequence[int], activations: Sequence[str], classes: int
) -> nn.Sequential:
    """From (windows, inputs) to a score for each class. Each hidden layer has its activation."""
    layers: list[nn.Module] = []
    for sizes, activation in zip(pairwise([inputs, *hidden]), activations, strict=True):
        layers += [glorot_linear(*sizes), _ACTIVATIONS[activation]()]
    return nn.Sequential(*layers, glorot_linear(hidden[-1], classes))


def sigmoid_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Each class against the rest: binary cross-entropy, summed over the classes."""
    targets = functional.one_hot(labels, scores.shape[1]).to(scores.dtype)
    return functional.binary_cross_entropy_with_logits(scores, targets) * scores.shape[1]


def focal_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """-(1 - p)^FOCUS log p, where p is the true class's probability."""
    surprise = functional.cross_entropy(scores, labels, reduction="none")
    return ((-surprise).expm1() ** FOCUS * surprise).mean()


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cross_entropy": functional.cross_entropy,
    "sigmoid": sigmoid_loss,
    "max_margin": functional.multi_margin_loss,
    "focal": focal_loss,
}
