"""Reading a text as a sweep reads a program's output, without a process."""

from papertune.adapters.program.lines import LineReader
from papertune.adapters.program.reading.entries import Ended, Printed
from papertune.adapters.program.reading.scoring import Scoring, Wanted
from papertune.spec.errors import TrialError
from papertune.spec.metrics import Metric
from papertune.store.records import UNREADABLE


def read(text, *names, epochs=None, tests=(), patterns=None, example=None, live=None):
    """The reading, with every metric to be minimised. `live` gets the points as they arrive."""
    metrics = [Metric(name, "min", percent=False) for name in (*names, *tests)]
    wanted = Wanted(metrics=metrics, test_metrics=tests, patterns=patterns or {}, epochs=epochs)
    scoring, reader = Scoring(wanted, may_test=True, example=example), LineReader()
    for line in (*reader.feed(text.encode()), *reader.close()):
        scoring.add(Printed(*line))
        try:
            points = scoring.new_points()
        except TrialError as error:
            if error.fault != UNREADABLE:
                raise
        else:
            if live is not None:
                live += points
    scoring.add(Ended())
    return scoring.result()


def curve_of(text, name, epochs, **more):
    return [
        (point["epoch"], point[name]) for point in read(text, name, epochs=epochs, **more).curve
    ]
