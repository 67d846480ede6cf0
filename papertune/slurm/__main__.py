"""What SLURM starts: `supervise FOLDER COMMAND...` for a job, or `node ADDRESS THREADS`."""

import sys
from pathlib import Path

from papertune.runner.ray.cluster import serve_as_node
from papertune.slurm.supervisor import supervise

if __name__ == "__main__":
    role, first, *rest = sys.argv[1:]
    if role == "supervise":
        sys.exit(supervise(Path(first), rest))
    sys.exit(serve_as_node(first, threads=int(rest[0])))
