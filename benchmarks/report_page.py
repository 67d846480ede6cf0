"""Uses a report's page in a headless browser with no network, at a laptop's width and a phone's.

pip install playwright
python -m benchmarks.report_page --chromium /usr/bin/chromium [--run RUN] [--pictures DIR]

Without --chromium it takes the browser of `playwright install chromium`. Without --run it generates
5,000 trials with curves, and an awkward run: it has two groups, long texts, an outlier, and a
metric that is called like a column. What the page shows is checked against the run's own records.
Then it does the same for the page of a generated experiment, with 8 methods on 12 data sets.
"""

import argparse
import tempfile
import time
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from benchmarks.report_speed import generate_large_run
from papertune import open_run
from papertune.experiment.report import open_experiment
from tests.papertune.paper import awkward_paper
from tests.papertune.test_page import awkward_job
from tests.papertune.toy import run_without_ray

SCREENS = {
    "laptop": {"viewport": {"width": 1366, "height": 768}},
    "phone": {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True},
}
MOST_MEGABYTES = 15
MOST_SECONDS = 3


def drawn_in(page, plot):
    """How many trials it draws, and whether one is drawn as selected."""
    return page.evaluate(
        """id => {
            const sizes = document.getElementById(id).data.map(t => new Set(t.customdata).size);
            return [sizes.slice(0, -1).reduce((a, b) => a + b), sizes.at(-1) === 1];
        }""",
        plot,
    )


def sort_filter_and_select(page, run):
    trials, count = run.trials().set_index("trial_id"), page.locator("#count")
    rows, selected = page.locator("#trial-table tbody tr"), page.locator("#selected")
    expect(count).to_contain_text(f"{len(trials)} of {len(trials)} trials")

    def select_first():
        rows.first.locator("td").first.click()
        return selected.locator("dd").first.inner_text()

    scores = trials[run.summary()["groups"][0]["metric"]]
    heading = page.locator("#colour-metric option").first.inner_text()
    ends = []
    for _ in range(2):
        page.locator("#trial-table").get_by_role("button", name=heading).first.click()
        ends.append(scores[select_first()])
    assert max(ends) > scores.max() - 1e-4 * abs(scores.max())
    assert min(ends) < scores.min() + 1e-4 * abs(scores.min())
    assert drawn_in(page, "parallel")[1]

    for status, alike in trials.groupby("status"):
        page.get_by_label("Filter by status").select_option(status)
        expect(count).to_contain_text(f"{len(alike)} of")
        assert drawn_in(page, "parallel")[0] <= len(alike)
        trial = select_first()
        if status == "failed":
            assert selected.locator("pre").text_content().strip() in run.log(trial)
            expect(selected.locator("pre")).not_to_be_empty()
        elif trials.loc[trial, "epochs"]:
            assert drawn_in(page, "curves")[1]
    page.get_by_role("button", name="Clear the filters").click()
    page.get_by_label("Filter by seed", exact=True).fill("<1000")
    expect(count).to_contain_text(f"{(trials['seed'] < 1000).sum()} of")
    page.get_by_label("Filter by trial", exact=True).fill(trials.index[0])
    assert rows.count() == drawn_in(page, "parallel")[0] == int(trials["seed"].iloc[0] < 1000)
    page.get_by_role("button", name="Clear the filters").click()


def brush(page, run):
    """Straight down the lower half of the first axis."""
    page.locator("#parallel").scroll_into_view_if_needed()
    shapes = page.locator("#parallel .shapelayer path")
    axes, axis = shapes.count(), shapes.first.bounding_box()
    name = page.locator("#parallel .xtick").first.text_content()
    heights = page.evaluate(
        """name => JSON.parse(document.getElementById("trial-data").textContent)
            .columns.find(column => column.label === name).heights""",
        name,
    )
    page.mouse.move(axis["x"], axis["y"] + 0.48 * axis["height"])
    page.mouse.down()
    page.mouse.move(axis["x"], axis["y"] + axis["height"] + 5, steps=4)
    expect(page.locator(".band")).to_be_visible()
    page.mouse.up()
    kept = sum(height is not None and height <= 0.52 for height in heights)
    expect(page.locator("#count")).to_contain_text(f"{kept} of {len(run.trials())}")
    expect(page.locator("#brushes button")).to_contain_text(name)
    band = shapes.nth(axes).bounding_box()
    assert band["x"] < axis["x"] < band["x"] + band["width"]


