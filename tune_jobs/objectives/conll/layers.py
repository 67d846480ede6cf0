"""Reading the parameters `hidden` and `activation`, which list a network's layers."""

from collections.abc import Mapping
from typing import Any

from papertune import InputError


def layers_of(params: Mapping[str, Any]) -> tuple[list[int], list[str]]:
    """Each hidden layer's size and activation. A single activation serves every layer."""
    sizes = [int(size) for size in params["hidden"].split("-")]
    activations = params["activation"].split("-")
    if len(activations) == 1:
        return sizes, activations * len(sizes)
    if len(activations) != len(sizes):
        raise InputError(
            f"activation={params['activation']} names {len(activations)} layers, but "
            f"hidden={params['hidden']} has {len(sizes)}"
        )
    return sizes, activations


def check(params: Mapping[str, Any]) -> None:
    """Refuse a configuration whose activations do not fit its layers."""
    layers_of(params)
