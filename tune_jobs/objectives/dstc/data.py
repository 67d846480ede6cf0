"""Loading the dialogues that the flags name."""

from collections.abc import Mapping, Sequence

from data_prep.catalog import data_name, locate
from data_prep.dialogues.coding import digest
from data_prep.dialogues.dialogue import Dialogue
from data_prep.dialogues.reader import read_parts
from papertune import Input, InputError, Options
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.provenance import Provenance, limited
from tune_jobs.objectives.study import StudyData

DstcDataset = Mapping[str, Sequence[Dialogue]]
"""The dialogues of "train", "validation" and "test"."""

_DATA_SETS = {
    "dstc2": "dstc2",
    "dstc2-official": "dstc2-official",
    "dstc2-nbest": "dstc2-nbest/dstc2-clean.zip",
}
# The dialogues and turns of each part, which no layout of the files changes.
_SPLITS: dict[tuple[tuple[int, int], ...], str] = {
    ((2264, 17877), (324, 2531), (647, 5093)): "text",
    ((1612, 11677), (506, 3934), (1117, 9890)): "official",
}


@reading_input()
def load(options: Options) -> StudyData[DstcDataset]:
    """`--data` is by default dstc2. The benchmark is a split: "text" (Valek's) or "official"."""
    if options.vectors is not None:
        raise InputError("dstc_search learns its own embeddings, so it takes no --vectors")
    source = "dstc2" if options.data is None else options.data
    provenance = Provenance()
    parts = {}
    for name, part in read_parts(locate(source, _DATA_SETS)).items():
        dialogues = limited(part, options.limit, f"{name} dialogues", provenance)
        size = f"{len(dialogues):,} dialogues"
        provenance.inputs[f"{name} set"] = Input(source, digest(dialogues), size)
        parts[name] = dialogues
    return StudyData(
        name=data_name(source),
        dataset=parts,
        provenance=provenance,
        benchmark=_published_split(parts),
    )


def _published_split(parts: DstcDataset) -> str | None:
    sizes = []
    for dialogues in parts.values():
        turns = sum(len(dialogue) for dialogue in dialogues)
        sizes.append((len(dialogues), turns))
    return _SPLITS.get(tuple(sizes))
