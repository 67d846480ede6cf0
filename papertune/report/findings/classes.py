"""A `ClassReport`: scores by class, from the confusion matrices that trials attach."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from papertune.report.findings.sources import distinguishing, key_on, label_of, sources_of
from papertune.report.snapshot import Snapshot
from papertune.spec.exhibits import ClassReport
from papertune.spec.spaces.params import file_name


@dataclass(frozen=True)
class Confusion:
    """One configuration's counts, summed over its seeds. Rows are the true classes."""

    name: str
    title: str
    classes: Sequence[str]
    sizes: Sequence[int]
    counts: NDArray[Any]
    seeds: int
    notes: Sequence[str]

    def hits_over(self, totals: NDArray[Any]) -> NDArray[np.float64]:
        """Each class's correct answers in percent of `totals`; NaN where that is 0."""
        return np.asarray(100 * self.counts.diagonal() / np.where(totals > 0, totals, np.nan))

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.hits_over(self.counts.sum(axis=1))


def confusions(report: ClassReport, snapshot: Snapshot) -> Iterator[Confusion]:
    sources = sources_of(report, snapshot)
    names = distinguishing(sources, [])
    for source in sources:
        records = source.config.finished if source.config.status == "completed" else []
        attached = [snapshot.folder.attachment(r.trial_id, report.attachment) for r in records]
        if not attached or not all(attached):
            continue
        label = source.group.name if source.group else label_of(names, key_on(source, names))
        heading = snapshot.name_of(source.group) if source.group else label
        several, seeds = len(sources) > 1, len(attached)
        pooled = f"Pooled over {seeds} seeds." if seeds > 1 else "One seed."
        yield Confusion(
            name=file_name(f"{report.name}-{label}" if several else report.name),
            title=f"{report.title}: {heading}" if several else report.title,
            classes=attached[0]["classes"],
            sizes=attached[0]["sizes"],
            counts=np.sum([each["counts"] for each in attached], axis=0),
            seeds=seeds,
            notes=[pooled, *report.deviations, *snapshot.manifest.notes],
        )
