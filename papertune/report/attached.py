"""Exhibits that are made from attachments, whose form only the objective decides."""

from collections.abc import Iterator
from contextlib import contextmanager

from papertune.spec.exhibits import ClassReport, Exhibit, TracePlot

_FORMS = {
    TracePlot: '{"steps": [label, ...], "named": {name: [y, ...]}, "others": [[y, ...], ...]}',
    ClassReport: '{"classes": [name, ...], "sizes": [n, ...], "counts": [[n, ...], ...]}',
}


class MalformedFlagsError(ValueError):
    """The attachment behind a metric made of flags is no list, or differs between seeds."""


@contextmanager
def left_out_if_malformed(exhibit: Exhibit, problems: dict[str, str]) -> Iterator[None]:
    """One bad attachment costs its exhibit, and no more. The reason goes into `problems`."""
    try:
        yield
    except MalformedFlagsError as error:
        problems[exhibit.name] = f"The exhibit {exhibit.name!r} is left out: {error}."
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if not isinstance(exhibit, TracePlot | ClassReport):
            raise
        problems[exhibit.name] = (
            f"The exhibit {exhibit.name!r} is left out: the attachment {exhibit.attachment!r} "
            f"must have the form {_FORMS[type(exhibit)]} ({type(error).__name__}: {error})."
        )
