"""A tagged corpus with its encoder, and then with the encoder's vectors of its words."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from data_prep.encoders.cache import encoded
from data_prep.encoders.source import EncoderSource
from data_prep.ragged import Ragged
from data_prep.tagged.corpus import TaggedCorpus
from papertune import Input
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.encoder_tagging.options import DEFAULT_ENCODER, EncoderOptions
from tune_jobs.objectives.study import StudyData
from tune_jobs.objectives.tagging import with_dataset


@dataclass(frozen=True)
class EncoderDataset:
    """`vectors` has the word vectors of each part, by sentence. It is empty until `encode`."""

    corpus: TaggedCorpus
    encoder: EncoderSource
    vectors: Mapping[str, Ragged] = field(default_factory=dict)

    @reading_input()
    def encode(self, parts: Collection[str]) -> "EncoderDataset":
        """This takes minutes, unless the cache has the vectors."""
        words = {name: [s.words for s in self.corpus.parts[name]] for name in sorted(parts)}
        return replace(self, vectors=encoded(words, self.encoder))


@reading_input()
def with_encoder(
    data: StudyData[TaggedCorpus], options: EncoderOptions
) -> StudyData[EncoderDataset]:
    """Find the encoder that the flags name, and make it an input. Nothing is encoded."""
    given = options.encoder or DEFAULT_ENCODER
    encoder = EncoderSource.find(given)
    revision = f"revision {encoder.revision[:12]}"
    data.provenance.inputs["encoder"] = Input.of(given, encoder.revision.encode(), revision)
    data.provenance.notes.append(f"The encoder is {given}, {revision}, frozen.")
    return with_dataset(data, EncoderDataset(data.dataset, encoder))
