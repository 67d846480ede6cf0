"""Keeping a journal of what a trial reads, in its worker and in each Python that it starts."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from papertune.runner.environment import environment
from papertune.runner.trial.startup import papertune_journal
from papertune.runner.trial.startup.papertune_journal import note
from papertune.store.fingerprint import is_users_file
from papertune.store.libraries import versions_of
from papertune.store.observed import notes_in


class Watcher:
    """One for each worker. `journal` is that of the trial that it watched last."""

    def __init__(self, *, is_program: bool) -> None:
        self._is_program = is_program
        self._is_first_trial = True
        self.journal = b""

    @contextmanager
    def watching(self, journal: Path | None) -> Iterator[None]:
        if journal is None:
            yield
            return
        with ExitStack() as undo:
            if not journal.parent.is_dir():  # this node cannot reach the run folder
                journal = Path(undo.enter_context(tempfile.TemporaryDirectory()), "journal")
            journal.touch()
            paths = [str(Path(papertune_journal.__file__).parent), os.environ.get("PYTHONPATH")]
            variables = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
            undo.enter_context(environment({**variables, "PAPERTUNE_JOURNAL": str(journal)}))
            undo.callback(papertune_journal.start, "")
            papertune_journal.start(str(journal), listens=not self._is_program)
            if self._is_first_trial and not self._is_program:
                _note_loaded_modules()
            self._is_first_trial = False
            yield
            self.journal = journal.read_bytes()

    def add_traces(self, traces: Any) -> None:
        """What the trial's mirror shows, whatever language has read it."""
        for path in traces.read:
            note("copied", f"@{path}")
        for path in traces.followed:
            note("entered", f"@{path}")

    def libraries(self) -> dict[str, str]:
        """Those of the last trial's program, with its Python; none if it is no Python program."""
        found = {}
        for kind, name in notes_in(self.journal):
            if kind == "python":
                found["python"] = name
            elif kind == "library":
                folder, _, module = name.rpartition("/")
                found |= versions_of([module], folder)
        return dict(sorted(found.items()))


def _note_loaded_modules() -> None:
    """The objective and the data have brought these with them."""
    for module in list(sys.modules.values()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and "-packages/" not in file and is_users_file(file):
            note("ran", os.path.abspath(file))  # noqa: PTH100
