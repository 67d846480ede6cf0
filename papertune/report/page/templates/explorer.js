// The table of trials and its two plots. explorer.py makes the data; a trial is its index there.
(() => {
  "use strict";
  const ROWS_A_PAGE = 12;
  const MOST_LINES = 400;
  const MOST_CHOICES = 12;
  const MOST_AXES_THAT_FIT = 5; // on a phone
  const LEAST_DRAG = 5; // in pixels
  const SHADES = ["#440154", "#3b528b", "#21918c", "#5ec962", "#d8c800"]; // viridis, best first
  const UNSCORED = "#c4c4c4";
  const SELECTED = "#d55e00";

  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("trial-data").textContent);
  const withRole = (role) => data.columns.filter((column) => column.role === role);
  const listed = data.columns.filter((column) => column.role !== "fixed");
  const [metrics, parameters] = [withRole("metric"), withRole("parameter")];
  const ids = data.columns[0].values;
  const everyTrial = ids.map((_, trial) => trial);

  for (const column of data.columns) column.short = new Map(column.short);

  const controls = new Map(); // column -> its filter, in the table's heading
  const brushes = new Map(); // column -> [lowest, highest] height, from the parallel coordinates
  const state = { sortBy: null, direction: 1, page: 0, selected: null, shown: everyTrial };
  let isBrushing = false;
  const plotChoices = ["curve-metric", "colour-metric"].map(byId);

  function element(tag, properties = {}, children = []) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  // Plotly reads tags in a text.
  const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

  function compare(one, other) {
    if (typeof one !== typeof other) return typeof one === "number" ? -1 : 1;
    return one < other ? -1 : Number(one > other);
  }

  // Filtering and sorting

  // A test of a value; null if the text is no filter for these kinds of value.
  function testFor(text, kinds) {
    const isNumber = (part) => part.trim() !== "" && !Number.isNaN(Number(part));
    const between = (low, high) => (value) => typeof value === "number" && low <= value && value <= high;
    const ends = text.split("..");
    const [, sign, rest] = text.match(/^([<>]=?|=|)(.*)$/s);
    const isNumeric = kinds.some((kind) => typeof kind === "number");
    if (isNumeric && ends.length === 2 && ends.every(isNumber)) return between(...ends.map(Number).sort(compare));
    if (isNumeric && isNumber(rest)) {
      const bound = Number(rest);
      const within = between(sign.startsWith("<") ? -Infinity : bound, sign.startsWith(">") ? Infinity : bound);
      const isStrict = sign === "<" || sign === ">";
      return (value) => within(value) && !(isStrict && value === bound);
    }
    const contains = (value) => typeof value === "string" && value.toLowerCase().includes(text.toLowerCase());
    return isNumeric && !kinds.some(contains) ? null : contains;
  }

  function filterControl(column) {
    column.kinds = [...new Set(column.values)].filter((value) => value !== null).sort(compare);
    const isChoice = column.kinds.length <= MOST_CHOICES && column.kinds.every((kind) => typeof kind === "string");
    const options = () => ["", ...column.kinds].map((kind) => new Option(cellText(column, kind), kind));
    const control = isChoice ? element("select", {}, options()) : element("input", { size: 1, autocapitalize: "off" });
    controls.set(column, control);
    return Object.assign(control, { ariaLabel: `Filter by ${column.label}`, autocomplete: "off", oninput: () => update() });
  }

  // The tests of a trial that are in force, and the columns whose filter could not be read.
  function readFilters() {
    const [tests, unread] = [[], []];
    for (const [column, [lowest, highest]] of brushes) {
      const { heights } = column;
      tests.push((trial) => heights[trial] !== null && lowest <= heights[trial] && heights[trial] <= highest);
    }
    for (const [column, control] of controls) {
      const text = control.value.trim();
      const test = control.options ? (value) => value === control.value : testFor(text, column.kinds);
      if (text && test) tests.push((trial) => test(column.values[trial]));
      if (text && !test) unread.push(column);
      control.ariaInvalid = unread.includes(column);
    }
    return [tests, unread];
  }

  function sortBy(column) {
    const bestFirst = column.goal === "max" ? -1 : 1;
    state.direction = state.sortBy === column ? -state.direction : bestFirst;
    state.sortBy = column;
    update();
  }

  function update(page = 0) {
    const [tests, unread] = readFilters();
    state.shown = everyTrial.filter((trial) => tests.every((test) => test(trial)));
    if (state.sortBy) {
      const { values } = state.sortBy;
      const missingLast = (one, other) => (values[one] === null) - (values[other] === null);
      state.shown.sort((one, other) => missingLast(one, other) || state.direction * compare(values[one], values[other]));
    }
    const hints = unread.map((column) => `The filter of ${column.label} is not applied: type it as 5, <0.1, >=80 or 2..8.`);
    if (tests.length && !state.shown.length) hints.push("No trial passes the filters.");
    byId("hint").textContent = hints.join(" ");
    byId("clear").ariaDisabled = tests.length + unread.length === 0;
    byId("brushes").replaceChildren(...[...brushes.keys()].map(brushButton));
    turnTo(page);
    drawPlots();
  }

  function brushButton(column) {
    const onclick = () => {
      brushes.delete(column);
      byId("clear").focus();
      update();
    };
    return element("button", { onclick }, [`Part of the axis ${column.label}`]);
  }

  function clearFilters() {
    brushes.clear();
    for (const control of controls.values()) control.value = "";
    update();
  }

  // Going back to the page finds it as it was left. The report may have been written anew since.

  function remember() {
    const byLabel = (pairs) => new Map([...pairs].map(([column, value]) => [column.label, value]));
    const filters = byLabel([...controls].map(([column, control]) => [column, control.value]));
    const { sortBy, direction, page, selected } = state;
    const chosen = plotChoices.map((choice) => choice.value);
    history.replaceState({ filters, brushes: byLabel(brushes), sortBy: sortBy?.label, direction, page, id: ids[selected], chosen }, "");
  }

  function recall(saved) {
    if (!saved) return update();
    for (const [column, control] of controls) {
      control.value = saved.filters.get(column.label) ?? "";
      if (column.heights && saved.brushes.has(column.label)) brushes.set(column, saved.brushes.get(column.label));
      if (column.label === saved.sortBy) Object.assign(state, { sortBy: column, direction: saved.direction });
    }
    plotChoices.forEach((choice, place) => {
      choice.selectedIndex = Math.max(0, [...choice.options].findIndex((option) => option.value === saved.chosen[place]));
    });
    if (ids.includes(saved.id)) open(ids.indexOf(saved.id));
    update(saved.page);
  }

  // The table, and the open trial

  const cellText = (column, value) => (column.values === ids ? value.slice(0, 8) : (column.short.get(value) ?? value ?? ""));

  function buildHeadings() {
    const button = (column) => element("button", { onclick: () => sortBy(column) }, [column.label]);
    const heading = (column) => element("th", { scope: "col" }, [button(column), filterControl(column)]);
    byId("trial-table").tHead.append(element("tr", {}, listed.map(heading)));
  }

  function tableRow(trial) {
    const cells = listed.map((column) => {
      const value = column.values[trial];
      const cell = element("td", { textContent: cellText(column, value), title: column.short.has(value) ? value : "" });
      cell.dataset.label = column.label;
      return cell;
    });
    cells[0].replaceChildren(element("button", { value: trial, ariaExpanded: trial === state.selected }, [cells[0].textContent]));
    return element("tr", { onclick: () => select(trial) }, cells);
  }

  // Buttons are never disabled, since one that had the focus would lose it.
  function turnTo(page) {
    const lastPage = Math.max(0, Math.ceil(state.shown.length / ROWS_A_PAGE) - 1);
    state.page = Math.min(Math.max(page, 0), lastPage);
    const table = byId("trial-table");
    const first = state.page * ROWS_A_PAGE;
    const trials = state.shown.slice(first, first + ROWS_A_PAGE);
    table.tBodies[0].replaceChildren(...trials.map(tableRow));
    const order = state.direction > 0 ? "ascending" : "descending";
    listed.forEach((column, place) => {
      table.tHead.rows[0].cells[place].ariaSort = column === state.sortBy ? order : null;
    });
    const rows = trials.length ? `; rows ${first + 1} to ${first + trials.length}` : "";
    byId("count").textContent = `${state.shown.length} of ${ids.length} trials${rows}`;
    byId("previous").ariaDisabled = state.page === 0;
    byId("next").ariaDisabled = state.page === lastPage;
    remember();
  }

  const buttonOf = (trial) => byId("trial-table").querySelector(`tbody button[value="${trial}"]`);

  // With null, it closes the trial that is open.
  function open(trial) {
    state.selected = trial;
    for (const button of byId("trial-table").querySelectorAll("tbody button")) button.ariaExpanded = button.value === `${trial}`;
    const panel = byId("selected");
    panel.hidden = trial === null;
    if (panel.hidden) return;
    const fact = (column) => element("div", {}, [element("dt", {}, [column.label]), element("dd", {}, [column.values[trial]])]);
    panel.querySelector("dl").replaceChildren(...data.columns.filter((column) => column.values[trial] !== null).map(fact));
    panel.querySelector("pre").textContent = data.errors[trial];
  }

  // The rows are made anew only for a trial on another page, so the focus stays where it is.
  function select(trial) {
    open(trial);
    if (!buttonOf(trial) && state.shown.includes(trial)) turnTo(Math.floor(state.shown.indexOf(trial) / ROWS_A_PAGE));
    remember();
    drawPlots();
  }

  function close() {
    if (byId("selected").contains(document.activeElement)) (buttonOf(state.selected) ?? byId("next")).focus();
    select(null);
  }

  // The plots

  const colouring = () => metrics[byId("colour-metric").selectedIndex];
  const axes = () => (colouring() ? [...parameters, colouring()] : parameters);

  function sampleOf(trials) {
    const step = Math.ceil(trials.length / MOST_LINES);
    const note = step > 1 ? `One in ${step} of these ${trials.length} trials is drawn; filter to see them all.` : "";
    return [trials.filter((_, place) => place % step === 0), note];
  }

  // One trace holds all the lines of a colour, which is far quicker than a trace for each.
  function trace(trials, pointsOf, color, width) {
    const [x, y, customdata] = [[], [], []];
    for (const trial of trials) {
      for (const [across, up] of [...pointsOf(trial), [null, null]]) {
        x.push(across);
        y.push(up);
        customdata.push(trial);
      }
    }
    const text = customdata.map((trial) => ids[trial].slice(0, 8));
    const mode = width > 1 || x.length <= 2 * trials.length ? "lines+markers" : "lines";
    return { x, y, customdata, text, mode, hoverinfo: "text", line: { color, width } };
  }

  function traces(trials, pointsOf) {
    const { values = [], goal } = colouring() ?? {};
    const isScored = (trial) => typeof values[trial] === "number";
    const ranked = trials.filter(isScored).sort((one, other) => values[one] - values[other]);
    if (goal === "max") ranked.reverse();
    const start = (shade) => Math.ceil((shade * ranked.length) / SHADES.length);
    const shaded = SHADES.map((color, shade) => trace(ranked.slice(start(shade), start(shade + 1)), pointsOf, color, 1));
    const unscored = trace(trials.filter((trial) => !isScored(trial)), pointsOf, UNSCORED, 1);
    const selected = trace(state.selected === null ? [] : [state.selected], pointsOf, SELECTED, 3);
    return [unscored, ...shaded.reverse(), selected];
  }

  function draw(id, lines, layout) {
    const common = { showlegend: false, hovermode: "closest", font: { family: "system-ui, sans-serif" } };
    Plotly.react(id, lines, { ...common, ...layout }, { displayModeBar: false, responsive: true, showTips: false });
  }

  // On a touch screen, dragging must scroll the page.
  const isTouched = () => matchMedia("(pointer: coarse)").matches;

  // Where a few of these curves would flatten the rest, the range of the rest.
  function rangeWithoutOutliers(curves, trials) {
    if (!curves.usual) return null;
    const [low, high] = curves.usual;
    const outliers = trials.filter((trial) => curves.values[trial].some((value) => value !== null && (value < low || value > high)));
    const margin = (high - low) / 20;
    return outliers.length && outliers.length < trials.length ? [low - margin, high + margin] : null;
  }

  function drawCurves() {
    const curves = data.curves[byId("curve-metric").selectedIndex];
    const [trials, note] = sampleOf(state.shown.filter((trial) => data.epochs[trial].length));
    const pointsOf = (trial) => data.epochs[trial].map((epoch, place) => [epoch, curves.values[trial][place]]);
    const usual = rangeWithoutOutliers(curves, trials);
    const range = byId("outliers").checked ? null : usual;
    byId("outliers-choice").hidden = !usual;
    draw("curves", traces(trials, pointsOf), {
      dragmode: isTouched() ? false : "zoom",
      uirevision: `${curves.label} ${range}`,
      margin: { l: 10, r: 10, t: 10, b: 10 },
      xaxis: { title: { text: "epoch" }, automargin: true, zeroline: false },
      yaxis: { title: { text: plain(curves.label) }, automargin: true, zeroline: false, ...(range && { range }) },
    });
    const thinned = data.stride > 1 ? `One epoch in ${data.stride} is kept.` : "";
    byId("curves-note").textContent = `${range ? "Outliers run beyond the frame." : ""} ${note} ${thinned}`;
  }

  function drawParallel() {
    const columns = axes();
    const [trials, note] = sampleOf(state.shown);
    const pointsOf = (trial) => columns.map((column, place) => [place, column.heights[trial]]);
    const label = { showarrow: false, xanchor: "left", bgcolor: "rgba(255,255,255,.8)", font: { size: 11 } };
    const ticks = columns.flatMap((column, x) => column.ticks.map(([y, text]) => ({ ...label, x, y, text: plain(text) })));
    const line = (_, x) => ({ type: "line", x0: x, x1: x, y0: 0, y1: 1, line: { color: "#222", width: 1 } });
    const band = (x, [y0, y1]) => {
      const across = { xsizemode: "pixel", xanchor: x, x0: -7, x1: 7 };
      return { type: "rect", ...across, y0, y1, fillcolor: `${SELECTED}66`, line: { color: SELECTED, width: 2 } };
    };
    const bands = columns.flatMap((column, x) => (brushes.has(column) ? [band(x, brushes.get(column))] : []));
    const names = { tickvals: columns.map((_, x) => x), ticktext: columns.map((column) => plain(column.label)) };
    byId("parallel").style.minWidth = `${columns.length > MOST_AXES_THAT_FIT ? 80 * columns.length : 0}px`;
    draw("parallel", traces(trials, pointsOf), {
      dragmode: false,
      margin: { l: 10, r: 10, t: 10, b: 10 },
      xaxis: { ...names, range: [-0.3, columns.length - 0.45], automargin: true, zeroline: false },
      yaxis: { range: [-0.05, 1.05], visible: false },
      annotations: ticks,
      shapes: [...columns.map(line), ...bands],
    });
    byId("parallel-note").textContent = note;
  }

  // Plotly's own selection cannot do this: it takes a straight drag for one across all the axes.
  function brush(down) {
    if (down.pointerType === "touch" || down.button !== 0) return;
    const lines = [...byId("parallel").querySelectorAll(".layer-above .shapelayer path")].slice(0, axes().length);
    const boxes = lines.map((line) => line.getBoundingClientRect());
    const distances = boxes.map((box) => Math.abs(box.x - down.clientX));
    const place = distances.indexOf(Math.min(...distances));
    const { x, bottom, height } = boxes[place];
    const heightAt = (event) => Math.min(Math.max((bottom - event.clientY) / height, 0), 1);
    const band = document.body.appendChild(element("div", { className: "band" }));
    const drag = new AbortController();
    const during = (type, listener) => addEventListener(type, listener, { signal: drag.signal });
    const end = () => {
      drag.abort();
      band.remove();
    };
    isBrushing = false;
    during("pointermove", (move) => {
      const tall = Math.abs(move.clientY - down.clientY);
      isBrushing = tall >= LEAST_DRAG;
      Object.assign(band.style, { left: `${x}px`, top: `${Math.min(move.clientY, down.clientY)}px`, height: `${tall}px` });
    });
    during("pointercancel", end);
    during("pointerup", (up) => {
      end();
      if (!isBrushing) return;
      brushes.set(axes()[place], [heightAt(down), heightAt(up)].sort(compare));
      setTimeout(() => {
        isBrushing = false; // only now, since Plotly takes the end of a drag for a click
        update();
      });
    });
  }

  const plots = [
    { id: "curves", draw: drawCurves, isWanted: data.curves.length > 0 },
    { id: "parallel", draw: drawParallel, isWanted: parameters.length > 0 },
  ];

  function drawPlots() {
    if (!window.Plotly) return;
    for (const plot of plots) if (plot.isWanted) plot.draw();
  }

  // Plotly takes longer to start than all the rest of the page, so it waits until a plot is near.
  function startPlots(sightings, observer) {
    if (!sightings.some((sighting) => sighting.isIntersecting)) return;
    observer.disconnect();
    const { textContent: text, dataset } = byId("plotly");
    const shared = dataset.src && { src: dataset.src, onload: wirePlots };
    document.body.append(element("script", shared || { text }));
    if (!shared) wirePlots();
  }

  function wirePlots() {
    drawPlots();
    for (const plot of plots.filter((each) => each.isWanted)) {
      byId(plot.id).on("plotly_click", (event) => isBrushing || select(event.points[0].customdata));
    }
    byId("parallel").addEventListener("pointerdown", brush);
  }

  buildHeadings();
  [data.curves, metrics].forEach((choices, place) => {
    plotChoices[place].append(...choices.map((choice) => new Option(choice.label)));
    plotChoices[place].onchange = () => update(state.page);
  });
  byId("outliers").onchange = drawPlots;
  byId("previous").onclick = () => turnTo(state.page - 1);
  byId("next").onclick = () => turnTo(state.page + 1);
  byId("clear").onclick = clearFilters;
  byId("close").onclick = close;
  addEventListener("keydown", (event) => event.key === "Escape" && state.selected !== null && close());
  addEventListener("hashchange", remember);
  for (const plot of plots) byId(`${plot.id}-figure`).hidden = !plot.isWanted;
  recall(history.state);
  addEventListener("load", () => {
    new IntersectionObserver(startPlots, { rootMargin: "100px" }).observe(document.querySelector(".plots"));
  });
})();
