"""A frozen encoder, which gives each word of a sentence its vectors in context.

The encoder's layers are divided into a lower, a middle and an upper band. A word has a vector for
each band: the mean over the band's layers and the word's subwords. For fine-tuning, the
encoder also gives each subword's state beneath its top layers, and a copy of those layers.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from data_prep.encoders.framing import Framing
from data_prep.encoders.source import EncoderSource
from data_prep.encoders.top import Subwords, TopLayers, subword_type
from data_prep.errors import DataError
from data_prep.ragged import Ragged
from data_prep.tagged.sentence import normalised

ENCODING_VERSION = 1
"""Part of the cache's key. Raise it whenever the vectors would change."""

Words = Sequence[str]

_BANDS = 3
_SUBWORDS_IN_A_BATCH = 1024
_SUBWORDS_IN_A_SAMPLE = 16
_ROUNDING = 2e-3
"""The relative error that states in float16 may cause above them."""


@dataclass(frozen=True)
class Encoded:
    """Sentences as the encoder has read them, in float16.

    Attributes:
        vectors: each sentence's (words, bands, width).
        subwords: for each depth, each sentence's `Subwords` beneath so many top layers.
    """

    vectors: Ragged
    subwords: Mapping[int, Ragged]

    @classmethod
    def of(
        cls, sentences: Sequence[Words], vectors: NDArray[Any], subwords: Mapping[int, Subwords]
    ) -> "Encoded":
        """From arrays in which the sentences lie one after another."""
        by_depth = {
            depth: Ragged(own, np.append(np.flatnonzero(own["opens_sentence"]), len(own)))
            for depth, own in subwords.items()
        }
        return cls(Ragged.with_lengths(vectors, np.array(list(map(len, sentences)))), by_depth)


class _Window(NamedTuple):
    """Subwords that are read together.

    The places `kept`, which count the marks too, belong to the words in the rows `owners`.
    """

    number: int
    subwords: list[int]
    kept: slice
    owners: list[int]
    opens_sentence: bool