def mistype_a_filter(page, run):
    seed, hint = page.get_by_label("Filter by seed", exact=True), page.locator("#hint")
    seed.fill("=>5")
    expect(hint).to_contain_text("The filter of seed is not applied")
    expect(page.locator("#count")).to_contain_text(f"{len(run.trials())} of")
    seed.fill("<0")
    expect(hint).to_have_text("No trial passes the filters.")
    seed.fill("")
    expect(hint).to_be_hidden()


def follow_a_link_and_go_back(page):
    page.get_by_label("Filter by trial", exact=True).fill("a")
    page.locator("#trial-table tbody button").first.click()
    parts = [page.locator(part) for part in ("#count", "#trial-table tbody", "#selected")]
    before = [part.text_content() for part in parts]
    page.get_by_role("link", name="Provenance").click()
    page.locator("a[href$='.png']").first.click()
    page.wait_for_url("**/figures/*.png")
    page.go_back()
    expect(page.get_by_label("Filter by trial", exact=True)).to_have_value("a")
    assert [part.text_content() for part in parts] == before
    page.get_by_role("button", name="Clear the filters").click()


def tab_to(target):
    for _ in range(200):
        target.page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError(f"Tab does not reach {target}")


def use_the_keyboard(page):
    def press_and_keep_the_focus(target, key):
        tab_to(target)
        page.keyboard.press(key)
        expect(target).to_be_focused()
        expect(target).to_be_in_viewport()

    page.get_by_role("link", name="Trials", exact=True).press("Enter")
    for name in ("previous", "next", "clear"):
        press_and_keep_the_focus(page.locator(f"#{name}"), "Enter")
    press_and_keep_the_focus(page.locator("#trial-table th button").first, "Enter")
    expect(page.locator("#trial-table th").first).to_have_attribute("aria-sort", "ascending")
    trial = page.locator("#trial-table tbody button").nth(1)
    press_and_keep_the_focus(trial, "Space")
    expect(page.locator("#selected dd").first).to_contain_text(trial.text_content())
    expect(page.locator("#selected")).to_be_in_viewport()
    tab_to(page.locator("#close"))
    page.keyboard.press("Escape")
    expect(page.locator("#selected")).to_be_hidden()
    expect(trial).to_be_focused()


def show_the_outliers(page):
    top = 'document.getElementById("curves").layout.yaxis.range[1]'
    without = page.evaluate(top)
    page.locator("#outliers").check()
    assert page.evaluate(top) > 5 * without
    page.locator("#outliers").uncheck()
    assert page.evaluate(top) == without


def fits_a_phone(page):
    cells = page.locator("#trial-table tbody tr").first.locator("td:visible").all()
    boxes = [cell.bounding_box() for cell in cells]
    assert max(box["x"] + box["width"] for box in boxes) <= page.viewport_size["width"]
    assert not any(word in page.locator("body").inner_text() for word in ("Drag", "Click"))


def click_a_line(page, plot, shade):
    """The end of a line selects the trial that the pointer's label names."""
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """([id, shade]) => {
            const plot = document.getElementById(id), {x, y} = plot.data[shade];
            const {xaxis, yaxis} = plot._fullLayout, {left, top} = plot.getBoundingClientRect();
            const across = xaxis._offset + xaxis.d2p(x.at(-2));
            return [left + across - 1, top + yaxis._offset + yaxis.d2p(y.at(-2))];
        }""",
        [plot, shade],
    )
    page.mouse.move(x, y)
    page.wait_for_timeout(300)  # Plotly throttles its labels
    label = page.locator(f"#{plot} .hovertext").text_content()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#selected dd").first).to_contain_text(label)


def new_page(browser, screen):
    """With the list that gathers its errors, and its requests to a network."""
    page = browser.new_context(offline=True, **SCREENS[screen]).new_page()
    complaints = []
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on(
        "request", lambda it: it.url.startswith(("file:", "data:")) or complaints.append(it.url)
    )
    return page, complaints


