"""How a run's saved meter model does on labelled verses that its corpus lacks.

python -m benchmarks.meter_outside RUN LANGUAGE VERSES

RUN was trained on the language's default data. VERSES is a labelled file or folder, or
arabic-poems. Verses with the letters of one in that data are left out, and so are meters that it
lacks. At most 300 of each other meter are sampled, and given to `papertune predict` as they stand.
Each meter's line ends with the median length of its verses: right, missed, and in that data.
"""

import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from data_prep.catalog import locate
from data_prep.verses.arabic import meter_named
from data_prep.verses.languages import LANGUAGES
from data_prep.verses.reader import Columns, read_rows
from tune_jobs.objectives.meter.data import Options, load

MOST_OF_A_METER = 300


def letters_of(language, symbols):
    written = symbols[(symbols > 0) & (symbols < language.symbols)]
    return language.bare_letters()[written].tobytes()


def words_in(symbols):
    return sum(1 for word in symbols.tobytes().split(b"\0") if word)


def symbols_of(language, text):
    return np.frombuffer(language.to_symbols(text), np.uint8)


def stored_verses(corpus):
    return np.split(corpus.symbols.values, corpus.symbols.offsets[1:-1])


def new_verses(language, corpus, source):
    """By meter, the verses of `source` that the corpus lacks."""
    seen = {letters_of(language, symbols) for symbols in stored_verses(corpus)}
    path = locate(source, {"arabic-poems": "arabic-poems/by-meter"})
    verses = defaultdict(list)
    for row in read_rows(path, Columns(), language.code_page):
        letters = letters_of(language, symbols_of(language, row.text))
        meter = meter_named(row.label) or row.label
        if letters and letters not in seen and meter in corpus.classes:
            seen.add(letters)
            verses[meter].append(" ".join(row.text.splitlines()))
    return verses


def predict(run, verses):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "verses.txt")
        file.write_text("\n".join(verses), "utf-8")
        command = [Path(sys.executable).with_name("papertune"), "predict", run, file]
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line)["prediction"] for line in printed.splitlines()]


def main(run, language_name, source):
    language, corpus = LANGUAGES[language_name], load(Options(language=language_name)).dataset
    draw = random.Random(0)
    labelled = [
        (meter, verse)
        for meter, verses in sorted(new_verses(language, corpus, source).items())
        for verse in draw.sample(verses, min(len(verses), MOST_OF_A_METER))
    ]
    meters, verses = zip(*labelled, strict=True)
    answers = defaultdict(Counter)
    words = defaultdict(lambda: defaultdict(list))
    for meter, verse, answer in zip(meters, verses, predict(run, verses), strict=True):
        answers[meter][answer] += 1
        outcome = "right" if answer == meter else "missed"
        words[meter][outcome].append(words_in(symbols_of(language, verse)))
    for label, symbols in zip(corpus.labels, stored_verses(corpus), strict=True):
        words[corpus.classes[label]]["corpus"].append(words_in(symbols))
    for meter, counts in answers.items():
        medians = {kind: statistics.median(lengths) for kind, lengths in words[meter].items()}
        print(
            f"{meter}: {counts[meter]} of {counts.total()} right; answers {counts.most_common(3)};",
            f"words {medians}",
        )
    right = sum(counts[meter] for meter, counts in answers.items())
    print(f"all: {right} of {len(verses)} right, {100 * right / len(verses):.1f}%")


if __name__ == "__main__":
    main(*sys.argv[1:])