class Encoder:
    """A model of BERT's kind, with its tokenizer. It runs in float32.

    Args:
        depths: each number of top layers that a tagger will fine-tune, from 1.

    Attributes:
        top: a copy of as many layers as the greatest depth, on the CPU.
    """

    def __init__(
        self, source: EncoderSource, depths: Collection[int] = (), device: str = "cpu"
    ) -> None:
        self._name, self._depths, self._device = source.name, depths, device
        self._tokenizer, self._model = _load(source.folder(), source.name, device)
        # Before the model runs, since it then gives its layers hooks that cannot be pickled.
        self.top = TopLayers(self._top_layers(max(depths)) if depths else []).cpu()
        self._framing = Framing(self._tokenizer, self._model.config)
        if self._framing.room < 1:
            raise DataError(f"{self._name}: has no room for a subword beside a sentence's marks")
        # Some layers of Funnel's kind pool the subwords, so they have no vector for each.
        sample = [self._tokenizer.unk_token_id] * min(self._framing.room, _SUBWORDS_IN_A_SAMPLE)
        layers = self._layers([sample])
        self._kept = [at for at in range(1, len(layers)) if layers[at].shape[1] > len(sample) + 1]
        if not self._kept:
            raise DataError(f"{self._name}: none of its layers has a vector for each subword")
        self._bands = min(_BANDS, len(self._kept))
        self._width = layers[self._kept[0]].shape[2]
        if depths and not self._top_runs_alone(layers):
            raise self._cannot_be_tuned()

    def encode(
        self, sentences: Sequence[Words], advance: Callable[[int], object] = lambda _: None
    ) -> Encoded:
        """After each batch, `advance` is told how many more words it has reached."""
        subwords_of = self._subwords({word for words in sentences for word in words})
        counts = torch.tensor([len(subwords_of[word]) for words in sentences for word in words])
        windows = list(self._windows(sentences, subwords_of))
        sums = torch.zeros(len(counts), self._bands, self._width)
        beneath: dict[int, dict[int, Tensor]] = {depth: {} for depth in self._depths}
        begun: set[int] = set()
        for batch in _batches(windows):
            before = len(begun)
            layers = self._layers([window.subwords for window in batch])
            for window, states in zip(batch, self._banded(layers), strict=True):
                sums.index_add_(0, torch.tensor(window.owners), states[window.kept])
                begun.update(window.owners)
            for depth, by_number in beneath.items():
                numbers = (window.number for window in batch)
                by_number.update(zip(numbers, _halved(layers[-1 - depth]), strict=True))
            advance(len(begun) - before)
        subwords = {depth: _records(windows, states) for depth, states in beneath.items()}
        return Encoded.of(sentences, _halved(sums.div_(counts[:, None, None])).numpy(), subwords)

    def _top_layers(self, depth: int) -> list[nn.Module]:
        count = getattr(self._model.config, "num_hidden_layers", None)
        for stack in self._model.modules():
            if isinstance(stack, nn.ModuleList) and len(stack) == count:
                if depth > len(stack):
                    raise DataError(f"{self._name}: has {count} layers, so {depth} cannot be tuned")
                return list(stack)[-depth:]
        raise self._cannot_be_tuned()

    def _top_runs_alone(self, layers: Sequence[Tensor]) -> bool:
        """Whether the copied layers make of a window, laid twice in a row, what the model did.

        Some kinds give each layer more than its states, such as relative positions.
        """
        beneath, expected = layers[-1 - len(self.top.layers)][0], layers[-1][0].cpu()
        window = np.ones(len(beneath), subword_type(beneath.shape[1]))
        window["state"], window["opens_window"][1:] = _halved(beneath).numpy(), False
        try:
            with torch.no_grad():
                found = self.top(np.tile(window, 2))
            return bool(torch.dist(found, expected.tile(2, 1)) < _ROUNDING * found.norm())
        except Exception:  # each kind of model fails in its own way
            return False

    def _cannot_be_tuned(self) -> DataError:
        return DataError(
            f"{self._name}: the top layers of this {self._model.config.model_type} model do not "
            "run apart from the rest, as BERT's and RoBERTa's do, so it can only be used frozen"
        )

    def _subwords(self, words: set[str]) -> dict[str, list[int]]:
        """A link is read as "http", since its address is long and tells nothing."""
        texts = {word: " http" if normalised(word) == "<url>" else f" {word}" for word in words}
        split = self._tokenizer(list(texts.values()), add_special_tokens=False)["input_ids"]
        unknown = [self._tokenizer.unk_token_id]  # a tokenizer may drop invisible characters
        return {word: subwords or unknown for word, subwords in zip(texts, split, strict=True)}

    def _windows(
        self, sentences: Sequence[Words], subwords_of: dict[str, list[int]]
    ) -> Iterator[_Window]:
        first_row, numbers, start = 0, itertools.count(), self._framing.start
        for words in sentences:
            subwords = [subword for word in words for subword in subwords_of[word]]
            owners = [row for row, word in enumerate(words, first_row) for _ in subwords_of[word]]
            for read, kept in overlapping_windows(len(subwords), self._framing.room):
                within = slice(start + kept.start - read.start, start + kept.stop - read.start)
                yield _Window(next(numbers), subwords[read], within, owners[kept], kept.start == 0)
            first_row += len(words)

    def _banded(self, layers: Sequence[Tensor]) -> Tensor:
        """(windows, subwords and marks, bands, width), on the CPU."""
        bands = torch.stack([layers[at] for at in self._kept]).tensor_split(self._bands)
        return torch.stack([band.mean(0) for band in bands], dim=2).cpu()

    def _layers(self, windows: Sequence[list[int]]) -> Sequence[Tensor]:
        """The embeddings, then each layer: (windows, subwords and marks, width).

        The windows must be equally long.
        """
        inputs = self._framing.inputs(windows, self._device)
        try:
            with torch.no_grad():
                states = self._model(**inputs, output_hidden_states=True)
            layers: Sequence[Tensor] = states.hidden_states
        except Exception as error:  # each kind of model fails in its own way
            kind, cause = self._model.config.model_type, str(error).partition("\n")[0]
            raise DataError(
                f"{self._name}: this {kind} model cannot encode {len(windows[0])} subwords: {cause}"
            ) from error
        return layers


