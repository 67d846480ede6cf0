"""What readers tell the user: errors, and notes on how a file was read."""

import sys


class DataError(ValueError):
    """Input that cannot be used. The message is complete: file, line and cause."""

    @classmethod
    def at(cls, path: object, line: int, cause: str) -> "DataError":
        return cls(f"{path}, line {line}: {cause}")

    @classmethod
    def not_text(cls, path: object, line: int) -> "DataError":
        return cls.at(path, line, "not UTF-8 text; save the file as UTF-8")


def note(message: str) -> None:
    """On standard error, so that a command's own output stays fit for a pipe."""
    print(f"note: {message}", file=sys.stderr)


def excerpt(text: str) -> str:
    """Quote a piece of input in a message, however long it is."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
