"""What the runner needs of something that runs trials."""

from typing import Protocol

from papertune.runner.session import Session
from papertune.runner.trial.execute import Work
from papertune.search.schedulers.asha import Asha
from papertune.spec.schedule import Schedule


class Backend(Protocol):
    def asha(self, schedule: Schedule) -> Asha:
        return Asha(schedule)

    def run(self, work: Work, session: Session) -> None:
        """Take trials from the session and bring back their outcomes, until it `is_over`.

        It must return even if a trial hangs: it ends the trials that `end_overdue` gives up on,
        and all of them once the session `must_stop`.
        """
