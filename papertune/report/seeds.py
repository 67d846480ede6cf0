"""What to call a configuration's trainings: seeds, unless no seed reaches the program."""

from papertune.store.manifest import Manifest


def program_command(manifest: Manifest) -> str:
    """A sweep's command, whole and with its placeholders; empty for any other job."""
    command = manifest.inputs.get("command") if manifest.job == "sweep" else None
    return command.source if command else ""


def seed_noun(manifest: Manifest) -> str:
    """Without {seed} in a sweep's command, a further "seed" is the same command, run again."""
    command = program_command(manifest)
    return "run" if command and "{seed}" not in command.replace("{{", "") else "seed"
