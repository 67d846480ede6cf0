"""`--slurm`, and allocations of several nodes.

`submission` hands this process's command to sbatch. In the job, `supervisor` runs it, stops it at
the time limit and requeues. `stretches` is what the two remember from one start to the next.
"""

from papertune.slurm.nodes import ray_across_nodes
from papertune.slurm.stretches import has_begun, is_submitted, note_begun, seconds_left_of
from papertune.slurm.submission import must_submit, submit

__all__ = [
    "has_begun",
    "is_submitted",
    "must_submit",
    "note_begun",
    "ray_across_nodes",
    "seconds_left_of",
    "submit",
]
