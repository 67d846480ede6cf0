"""Each figure, by the data that it draws."""

import io
from itertools import product

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from scipy import stats

from papertune import (
    ClassReport,
    Integer,
    LinePlot,
    Metric,
    Published,
    Real,
    StripPlot,
    TracePlot,
    open_run,
)
from papertune.cli.compare import compare
from papertune.report import files
from papertune.report.figures import picture
from tests.papertune.toy import run_without_ray, toy_job

SCORE = Metric("score", "max")
XS, YS = [1, 2, 3], [10, 20]


def figures_of(path, job, **flags):
    """The run's records; and matplotlib's figure for each file of figures/, by its name."""
    records, drawn = run_without_ray(job, path, **flags), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(picture, "render", lambda figure: (figure, b""))
        patch.setattr(
            files, "write_pictures", lambda _, all: drawn.update({p.name: p for p in all})
        )
        patch.setattr(files, "page_html", lambda *_: "")
        open_run(path).write_report()
    return records, {name: each.png for name, each in drawn.items()}


def line(panel, label):
    [found] = [each for each in panel.lines if each.get_label() == label]
    return found.get_xydata()


def texts(artists):
    return [each.get_text() for each in artists]


def widths(panel):
    return [bar.get_width() for bar in panel.patches]


def assert_close(drawn, expected):
    np.testing.assert_allclose(drawn, expected, atol=1e-9, equal_nan=True)


def on_a_plane(trial):
    """In percent, its score is 10 x + y; and 2 more on each further fresh seed."""
    score = (10 * trial.params["x"] + trial.params["y"] + 2 * trial.instance) / 100
    trial.attach("trace", {"steps": ["a", "b"], "named": {"up": [0, 1]}, "others": [[2, 3]]})
    trial.attach("counts", {"classes": ["big", "few"], "sizes": [9, 3], "counts": [[3, 1], [1, 1]]})
    for epoch in (1, 2):
        trial.report(epoch, {"score": score * epoch / 2})


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    published = [Published("score", x / 4, where={"x": x, "y": 10}) for x in XS]
    exhibits = [
        LinePlot("line", "L", x="x", lines=["y"], values=["score"], published=published),
        LinePlot("seeds", "S", of=["confirm"], x="x", values=["score"]),
        StripPlot("strip", "S", x=["x"], value="score", colour="y"),
        TracePlot("trace", "T", of=["confirm"], attachment="trace"),
        ClassReport("classes", "C", of=["confirm"], attachment="counts"),
    ]
    fields = {"space": {"x": XS, "y": YS}, "metrics": [SCORE], "exhibits": exhibits}
    job = toy_job(objective=on_a_plane, epochs=2, **fields)
    return figures_of(tmp_path_factory.mktemp("grid"), job, scheduler="none", confirm=3)[1]


def test_a_heat_map_holds_each_score_and_frames_the_best(grid):
    [panel] = grid["heat-maps-all"].axes
    scores = np.array([[10 * x + y for y in YS] for x in XS])
    assert_close(panel.images[0].get_array(), -scores)
    written = {text.get_position(): float(text.get_text()) for text in panel.texts}
    assert written == {(across, up): score for (up, across), score in np.ndenumerate(scores)}
    assert [frame.get_center().tolist() for frame in panel.patches] == [[1, 2]]
    assert (panel.get_xlabel(), texts(panel.get_xticklabels())) == ("y", ["10", "20"])
    assert (panel.get_ylabel(), texts(panel.get_yticklabels())) == ("x", ["1", "2", "3"])


def test_the_effects_are_the_median_and_the_best_at_each_value(grid):
    of_x, of_y = grid["effects-all"].axes
    assert (of_x.get_xlabel(), of_y.get_xlabel()) == ("x", "y")
    assert_close(line(of_x, "median"), [(0, 25), (1, 35), (2, 45)])
    assert_close(line(of_y, "best"), [(0, 40), (1, 50)])
    points = sorted(of_y.lines[0].get_xydata().round().tolist())
    assert points == [[place, 10 * x + y] for place, y in enumerate(YS) for x in XS]


def test_each_configuration_has_its_learning_curve(grid):
    drawn = {
        each.get_label(): each.get_segments() for each in grid["curves-all"].axes[0].collections
    }
    assert_close(drawn["best"], [[(1, 25), (2, 50)]])
    others = [[(1, score / 2), (2, score)] for score in (20, 30, 30, 40, 40)]
    assert_close(sorted(curve.tolist() for curve in drawn["completed"]), others)


