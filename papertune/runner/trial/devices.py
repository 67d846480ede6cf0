"""A trial's share of a GPU. To Ray a fraction is only bookkeeping, so the cap is set here."""

import gc
import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def device_for(gpus: float, *, is_program: bool = False) -> Iterator[str]:
    """The device of a trial with this share. Use it inside `isolated`.

    Ray has already hidden the other cards, unless the share is none. Only torch's allocator in this
    process is capped. A GPU that torch cannot use, such as a logical one, leaves the trial on the
    CPU.
    """
    if not gpus:
        hide_gpus()
    if not gpus or is_program or importlib.util.find_spec("torch") is None:
        yield "cuda" if gpus else "cpu"
        return
    import torch

    if not torch.cuda.is_available():
        yield "cpu"
        return
    torch.cuda.set_per_process_memory_fraction(float(min(gpus, 1)))
    try:
        yield "cuda"
    finally:
        gc.collect()
        with suppress(RuntimeError):  # `cuda_is_broken` finds that out
            torch.cuda.empty_cache()


def hide_gpus() -> None:
    """From this process and its children. It has no effect here once CUDA has started."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def cuda_is_broken() -> bool:
    """After a device-side assert, say, every call to CUDA fails until the process ends.

    The trial may have caught the error, or have ended before its kernel did.
    """
    torch = sys.modules.get("torch")
    if not torch or not torch.cuda.is_initialized():
        return False
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False
