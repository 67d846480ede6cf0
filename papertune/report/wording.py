"""The words, and the ways to write a number, that all outputs share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, count

from papertune.spec.metrics import Metric, Stat, format_number, format_together
from papertune.spec.spaces.params import file_name

TIE_MARK = "†"
SEARCH_NOTE = "Search scores are on validation data, and optimistic: the best of many tries."


def caption_of(title: str, notes: Sequence[str]) -> str:
    return " ".join([title if title.endswith(tuple(".?!")) else f"{title}.", *notes])


def file_names(names: Iterable[str]) -> list[str]:
    """Of exhibits. Where a user's is called like one of ours, the later gets a number."""
    taken: list[str] = []
    for name in map(file_name, names):
        numbered = (f"{name}-{number}" for number in count(2))
        taken.append(next(each for each in chain([name], numbered) if each not in taken))
    return taken


def heading_on(part: str, metric: Metric) -> str:
    """The heading, with "test" or "validation" before it unless it says so itself."""
    heading = metric_heading(metric)
    return heading if heading.lower().startswith(part[:3]) else f"{part} {heading}"


def metric_heading(metric: Metric) -> str:
    return metric.heading + (" (%)" if metric.percent else "")


def listed(items: Iterable[object]) -> str:
    """
    >>> listed([1, 2, 3]), listed([1])
    ('1, 2 and 3', '1')
    """
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def tally(statuses: Iterable[str]) -> list[str]:
    """
    >>> tally(["completed", "stopped_early", "completed"])
    ['2 completed', '1 stopped early']
    """
    return [f"{n} {status.replace('_', ' ')}" for status, n in Counter(statuses).items()]


def show_stat(stat: Stat | None, metric: Metric) -> str:
    """The mean, and the SD if there is one, in the tables' units."""
    numbers = [] if stat is None else [stat.mean] if stat.sd is None else [stat.mean, stat.sd]
    return " ± ".join(format_together([each * metric.scale for each in numbers], metric.percent))


def show_gap(gap: float, metric: Metric) -> str:
    return format_number(gap * metric.scale, metric.percent)


def show_interval(interval: tuple[float, float], metric: Metric, sign: str = "") -> str:
    ends = [end * metric.scale for end in interval]
    return " to ".join(format_together(ends, metric.percent, sign))
