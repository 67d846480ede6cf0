"""The little English that role corpora need: verb forms, function words and word classes."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

NOUN, VERB, FUNCTION = "noun", "verb", "function"

_PRINCIPAL_PARTS = """
beat beat beaten, begin began begun, bite bit bitten, blow blew blown,
break broke broken, bring brought brought, build built built, buy bought bought,
catch caught caught, choose chose chosen, come came come, cut cut cut, dig dug dug,
draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen,
feed fed fed, feel felt felt, fight fought fought, find found found, fly flew flown,
forget forgot forgotten, get got gotten, give gave given, go went gone, grow grew grown,
hear heard heard, hide hid hidden, hit hit hit, hold held held, hurt hurt hurt,
keep kept kept, know knew known, lead led led, leave left left, lend lent lent,
let let let, lose lost lost, make made made, meet met met, pay paid paid, put put put,
read read read, ride rode ridden, run ran run, say said said, see saw seen,
sell sold sold, send sent sent, set set set, shake shook shaken, shoot shot shot,
show showed shown, sing sang sung, sit sat sat, sleep slept slept, speak spoke spoken,
stand stood stood, steal stole stolen, strike struck struck, swim swam swum,
take took taken, teach taught taught, tell told told, think thought thought,
throw threw thrown, wake woke woken, wear wore worn, win won won,
write wrote written
"""
_IRREGULAR = {base: forms for base, *forms in map(str.split, _PRINCIPAL_PARTS.split(","))}
_IRREGULAR_FORMS = set(_IRREGULAR).union(*_IRREGULAR.values())
AUXILIARIES = frozenset({"is", "are", "was", "were", "be", "been", "being", "has", "have", "had"})
_DETERMINERS = frozenset({"the", "a", "an"})
_OTHER_FUNCTION_WORDS = """
after and at before but by did do does for from he her him i in into it me my of on onto or please
she that them then there these they this those to us we which who whom with you your
"""
PUNCTUATION = ".,!?;:"
FUNCTION_WORDS = AUXILIARIES | _DETERMINERS | {*_OTHER_FUNCTION_WORDS.split(), *PUNCTUATION}
SUFFIXES = ("-s", "-ed", "-ing", "-m")

_TOKEN = re.compile(rf"[{PUNCTUATION}]|[^\s{PUNCTUATION}]+")


def tokenize(sentence: str) -> list[str]:
    """Lower-case words, with each punctuation mark as a token of its own."""
    return _TOKEN.findall(unicodedata.normalize("NFC", sentence).lower())


def inflect(base: str, suffix: str, *, participle: bool = True) -> str:
    """The real form of `base` with one of SUFFIXES, such as give + -ed = given, or gave."""
    if suffix == "-m":
        return base + "m"
    consonant_y = re.search(r"[^aeiou]y$", base)
    if suffix == "-s":
        if consonant_y:
            return base[:-1] + "ies"
        return base + ("es" if re.search(r"(s|x|z|ch|sh|o)$", base) else "s")
    if suffix == "-ed" and base in _IRREGULAR:
        return _IRREGULAR[base][participle]
    if suffix == "-ed" and consonant_y:
        return base[:-1] + "ied"
    if re.fullmatch(r"[^aeiou]*[aeiou][^aeiouwxy]", base):
        base += base[-1]
    elif base.endswith("e") and (suffix == "-ed" or not base.endswith("ee")):
        base = base[:-1]
    return base + suffix[1:]


def word_classes(tokens: Sequence[str], known: Mapping[str, str]) -> list[str]:
    """NOUN, VERB or FUNCTION for each token: as `known` says, else by a rule of thumb.

    The rule: a content word is a verb if it looks like one and follows no article.
    """

    def guess(previous: str, word: str) -> str:
        if word in FUNCTION_WORDS:
            return FUNCTION
        looks_like_verb = word in _IRREGULAR_FORMS or word.endswith(("ed", "ing", "s"))
        return VERB if looks_like_verb and previous not in _DETERMINERS else NOUN

    before = ["", *tokens]
    return [known.get(word) or guess(before[place], word) for place, word in enumerate(tokens)]
