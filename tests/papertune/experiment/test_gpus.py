"""An experiment's cells on one simulated card."""

from contextlib import nullcontext
from pathlib import Path

import pytest

from benchmarks.simulated_gpu.card import Machine, SimulatedBackend, Workload
from papertune.experiment.design import read_design
from papertune.experiment.report.appendix import descriptions
from papertune.experiment.report.findings import Findings
from papertune.spec.flags.resources import Node
from papertune.store.sharing import read_packing
from tests.papertune.experiment.toy import run

PAPER = """metric = "cost:min"
confirm = 1
gpus_per_trial = "auto"

[datasets]
one = {}
two = {}
three = {}
four = {}

[methods.measured]
command = "sh a.sh {dataset} {width}"
set = { width = [0, 1, 2] }
[methods.fixed]
command = "sh b.sh {dataset} {width}"
set = { width = [0, 1] }
gpus_per_trial = 0.5
"""


@pytest.mark.slow
def test_a_methods_cells_are_measured_together_and_share_the_card(project, monkeypatch):
    backend = SimulatedBackend(Machine(cpus=4), Workload(busy=0.1, epochs=None, is_program=True))
    monkeypatch.setattr("papertune.launch.ray_backend", lambda _: nullcontext(backend))
    for module in ("papertune.launch", "papertune.experiment.launch"):
        monkeypatch.setattr(f"{module}.running_nodes", lambda: [Node(4, 1)])
    run(PAPER)
    assert sorted(task.gpus for task in backend.attempts) == [0.25] * 15 + [0.5] * 12 + [1]
    assert backend.most_together == [4]  # more than a cell has
    packing = read_packing(Path("out/runs/measured/four/sharing.json"))
    assert len({stretch.cell for stretch in packing.stretches}) == 4
    findings = Findings.of(Path("out"), read_design(Path("out")))
    said = {part.heading: " ".join(part.items) for part in descriptions(findings)}
    gain = f"4 trials on a card gave an estimated {packing.verdict.gain:.1f} times"
    assert gain in said["measured"]
    assert "GPU" not in said["fixed"]
