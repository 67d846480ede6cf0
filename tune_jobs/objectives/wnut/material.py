"""Loading the posts and the vectors that the flags name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import tyro

import papertune
from data_prep.catalog import data_name, locate
from data_prep.errors import DataError
from data_prep.parts import part_files
from data_prep.tagged.corpus import TaggedCorpus, altered_words, digest, without_repeats
from data_prep.tagged.reader import read_sentences
from data_prep.tagged.sentence import TaggedSentence
from data_prep.vectors.table import Vectors
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.origins import Origins
from tune_jobs.objectives.tagging import describe_vectors, make_corpus, vectors_for
from tune_jobs.objectives.wnut.submissions import score_file

PART_OF = {"official": "train", "authors": "authors"}
"""The part of the corpus that each value of the parameter `training` learns from."""

_FILES = ["wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"]
_SYNTAX_FILES = {
    "train": "train.2017.final.featured",
    "validation": "dev.final.featured.new",
    "test": "test.final.featured.new",
}
_AUTHORS_FILE = "train.final.featured"
_WNUT_17 = "14e512a91b396b3ca98c6a248fdf3be482c6e370ec7185dd710edbfdf0a86dac"
_Repeated = Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH_OR_NAME")]


@dataclass(frozen=True, kw_only=True)
class Options(papertune.Options):
    vectors: _Repeated = field(default_factory=list)  # type: ignore[assignment]
    """Pretrained word vectors. Repeat it to give a file for each word_dim."""


@dataclass(frozen=True)
class Material:
    """What a trial works on. `vectors` are by their dimensions."""

    corpus: TaggedCorpus
    vectors: Mapping[int, Vectors]

    @property
    def trainings(self) -> list[str]:
        return [name for name, part in PART_OF.items() if part in self.corpus.parts]

    @property
    def has_syntax(self) -> bool:
        return all(part[0].syntax for part in self.corpus.parts.values())

    def nearest_vectors(self, dimensions: int) -> Vectors | None:
        """The narrowest that are wide enough, or else the widest."""
        enough = [size for size in self.vectors if size >= dimensions]
        return self.vectors.get(min(enough, default=max(self.vectors, default=0)))


@dataclass(frozen=True)
class Posts:
    """`submissions` has the scores of each file in that folder, if the data is WNUT-17's."""

    material: Material
    origins: Origins
    name: str
    is_wnut_17: bool
    submissions: Mapping[str, Mapping[str, float]]


@reading_input()
def load(options: Options) -> Posts:
    source, origins = "wnut17" if options.data is None else options.data, Origins()
    folder = locate(source, {"wnut17": "wnut17"})
    files = part_files(folder, _FILES)
    parts = {
        name: _read_part(path, folder / "syntax" / _SYNTAX_FILES[name])
        for name, path in files.items()
    }
    if (path := folder / "syntax" / _AUTHORS_FILE).is_file():
        parts["authors"] = without_repeats(read_sentences(path))
    corpus = make_corpus(parts, source, options.limit, origins)
    material = Material(corpus, _read_vectors(corpus, options.vectors, origins))
    if not material.has_syntax:
        origins.notes.append("The data has no syntax columns, so no model uses them.")
    official = (sentence for name in files for sentence in corpus.parts[name])
    is_wnut_17 = digest(official, syntax=False) == _WNUT_17
    teams = sorted(folder.glob("submissions/[!.]*")) if is_wnut_17 else []
    submissions = {path.name: score_file(files["test"], path)[0] for path in teams}
    return Posts(material, origins, data_name(source), is_wnut_17, submissions)


def winner_of(path: Path) -> dict[str, Any]:
    """The best parameters of a finished search; of several groups, the first's."""
    search = papertune.open_run(path)
    if search.job != "wnut_search":
        raise papertune.InputError(f"--winner {path}: holds a run of {search.job}, not wnut_search")
    group = search.summary()["groups"][0]
    if not group["finished"] or not group["best"]:
        raise papertune.InputError(f"--winner {path}: has no winner yet. Run its job to the end")
    return dict(group["best"])


def check(params: Mapping[str, object], material: Material) -> None:
    if params["training"] not in material.trainings:
        raise papertune.InputError(f"training=authors needs syntax/{_AUTHORS_FILE} in the data")
    if params["syntax"] != "none" and not material.has_syntax:
        raise papertune.InputError(
            f"syntax={params['syntax']} needs parts of speech and heads in every file of the data"
        )


def _read_part(path: Path, syntax_path: Path) -> Sequence[TaggedSentence]:
    """The file's own words and tags, with syntax from the authors' copy if it has none."""
    sentences = read_sentences(path)
    if sentences[0].syntax or not syntax_path.is_file():
        return sentences
    parsed = read_sentences(syntax_path, needs_tags=False)
    altered_words(sentences, parsed, (path, syntax_path))
    return [replace(s, syntax=other.syntax) for s, other in zip(sentences, parsed, strict=True)]


def _read_vectors(
    corpus: TaggedCorpus, given: Sequence[str], origins: Origins
) -> dict[int, Vectors]:
    by_size: dict[int, Vectors] = {}
    inputs = {}
    for source in dict.fromkeys(given):
        vectors = vectors_for(corpus, source)
        if (size := vectors.values.shape[1]) in by_size:
            raise DataError(f"{source}: a second file of {size}-d vectors; give one of each size")
        by_size[size], inputs[size] = vectors, describe_vectors(vectors, source)
    described = [inputs[size] for size in sorted(inputs)]
    origins.inputs["vectors"] = papertune.Input.of(
        ", ".join(each.source for each in described) or "none",
        "".join(each.sha256 for each in described).encode(),
        "; ".join(each.description for each in described),
    )
    sizes = " and ".join(f"{size}-d" for size in sorted(by_size))
    origins.notes.append(
        f"The pretrained vectors are {sizes}. For another word_dim they are projected down, or "
        "widened with uniform noise."
        if by_size
        else "No --vectors were given, so word vectors are learnt from the training posts alone."
    )
    return by_size
