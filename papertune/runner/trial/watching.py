"""Keeping a journal of what a trial reads, in its worker and in each Python that it starts."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from papertune.runner.trial.startup import papertune_journal as notes
from papertune.runner.workspace.visit import Visit


class Watcher:
    """One for each worker. `journal` is that of the trial that it watched last."""

    def __init__(self, *, is_program: bool) -> None:
        self._runs_users_code, self.journal = not is_program, b""

    @contextmanager
    def watching(self, journal: Path | None, visit: Visit) -> Iterator[None]:
        """Use it within `isolated`, which puts the environment back."""
        if not journal:
            yield
            return
        with ExitStack() as undo:
            if not journal.parent.is_dir():  # this node cannot reach the run folder
                journal = Path(undo.enter_context(tempfile.TemporaryDirectory()), "journal")
            paths = filter(None, [str(Path(notes.__file__).parent), os.environ.get("PYTHONPATH")])
            os.environ.update(PYTHONPATH=os.pathsep.join(paths), PAPERTUNE_JOURNAL=str(journal))
            undo.callback(notes.start, "")
            notes.start(str(journal), listens=self._runs_users_code)
            notes.note("trial", "begins")
            if self._runs_users_code and not self.journal:  # these came with the objective
                for module in list(sys.modules.values()):
                    file = getattr(module, "__dict__", {}).get("__file__")
                    if "-packages/" not in str(file):
                        notes.note_path("ran", file)
            yield
            self.look(visit, is_final=True)
            self.journal = journal.read_bytes()

    def look(self, visit: Visit, *, is_final: bool = False) -> None:
        """Note what the trial's mirror shows, whatever language has been at work there."""
        was_listening, notes.is_listening = notes.is_listening, False
        for kind, path in visit.traces(is_final=is_final, most_written=notes.MOST_PATHS):
            notes.note(kind, f"@{path}")
        notes.is_listening = was_listening