def _halved(values: Tensor) -> Tensor:
    """In float16, on the CPU."""
    largest = torch.finfo(torch.float16).max
    return values.half().clamp_(-largest, largest).cpu()


def _records(windows: Sequence[_Window], states: Mapping[int, Tensor]) -> Subwords:
    """`states` has each window's (subwords and marks, width), by its number."""
    records, last_owner = [], -1
    for window in windows:
        own = states[window.number]
        record = np.zeros(len(own), subword_type(own.shape[1]))
        record["state"] = own.numpy()
        record["opens_sentence"][0], record["opens_window"][0] = window.opens_sentence, True
        record["opens_word"][window.kept] = np.diff(window.owners, prepend=last_owner)
        record["is_kept"][window.kept] = True
        records.append(record)
        last_owner = window.owners[-1]
    return np.concatenate(records)


def overlapping_windows(length: int, room: int) -> Iterator[tuple[slice, slice]]:
    """What each window reads of a sequence, and the part of that whose vectors are kept.

    Every place is kept once, with a quarter of a window on either side where there is that much.

    >>> for read, kept in overlapping_windows(14, 8):
    ...     print(read.start, read.stop, "keeps", kept.start, kept.stop)
    0 8 keeps 0 6
    4 12 keeps 6 10
    6 14 keeps 10 14
    """
    margin, done = room // 4, 0
    while done < length:
        start = max(0, min(done - margin, length - room))
        stop = min(start + room, length)
        kept_until = length if stop == length else stop - margin
        yield slice(start, stop), slice(done, kept_until)
        done = kept_until


def _batches(windows: Sequence[_Window]) -> Iterator[list[_Window]]:
    """The windows of a batch are equally long, so nothing is padded."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[len(window.subwords)].append(window)
    for length, alike in by_length.items():
        count = -(-len(alike) * length // _SUBWORDS_IN_A_BATCH)
        yield from (alike[first::count] for first in range(count))


def _load(folder: Path, name: str, device: str) -> tuple[Any, Any]:
    """The tokenizer and the model, as transformers itself implements them."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        model, loading = transformers.AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            dtype=torch.float32,
            attn_implementation="eager",  # a model's own choice can name a kernel to download
            output_loading_info=True,
            **safely,
        )
        model.to(device)
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            folder, split_special_tokens=True, **safely
        )
    except Exception as error:  # damaged files raise many kinds, and tokenizers a bare one
        cause = str(error).partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which papertune never runs"
        raise DataError(f"{name}: the encoder cannot be loaded: {cause}") from error
    if fault := _fault_of(tokenizer, model, loading["missing_keys"]):
        raise DataError(f"{name}: {fault}")
    return tokenizer, model.eval()


def _fault_of(tokenizer: Any, model: Any, missing_weights: Sequence[str]) -> str | None:
    """transformers makes up whatever weights or vocabulary a folder lacks."""
    if missing := sorted(name for name in missing_weights if not name.startswith("pooler.")):
        return f"its weights lack {missing[0]}"
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        return "its tokenizer's files are missing"
    marks = [tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id]
    if None in marks or model.config.is_encoder_decoder:
        return f"a {model.config.model_type} model is no encoder of BERT's kind"
    if len(tokenizer) > model.config.vocab_size:
        return "its tokenizer has more subwords than its model"
    return None
