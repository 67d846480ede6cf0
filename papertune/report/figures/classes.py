"""Drawing a `ClassReport`: the confusion matrix, and accuracy against class size."""

import numpy as np

from papertune.report.figures.picture import (
    COLOURS,
    SMALL_TYPE,
    Picture,
    finish,
    panels,
    shortened,
    square_label,
)
from papertune.report.findings.classes import Confusion

_MOST_LABELLED_CLASSES = 30
_MOST_CLASSES_IN_A_COLUMN = 11


def class_pictures(confusion: Confusion) -> list[Picture]:
    return [_by_size(confusion), _matrix(confusion)]


def _by_size(confusion: Confusion) -> Picture:
    """The classes in order of size, so that no label hides another."""
    order = np.argsort(confusion.sizes, kind="stable")
    figure, [[recall, size]] = panels(1, 2, 0.5 + _height(len(order), 0.13), sharey=True)
    places = range(len(order))
    bars = recall.barh(places, confusion.recall[order], color=COLOURS[0])
    recall.bar_label(bars, fmt=" %.1f", fontsize=SMALL_TYPE)
    recall.set(xlabel="recall (%)", xlim=(0, 130), xticks=[0, 50, 100])
    sizes = np.array(confusion.sizes)[order]
    size.bar_label(size.barh(places, sizes, color=COLOURS[4]), fmt=" %d", fontsize=SMALL_TYPE)
    limits = max(sizes[0], 1) / 2, sizes[-1] * 9
    size.set(xlabel="trained on (log scale)", xscale="log", xlim=limits, xticks=[])
    size.minorticks_off()
    if len(order) <= _MOST_LABELLED_CLASSES:
        recall.set_yticks(places, [shortened(confusion.classes[at], 16) for at in order])
    title = f"{confusion.title}: accuracy against class size"
    return finish(figure, f"{confusion.name}-by-size", title, confusion.notes)


def _matrix(confusion: Confusion) -> Picture:
    count = len(confusion.classes)
    is_wide = count > _MOST_CLASSES_IN_A_COLUMN
    figure, [[panel]] = panels(1, 1, 1.1 + _height(count, 0.15), is_wide=is_wide)
    shares = 100 * confusion.counts / np.maximum(confusion.counts.sum(axis=1, keepdims=True), 1)
    panel.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=10, aspect="auto")
    if count <= _MOST_LABELLED_CLASSES:
        for y, x in np.argwhere(shares >= 0.5):
            colour = "white" if shares[y, x] > 35 else "black"
            square_label(panel, x, y, f"{shares[y, x]:.0f}", colour)
        labels = [shortened(name, 16) for name in confusion.classes]
        panel.set_xticks(range(count), labels, rotation=45, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(count), labels)
    panel.set(xlabel="predicted", ylabel="true")
    notes = ["Percent of each true class; blank below 0.5.", *confusion.notes]
    return finish(figure, f"{confusion.name}-confusion", f"{confusion.title}: confusions", notes)


def _height(classes: int, each: float) -> float:
    return each * min(classes, _MOST_LABELLED_CLASSES)
