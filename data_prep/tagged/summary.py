"""The line that tells the user how a column file was read."""

from collections import Counter
from collections.abc import Sequence

from data_prep.tagged.grid import Grid
from data_prep.tagged.sentence import BLANK_WORD, TaggedSentence


def summary(
    grid: Grid, facts: Sequence[str], sentences: Sequence[TaggedSentence], passed_over: Counter[str]
) -> str:
    """`facts` name the columns. `passed_over` counts the lines that are no token, by kind."""
    counts = {"sentences": len(sentences)}
    if sentences[0].tags:
        counts["entities"] = sum(tag[0] == "B" for sentence in sentences for tag in sentence.tags)
    if blanks := sum(sentence.words.count(BLANK_WORD) for sentence in sentences):
        counts["blank tokens"] = blanks
    if grid.is_json and (empty := len(set(grid.json_lines)) - len(sentences)):
        counts["empty sentences passed over"] = empty
    titles = sum(bool(grid.cells[line]) for line in grid.lines[: grid.start])
    for kind, count in (Counter({"title lines": titles}) + passed_over).items():
        counts[f"{kind} passed over"] = count
    columns = f"columns between {grid.separator.name}" if grid.width > 1 else "column"
    form = "JSON Lines" if grid.is_json else f"{grid.width} {columns}"
    counted = ", ".join(f"{noun}: {count:,}" for noun, count in counts.items())
    return "; ".join([f"{grid.path}: {form}", *facts, counted])
