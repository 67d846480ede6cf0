"""Drawing a `ClassReport`: the confusion matrix, and accuracy against class size."""

import numpy as np

from papertune.report.classes import Confusion
from papertune.report.picture import COLOURS, Picture, finish, panels, plain_log_ticks

_MOST_LABELLED_CLASSES = 30


def class_pictures(confusion: Confusion) -> list[Picture]:
    return [_by_size(confusion), _matrix(confusion)]


def _by_size(confusion: Confusion) -> Picture:
    """The classes in order of size, so that no label hides another."""
    order = np.argsort(confusion.sizes, kind="stable")
    figure, [[recall, size]] = panels(1, 2, 3.6, _height(len(order), 0.22), sharey=True)
    places = range(len(order))
    bars = recall.barh(places, confusion.recall[order], color=COLOURS[0])
    recall.bar_label(bars, fmt=" %.1f", fontsize=7.5)
    recall.set(xlabel="accuracy (recall, %)", xlim=(0, 112), xticks=range(0, 101, 20))
    sizes = np.array(confusion.sizes)[order]
    size.bar_label(size.barh(places, sizes, color=COLOURS[4]), fmt=" %d", fontsize=7.5)
    size.set(xlabel="training examples", xscale="log", xlim=(max(sizes[0], 1) / 2, sizes[-1] * 2))
    plain_log_ticks(size.xaxis)
    if len(order) <= _MOST_LABELLED_CLASSES:
        recall.set_yticks(places, [confusion.classes[at] for at in order])
    title = f"{confusion.title}: accuracy against class size"
    return finish(figure, f"{confusion.name}-by-size", title, confusion.notes)


def _matrix(confusion: Confusion) -> Picture:
    count = len(confusion.classes)
    figure, [[panel]] = panels(1, 1, _height(count, 0.4) + 0.8, _height(count, 0.36) + 0.6)
    shares = 100 * confusion.counts / np.maximum(confusion.counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10)
    if count <= _MOST_LABELLED_CLASSES:
        for y, x in np.argwhere(shares >= 0.5):
            colour = "white" if shares[y, x] > 35 else "black"
            panel.text(x, y, f"{shares[y, x]:.0f}", ha="center", va="center", color=colour, size=8)
        panel.set_xticks(range(count), confusion.classes, rotation=45, ha="right")
        panel.set_yticks(range(count), confusion.classes)
    panel.set(xlabel="predicted", ylabel="true")
    notes = ["Percent of each true class; blank below 0.5.", *confusion.notes]
    return finish(figure, f"{confusion.name}-confusion", f"{confusion.title}: confusions", notes)


def _height(classes: int, each: float) -> float:
    return 1.6 + each * min(classes, _MOST_LABELLED_CLASSES)
