"""From the metrics on a program's lines to its epochs and its result."""

from collections.abc import Collection

from papertune.spec.errors import TrialError
from papertune.spec.metrics import Metric
from papertune.spec.trial import Trial

_SPARE_LINES = 100


class Scoring:
    """Without epochs the last value of each metric counts. With them, those of the best epoch.

    A progress bar's last state counts only in a program that gives the selecting metric in no
    ordinary line. So it is held back until the next bar ends, or the program does.

    Args:
        hidden: the metrics that this trial must not record.
    """

    def __init__(self, trial: Trial, selecting: Metric, hidden: Collection[str]) -> None:
        self._trial, self._selecting, self._hidden = trial, selecting, hidden
        self._most_epochs = 2 * trial.epochs + _SPARE_LINES
        self._last: dict[str, float] = {}
        self._series: dict[str, list[float]] = {}
        self._epochs: list[dict[str, float]] = []
        self._held_bar: dict[str, float] = {}
        self._on_plain_lines: set[str] = set()

    def add(self, found: dict[str, float], *, is_bar: bool) -> None:
        """Take the metrics of one line."""
        found = {name: value for name, value in found.items() if name not in self._hidden}
        if is_bar:
            found = {n: value for n, value in found.items() if n not in self._on_plain_lines}
        else:
            self._on_plain_lines |= found.keys()
        if self._selecting.name not in found:
            self._take(found)
            return
        held, self._held_bar = self._held_bar, found if is_bar else {}
        self._take(held if is_bar else found)

    def result(self) -> dict[str, float] | None:
        """None if the selecting metric never appeared."""
        self._take(self._held_bar)
        name = self._selecting.name
        if name not in self._last:
            return None
        if not self._epochs:
            return self._last
        places = range(len(self._epochs))
        best = min(places, key=lambda place: self._selecting.cost(self._epochs[place][name]))
        # A metric on lines of its own belongs to the epochs if it came as often as they did.
        each_epoch = {n: s[best] for n, s in self._series.items() if len(s) == len(self._epochs)}
        return self._last | self._epochs[best] | each_epoch

    def _take(self, found: dict[str, float]) -> None:
        self._last |= found
        if not self._trial.has_epochs:
            return
        for name, value in found.items():
            series = self._series.setdefault(name, [])
            if len(series) <= self._most_epochs:
                series.append(value)
        if self._selecting.name in found:
            self._report(found)

    def _report(self, found: dict[str, float]) -> None:
        self._epochs.append(found)
        epoch = len(self._epochs)
        if epoch > self._most_epochs:
            raise TrialError(
                f"The program has printed {self._selecting.name} {epoch} times, and --epochs is "
                f"{self._trial.epochs}. Choose a metric or pattern that comes once an epoch.",
                fault="too many epochs",
            )
        earlier_lines = {n: s[-1] for n, s in self._series.items() if len(s) == epoch}
        self._trial.report(epoch, earlier_lines | found)
