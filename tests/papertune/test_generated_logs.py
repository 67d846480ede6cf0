"""Logs generated in many layouts around known curves: none is misread, or refused in vain."""

import json
import random
from dataclasses import dataclass

import pytest

from papertune.spec.errors import TrialError
from papertune.store.records import UNREADABLE
from tests.papertune.logs import read

LOGS = 1000
PREFIXES = [
    *("", "", "INFO:root:", "[2025-03-04 10:11:12,345][__main__][INFO] - ", "\x1b[32m>>\x1b[0m "),
    *("03/04 10:11:12 - INFO - trainer - ", "I0304 10:11:12.345678 1403 train.py:88] "),
]
EPOCHS = [
    *(
        "epoch {e}",
        "Epoch {e}/{n}",
        "Epoch: {e:03d}",
        "[Epoch {e}]",
        "epoch={e}",
        "Epoch [{e}/{n}]",
    ),
    *("Epoch #{e}:", "| end of epoch {e:3d}"),
]
NAMES = [  # of the validation score, the training score and the test score
    ("val_loss", "train_loss", "test_loss"),
    ("val_loss", "loss", "test_loss"),
    ("val loss", "train loss", "test loss"),
    ("Validation Accuracy", "Training Accuracy", "Test Accuracy"),
    ("valid/f1", "train/f1", "test/f1"),
    ("dev error", "train error", "test error"),
    ("eval_loss", "loss", "test_loss"),
]


@dataclass
class Layout:
    """One program's way of printing, drawn at random."""

    draw: random.Random

    def __post_init__(self):
        choice, chance = self.draw.choice, lambda share: self.draw.random() < share
        self.epochs = self.draw.randint(2, 7)
        self.name, self.train, self.test = choice(NAMES)
        self.placed_by = choice(["line", "line", "header", "step", "order", "json", "bar"])
        self.first = choice([0, 1]) if self.placed_by in ("line", "header", "json", "bar") else 1
        self.prefix, self.epoch = choice(PREFIXES), choice(EPOCHS)
        self.sign, self.joint = (
            choice(["=", ": ", " ", " = "]),
            choice([" ", ", ", " | ", " - ", "\t"]),
        )
        self.form = choice(["{:.4f}", "{:.6f}", "{:.3e}", "{}"])
        self.train_line = choice(["none", "same", "before", "after"])
        self.best = choice(["none", "none", "brackets", "field", "line", "improved"])
        self.test_line = choice(["none", "each", "end", "heading", "afterword"])
        self.ranks = choice([1, 1, 1, 2, 3])
        self.has_batches, self.has_bar = chance(0.3), chance(0.3)
        self.scores_untrained = chance(0.25) and self.first == 1 and self.placed_by != "order"
        self.ending = choice(["\n", "\n", "\r\n"])
        self.curve = [float(self.form.format(self.value())) for _ in range(self.epochs)]

    def value(self):
        return round(self.draw.uniform(0.1, 3), 6)

    def field(self, name, value=None):
        return f"{name}{self.sign}{self.form.format(self.value() if value is None else value)}"

    def line(self, epoch, fields, lead=""):
        """`fields` are names, each with its value or None."""
        number = epoch + self.first - 1
        if self.placed_by == "json":
            values = {name: self.value() if value is None else value for name, value in fields}
            return json.dumps({"epoch": number, **values})
        place = {
            "line": self.epoch.format(e=number, n=self.epochs),
            "bar": self.epoch.format(e=number, n=self.epochs),
            "step": f"step {250 * epoch}",
        }.get(self.placed_by)
        texts = [*filter(None, [place]), *(self.field(name, value) for name, value in fields)]
        return self.prefix + lead + self.joint.join(texts)

    def evaluation(self, epoch, value, lead=""):
        fields = [(self.train, None)] * (self.train_line == "same") + [(self.name, value)]
        best = min(self.curve[: max(epoch - 1, 0)], default=float("inf"))
        if self.best == "field":
            fields.append((f"best {self.name}", min(best, value)))
        line = self.line(epoch, fields, lead)
        if self.best == "brackets" and self.placed_by != "json":
            line += f" ({self.field(f'best {self.name}', best)})"
        if self.placed_by == "bar":
            running = self.line(epoch, [(self.name, None)], lead)
            return f"\r{running} 50%|#  | 1/2 [00:01<00:01]\r{line} 100%|###| 2/2 [00:02<00:00]"
        return line

    def epoch_lines(self, epoch, value, lead=""):
        if self.placed_by == "header":
            yield self.prefix + self.epoch.format(e=epoch + self.first - 1, n=self.epochs)
        if self.has_batches and epoch:
            for batch in (10, 20):
                yield f"{self.prefix}batch {batch}/20 {self.field(self.train)} lr=1e-3"
        if self.has_bar:
            bar = "\rTraining: {}%|## | {}/4 [00:01<00:01, 3.0it/s, loss={}]"
            yield bar.format(25, 1, self.value()) + bar.format(100, 4, self.value())
        if self.train_line == "before" and epoch:
            yield self.line(epoch, [(self.train, None)], lead)
        evaluation = self.evaluation(epoch, value, lead)
        for rank in range(self.ranks):
            is_marked = self.ranks > 1 and self.placed_by not in ("json", "bar")
            yield f"[rank{rank}]: " * is_marked + evaluation
        if self.train_line == "after" and epoch:
            yield self.line(epoch, [(self.train, None)], lead)
        if self.test_line == "each":
            yield self.line(epoch, [(self.test, None)], lead)
        best = min(self.curve[:epoch], default=value)
        if self.best == "line":
            yield self.prefix + self.field(f"Best {self.name}", best)
        if self.best == "improved" and best == value:
            yield f"{self.name} improved from {self.value()} to {value}, saving to m-{value}.pt"

    def text(self, lead=""):
        lines = [f"Namespace(epochs={self.epochs}, lr=0.1, seed=3)", "Loading the test data"]
        if self.scores_untrained:
            lines += self.epoch_lines(0, 0.05)
        for epoch, value in enumerate(self.curve, 1):
            lines += self.epoch_lines(epoch, value, lead)
        if self.test_line == "end":
            lines.append(self.prefix + self.field(self.test))
        if self.test_line == "heading":
            lines += ["***** Test *****", self.line(self.epochs, [(self.name, 0.01)])]
        if self.test_line == "afterword" and self.placed_by != "order" and self.ranks == 1:
            lines.append(self.line(self.epochs, [(self.name, 0.01)]))
        return self.ending.join(lines) + self.ending


