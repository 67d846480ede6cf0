"""Putting back the global switches of torch that a trial has set.

What a module sets as it is imported stays, since the module stays imported: the next trial's
`import` would not set it again, and would train with other settings than the first.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any

# Below torch.backends. A precision is inherited from those before it, and the older allow_tf32
# sets some of those after it, so the order matters.
_INHERITED = ("fp32_precision", "cudnn.fp32_precision", "mkldnn.fp32_precision")
_ATTRIBUTES = (
    "cudnn.allow_tf32",
    "cuda.matmul.fp32_precision",
    "cudnn.conv.fp32_precision",
    "cudnn.rnn.fp32_precision",
    "mkldnn.matmul.fp32_precision",
    "mkldnn.conv.fp32_precision",
    "mkldnn.rnn.fp32_precision",
    "cuda.matmul.allow_fp16_reduced_precision_reduction",
    "cuda.matmul.allow_bf16_reduced_precision_reduction",
    "cuda.matmul.allow_fp16_accumulation",
    "cudnn.enabled",
    "cudnn.benchmark",
    "cudnn.deterministic",
    "mkldnn.enabled",
    "mkldnn.deterministic",
)


@dataclass(frozen=True)
class _Switch:
    read: Callable[[], Any]
    set: Callable[[Any], object]

    def state(self) -> Any:
        """None where this torch lacks the switch, or its old and new switches disagree."""
        with suppress(AttributeError, RuntimeError):
            return self.read()
        return None


@contextmanager
def restoring_torch_switches() -> Iterator[None]:
    wanted = _states()
    run_module, is_importing = SourceFileLoader.exec_module, False

    def run_and_observe(loader: SourceFileLoader, module: ModuleType) -> None:
        nonlocal is_importing
        if is_importing:
            run_module(loader, module)
            return
        is_importing = True  # first, since reading a switch can import
        before = _states()
        try:
            run_module(loader, module)
        finally:
            wanted.update(_states().items() - before.items())
            is_importing = False

    SourceFileLoader.exec_module = run_and_observe  # type: ignore[assignment,method-assign]
    try:
        yield
    finally:
        SourceFileLoader.exec_module = run_module  # type: ignore[method-assign]
        for switch in _states():
            if wanted.get(switch) not in (None, switch.state()):
                switch.set(wanted[switch])


def _states() -> dict[_Switch, Any]:
    torch = sys.modules.get("torch")
    if not torch or getattr(torch.__spec__, "_initializing", False):
        return {}
    return {switch: switch.state() for switch in _switches(torch)}


@cache
def _switches(torch: Any) -> list[_Switch]:
    def attribute(path: str) -> _Switch:
        above, _, name = f"backends.{path}".rpartition(".")
        owner = partial(attrgetter(above), torch)
        return _Switch(lambda: getattr(owner(), name), lambda to: setattr(owner(), name, to))

    def determinism() -> tuple[bool, bool]:
        only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
        return torch.are_deterministic_algorithms_enabled(), only_warns

    def set_default_device(device: Any) -> None:
        torch.set_default_device(None if device.type == "cpu" else device)

    attention = torch.backends.cuda
    return [
        _Switch(torch.get_default_dtype, torch.set_default_dtype),
        # torch 2.4's get_default_device fails once the default has been set to None.
        _Switch(lambda: torch.empty(0).device, set_default_device),
        _Switch(torch.get_num_threads, torch.set_num_threads),
        _Switch(torch.is_grad_enabled, torch.set_grad_enabled),
        _Switch(torch.is_anomaly_enabled, torch.set_anomaly_enabled),
        _Switch(determinism, lambda to: torch.use_deterministic_algorithms(to[0], warn_only=to[1])),
        _Switch(lambda: sys.float_info.min / 2 == 0, torch.set_flush_denormal),
        *(
            _Switch(partial(read, device), partial(set_to, device))
            for device in ("cpu", "cuda")
            for read, set_to in (
                (torch.is_autocast_enabled, torch.set_autocast_enabled),
                (torch.get_autocast_dtype, torch.set_autocast_dtype),
            )
        ),
        *(
            _Switch(
                getattr(attention, f"{kind}_sdp_enabled"), getattr(attention, f"enable_{kind}_sdp")
            )
            for kind in ("flash", "mem_efficient", "math", "cudnn")
        ),
        *map(attribute, _INHERITED),
        _Switch(torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
        *map(attribute, _ATTRIBUTES),
    ]
