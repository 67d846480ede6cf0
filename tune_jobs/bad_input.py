"""Where the readers' errors become the engine's, since neither may import the other."""

from collections.abc import Iterator
from contextlib import contextmanager

from data_prep.errors import DataError
from papertune import InputError


@contextmanager
def reading_input() -> Iterator[None]:
    """A block, or a decorated function, in which bad data is the user's to correct."""
    try:
        yield
    except DataError as error:
        raise InputError(str(error)) from error
