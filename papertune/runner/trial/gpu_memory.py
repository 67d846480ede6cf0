"""How much of its card's memory a trial uses, and whether it has died for want of more."""

import os
import re
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from papertune.store.records import GpuUse

_SECONDS_FOR_NVIDIA_SMI = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 8

# A false alarm costs a second try, and a miss may cost the winner. So the last two lines are
# here too: they are how cuBLAS and cuDNN complain of a full card, among other things.
_SHORTAGE = re.compile(
    r"\b(cuda|hip|gpu).{0,80}out.?of.?memory|out.?of.?memory.{0,40}(cuda|gpu)"
    r"|cudaErrorMemoryAllocation|STATUS_ALLOC_FAILED|RESOURCE_EXHAUSTED|OOM when allocating"
    r"|CU(BLAS|DNN)_STATUS_(NOT_INITIALIZED|INTERNAL_ERROR)"
    r"|unable to find (a valid cuDNN algorithm|an engine to execute)",
    re.IGNORECASE,
)


def tells_of_shortage(text: str) -> bool:
    """In a traceback, or a program's output.

    >>> tells_of_shortage("RuntimeError: CUDA error: out of memory")
    True
    """
    return bool(_SHORTAGE.search(text))


@contextmanager
def gauged(share: float, *, is_program: bool) -> Iterator["Gauge | None"]:
    """Use it inside `device_for`. None if the share is none."""
    if not share:
        yield None
        return
    torch = None if is_program else sys.modules.get("torch")
    gauge = _TorchGauge(share) if torch and torch.cuda.is_available() else _CardGauge(share)
    with gauge.watching():
        yield gauge


class Gauge(ABC):
    """`use` holds the peaks so far. Where nothing can be read, it holds only the share."""

    def __init__(self, share: float) -> None:
        self.use = GpuUse(share=share)

    def look(self) -> None:
        with suppress(Exception):  # no trial may fail for a measurement
            own, card = (round(part, 4) for part in self._read())
            use = self.use
            self.use = replace(
                use,
                own=max(use.own, own),
                card_before=use.card_before if use.card_peak is not None else card,
                card_peak=max(use.card_peak or 0, card),
            )

    @abstractmethod
    def note_epoch(self) -> None: ...

    @abstractmethod
    def watching(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def _read(self) -> tuple[float, float]:
        """The trial's own memory and all that is in use, as parts of the card's."""


class _TorchGauge(Gauge):
    """For torch in this process. It keeps what it has freed, so a later look sees the peak."""

    def note_epoch(self) -> None:
        self.look()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self.look()
        try:
            yield
        finally:
            self.look()

    def _read(self) -> tuple[float, float]:
        import torch

        free, total = torch.cuda.mem_get_info()
        return torch.cuda.memory_reserved() / total, 1 - free / total


class _CardGauge(Gauge):
    """From outside, and of the whole card: in a container the driver names no processes."""

    def __init__(self, share: float) -> None:
        super().__init__(share)
        self._card = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
        self._has_seen_an_epoch = False

    def note_epoch(self) -> None:
        if not self._has_seen_an_epoch:
            self._has_seen_an_epoch = True
            self.look()

    @contextmanager
    def watching(self) -> Iterator[None]:
        has_ended = threading.Event()

        def keep_looking() -> None:
            pause = _FIRST_PAUSE
            while not has_ended.wait(pause):
                self.look()
                pause = min(2 * pause, _LONGEST_PAUSE)

        self.look()
        if self.use.card_peak is not None:
            threading.Thread(target=keep_looking, name="gpu memory", daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()

    def _read(self) -> tuple[float, float]:
        query = ["--query-gpu=memory.used,memory.total", "--format=csv,noheader,nounits"]
        answer = subprocess.check_output(
            ["nvidia-smi", *query, f"--id={self._card}"],
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=_SECONDS_FOR_NVIDIA_SMI,
        )
        used, total = map(float, answer.split(","))
        return 0, used / total
