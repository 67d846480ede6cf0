"""How the trials shared GPUs, and what that gained."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from papertune.console import count_of
from papertune.report.snapshot import Snapshot
from papertune.store.sharing import Limit, Verdict, read_packing

_LIMITS: dict[Limit, str] = {
    "pace": "More showed no clear gain.",
    "memory": "More would run short of memory.",
    "cpus": "More would need more CPUs, or a lower --cpus-per-trial.",
    "concurrency": "--concurrency allowed no more.",
    "ceiling": "No more are tried.",
    "untried": "The run was too short to try more.",
}


@dataclass(frozen=True)
class Sharing:
    """`a | b` is that of two runs that were measured together.

    Attributes:
        verdict: that of `--gpus-per-trial auto`.
        reruns: how many trials needed a larger share.
        as_of: when the last trial ended, if there is a verdict.
    """

    verdict: Verdict | None = None
    reruns: int = 0
    as_of: float = 0

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Sharing":
        packing, records = read_packing(snapshot.folder.sharing), snapshot.records.values()
        reruns = sum(bool(each.gpu and each.gpu.reruns) for each in records)
        if not packing:
            return cls(reruns=reruns)
        ends = (each.started + each.seconds for each in records)
        return cls(packing.verdict, reruns, max(ends, default=0))

    def __or__(self, other: "Sharing") -> "Sharing":
        later = max(other, self, key=lambda each: each.as_of)
        return replace(later, reruns=self.reruns + other.reruns)

    @property
    def text(self) -> str:
        """Empty if there is nothing to tell."""
        sentences = [_chosen(self.verdict), _LIMITS[self.verdict.limit]] if self.verdict else []
        if self.reruns:
            trials = count_of(self.reruns, "trial")
            sentences.append(f"{trials} failed while sharing a GPU, and ran again with more of it.")
        return " ".join(sentences)

    @property
    def summary(self) -> dict[str, Any]:
        verdict = self.verdict
        measured = {"share": round(1 / verdict.on_a_card, 4), **asdict(verdict)} if verdict else {}
        return measured | {"reruns": self.reruns}


def _chosen(verdict: Verdict) -> str:
    trials, (low, high) = verdict.on_a_card, verdict.interval
    if trials == 1:
        return "The measured share of a GPU was a whole card for each trial."
    return (
        f"The measured share of a GPU was 1/{trials}: {trials} trials on a card gave an estimated "
        f"{verdict.gain:.1f} times the trials an hour of one alone (95% interval {low:.1f} to "
        f"{high:.1f})."
    )
