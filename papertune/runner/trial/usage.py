"""The time, memory and libraries that a trial uses."""

import resource
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from papertune.runner.trial.gpu_memory import Gauge
from papertune.spec.reading import RSS_UNIT, ProgramChannel
from papertune.store.libraries import versions_of
from papertune.store.records import Record


class Usage:
    """Counts from now, on top of what an interrupted attempt used.

    Args:
        program: if the trial runs one. Its libraries are not the worker's.
        gauge: if it has a share of a GPU.
    """

    def __init__(
        self, earlier: Record, program: ProgramChannel | None, gauge: Gauge | None
    ) -> None:
        self._earlier, self._program, self._gauge = earlier, program, gauge
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak, on Linux
        self._started = time.time()
        self._clock, self._cpu_clock = time.perf_counter(), time.process_time()
        self._first_epoch, self._last_epoch = (
            earlier.first_epoch_seconds,
            earlier.last_epoch_seconds,
        )

    def note_epoch(self) -> None:
        self._last_epoch = self._seconds()
        if self._first_epoch is None:
            self._first_epoch = self._last_epoch
        if self._gauge:
            self._gauge.note_epoch()

    def added_to(self, record: Record) -> Record:
        earlier, program = self._earlier, self._program or ProgramChannel()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT + program.peak_bytes
        cpu_seconds = time.process_time() - self._cpu_clock + program.cpu_seconds
        return replace(
            record,
            started=earlier.started or round(self._started, 3),
            seconds=self._seconds(),
            first_epoch_seconds=self._first_epoch,
            last_epoch_seconds=self._last_epoch,
            cpu_seconds=round(earlier.cpu_seconds + cpu_seconds, 4),
            peak_megabytes=max(earlier.peak_megabytes, peak // 10**6),
            gpu=self._gauge.use if self._gauge else None,
            libraries=record.libraries if self._program else _libraries(len(sys.modules)),
        )

    def _seconds(self) -> float:
        return round(self._earlier.seconds + time.perf_counter() - self._clock, 4)


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> dict[str, str]:
    """Those loaded since the runner was. They are looked up again only after an import."""
    latest_first = reversed(list(sys.modules))
    since = takewhile(lambda name: not name.startswith("papertune.runner."), latest_first)
    return versions_of(name for name in since if "." not in name)
