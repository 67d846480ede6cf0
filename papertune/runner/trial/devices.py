"""A trial's share of a GPU. To Ray a fraction is only bookkeeping, so the cap is set here."""

import gc
import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def device_for(gpus: float, *, is_program: bool = False) -> Iterator[str]:
    """The device of a trial with this share. Ray has already hidden the other cards.

    Only torch's allocator in this process is capped. A GPU that torch cannot use, such as a
    logical one, leaves the trial on the CPU.
    """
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
        with suppress(RuntimeError):  # the trial has broken CUDA, and says so itself
            torch.cuda.empty_cache()
