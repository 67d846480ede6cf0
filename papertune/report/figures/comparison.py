"""The figure of a comparison."""

from papertune.report.figures.picture import COLOURS, GREY, Picture, finish, panels
from papertune.report.figures.scales import told_apart
from papertune.report.findings.comparison import Comparison
from papertune.report.wording import metric_heading
from papertune.stats.intervals import mean_of


def comparison_picture(comparison: Comparison) -> Picture:
    contenders, metric = comparison.contenders, comparison.metric
    figure, [[panel]] = panels(1, 1, 0.45 + 0.28 * len(contenders))
    for place, contender in enumerate(contenders):
        scores = [score * metric.scale for score in comparison.scores(contender).values()]
        mean = mean_of(scores)
        panel.plot(scores, [place + 0.2] * len(scores), ".", color=GREY)
        panel.plot(mean.value, place, "o", color=COLOURS[0])
        if mean.interval:
            panel.plot(mean.interval, [place, place], color=COLOURS[0])
    short = told_apart(each.name for each in contenders)
    panel.set_yticks(range(len(contenders)), [short[each.name] for each in contenders])
    panel.set(xlabel=metric_heading(metric), ylim=(len(contenders) - 0.4, -0.6))
    notes = ["Each mean with its 95% interval, above its seeds.", *comparison.notes()]
    return finish(figure, "runs", "The winners", notes)
