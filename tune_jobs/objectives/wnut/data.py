"""Loading the posts and the vectors that the flags name, and checking what they can support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from data_prep.catalog import data_name, locate
from data_prep.errors import DataError
from data_prep.parts import part_files
from data_prep.tagged.corpus import TaggedCorpus, altered_words, digest, without_repeats
from data_prep.tagged.reader import read_tagged
from data_prep.tagged.sentence import TaggedSentence
from data_prep.vectors.table import Vectors
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import Provenance, StudyData
from tune_jobs.objectives.tagging.data import (
    AUTHORS_FILE,
    PART_OF,
    ColumnOptions,
    check_training_set,
    describe_vectors,
    make_corpus,
    read_part,
    vectors_for,
)
from tune_jobs.objectives.tagging.scores import score_tags

WNUT_17 = "wnut17"

_FILES = ["wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"]
_SYNTAX_FILES = {
    "train": "train.2017.final.featured",
    "validation": "dev.final.featured.new",
    "test": "test.final.featured.new",
}
_WNUT_17_DIGEST = "14e512a91b396b3ca98c6a248fdf3be482c6e370ec7185dd710edbfdf0a86dac"
_Repeated = Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH_OR_NAME")]


@dataclass(frozen=True, kw_only=True)
class Options(ColumnOptions):
    vectors: _Repeated = field(default_factory=list)  # type: ignore[assignment]
    """Pretrained word vectors. Repeat it to give a file for each word_dim."""


@dataclass(frozen=True)
class WnutDataset:
    """The tagged posts, and the pretrained vectors by their number of dimensions."""

    corpus: TaggedCorpus
    vectors: Mapping[int, Vectors]

    @property
    def training_sets(self) -> list[str]:
        """The values of the parameter `training` that the corpus has a part for."""
        return [name for name, part in PART_OF.items() if part in self.corpus.parts]

    @property
    def has_syntax(self) -> bool:
        return all(part[0].syntax for part in self.corpus.parts.values())

    def nearest_vectors(self, dimensions: int) -> Vectors | None:
        """The narrowest that are wide enough, or else the widest."""
        wide_enough = [size for size in self.vectors if size >= dimensions]
        return self.vectors.get(min(wide_enough, default=max(self.vectors, default=0)))


@reading_input()
def load(options: Options) -> StudyData[WnutDataset]:
    data = read_corpus(options)
    corpus, provenance = data.dataset, data.provenance
    dataset = WnutDataset(corpus, _read_vectors(corpus, options.vectors, provenance))
    if not dataset.has_syntax:
        provenance.notes.append("The data has no syntax columns, so no model uses them.")
    return data.with_dataset(dataset)


@reading_input()
def read_corpus(options: ColumnOptions) -> StudyData[TaggedCorpus]:
    """`--data` is by default wnut17. Its syntax/ folder, if any, adds parses and a training set."""
    source = WNUT_17 if options.data is None else options.data
    folder = _folder(options)
    files = part_files(folder, _FILES)
    parts = {
        name: _read_part(path, folder / "syntax" / _SYNTAX_FILES[name], options)
        for name, path in files.items()
    }
    authors_file = folder / AUTHORS_FILE
    if authors_file.is_file():
        parts["authors"] = without_repeats(read_tagged(authors_file).sentences)

    provenance = Provenance()
    corpus = make_corpus(parts, source, options.limit, provenance)
    official_posts = (post for name in files for post in corpus.parts[name])
    is_wnut_17 = digest(official_posts, syntax=False) == _WNUT_17_DIGEST
    return StudyData(
        name=data_name(source),
        dataset=corpus,
        provenance=provenance,
        benchmark=WNUT_17 if is_wnut_17 else None,
    )


@reading_input()
def submission_scores(options: Options) -> dict[str, dict[str, float]]:
    """The test scores of each team's file in the data's submissions/ folder, by the file's name."""
    folder = _folder(options)
    gold = part_files(folder, _FILES)["test"]
    columns = options.word_column, options.tag_column, None
    files = sorted(folder.glob("submissions/[!.]*"))
    return {path.name: score_tags(gold, path, *columns).scores for path in files}


def check(params: Mapping[str, object], dataset: WnutDataset) -> None:
    """Refuse a configuration that the data cannot support."""
    check_training_set(params, dataset.corpus)
    if params["syntax"] != "none" and not dataset.has_syntax:
        raise papertune.InputError(
            f"syntax={params['syntax']} needs parts of speech and heads in every file of the data"
        )


def _folder(options: papertune.Options) -> Path:
    return locate(WNUT_17 if options.data is None else options.data, {WNUT_17: WNUT_17})


def _read_part(path: Path, syntax_path: Path, options: ColumnOptions) -> Sequence[TaggedSentence]:
    """The file's own words and tags, with syntax from the authors' copy if it has none."""
    sentences = read_part(path, options)
    if sentences[0].syntax or not syntax_path.is_file():
        return sentences
    parsed = read_tagged(syntax_path, needs_tags=False).sentences
    altered_words(sentences, parsed, (path, syntax_path))  # raises unless the tokens pair up
    return [replace(s, syntax=other.syntax) for s, other in zip(sentences, parsed, strict=True)]


def _read_vectors(
    corpus: TaggedCorpus, sources: Sequence[str], provenance: Provenance
) -> dict[int, Vectors]:
    """The vectors of each source, by their dimensions. Together they make one input."""
    by_size: dict[int, Vectors] = {}
    inputs = {}
    for source in dict.fromkeys(sources):
        vectors = vectors_for(corpus, source)
        size = vectors.values.shape[1]
        if size in by_size:
            raise DataError(f"{source}: a second file of {size}-d vectors; give one of each size")
        by_size[size] = vectors
        inputs[size] = describe_vectors(vectors, source)
    sizes = sorted(by_size)
    provenance.inputs["vectors"] = _combined([inputs[size] for size in sizes])
    provenance.notes.append(_note_on_vectors(sizes))
    return by_size


def _combined(inputs: Sequence[papertune.Input]) -> papertune.Input:
    sources = ", ".join(each.source for each in inputs)
    digests = "".join(each.sha256 for each in inputs)
    descriptions = "; ".join(each.description for each in inputs)
    return papertune.Input.of(sources or "none", digests.encode(), descriptions)


def _note_on_vectors(sizes: Sequence[int]) -> str:
    if not sizes:
        return "No --vectors were given, so word vectors are learnt from the training posts alone."
    listed = " and ".join(f"{size}-d" for size in sizes)
    return (
        f"The pretrained vectors are {listed}. For another word_dim they are projected down, or "
        "widened with uniform noise."
    )
