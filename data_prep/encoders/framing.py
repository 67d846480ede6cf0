"""How each kind of model wants a run of subwords: how many at once, and with what around them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_LONGEST_WINDOW = 512
_MARKS = 2


class Framing:
    """BERT's kind has a mark before the subwords and one after; XLNet's has both after them.

    Attributes:
        room: the most subwords that are read at once.
        start: the place of the first subword.
    """

    def __init__(self, tokenizer: Any, config: Any) -> None:
        cls, sep = tokenizer.cls_token_id, tokenizer.sep_token_id
        empty = tokenizer("", return_token_type_ids=True)
        ends_in_cls = empty["input_ids"] == [sep, cls] and cls != sep
        self._marks, self.start = ([sep, cls], 0) if ends_in_cls else ([cls, sep], 1)
        self._types = empty["token_type_ids"] if len(empty["input_ids"]) == _MARKS else [0, 0]
        self._filler = tokenizer.unk_token_id
        # Funnel's kind halves the sequence between its blocks, and fails if too little is left.
        self._shortest = 2 ** (len(getattr(config, "block_sizes", [1])) - 1) + 1

        positions = getattr(config, "max_position_embeddings", None) or -1
        if positions < 0:  # there is no limit
            positions = _LONGEST_WINDOW
        # RoBERTa's kind never uses its first two positions.
        self.room: int = min(tokenizer.model_max_length, positions - 2, _LONGEST_WINDOW) - _MARKS

    def inputs(self, windows: Sequence[list[int]], device: str) -> dict[str, Tensor]:
        """The model's arguments for windows of one length. None is given that it need not have."""
        length = len(windows[0])
        rows = {
            "input_ids": [self._framed(window, self._marks, self._filler) for window in windows]
        }
        if any(self._types):
            rows["token_type_ids"] = [self._framed([0] * length, self._types, 0)] * len(windows)
        if length + _MARKS < self._shortest:
            rows["attention_mask"] = [self._framed([1] * length, [1, 1], 0)] * len(windows)
        return {name: torch.tensor(values, device=device) for name, values in rows.items()}

    def _framed(self, values: list[int], marks: list[int], filler: int) -> list[int]:
        framed = [*marks[: self.start], *values, *marks[self.start :]]
        return framed + [filler] * (self._shortest - len(framed))
