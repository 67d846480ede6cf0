"""Finding an encoder's files: in a folder, in Hugging Face's cache, or on its hub."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from data_prep.errors import DataError

_CONFIG = "config.json"
_WEIGHTS = "model*.safetensors"
_FILES = ["*.json", "*.txt", "*.model", "*.codes", _WEIGHTS]  # neither code nor pickles
_NEEDED = {
    _CONFIG: [_CONFIG],
    "weights": [_WEIGHTS],
    "tokenizer": ["tokenizer.json", "vocab.*", "*.model"],
}
"""Each part of an encoder, with the files of which it needs one."""
_SECONDS_TO_ANSWER = 10


@dataclass(frozen=True)
class EncoderSource:
    """One version of an encoder.

    Attributes:
        name: its name on the hub, or the absolute path of its folder.
        revision: its commit on the hub, or a SHA-256 of the folder's files.
    """

    name: str
    revision: str

    @classmethod
    def find(cls, given: str) -> "EncoderSource":
        """A folder that exists, or else a name on the hub. No weights are downloaded."""
        _require_transformers()
        path = os.path.expanduser(given)  # noqa: PTH111 (Path.expanduser raises for ~nobody)
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for too long a name)
            folder = Path(path).resolve()
            return cls(str(folder), _digest(folder))
        snapshot = _snapshot(given, None, [_CONFIG], needed=[_CONFIG])
        return cls(given, snapshot.name)

    def folder(self) -> Path:
        """The files of exactly this revision, which are downloaded if need be."""
        _require_transformers()
        folder = Path(self.name)
        if not folder.is_absolute():
            folder = _snapshot(self.name, self.revision, _FILES, needed=list(_NEEDED))
            _require_model(folder, self.name)
        elif not folder.is_dir():
            raise DataError(f"{folder}: the encoder's folder is gone; put it back")
        elif _digest(folder) != self.revision:
            raise DataError(
                f"{folder}: the encoder's files have changed since the tagger was trained. "
                "Restore them, or run the job again with --rerun"
            )
        return folder


def _require_transformers() -> None:
    if not find_spec("transformers"):
        raise DataError("an encoder needs transformers. Run: pip install 'papertune[encoders]'")


def _require_model(folder: Path, name: object) -> None:
    if not (folder / _CONFIG).is_file():
        raise DataError(f"{name}: has no {_CONFIG}, so it is no Hugging Face model")
    if not any(folder.glob(_WEIGHTS)):
        raise DataError(f"{name}: has no model.safetensors. Pickled weights are not read")


def _has(folder: Path, part: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _NEEDED[part])


def _digest(folder: Path) -> str:
    _require_model(folder, folder)
    hashed = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            hashed.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return hashed.hexdigest()


def _snapshot(name: str, revision: str | None, files: list[str], *, needed: list[str]) -> Path:
    """The folder of a hub model's `files`. The hub is asked if the cache lacks a `needed` part.

    Other programs share the cache, and may have fetched a model without its tokenizer.
    """
    import huggingface_hub as hub
    from huggingface_hub import errors

    def snapshot(*, from_cache: bool) -> Path:
        return Path(
            hub.snapshot_download(
                name,
                revision=revision,
                allow_patterns=files,
                ignore_patterns="*/*",
                local_files_only=from_cache,
            )
        )

    lacking = []
    try:
        with suppress(errors.LocalEntryNotFoundError):
            cached = snapshot(from_cache=True)
            lacking = [part for part in needed if not _has(cached, part)]
            if not lacking:
                return cached
        # A download would wait for ever on a network that drops its packets.
        hub.HfApi().model_info(name, revision=revision, timeout=_SECONDS_TO_ANSWER)
        return snapshot(from_cache=False)
    except errors.HFValidationError:
        raise DataError(f"{name}: no such folder, and not the name of a model") from None
    except errors.RepositoryNotFoundError:
        raise DataError(
            f"{name}: no such folder, and the Hugging Face hub has no such model that you may read"
        ) from None
    except (OSError, errors.HTTPError) as error:
        cause = str(error).partition("\n")[0]
        state = (
            f"the cached copy lacks its {' and '.join(lacking)}" if lacking else "no such folder"
        )
        raise DataError(
            f"{name}: {state}, and it cannot be downloaded from the Hugging Face hub "
            f"({cause}). Try again with a network, or give a folder that holds the model"
        ) from error
