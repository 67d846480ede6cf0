"""A method on one data set, as a job with its flags."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from papertune.search.resolve import resolve
from papertune.spec.flags.options import Options
from papertune.spec.job import Job
from papertune.spec.trial import Adapted

_OF_EPOCHS = ("epochs", "grace", "final_epochs")


@dataclass(frozen=True)
class Recipe:
    """
    Attributes:
        metric: what the paper reports; `is_on_test` unless the file names no test metric.
        code: the module of a Python job.
        own: the flags that the method's own table gives.
        remarks: on how its keys were read.
    """

    job: Job
    options: Options
    metric: str
    is_on_test: bool
    code: str = ""
    own: Collection[str] = ()
    remarks: Collection[str] = ()

    def fitted(self) -> tuple[Job, Options]:
        """Without the flags that are meant for other methods: a grid has no use for `trials`.

        Every job gets the same defaults, whatever it declares itself.
        """
        job, options = self.job, self.options
        job = replace(
            job,
            trials=options.trials or Job.trials,
            budget=None,
            debug=False,
            rerun=False,
            keep_trials=False,
        )
        unusable: list[str] = []
        if not job.epochs and not (options.epochs and Adapted.of(job.objective).takes_epochs):
            unusable += [*_OF_EPOCHS, *(["scheduler"] if options.scheduler != "none" else [])]
        for_a_grid = self._without(options, [*unusable, "sampler"], trials=None)
        if not options.sampler and not options.budget:  # the job's own `trials` says as much
            return job, for_a_grid
        manifest = resolve(job, replace(for_a_grid, sampler=None)).manifest
        unusable += [] if manifest.search == "optuna" else ["sampler"]
        return job, self._without(
            options, unusable, trials=options.trials if manifest.draws else None
        )

    def _without(self, options: Options, names: Collection[str], **more: Any) -> Options:
        """A method's own flag stays, to be refused with the reason."""
        unset: dict[str, Any] = {name: None for name in names if name not in self.own}
        return replace(options, **unset | more)
