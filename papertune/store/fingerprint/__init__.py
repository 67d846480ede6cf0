"""Notices a change to an objective or its data between two runs."""

from papertune.store.fingerprint.files import is_users_file
from papertune.store.fingerprint.parts import changes, fingerprint
from papertune.store.fingerprint.source import describe as describe_module

__all__ = ["changes", "describe_module", "fingerprint", "is_users_file"]
