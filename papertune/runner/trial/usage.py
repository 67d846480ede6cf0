"""The time, memory and libraries that a trial uses."""

import resource
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from papertune.store.libraries import versions_of
from papertune.store.records import Record


class Usage:
    """Counts from now, on top of what an interrupted attempt used."""

    def __init__(self, earlier: Record) -> None:
        self._earlier = earlier
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # resets the peak, on Linux
        self._started = time.time()
        self._clock, self._cpu_clock = time.perf_counter(), time.process_time()

    def added_to(self, record: Record) -> Record:
        earlier = self._earlier
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        return replace(
            record,
            started=earlier.started or round(self._started, 3),
            seconds=round(earlier.seconds + time.perf_counter() - self._clock, 4),
            cpu_seconds=round(earlier.cpu_seconds + time.process_time() - self._cpu_clock, 4),
            peak_megabytes=max(earlier.peak_megabytes, peak // 10**6),
            libraries=_libraries(len(sys.modules)),
        )


@lru_cache(maxsize=1)
def _libraries(modules_loaded: int) -> dict[str, str]:
    """Those loaded since the runner was. They are looked up again only after an import."""
    latest_first = reversed(list(sys.modules))
    since = takewhile(lambda name: not name.startswith("papertune.runner."), latest_first)
    return versions_of(name for name in since if "." not in name)