def test_a_line_plot_has_our_means_their_spread_and_the_published_line(grid):
    [panel] = grid["line"].axes
    ours = [bars.lines[0].get_xydata() for bars in panel.containers]
    assert_close(ours, [[(x, 10 * x + y) for x in XS] for y in YS])
    dashed = [each.get_xydata() for each in panel.lines if each.get_linestyle() == "--"]
    assert_close(dashed, [[(x, 25 * x) for x in XS]])
    assert texts(grid["line"].legends[0].texts)[::2] == ["y=10", "y=20"]
    [bars] = grid["seeds"].axes[0].collections
    assert_close(bars.get_segments(), [[(3, 50), (3, 54)]])


def test_a_strip_plot_has_a_point_for_each_configuration(grid):
    [panel] = grid["strip"].axes
    points = [each.get_xydata().round() for each in panel.lines if each.get_marker() != "x"]
    assert_close(points, [[(place, 10 * x + y) for place, x in enumerate(XS)] for y in YS])
    assert texts(panel.get_xticklabels()) == ["1", "2", "3"]


def test_a_trace_plot_draws_the_attachment(grid):
    [panel] = grid["trace"].axes
    assert [list(each.get_ydata()) for each in panel.lines[1:]] == [[2, 3], [0, 1]]
    assert (texts(panel.get_xticklabels()), texts(panel.get_legend().texts)) == (["a", "b"], ["up"])


def test_a_class_report_draws_recall_size_and_confusions(grid):
    recall, size = grid["classes-by-size"].axes
    assert texts(recall.get_yticklabels()) == ["few", "big"]
    assert (widths(recall), widths(size)) == ([50, 75], [3, 9])
    [panel] = grid["classes-confusion"].axes
    assert_close(panel.images[0].get_array() ** 2, [[75, 25], [50, 50]])
    written = {text.get_position(): text.get_text() for text in panel.texts}
    assert written == {(0, 0): "75", (1, 0): "25", (0, 1): "50", (1, 1): "50"}


def test_the_files_show_what_was_drawn(grid, render):
    with picture.drawing():
        png, pdf = render(grid["curves-all"])
    pixels = imread(io.BytesIO(png))[..., :3]
    best = np.isclose(pixels, to_rgb(picture.COLOURS[1]), atol=0.01).all(axis=-1)
    assert best.any(axis=0).mean() > 0.6  # the best curve crosses most of the width
    assert b"/FontFile2" in pdf


def climb(trial):
    if trial.params["idle"] > 0.9:
        raise ValueError("too idle")
    for epoch in range(1, trial.epochs + 1):
        trial.report(epoch, {"score": trial.params["x"] * epoch / trial.epochs})


def drawn_at_random(path, more=(), **flags):
    space = {name: Real.between(0, 1) for name in ("idle", *more, "x")}
    job = toy_job(space=space, objective=climb, metrics=[SCORE], epochs=4)
    return figures_of(path, job, search="random", trials=30, confirm=0, **flags)


@pytest.fixture(scope="module")
def draws(tmp_path_factory):
    return drawn_at_random(tmp_path_factory.mktemp("draws"), scheduler="none")


def scores_in(records, status="completed"):
    return [100 * r.metrics["score"] if r.status == status else np.nan for r in records]


def test_the_history_has_each_score_and_the_best_so_far(draws):
    scores, [panel] = scores_in(draws[0]), draws[1]["history-all"].axes
    assert_close(line(panel, "completed"), list(enumerate(scores, 1)))
    assert_close(line(panel, "best so far"), [(n, np.nanmax(scores[:n])) for n in range(1, 31)])


def test_the_tuning_curve_counts_a_failure_as_the_worst(draws):
    scores, [panel] = scores_in(draws[0]), draws[1]["tuning-curve-all"].axes
    assert np.isnan(scores).any()
    scores = np.nan_to_num(scores, nan=np.nanmin(scores))
    best_of_two = np.mean([max(pair) for pair in product(scores, scores)])
    assert_close(line(panel, "expected best")[:2], [(1, scores.mean()), (2, best_of_two)])
    assert_close(line(panel, "median")[0], (1, sorted(scores)[15]))
    band = panel.collections[0].get_paths()[0]
    assert band.contains_point(line(panel, "median")[1])
    assert not band.contains_point((2, scores.min()))


