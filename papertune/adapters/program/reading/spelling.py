"""Rewriting a line so that each number follows its own label, and what is no score is blanked."""

import re
import unicodedata

NUMBER = (
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+,\d+(?![\d,.])|\d+\.\d+|\d+|\.\d+)"
    r"(?:[eE][-+]?\d+)?|(?i:nan|infinity|inf)\b)"
)
BLANK = "\0"

_NO_SCORES = re.compile(
    r"\d{2,4}[-/]\d\d[-/]\d{2,4}T?|\d\d[-/]\d\d(?= \d\d:\d\d:)"  # a date
    r"|(?<![\d.])\d?\d:\d\d(?::\d\d)?(?:[.,]\d{3,})?(?![\d.])"  # a time
    r"|(?i:step|iter|epoch): \d+(?:\.\d+)?m?s\b"  # the time that one took
    r"|\.py:\d+"  # a line of source
    r"|(?<!\S)\S+\.(?:ckpt|pth?|h5|keras|pkl|bin|safetensors)\b"  # a model's file
    r"|(?:(?<=the )|(?<=on ))\d+ (?=(?:[a-z]+ )?(?:images|examples|samples)\b)"
)
_REWRITINGS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\b(epoch|ep|step|iter|fold|rank|gpu|class)[-_]?(?=\d+\b)", r"\1 "),
        (r"^\[?E(?=\d+\b)", "epoch "),
        (r"\bafter (\d+) (epoch|step|iteration)s?\s*:", r"after \2 \1:"),
        (r"(?<=\w) ?[(\[](epoch|step|fold) (\d+)[)\]]\s*:", r" at \1 \2:"),
        (r" (?:over|for|this|per|of|in|during) (?:the )?epoch(?=\s*[:=]\s*-?\d*\.\d)", ""),
        (r"\b(time|took|elapsed|eta|in)(\W+[\d.]+) ?min\b", r"\1\2"),
    ]
]
_VALUES = rf"(?P<values>{NUMBER}%?(?:\s*[/,]\s*{NUMBER}%?)+)"
_SEVERAL = [  # each has one list of names, and as many values
    re.compile(rf"(?<![\w/]){label}\s*[:=]\s*{_VALUES}")
    for label in (
        r"(?P<before>[A-Za-z]\w* )\((?P<names>\w+(?:(?:/|, ?)\w+)+)\)(?P<after>)",
        r"(?P<before>(?:[A-Za-z]\w* )?)(?P<names>[A-Za-z]\w*(?:(?: ?/ ?|, )\w+)+)"
        r"(?P<after>(?: \w+)?)",
    )
]
_MAY_HAVE_SEVERAL = re.compile(r"\d%?\s*[/,]\s*[-\d]")


def spelt_out(line: str) -> str:
    """
    >>> spelt_out("train/val loss: 0.2/0.5")
    'train loss: 0.2, val loss: 0.5'
    >>> spelt_out("Accuracy after 3 epochs：−1")
    'Accuracy after epoch 3:-1'
    """
    if not line.isascii():
        line = unicodedata.normalize("NFKC", line).replace("−", "-")
    text = _NO_SCORES.sub(lambda found: BLANK * len(found[0]), line)
    for pattern, replacement in _REWRITINGS:
        text = pattern.sub(replacement, text)
    for pattern in _SEVERAL if _MAY_HAVE_SEVERAL.search(text) else ():
        text = pattern.sub(_one_by_one, text)
    return text


def _one_by_one(found: re.Match[str]) -> str:
    names, values = (re.split(r"\s*[/,]\s*", found[group]) for group in ("names", "values"))
    is_count_of_total = len(values) == 2 and all(map(str.isdecimal, values))
    if len(names) != len(values) or is_count_of_total:
        return found[0]
    pairs = zip(names, values, strict=True)
    return ", ".join(f"{found['before']}{name}{found['after']}: {value}" for name, value in pairs)
