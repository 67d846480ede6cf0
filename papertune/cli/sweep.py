"""`papertune sweep`: tuning a program."""

from collections.abc import Sequence
from dataclasses import replace

from papertune.adapters.program.job import SweepOptions, sweep_job
from papertune.adapters.wandb.sweep_file import read_sweep_file
from papertune.cli.program import parse_flags, run_to_status
from papertune.spec.errors import InputError
from papertune.spec.secrets import note_secrets

_ABOUT = """Tune any program, from the metrics that it prints. The program's command follows --:

papertune sweep --set lr=1e-5..1e-1:log --set layers=2,4 --metric val_loss:min -- python train.py --lr {lr} --layers={layers} --seed {seed}

Placeholders: each parameter, {seed}, {fold}, {epochs} and {out}, the trial's checkpoint folder. {amp?--amp} is that argument if amp is true, and {sizes*} is a list as several arguments."""  # noqa: E501


def main(arguments: Sequence[str], program: str) -> int:
    note_secrets(arguments)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    flags, command = list(arguments[:split]), list(arguments[split + 1 :])
    if not command and not {"-h", "--help", "--from"} & {flag.split("=")[0] for flag in flags}:
        raise InputError(
            f"the program to tune must follow --, as in: {program} --set lr=0.01,0.1 "
            "--metric loss:min -- python train.py --lr {lr}"
        )
    options = parse_flags(SweepOptions, flags, program, _ABOUT)
    if options.sweep_file:
        file = read_sweep_file(options.sweep_file, options, options.metric, command)
        note_secrets(file.command)
        options = replace(options, **file.flags)
        job, remarks = sweep_job(options, file.command, file.declared, file.spell)
        remarks = [*file.remarks, *remarks]
    else:
        job, remarks = sweep_job(options, command)
    for remark in remarks:
        print(remark)
    return run_to_status(job, replace(options, set=[], confirm=None))
