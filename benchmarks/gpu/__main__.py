"""Check papertune on a real GPU, and time the meter grid there.

python -m benchmarks.gpu [PART ...]

With no part, all of them run. Each is meant to take under ten minutes. Results gather in the
folder from one command to the next, and the table at the end has them all. The status is 1 if any
has failed.
"""

import argparse
import json
import sys
import traceback
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from benchmarks.gpu import faults, grid, studies
from benchmarks.gpu.bench import Bench, Result
from papertune import InputError
from papertune.runner.machine import cpu_count
from papertune.runner.ray.local import local_ray
from papertune.runner.scratch import scratch_folder
from papertune.spec.flags.resources import Node

PARTS = {
    "memory": faults.check_memory,
    "broken": faults.check_broken_cuda,
    "sweep": faults.check_sweep,
    **{name: partial(studies.check_study, name) for name in studies.STUDIES},
    "grid-auto": partial(grid.time_ours, "grid-auto", "auto"),
    **{f"grid-{n}": partial(grid.time_ours, f"grid-{n}", 1 / n) for n in grid.ON_A_CARD},
    **{f"plain-{n}": partial(grid.time_plain, f"plain-{n}", 1 / n) for n in grid.ON_A_CARD},
}


def parse():
    parser = argparse.ArgumentParser(description=__doc__, prog="python -m benchmarks.gpu")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, at a tiny size")
    parser.add_argument("--out", type=Path, help="by default runs/gpu, or runs/gpu-rehearsal")
    parser.add_argument("--encoder", help="of the taggers' best recipe, if not their own")
    parser.add_argument("--verses", type=int, default=2500, help="in the timed grid")
    parser.add_argument("--epochs", type=int, default=4, help="in the timed grid")
    flags = parser.parse_args()
    if unknown := [part for part in flags.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; there are {', '.join(PARTS)}")
    if flags.rehearse == torch.cuda.is_available():
        advice = "hide it: CUDA_VISIBLE_DEVICES=" if flags.rehearse else "try --rehearse"
        parser.error(f"torch can use {'a' if flags.rehearse else 'no'} GPU; {advice}")
    out = flags.out or Path("runs/gpu-rehearsal" if flags.rehearse else "runs/gpu")
    bench = Bench(out.absolute(), flags.rehearse, flags.encoder, flags.verses, flags.epochs)
    return bench, flags.parts or list(PARTS)


def results_of(part, bench):
    try:
        yield from PARTS[part](bench)
    except InputError as error:  # such as data that has not been fetched
        yield Result(part, "not run", str(error))
    except Exception as error:
        traceback.print_exc()
        yield Result(part, "FAILED", str(error).strip().rpartition("\n")[2])


def main():
    bench, parts = parse()
    bench.out.mkdir(parents=True, exist_ok=True)
    machine = Node(cpu_count(), gpus=1)
    with scratch_folder() as scratch, local_ray(machine, scratch, threads=1, dashboard=False):
        for part in parts:
            print(f"{part} ...", flush=True)
            results = list(map(asdict, results_of(part, bench)))
            (bench.out / f"{part}.json").write_text(json.dumps(results))

    files = [path for part in PARTS if (path := bench.out / f"{part}.json").exists()]
    results = [Result(**each) for path in files for each in json.loads(path.read_text())]
    rates = {each.name: each.trials_an_hour for each in results if each.trials_an_hour}
    results += grid.targets(bench, rates)
    card = "no GPU" if bench.is_rehearsal else torch.cuda.get_device_name()
    print(f"\n{card}, {machine.cpus} CPUs, torch {torch.__version__}\n\n| | | |\n|---|---|---|")
    for result in results:
        print(f"| {result.name} | {result.status} | {result.detail} |")
    if missing := [part for part in PARTS if bench.out / f"{part}.json" not in files]:
        print(f"\nNot yet run: {', '.join(missing)}")
    return any(result.status == "FAILED" for result in results)


if __name__ == "__main__":
    sys.exit(main())
