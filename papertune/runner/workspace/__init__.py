"""Giving each trial the user's files, and keeping what it writes to itself.

The driver takes a `snapshot` of the folder where the job started, as `survey` lays it out. In its
`room` each worker builds a private `mirror` from that, and a `visit` runs one trial in it.
Afterwards the trial's files go to its checkpoint, and the mirror is put right.

What is not copied is linked. Folders that are common to all trials may be written, and trials
take `turns` at first, so that a download is not raced. Writes behind any other link are looked
for by `watch`. On a cluster, `nodes` checks that a link leads to the driver's files.
"""

from papertune.runner.workspace.workspace import Workspace, open_workspace

__all__ = ["Workspace", "open_workspace"]
