"""`--gpus-per-trial auto` against fixed shares, on simulated cards.

python -m benchmarks.simulated_gpu [SEEDS]

A share's figure is its trials an hour, from the first worker's start to the last trial's end, as a
geometric mean over the seeds. The best fixed share is chosen with hindsight.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.simulated_gpu.card import Machine, Workload, simulate
from papertune.store.sharing import read_packing

ON_A_CARD = (1, 2, 3, 4, 5, 6, 8, 12, 16)
PROGRAM = {"epochs": None, "is_program": True, "start_up": 10, "noise": 0.1}

CASES = {
    "small networks": (Machine(), Workload(busy=0.1)),
    "small networks, 4 CPUs": (Machine(cpus=4), Workload(busy=0.1)),
    "half busy, noisy epochs": (Machine(switching=0.03), Workload(busy=0.4, noise=0.3)),
    "one trial fills the card": (Machine(switching=0.05), Workload(busy=0.95)),
    "crowding is costly": (Machine(switching=0.2), Workload(busy=0.2)),
    "memory holds five": (Machine(), Workload(busy=0.1, memory=0.15)),
    "the same, but it cannot be read": (
        Machine(tells_memory=False),
        Workload(busy=0.1, memory=0.15),
    ),
    "a tenth are large": (Machine(), Workload(busy=0.1, large=0.1)),
    "24 trials": (Machine(), Workload(busy=0.15, trials=24)),
    "four cards": (Machine(cards=4, cpus=32), Workload(busy=0.15)),
    "a program without epochs": (Machine(switching=0.03), Workload(busy=0.2, **PROGRAM)),
    "the same, crowding is costly": (Machine(switching=0.2), Workload(busy=0.5, **PROGRAM)),
    "the same, half the memory taken": (
        Machine(foreign=0.5),
        Workload(busy=0.1, memory=0.07, **PROGRAM),
    ),
    "the same, 24 trials": (Machine(switching=0.03), Workload(busy=0.2, trials=24, **PROGRAM)),
}


def measure(machine, workload, share, seed):
    """Trials an hour, and the verdict of `auto`."""
    with tempfile.TemporaryDirectory() as folder:
        backend = simulate(machine, workload, share, folder, seed=seed)
        packing = read_packing(Path(folder, "sharing.json"))
    return 3600 * workload.trials / backend.now, packing and packing.verdict


def main(seeds):
    print("| simulated case | whole | quarter | best fixed | `auto` | of best | worst | chose |")
    print("|---|---|---|---|---|---|---|---|")
    for name, (machine, workload) in CASES.items():
        counts = [count for count in ON_A_CARD if count * machine.cards <= machine.cpus]
        fixed = {
            count: [measure(machine, workload, 1 / count, seed)[0] for seed in seeds]
            for count in counts
        }
        rates, verdicts = zip(*(measure(machine, workload, "auto", s) for s in seeds), strict=True)
        means = {count: statistics.geometric_mean(each) for count, each in fixed.items()}
        best, auto = max(means, key=means.get), statistics.geometric_mean(rates)
        worst = min(ours / theirs for ours, theirs in zip(rates, fixed[best], strict=True))
        chosen = ", ".join(str(verdict.on_a_card) for verdict in verdicts)
        print(
            f"| {name} | {means[1]:.0f} | {means[4]:.0f} | {means[best]:.0f} at 1/{best} "
            f"| {auto:.0f} | {auto / means[best]:.0%} | {worst:.0%} | {chosen} |",
            flush=True,
        )


if __name__ == "__main__":
    main(range(int(sys.argv[1]) if sys.argv[1:] else 3))
