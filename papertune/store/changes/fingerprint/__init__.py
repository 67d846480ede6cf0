"""Notices a change to an objective or its data between two runs."""

from papertune.store.changes.fingerprint.files import is_users_file
from papertune.store.changes.fingerprint.parts import changes, fingerprint, scripts_of
from papertune.store.changes.fingerprint.source import file_hash, parse
from papertune.store.changes.fingerprint.values import digest

__all__ = ["changes", "digest", "file_hash", "fingerprint", "is_users_file", "parse", "scripts_of"]