def check(browser, run, screen, pictures):
    page, complaints = new_page(browser, screen)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable")
    page.set_default_timeout(30_000)
    expect.set_options(timeout=30_000)

    def timed(what, action, selector):
        def cpu_seconds():
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "ProcessTime")

        started, cpu_before = time.perf_counter(), cpu_seconds()
        action()
        page.wait_for_selector(selector, state="attached")
        seconds = time.perf_counter() - started
        print(
            f"{screen}: {what} in {seconds:.1f} s, with {cpu_seconds() - cpu_before:.1f} s of CPU"
        )
        return seconds

    address = (run.path / "report.html").resolve().as_uri()
    seconds = timed("opened", lambda: page.goto(address), "#trial-table td")
    if pictures:
        page.screenshot(path=pictures / f"{run.path.name}-{screen}.png")
    timed("drew the plots", page.locator(".plots").scroll_into_view_if_needed, "#parallel .js-line")
    sort_filter_and_select(page, run)
    mistype_a_filter(page, run)
    if screen == "phone":
        fits_a_phone(page)
    if screen == "laptop":
        brush(page, run)
        click_a_line(page, "parallel", shade=5)
        if page.locator("#curves").is_visible():
            click_a_line(page, "curves", shade=2)
        if page.locator("#outliers").is_visible():
            show_the_outliers(page)
    if pictures:
        page.screenshot(path=pictures / f"{run.path.name}-{screen}-whole.png", full_page=True)
    use_the_keyboard(page)
    follow_a_link_and_go_back(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not complaints, complaints
    print(f"{screen}: sorts, filters, selects and goes back with no error, by keyboard too")
    return seconds


def check_experiment(browser, experiment, screen, pictures):
    page, complaints = new_page(browser, screen)
    page.goto((experiment.path / "report.html").resolve().as_uri())
    if pictures:
        page.screenshot(path=pictures / f"experiment-{screen}.png", full_page=True)
    cells = experiment.summary()["cells"]
    for cell in cells:
        score = page.locator(f"#table-main a[href='{cell['folder']}/report.html']")
        assert score.inner_text().startswith(f"{100 * cell['mean']:.2f} ± ")
    tab_to(score)
    expect(score).to_be_in_viewport(ratio=0.9)
    name = page.locator("#table-main tbody tr").nth(-2).locator("td").first
    expect(name).to_be_in_viewport(ratio=0.9)  # however far the table has scrolled
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/{cells[-1]['folder']}/report.html")
    page.locator(".plots").scroll_into_view_if_needed()
    page.wait_for_selector("#parallel .js-line", state="attached")
    page.go_back()
    page.get_by_role("link", name="Details").press("Enter")
    for part in page.locator("details:not([open])").element_handles():
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert part.evaluate("element => element.open")
        for _ in part.query_selector_all("a"):
            page.keyboard.press("Tab")
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    assert not complaints, complaints
    print(f"{screen}: an experiment's page leads to its cells with no error, by keyboard too")


def generated_runs(folder):
    run_without_ray(awkward_job(), folder / "awkward")
    for run in map(open_run, (folder / "awkward", generate_large_run(folder / "large"))):
        run.write_report()
        yield run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--chromium", "--run", "--pictures"):
        parser.add_argument(flag, type=Path)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser, times = playwright.chromium.launch(executable_path=flags.chromium), []
        for run in [open_run(flags.run)] if flags.run else generated_runs(Path(scratch)):
            megabytes = (run.path / "report.html").stat().st_size / 1e6
            print(f"{len(run.trials())} trials, {megabytes:.1f} MB")
            assert megabytes < MOST_MEGABYTES
            times += [check(browser, run, screen, flags.pictures) for screen in SCREENS]
        if not flags.run:
            experiment = open_experiment(awkward_paper(Path(scratch, "experiment"), 8, 12))
            experiment.write_report()
            for screen in SCREENS:
                check_experiment(browser, experiment, screen, flags.pictures)
    assert max(times) < MOST_SECONDS


if __name__ == "__main__":
    main()
