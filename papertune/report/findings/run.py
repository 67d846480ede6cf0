"""What a whole run shows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from papertune.console import count_of
from papertune.report.findings.group import GroupFindings
from papertune.report.findings.sharing import Sharing
from papertune.report.snapshot import Snapshot
from papertune.store.labels import program_command


@dataclass(frozen=True)
class Findings:
    """Computed once. The terminal, the page, summary.json and the appendix all word these.

    Attributes:
        failures: how many trials failed, and why; empty if none did.
        cautions: what else a reader must know before any score. Each may have several lines.
        software: the versions that the results came from: the trials' own, and the tuner's apart.
    """

    snapshot: Snapshot
    groups: list[GroupFindings]
    failures: str
    cautions: list[str]
    software: list[str]
    sharing: Sharing

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Findings":
        groups = [GroupFindings.of(snapshot, group) for group in snapshot.plan.groups]
        cautions = [*remarks_in(snapshot), *filter(None, (each.outdated_model for each in groups))]
        software, sharing = Software.of(snapshot).sentences, Sharing.of(snapshot)
        return cls(snapshot, groups, _failures(snapshot), cautions, software, sharing)

    @property
    def notices(self) -> list[str]:
        return list(filter(None, [self.failures, *self.cautions]))


def _failures(snapshot: Snapshot) -> str:
    records = snapshot.ended
    causes = Counter(record.cause for record in records if record.status == "failed")
    if not causes:
        return ""
    which = "The cause" if len(causes) == 1 else f"The commonest of {len(causes)} causes"
    return (
        f"{causes.total()} of {count_of(len(records), 'trial')} failed; the same command tries "
        f"them again. {which}: {causes.most_common(1)[0][0]}"
    )


def remarks_in(snapshot: Snapshot) -> list[str]:
    """Of those that begin with the same line, one stands for all: each quotes its own trial."""
    by_first_line: dict[str, str] = {}
    for record in snapshot.ended:
        for remark in record.remarks:
            by_first_line.setdefault(remark.partition("\n")[0], remark)
    return list(by_first_line.values())


@dataclass(frozen=True)
class Software:
    """Names with their versions: those that the trials ran with, and the tuner's."""

    used: frozenset[tuple[str, str]] = frozenset()
    tuner: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Software":
        """Nothing is said of a program whose libraries were not observed."""
        manifest, records = snapshot.manifest, snapshot.records.values()
        drivers = [pair for each in manifest.invocations for pair in each.versions.items()]
        tuners = ["papertune", "ray", *(["optuna"] if manifest.search == "optuna" else [])]
        own = [pair for pair in drivers if pair[0] not in (*tuners, "optuna")]
        loaded = [pair for record in records for pair in record.libraries.items()]
        used = loaded if program_command(manifest) else own + loaded
        return cls(frozenset(used), frozenset(pair for pair in drivers if pair[0] in tuners))

    def __or__(self, other: "Software") -> "Software":
        return Software(self.used | other.used, self.tuner | other.tuner)

    @property
    def sentences(self) -> list[str]:
        used, tuner = _named(self.used), _named(self.tuner)
        said = [used and f"The trials ran with {used}.", tuner and f"The tuner was {tuner}."]
        return list(filter(None, said))


def _named(versions: Iterable[tuple[str, str]]) -> str:
    """Python first."""
    ordered = sorted(set(versions), key=lambda pair: (pair[0] != "python", pair[0].lower(), pair))
    return ", ".join(f"{name} {version}" for name, version in ordered)