def points(curve, name):
    return [(point["epoch"], point[name]) for point in curve]


@pytest.mark.parametrize("part", range(2))
@pytest.mark.slow
def test_a_log_with_one_reading_gives_its_curve(part):
    for seed in range(part, LOGS, 2):
        layout = Layout(random.Random(seed))
        text, name, live = layout.text(), layout.name, []
        expected = list(enumerate(layout.curve, 1))
        reading = read(text, name, epochs=layout.epochs)
        assert points(reading.curve, name) == expected, f"{seed}:\n{text}"
        if seed % 4 < 2:  # as a later trial, which may be stopped on what it reports
            read(text, name, epochs=layout.epochs, example=reading.counting, live=live)
            assert points(live, name) in (expected, expected[:-1]), f"{seed}:\n{text}"


def folds(layout):
    first = layout.text("fold 1 " if layout.placed_by != "order" else "")
    layout.curve = [float(layout.form.format(layout.value())) for _ in layout.curve]
    return layout.name, first + layout.text("fold 2 " if layout.draw.random() < 0.5 else "")


def ranks_that_differ(layout):
    lines = (
        layout.evaluation(epoch, value + rank, f"[rank {rank}] ")
        for epoch, value in enumerate(layout.curve, 1)
        for rank in (0, 1)
    )
    return layout.name, "\n".join(lines)


def half_a_name(layout):
    layout.name, layout.train, layout.test = layout.draw.choice([NAMES[2], NAMES[3], NAMES[5]])
    layout.train_line = layout.draw.choice(["same", "before", "after"])
    return layout.name.split()[1], layout.text()


@pytest.mark.parametrize("spoil", [folds, ranks_that_differ, half_a_name])
@pytest.mark.slow
def test_a_log_with_two_readings_is_refused(spoil):
    for seed in range(LOGS // 10):
        layout = Layout(random.Random(seed))
        name, text = spoil(layout)
        with pytest.raises(TrialError) as refusal:  # noqa: PT012
            read(text, name, epochs=layout.epochs)
            print(f"{seed}:\n{text}")
        assert refusal.value.fault == UNREADABLE
