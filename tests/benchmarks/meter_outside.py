"""How a run's saved meter model does on labelled verses that its corpus lacks.

python -m tests.benchmarks.meter_outside RUN LANGUAGE VERSES

RUN was trained on the language's default data. VERSES is a labelled file or folder, or
arabic-poems. Verses with the letters of one in that data are left out, and so are meters that it
lacks. At most 300 of each other meter are sampled, and given to `papertune predict` as they stand.
"""

import json
import random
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


def new_verses(language_name, source):
    """By meter, the verses of `source` that the default data lacks."""
    language, corpus = LANGUAGES[language_name], load(Options(language=language_name)).dataset
    stored = np.split(corpus.symbols.values, corpus.symbols.offsets[1:-1])
    seen = {letters_of(language, symbols) for symbols in stored}
    path = locate(source, {"arabic-poems": "arabic-poems/by-meter"})
    verses = defaultdict(list)
    for row in read_rows(path, Columns(), language.code_page):
        letters = letters_of(language, np.frombuffer(language.to_symbols(row.text), np.uint8))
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


def main(run, language, source):
    draw = random.Random(0)
    labelled = [
        (meter, verse)
        for meter, verses in sorted(new_verses(language, source).items())
        for verse in draw.sample(verses, min(len(verses), MOST_OF_A_METER))
    ]
    meters, verses = zip(*labelled, strict=True)
    answers = defaultdict(Counter)
    for meter, answer in zip(meters, predict(run, verses), strict=True):
        answers[meter][answer] += 1
    for meter, counts in answers.items():
        print(
            f"{meter}: {counts[meter]} of {counts.total()} right; answers {counts.most_common(3)}"
        )
    right = sum(counts[meter] for meter, counts in answers.items())
    print(f"all: {right} of {len(verses)} right, {100 * right / len(verses):.1f}%")


if __name__ == "__main__":
    main(*sys.argv[1:])
