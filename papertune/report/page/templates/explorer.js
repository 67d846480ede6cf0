// The table of trials and its two plots. explorer.py makes the data; a trial is its index there.
(() => {
  "use strict";
  const ROWS_A_PAGE = 12;
  const MOST_LINES = 400;
  const MOST_CHOICES = 12;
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

  const filters = new Map(); // column -> test of a trial, from the table's heading
  const brushes = new Map(); // column -> [lowest, highest] height, from the parallel coordinates
  const state = { sortBy: null, direction: 1, page: 0, selected: null, shown: everyTrial };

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

  function testFor(text, isNumeric) {
    const isNumber = (part) => part.trim() !== "" && !Number.isNaN(Number(part));
    const between = (low, high) => (value) => typeof value === "number" && low <= value && value <= high;
    const ends = text.split("..");
    const [, sign, rest] = text.match(/^([<>]=?|=|)(.*)$/);
    if (isNumeric && ends.length === 2 && ends.every(isNumber)) return between(...ends.map(Number));
    if (isNumeric && isNumber(rest)) {
      const bound = Number(rest);
      const within = between(sign.startsWith("<") ? -Infinity : bound, sign.startsWith(">") ? Infinity : bound);
      const isStrict = sign === "<" || sign === ">";
      return (value) => within(value) && !(isStrict && value === bound);
    }
    return (value) => value !== null && String(value).toLowerCase().includes(text.toLowerCase());
  }

  function filterControl(column) {
    const kinds = [...new Set(column.values)].filter((value) => value !== null).sort(compare);
    const isNumeric = kinds.some((kind) => typeof kind === "number");
    const isChoice = !isNumeric && kinds.length <= MOST_CHOICES;
    const options = () => ["", ...kinds].map((kind) => new Option(kind, kind));
    const control = isChoice ? element("select", {}, options()) : element("input", { size: 1 });
    control.ariaLabel = `Filter by ${column.label}`;
    control.oninput = () => {
      const text = control.value;
      const test = isChoice ? (value) => value === text : testFor(text.trim(), isNumeric);
      if (text.trim()) filters.set(column, (trial) => test(column.values[trial]));
      else filters.delete(column);
      update();
    };
    return control;
  }

  function sortBy(column) {
    const bestFirst = column.goal === "max" ? -1 : 1;
    state.direction = state.sortBy === column ? -state.direction : bestFirst;
    state.sortBy = column;
    update();
  }

  function passes(trial) {
    for (const [column, [lowest, highest]] of brushes) {
      const height = column.heights[trial];
      if (height === null || height < lowest || height > highest) return false;
    }
    return [...filters.values()].every((test) => test(trial));
  }

  function update() {
    state.shown = everyTrial.filter(passes);
    if (state.sortBy) {
      const { values } = state.sortBy;
      const missingLast = (one, other) => (values[one] === null) - (values[other] === null);
      state.shown.sort((one, other) => missingLast(one, other) || state.direction * compare(values[one], values[other]));
    }
    turnTo(0);
    drawPlots();
  }

  // The table, and the selected trial

  function buildHeadings() {
    const button = (column) => element("button", { onclick: () => sortBy(column) }, [column.label]);
    const row = (content) => element("tr", {}, listed.map((column) => element("th", {}, [content(column)])));
    byId("trial-table").tHead.append(row(button), row(filterControl));
  }

  function tableRow(trial) {
    const text = (column) => (column.values === ids ? ids[trial].slice(0, 8) : (column.values[trial] ?? ""));
    const row = element("tr", { tabIndex: 0 }, listed.map((column) => element("td", {}, [text(column)])));
    row.ariaSelected = trial === state.selected;
    row.onclick = () => select(trial);
    row.onkeydown = (event) => {
      if (event.key === "Enter") select(trial);
    };
    return row;
  }

  function turnTo(page) {
    state.page = page;
    const table = byId("trial-table");
    const first = page * ROWS_A_PAGE;
    const trials = state.shown.slice(first, first + ROWS_A_PAGE);
    table.tBodies[0].replaceChildren(...trials.map(tableRow));
    const order = state.direction > 0 ? "ascending" : "descending";
    listed.forEach((column, place) => {
      table.tHead.rows[0].cells[place].ariaSort = column === state.sortBy ? order : null;
    });
    const rows = trials.length ? `; rows ${first + 1} to ${first + trials.length}` : "";
    byId("count").textContent = `${state.shown.length} of ${ids.length} trials${rows}`;
    byId("previous").disabled = page === 0;
    byId("next").disabled = first + ROWS_A_PAGE >= state.shown.length;
    byId("clear").disabled = filters.size + brushes.size === 0;
  }

  function select(trial) {
    state.selected = trial;
    const fact = (column) => element("div", {}, [element("dt", {}, [column.label]), element("dd", {}, [column.values[trial]])]);
    const known = data.columns.filter((column) => column.values[trial] !== null);
    const panel = byId("selected");
    panel.querySelector("dl").replaceChildren(...known.map(fact));
    panel.querySelector("pre").textContent = data.errors[trial];
    panel.hidden = false;
    const place = state.shown.indexOf(trial);
    turnTo(place < 0 ? state.page : Math.floor(place / ROWS_A_PAGE));
    drawPlots();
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
  const dragging = (mode) => (matchMedia("(pointer: coarse)").matches ? false : mode);

  function drawCurves() {
    const curves = data.curves[byId("curve-metric").selectedIndex];
    const [trials, note] = sampleOf(state.shown.filter((trial) => data.epochs[trial].length));
    const pointsOf = (trial) => data.epochs[trial].map((epoch, place) => [epoch, curves.values[trial][place]]);
    draw("curves", traces(trials, pointsOf), {
      dragmode: dragging("zoom"),
      uirevision: curves.label,
      margin: { l: 10, r: 10, t: 10, b: 10 },
      xaxis: { title: { text: "epoch" }, automargin: true, zeroline: false },
      yaxis: { title: { text: plain(curves.label) }, automargin: true, zeroline: false },
    });
    const thinned = data.stride > 1 ? `One epoch in ${data.stride} is kept.` : "";
    byId("curves-note").textContent = `Drag to zoom, and double-click to go back. ${note} ${thinned}`;
  }

  function drawParallel() {
    const columns = axes();
    const [trials, note] = sampleOf(state.shown);
    const pointsOf = (trial) => columns.map((column, place) => [place, column.heights[trial]]);
    const label = { showarrow: false, xanchor: "left", bgcolor: "rgba(255,255,255,.8)", font: { size: 11 } };
    const ticks = columns.flatMap((column, x) => column.ticks.map(([y, text]) => ({ ...label, x, y, text: plain(text.slice(0, 18)) })));
    const bar = (x, [y0, y1], line) => ({ type: "line", x0: x, x1: x, y0, y1, line });
    const bars = [
      ...columns.map((_, x) => bar(x, [0, 1], { color: "#222", width: 1 })),
      ...columns.flatMap((column, x) => (brushes.has(column) ? [bar(x, brushes.get(column), { color: SELECTED, width: 5 })] : [])),
    ];
    const names = { tickvals: columns.map((_, x) => x), ticktext: columns.map((column) => plain(column.label)) };
    byId("parallel").style.minWidth = `${80 * columns.length}px`;
    draw("parallel", traces(trials, pointsOf), {
      dragmode: dragging("select"),
      margin: { l: 10, r: 10, t: 10, b: 10 },
      xaxis: { ...names, range: [-0.3, columns.length - 0.45], automargin: true, zeroline: false },
      yaxis: { range: [-0.05, 1.05], visible: false },
      annotations: ticks,
      shapes: bars,
      selections: [],
    });
    byId("parallel-note").textContent = `Darker is better. Drag along an axis to keep that part of it. ${note}`;
  }

  function brush(event) {
    if (!event?.range) return;
    const { x, y } = event.range;
    const column = axes()[Math.round((x[0] + x[1]) / 2)];
    if (column) brushes.set(column, [Math.min(...y), Math.max(...y)]);
    setTimeout(update); // once Plotly has finished with its selection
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
    document.body.append(element("script", { text: byId("plotly").textContent }));
    drawPlots();
    for (const plot of plots.filter((each) => each.isWanted)) {
      byId(plot.id).on("plotly_click", (event) => select(event.points[0].customdata));
      byId(plot.id).on("plotly_selected", brush);
    }
  }

  function clearFilters() {
    filters.clear();
    brushes.clear();
    for (const control of byId("trial-table").querySelectorAll("input, select")) control.value = "";
    update();
  }

  buildHeadings();
  for (const [id, choices] of [["curve-metric", data.curves], ["colour-metric", metrics]]) {
    byId(id).append(...choices.map((choice) => new Option(choice.label)));
    byId(id).onchange = drawPlots;
  }
  byId("previous").onclick = () => turnTo(state.page - 1);
  byId("next").onclick = () => turnTo(state.page + 1);
  byId("clear").onclick = clearFilters;
  for (const plot of plots) byId(`${plot.id}-figure`).hidden = !plot.isWanted;
  update();
  addEventListener("load", () => {
    new IntersectionObserver(startPlots, { rootMargin: "100px" }).observe(document.querySelector(".plots"));
  });
})();
