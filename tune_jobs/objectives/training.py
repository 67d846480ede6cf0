"""The training loop of every neural study."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from papertune import DivergedError, Trial

_Batch = TypeVar("_Batch")
_CHECKPOINT = "training.pt"
_WARM_UP_SHARE = 0.03
_STEPS_BETWEEN_CHECKS = 50  # reading the loss makes a GPU wait


def train(
    trial: Trial,
    model: nn.Module,
    *,
    batches: Callable[[np.random.Generator], Iterable[_Batch]],
    loss: Callable[[_Batch], Tensor],
    validate: Callable[[], Mapping[str, float]],
    maximise: str,
    clip: float | None,
    steps_per_epoch: int | None = None,
    own_rates: Mapping[nn.Module, float] | None = None,
) -> dict[str, float]:
    """Train for the trial's epochs; leave the model frozen at the best, and return its metrics.

    Each epoch is seeded anew and checkpointed before it is reported, so an interrupted trial
    goes on exactly as it would have. The trial's parameters give `learning_rate`, and may give
    `optimizer` (adam or sgd), `weight_decay` (decoupled, as in AdamW) and `annealing` (the rate
    follows half a cosine, epoch by epoch).

    Args:
        batches: one epoch's, drawn with the generator that it is given.
        validate: scores the model; it is called in evaluation mode, without gradients.
        maximise: the metric of `validate` that picks the best epoch.
        clip: the greatest norm of a gradient.
        steps_per_epoch: if given, the rate rises over the first steps and then falls to zero in
            a straight line, step by step.
        own_rates: parts of the model that have another rate in place of `learning_rate`.
    """
    model.to(trial.device)
    optimizer = _optimizer(_groups(model, own_rates or {}), trial.params)
    peaks = [group["lr"] for group in optimizer.param_groups]
    state = _load(trial.checkpoint_dir) or {"history": []}
    history: list[dict[str, float]] = state["history"]
    if history:
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
    for epoch, metrics in enumerate(history, 1):
        trial.report(epoch, metrics)

    for epoch in range(len(history) + 1, trial.epochs + 1):
        generator = np.random.default_rng([trial.seed, epoch])
        torch.manual_seed(int(generator.integers(2**62)))
        if trial.params.get("annealing"):
            cosine = math.cos(math.pi * (epoch - 1) / trial.epochs)
            _set_rates(optimizer, peaks, (1 + cosine) / 2)
        losses: Iterable[Tensor] = map(loss, batches(generator))
        if steps_per_epoch:
            first_step, steps = (epoch - 1) * steps_per_epoch, trial.epochs * steps_per_epoch
            losses = _with_linear_schedule(losses, optimizer, peaks, first_step, steps)
        with _flushing_denormals():
            mean_loss = _run_epoch(model, optimizer, losses, clip)
            model.eval()
            with torch.no_grad():
                metrics = {name: float(value) for name, value in validate().items()}
        history.append(metrics | {"train_loss": mean_loss})
        if max(history, key=lambda each: each[maximise]) is history[-1]:
            state["best"] = {
                name: value.cpu().clone() for name, value in model.state_dict().items()
            }
        state |= {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        _save(trial.checkpoint_dir, state)
        trial.report(epoch, history[-1])
    load_weights(model, state["best"])
    return max(history, key=lambda each: each[maximise])


def best_weights(trial: Trial) -> dict[str, Any]:
    """The best epoch's weights of a trial that has finished, as numpy arrays."""
    state = _load(trial.checkpoint_dir)
    if state is None:
        raise OSError(f"{trial.checkpoint_dir} is damaged; delete it, and run the job again")
    return {name: value.numpy() for name, value in state["best"].items()}


def load_weights(model: nn.Module, weights: Mapping[str, Any]) -> None:
    """From tensors or arrays. The model is then frozen: it has no dropout, and no gradients."""
    model.load_state_dict({name: torch.asarray(each, copy=True) for name, each in weights.items()})
    model.eval().requires_grad_(False)


def _groups(model: nn.Module, own_rates: Mapping[nn.Module, float]) -> list[dict[str, Any]]:
    """The optimizer's groups of weights. The first has its default rate."""
    apart = {weight for part in own_rates for weight in part.parameters()}
    rest = [weight for weight in model.parameters() if weight.requires_grad and weight not in apart]
    own = [{"params": list(part.parameters()), "lr": rate} for part, rate in own_rates.items()]
    return [{"params": rest}, *own]


def _optimizer(groups: list[dict[str, Any]], params: Mapping[str, Any]) -> torch.optim.Optimizer:
    rate = params["learning_rate"]
    if params.get("optimizer") == "sgd":
        return torch.optim.SGD(groups, lr=rate, fused=True)
    if "weight_decay" in params:
        return torch.optim.AdamW(groups, lr=rate, weight_decay=params["weight_decay"], fused=True)
    return torch.optim.Adam(groups, lr=rate, fused=True)


def _set_rates(optimizer: torch.optim.Optimizer, peaks: list[float], share: float) -> None:
    for group, peak in zip(optimizer.param_groups, peaks, strict=True):
        group["lr"] = peak * share


def _with_linear_schedule(
    losses: Iterable[Tensor],
    optimizer: torch.optim.Optimizer,
    peaks: list[float],
    first: int,
    steps: int,
) -> Iterator[Tensor]:
    """Set the rate for each loss's step. `first` is how many of all the steps have been taken."""
    for step, loss in enumerate(losses, first):
        rising, falling = (step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps
        _set_rates(optimizer, peaks, max(0, min(rising, falling)))
        yield loss


def _run_epoch(
    model: nn.Module, optimizer: torch.optim.Optimizer, losses: Iterable[Tensor], clip: float | None
) -> float:
    """Take a step for each loss, and return their mean."""
    model.train()
    total, steps = torch.zeros(()), 0
    for steps, loss in enumerate(losses, 1):
        optimizer.zero_grad()
        loss.backward()
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
        optimizer.step()
        total = total + loss.detach()
        if steps % _STEPS_BETWEEN_CHECKS == 0 and not total.isfinite():
            break
    if not total.isfinite():
        raise DivergedError(f"the training loss is {float(total)}")
    return float(total) / steps


@contextmanager
def _flushing_denormals() -> Iterator[None]:
    """Vanishing gradients become denormal numbers, on which many CPUs are very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _save(folder: Path, state: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{_CHECKPOINT}.partial"
    with partial.open("wb") as file:  # with a path, torch reports a full disk obscurely
        torch.save(state, file)
    partial.replace(folder / _CHECKPOINT)


def _load(folder: Path) -> dict[str, Any] | None:
    """The last epoch's state; None if there is none, or a loss of power has damaged it."""
    try:
        return dict(torch.load(folder / _CHECKPOINT, map_location="cpu", weights_only=True))
    except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
        return None
