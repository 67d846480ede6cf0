"""What people call a column of words, and one of tags."""

import re

WORD_HEADING = re.compile(r"(word|token|form)s?|text", re.IGNORECASE)
TAG_HEADING = re.compile(
    r"((ner?|bio|iob2?|gold|true|pred(icted)?|entity)[-_ ]?)?"
    r"(tags?|labels?|ner?|bio|iob2?|gold|pred(icted|ictions?)?|entity)|ne-coarse-lit",
    re.IGNORECASE,
)
