import json
from pathlib import Path

import pytest

from tests.papertune.experiment.toy import JOB, PAPER, VARIANTS, means, run


def test_one_ray_serves_commands_and_jobs_and_keeps_their_code_apart(project, shared_ray):
    Path("toy_job.py").write_text(JOB)
    Path("other_job.py").write_text(JOB)
    paper = PAPER.partition("[methods.b]")[0] + '[methods.toy]\njob = "toy_job.py:make_job"\n'
    paper += '[methods.other]\njob = "other_job.py:make_job"\n' + VARIANTS
    run(paper)
    assert means()["a", "far"] == pytest.approx(1.005)
    assert means("ablations", "name")["with y", "far"] == pytest.approx(3.505)

    def processes(method):
        lines = [p.read_text() for p in Path("out/runs", method).glob("*/trials.jsonl")]
        return {json.loads(line)["metrics"]["process"] for line in "".join(lines).splitlines()}

    assert not processes("toy") & processes("other")
    assert len(processes("toy")) <= 4
