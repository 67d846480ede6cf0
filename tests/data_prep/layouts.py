"""Writing a tagged corpus in the layouts and schemes of the public ones. All text is invented.

A corpus is a list of sentences, each a list of words with a list of (start, end, type).
"""

import csv
import io

SCHEMES = {
    # The places of: a one-word entity; the first, a middle and the last word of a longer one.
    "IOB2": "BBII",
    "BIOES": "SBIE",
    "BILOU": "UBIL",
    "BMES": "SBME",
    "IOB1": "IIII",
}


def tags_of(length, entities, scheme="IOB2", form="{place}-{kind}"):
    single, first, middle, last = SCHEMES[scheme]
    tags = ["O"] * length
    for start, end, kind in entities:
        places = [single] if end - start == 1 else [first, *middle * (end - start - 2), last]
        if scheme == "IOB1" and any(other[1:] == (start, kind) for other in entities):
            places[0] = "B"
        tags[start:end] = [form.format(place=place, kind=kind) for place in places]
    return tags


def _conllu(at, word, misc):
    return [str(at + 1), word, "_", "X", "_", "_", str(at), "dep", "_", misc]


def _chunk(at):
    return ("B-NP", "I-NP", "B-VP", "O")[at % 4]


LAYOUTS = {
    # The comment above each sentence, and the row of its token number `at`.
    "two columns": (None, lambda at, word, tag: [word, tag]),
    "conll-2002": (None, lambda at, word, tag: [word, "N", tag]),
    "conll-2003": (None, lambda at, word, tag: [word, "NN", _chunk(at), tag]),
    "ontonotes": (None, lambda at, word, tag: [word, "NN", "(NP*", tag]),
    "wikiann": (None, lambda at, word, tag: [f"en:{word}", tag]),
    "index first": (None, lambda at, word, tag: [str(at), word, tag]),
    "germeval": ("#\tgazette\t[2001-01-01]\t", lambda at, word, tag: [str(at + 1), word, tag, "O"]),
    "universal ner": ("# text = I B O", lambda at, word, tag: [str(at + 1), word, tag, "-", "-"]),
    "multiconer": ("# id 7f3a\tdomain=en", lambda at, word, tag: [word, "_", "_", tag]),
    "mit movie": (None, lambda at, word, tag: [tag, word]),
    "wnut syntax": (None, lambda at, word, tag: [word, str(at + 1), "O", str(at), "_", tag]),
    "conllu and a tag": ("#text", lambda at, word, tag: [*_conllu(at, word, "_"), tag]),
    "norne": ("#", lambda at, word, tag: _conllu(at, word, f"SpaceAfter=No|name={tag}")),
}

SEPARATORS = ["\t", " ", "  ", "\t\t", ",", ";", "|"]


def written(corpus, layout="two columns", scheme="IOB2", separator="\t", **form):
    comment, row_of = LAYOUTS[layout]
    text = io.StringIO()
    for words, entities in corpus:
        tags = tags_of(len(words), entities, scheme, **form)
        rows = [row_of(at, *pair) for at, pair in enumerate(zip(words, tags, strict=True))]
        if comment:
            text.write(f"{comment}\n")
        if separator.isspace():
            text.writelines(separator.join(row) + "\n" for row in rows)
        else:
            csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
        text.write("\n")
    return text.getvalue()
