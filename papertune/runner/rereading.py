"""Reading trained trials again, once the flags that say how to read a program have changed."""

from collections.abc import Mapping

from papertune.spec.job import Job
from papertune.spec.trial import Adapted
from papertune.store.folder import Folder
from papertune.store.records import Record


def read_again(job: Job, folder: Folder, records: Mapping[str, Record]) -> dict[str, Record]:
    """The records that come out differently with this job's metrics. Nothing is written.

    Raises:
        InputError: a trial's output has more than one reading.
    """
    reread = Adapted.of(job.objective).read_again
    if not reread:
        return {}
    again = {key: reread(record, folder) for key, record in records.items()}
    return {key: record for key, record in again.items() if record != records[key]}
