"""One of papertune's own run folders, of any format, finished or not."""

from pathlib import Path

from papertune.search.earlier.source import Candidate, Source
from papertune.search.plan import make_plan
from papertune.spec.errors import InputError
from papertune.spec.spaces.compound import all_unwrapped
from papertune.store.folder import Folder


def read_run_folder(path: Path) -> Source:
    """Each group's ranking, as its report has it."""
    contents = Folder(path).read()
    manifest = contents.manifest
    if not manifest.search:
        raise InputError(f"its job, {manifest.job}, searches nothing")
    rankings = [
        [
            Candidate(f"trial {config.finished[0].trial_id[:8]}", all_unwrapped(config.params))
            for config in group.ranking
        ]
        for group in make_plan(manifest, contents.records, contents.decisions).groups
    ]
    return Source("run", rankings)
