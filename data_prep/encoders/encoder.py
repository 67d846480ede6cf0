"""A frozen encoder, which gives each word of a sentence its vectors in context.

The encoder's layers are divided into a lower, a middle and an upper band. A word has a vector for
each band: the mean over the band's layers and the word's subwords.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_prep.encoders.framing import Framing
from data_prep.encoders.source import EncoderSource
from data_prep.errors import DataError
from data_prep.ragged import Ragged
from data_prep.tagged.sentence import normalised

ENCODING_VERSION = 1
"""Part of the cache's key. Raise it whenever the vectors would change."""

Words = Sequence[str]

_BANDS = 3
_SUBWORDS_IN_A_BATCH = 1024
_SUBWORDS_IN_A_SAMPLE = 16


class _Window(NamedTuple):
    """Subwords that are read together. Those in `kept` belong to the words in the rows `owners`."""

    subwords: list[int]
    kept: slice
    owners: list[int]


class Encoder:
    """A model of BERT's kind, with its tokenizer. It runs on the CPU, in float32."""

    def __init__(self, source: EncoderSource) -> None:
        self._name = source.name
        self._tokenizer, self._model = _load(source.folder(), source.name)
        self._framing = Framing(self._tokenizer, self._model.config)
        if self._framing.room < 1:
            raise DataError(f"{self._name}: has no room for a subword beside a sentence's marks")
        # Some layers of Funnel's kind pool the subwords, so they have no vector for each.
        sample = [self._tokenizer.unk_token_id] * min(self._framing.room, _SUBWORDS_IN_A_SAMPLE)
        layers = self._layers([sample])
        self._kept = [at for at, layer in enumerate(layers) if layer.shape[1] > len(sample) + 1]
        if not self._kept:
            raise DataError(f"{self._name}: none of its layers has a vector for each subword")
        self._bands = min(_BANDS, len(self._kept))
        self._width = layers[self._kept[0]].shape[2]

    def encode(
        self, sentences: Sequence[Words], advance: Callable[[int], object] = lambda _: None
    ) -> Ragged:
        """Each sentence's (words, bands, width), in float16.

        After each batch, `advance` is told how many more words it has reached.
        """
        subwords_of = self._subwords({word for words in sentences for word in words})
        counts = torch.tensor([len(subwords_of[word]) for words in sentences for word in words])
        sums = torch.zeros(len(counts), self._bands, self._width)
        begun: set[int] = set()
        for batch in _batches(self._windows(sentences, subwords_of)):
            before = len(begun)
            for window, states in zip(batch, self._states(batch), strict=True):
                sums.index_add_(0, torch.tensor(window.owners), states[window.kept])
                begun.update(window.owners)
            advance(len(begun) - before)
        largest = torch.finfo(torch.float16).max
        means = sums.div_(counts[:, None, None]).clamp_(-largest, largest)
        return by_sentence(means.half().numpy(), sentences)

    def _subwords(self, words: set[str]) -> dict[str, list[int]]:
        """A link is read as "http", since its address is long and tells nothing."""
        texts = {word: " http" if normalised(word) == "<url>" else f" {word}" for word in words}
        split = self._tokenizer(list(texts.values()), add_special_tokens=False)["input_ids"]
        unknown = [self._tokenizer.unk_token_id]  # a tokenizer may drop invisible characters
        return {word: subwords or unknown for word, subwords in zip(texts, split, strict=True)}

    def _windows(
        self, sentences: Sequence[Words], subwords_of: dict[str, list[int]]
    ) -> Iterator[_Window]:
        first_row = 0
        for words in sentences:
            subwords = [subword for word in words for subword in subwords_of[word]]
            owners = [row for row, word in enumerate(words, first_row) for _ in subwords_of[word]]
            for read, kept in overlapping_windows(len(subwords), self._framing.room):
                within = slice(kept.start - read.start, kept.stop - read.start)
                yield _Window(subwords[read], within, owners[kept])
            first_row += len(words)

    def _states(self, batch: Sequence[_Window]) -> Tensor:
        """(windows, subwords, bands, width), without the marks."""
        layers = self._layers([window.subwords for window in batch])
        bands = torch.stack([layers[at] for at in self._kept]).tensor_split(self._bands)
        start = self._framing.start
        subwords = slice(start, start + len(batch[0].subwords))
        return torch.stack([band.mean(0) for band in bands], dim=2)[:, subwords]

    def _layers(self, windows: Sequence[list[int]]) -> Sequence[Tensor]:
        """Each layer's (windows, subwords and marks, width), for windows of one length."""
        try:
            with torch.no_grad():
                states = self._model(**self._framing.inputs(windows), output_hidden_states=True)
            layers: Sequence[Tensor] = states.hidden_states[1:]  # the first is the embeddings
        except Exception as error:  # each kind of model fails in its own way
            kind, cause = self._model.config.model_type, str(error).partition("\n")[0]
            raise DataError(
                f"{self._name}: this {kind} model cannot encode {len(windows[0])} subwords: {cause}"
            ) from error
        return layers


def by_sentence(vectors: NDArray[np.float16], sentences: Sequence[Words]) -> Ragged:
    return Ragged.with_lengths(vectors, np.array([len(words) for words in sentences]))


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


def _batches(windows: Iterator[_Window]) -> Iterator[list[_Window]]:
    """The windows of a batch are equally long, so nothing is padded."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[len(window.subwords)].append(window)
    for length, alike in by_length.items():
        count = -(-len(alike) * length // _SUBWORDS_IN_A_BATCH)
        yield from (alike[first::count] for first in range(count))


def _load(folder: Path, name: str) -> tuple[Any, Any]:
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
