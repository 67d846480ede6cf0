"""Notices a change to an objective or its data between two runs."""

from papertune.store.fingerprint.files import is_users_file
from papertune.store.fingerprint.parts import changes, fingerprint

__all__ = ["changes", "fingerprint", "is_users_file"]
