"""Loading the dialogues that the flags name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from data_prep.catalog import data_name, locate
from data_prep.dialogues.coding import digest
from data_prep.dialogues.reader import Dialogue, read_parts
from papertune import Input, InputError, Options
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.origins import Origins

_SPLITS: dict[tuple[tuple[int, int], ...], str] = {
    ((2264, 17877), (324, 2531), (647, 5093)): "text",
    ((1612, 11677), (506, 3934), (1117, 9890)): "official",
}


@dataclass(frozen=True)
class Calls:
    """`split` is "text" or "official" if the parts are those of that published split."""

    parts: Mapping[str, Sequence[Dialogue]]
    origins: Origins
    name: str
    split: str | None


@reading_input()
def load(options: Options) -> Calls:
    if options.vectors is not None:
        raise InputError("dstc_search learns its own embeddings, so it takes no --vectors")
    source, origins = "dstc2" if options.data is None else options.data, Origins()
    whole = read_parts(locate(source, {name: name for name in ("dstc2", "dstc2-official")}))
    parts = {n: origins.limited(p, options.limit, f"{n} dialogues") for n, p in whole.items()}
    for name, part in parts.items():
        origins.inputs[f"{name} set"] = Input(source, digest(part), f"{len(part):,} dialogues")
    return Calls(parts, origins, data_name(source), _split(parts))


def _split(parts: Mapping[str, Sequence[Dialogue]]) -> str | None:
    """Told by the dialogues and turns of each part, which no layout changes."""
    return _SPLITS.get(tuple((len(part), sum(map(len, part))) for part in parts.values()))