def test_the_importance_has_a_bar_for_the_cause_alone(draws):
    [panel] = draws[1]["importance-all"].axes
    assert texts(panel.get_yticklabels()) == ["x", "idle"]
    assert (widths(panel), texts(panel.texts)) == ([100, 0], ["100", "no clear effect"])


def test_parallel_coordinates_have_a_line_for_each_configuration_the_best_last(draws):
    panel = draws[1]["parallel-all"].axes[0]
    points = sorted((r.params["x"], r.params["idle"]) for r in draws[0] if r.metrics)
    values = np.array(points)[:, ::-1]
    heights = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    [lines] = panel.collections
    assert texts(panel.get_xticklabels()) == ["idle", "x"]
    assert np.array(lines.get_segments())[..., 1] == pytest.approx(heights, abs=0.025)  # jitter
    lightness = lines.get_colors()[:, :3] @ [0.3, 0.6, 0.1]
    assert lightness[-1] == lightness.min() < lightness[0]


def test_stopped_trials_are_crosses_and_many_parameters_are_thinned(tmp_path):
    records, figures = drawn_at_random(tmp_path, [f"p{n}" for n in range(20)], scheduler="asha")
    stopped = scores_in(records, "stopped_early")
    assert_close(line(figures["history-all"].axes[0], "stopped"), list(enumerate(stopped, 1)))
    assert "tuning-curve-all" not in figures
    curves = {
        c.get_label(): len(c.get_segments()) for c in figures["curves-all"].axes[0].collections
    }
    assert curves["ended early"] == np.isfinite(stopped).sum() > 0
    axes = texts(figures["parallel-all"].axes[0].get_xticklabels())
    bars = texts(figures["importance-all"].axes[0].get_yticklabels())
    assert (len(axes), axes[-1], len(bars), bars[0]) == (10, "x", 20, "x")


def test_a_front_is_drawn_apart_from_what_it_beats(tmp_path):
    points = [(0.9, 30), (0.5, 10), (0.4, 20)]

    def objective(trial):
        return dict(zip(("score", "size"), points[trial.params["x"]], strict=True))

    metrics = [SCORE, Metric("size", "min", percent=False)]
    job = toy_job(space={"x": Integer([0, 1, 2])}, objective=objective, metrics=metrics)
    [panel] = figures_of(tmp_path, job, pareto=["score", "size"])[1]["front-all"].axes
    assert_close(line(panel, "on the front"), [(90, 30), (50, 10)])
    assert_close(line(panel, "beaten"), [(40, 20)])
    assert {text.get_text(): text.xy for text in panel.texts} == {"1": (90, 30), "2": (50, 10)}


def test_a_comparison_draws_each_runs_seeds_mean_and_interval(tmp_path, monkeypatch):
    for y in YS:
        job = toy_job(space={"x": [1], "y": [y]}, objective=on_a_plane, metrics=[SCORE], epochs=2)
        run_without_ray(job, tmp_path / str(y), confirm=3)
    drawn = []
    monkeypatch.setattr(picture, "render", lambda figure: drawn.append(figure) or (b"", b""))
    compare([tmp_path / str(y) for y in YS], out=tmp_path / "out")
    expected = []
    for y in YS:
        seeds = [10 + y, 12 + y, 14 + y]
        expected += [*seeds, 12 + y, *stats.ttest_1samp(seeds, 0).confidence_interval()]
    assert_close(np.hstack([each.get_xdata() for each in drawn[0].axes[0].lines]), expected)
    assert [text[-2:] for text in texts(drawn[0].axes[0].get_yticklabels())] == ["10", "20"]


def test_too_many_lines_are_thinned_by_rank_and_the_best_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(picture, "_MOST_LINES", 2)
    job = toy_job(
        space={"x": [1, 2, 3, 4, 5], "y": [0]}, objective=on_a_plane, metrics=[SCORE], epochs=2
    )
    [panel] = figures_of(tmp_path, job, scheduler="none")[1]["curves-all"].axes
    assert_close(
        [each.get_segments() for each in panel.collections],
        [[[(1, 10), (2, 20)]], [[(1, 25), (2, 50)]]],
    )
