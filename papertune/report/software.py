"""The versions that a run's results came from: the trials' own, and the tuner's apart."""

from collections.abc import Iterable

from papertune.report.snapshot import Snapshot
from papertune.store.labels import program_command


def software(snapshot: Snapshot) -> list[str]:
    """A sentence for each. Nothing is said of a program whose libraries were not observed."""
    manifest, records = snapshot.manifest, snapshot.records.values()
    drivers = [pair for each in manifest.invocations for pair in each.versions.items()]
    tuners = ["papertune", "ray", *(["optuna"] if manifest.search == "optuna" else [])]
    tuner = _named(pair for pair in drivers if pair[0] in tuners)
    if program_command(manifest):
        # A released record lists what the worker had loaded, and so has no "python".
        observed = [r.libraries for r in records if "python" in r.libraries]
        used = _named(pair for libraries in observed for pair in libraries.items())
    else:
        own = [pair for pair in drivers if pair[0] not in (*tuners, "optuna")]
        used = _named([*own, *(pair for record in records for pair in record.libraries.items())])
    sentences = [used and f"The trials ran with {used}.", tuner and f"The tuner was {tuner}."]
    return list(filter(None, sentences))


def _named(versions: Iterable[tuple[str, str]]) -> str:
    """Python first."""
    ordered = sorted(set(versions), key=lambda pair: (pair[0] != "python", pair[0].lower(), pair))
    return ", ".join(f"{name} {version}" for name, version in ordered)
