"""Seeing whether an objective reads its fold. One that does not would train K times alike."""

from typing import Any

from papertune.spec.errors import TrialError
from papertune.spec.trial import Trial
from papertune.store.records import REFUSED


class WatchedTrial(Trial):
    _was_fold_read = False

    def __getattribute__(self, name: str) -> Any:
        if name == "fold":
            object.__setattr__(self, "_was_fold_read", True)
        return super().__getattribute__(name)

    def check_fold_was_read(self) -> None:
        if not self._was_fold_read:
            raise TrialError(
                'the objective ended without reading trial.fold (config["fold"] under from_tune), '
                f"so its {self.folds} folds would all be alike. Read it in every trial, before any "
                "return; or leave out --folds",
                fault=REFUSED,
            )
