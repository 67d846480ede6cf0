"""Run folders of formats 1 and 2, as format 3. Nothing else in the engine knows of them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from papertune.spec.spaces.params import StoredParams
from papertune.spec.spaces.space import tidy_params
from papertune.store.migrations.manifests import (
    manifest_from_format_1,
    with_descriptions,
    without_secrets,
)
from papertune.store.migrations.records import with_tidy_params
from papertune.store.records import Record, read_records

if TYPE_CHECKING:
    from papertune.store.decisions import Decision
    from papertune.store.manifest import Manifest

__all__ = [
    "manifest_from_format_1",
    "upgraded",
    "with_descriptions",
    "with_tidy_params",
    "without_secrets",
]


def upgraded(
    folder_path: Path, content: dict[str, Any]
) -> "tuple[Manifest, dict[str, Record], list[Decision]]":
    """What the folder holds, given its parsed manifest.json. Nothing is written."""
    from papertune.store.manifest import FORMAT, Manifest
    from papertune.store.migrations.rules import decisions_of

    promotes = content["format"] > 1
    if content["format"] == 1:
        content = manifest_from_format_1(content)
    content = without_secrets(with_descriptions(content)) | {"format": FORMAT}
    manifest = TypeAdapter(Manifest).validate_json(json.dumps(content))
    listed = TypeAdapter(list[StoredParams]).validate_python(content.get("suggested", []))
    suggested = [tidy_params(manifest.space, params) for params in listed]
    records = with_tidy_params(read_records(folder_path / "trials.jsonl"), manifest.space)
    return manifest, records, decisions_of(manifest, records, suggested, promotes=promotes)
