"""Run folders of formats 1 and 2, as format 3. Nothing else in the engine knows of them.

Nothing is written here. To continue such a folder, `Folder.upgrade` writes what `upgraded` gives.
"""

from pathlib import Path
from typing import Any

from papertune.store.decisions import Decision
from papertune.store.manifest import Manifest
from papertune.store.migrations.manifests import suggestions_in, upgraded_manifest
from papertune.store.migrations.records import records_of, typed_commands
from papertune.store.migrations.rules import decisions_of
from papertune.store.records import Record

__all__ = ["records_of", "typed_commands", "upgraded", "upgraded_manifest"]


def upgraded(
    folder_path: Path, content: dict[str, Any]
) -> tuple[Manifest, dict[str, Record], list[Decision]]:
    """What the folder holds, given its parsed manifest.json."""
    manifest = upgraded_manifest(content)
    records, suggested = records_of(folder_path, manifest), suggestions_in(content, manifest)
    log = decisions_of(manifest, records, suggested, promotes=content["format"] > 1)
    return manifest, records, log
