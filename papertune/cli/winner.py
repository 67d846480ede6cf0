"""`papertune command`: the line that runs a sweep's winner again."""

from pathlib import Path
from typing import Annotated

from tyro.conf import arg

from papertune.adapters.program.shell_line import shell_line
from papertune.report.redaction import secrets_of
from papertune.results import open_run
from papertune.spec.errors import InputError
from papertune.spec.seeds import Slot, slots_of
from papertune.store.labels import program_command


def command(
    run: Path,
    /,
    seed: Annotated[int | None, arg(metavar="N")] = None,
    fold: Annotated[int | None, arg(metavar="N")] = None,
    out: Annotated[Path | None, arg(metavar="DIR")] = None,
) -> None:
    """Print the winner's command as one shell line, to run where the sweep was started.

    Args:
        run: The run folder of a sweep.
        seed: For {seed}. By default that of the winner's search score; confirmations start at 1000.
        fold: For {fold}. By default the line runs every fold in turn; the score is their mean.
        out: For {out}, with a folder in it for each fold. By default the line makes temporary ones.
    """
    snapshot = open_run(run)._snapshot
    manifest = snapshot.manifest
    if not (template := program_command(manifest)):
        values = f". Each winner's values are in {run / 'best'}/<group>/params.json"
        raise InputError(
            f"{run}: {manifest.job} is a Python job, so its trials have no command line"
            + (values if manifest.search else "")
        )
    [group] = snapshot.plan.groups
    if not group.winner:
        cause = (
            f"no configuration completed. See papertune logs {run}"
            if group.has_ended
            else "its search has not ended. Run the sweep to its end"
        )
        raise InputError(f"{run} has no winner: {cause}")
    for name, value in (("seed", seed), ("out", out)):
        if value is not None and f"{{{name}}}" not in template.replace("{{", ""):
            raise InputError(f"--{name} has no effect: the sweep's command has no {{{name}}}")
    seed = group.winner.finished[0].seed if seed is None else seed
    if fold is not None and fold not in range(manifest.folds):
        known = (
            f"its folds are 0 to {manifest.folds - 1}" if manifest.folds else "it had no --folds"
        )
        raise InputError(f"--fold {fold}: {run} has no such fold; {known}")
    slots = slots_of([seed], manifest.folds) if fold is None else [Slot(seed, fold)]
    lines, secrets = [], secrets_of(snapshot)
    for slot in slots:
        own = out / f"fold-{slot.fold}" if out and len(slots) > 1 else out
        lines.append(shell_line(manifest, group.winner.params, slot, secrets, own))
    print(" && ".join(lines))
