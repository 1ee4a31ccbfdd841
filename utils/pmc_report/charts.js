
// Draws the time of each rank, the time steps and the roofline as SVG. It follows page.js in one script.
const CHART_WIDTH = 600, CHART_HEIGHT = 140, MARGIN = {left: 56, right: 8, top: 8, bottom: 18};
const MAX_AXIS_LABELS = 10, MAX_POINT_LABELS = 20, LABEL_HEIGHT = 13, LABEL_CHARACTER_WIDTH = 7;

function addShape(parent, tag, attributes, text = "") {
  // The parser gives an svg element its namespace, so the page needs no URL for it.
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return shape;
}

function addFigure(parent, id, title, width, height) {
  const figure = addElement(parent, "figure"), caption = addElement(figure, "figcaption");
  figure.id = id;
  addElement(caption, "b", title);
  figure.insertAdjacentHTML("beforeend", `<svg role="img" width="${width}" viewBox="0 0 ${width} ${height}"></svg>`);
  figure.lastChild.setAttribute("aria-label", title);
  return {caption, svg: figure.lastChild};
}

// Returns 1, 2 or 5 times a power of ten, so that at most four such steps reach `max`.
function getTickStep(max) {
  const power = 10 ** Math.floor(Math.log10(max / 4));
  return power * [1, 2, 5, 10].find(factor => 4 * factor * power >= max);
}

// `parts` has a title and a colour for each of a bar's `values`, from the bottom.
function drawStackedBars(id, title, parts, bars) {
  const {caption, svg} = addFigure($("#charts"), id, title, CHART_WIDTH, CHART_HEIGHT);
  const max = bars.reduce((max, bar) => Math.max(max, bar.values.reduce((a, b) => a + b)), 1);
  const bottom = CHART_HEIGHT - MARGIN.bottom, scale = (bottom - MARGIN.top) / max;
  const width = (CHART_WIDTH - MARGIN.left - MARGIN.right) / bars.length, gap = width > 6 ? width / 8 : 0;

  parts.forEach(([name, color], i) => {
    if (!bars.some(bar => bar.values[i] > 0)) return;
    addElement(caption, "i").style.background = `var(--${color})`;
    caption.append(name);
  });
  for (let value = 0; value <= max; value += getTickStep(max)) {
    const y = bottom - value * scale;
    addShape(svg, "line", {x1: MARGIN.left, x2: CHART_WIDTH - MARGIN.right, y1: y, y2: y, class: "grid"});
    addShape(svg, "text", {x: MARGIN.left - 6, y: y + 4, "text-anchor": "end"}, value ? formatDuration(value) : "0");
  }
  bars.forEach((bar, b) => {
    const group = addShape(svg, "g", {class: "bar", "shape-rendering": "crispEdges"}), x = MARGIN.left + b * width;
    let y = bottom;
    addShape(group, "title", {}, bar.description);
    bar.values.forEach((value, i) => {
      y -= value * scale;
      addShape(group, "rect", {x: x + gap, y, width: width - 2 * gap, height: value * scale, fill: `var(--${parts[i][1]})`});
    });
    if (b % Math.ceil(bars.length / MAX_AXIS_LABELS) === 0)
      addShape(svg, "text", {x: x + width / 2, y: CHART_HEIGHT - 4, "text-anchor": "middle"}, bar.label);
  });
}

function drawLanes() {
  const parts = [["work", "work"], ["outside all regions", "outside"], ["OpenMP waiting", "openmp"], ["MPI", "mpi"]];
  const noun = run.lanes[0].name.split(" ")[0];
  const title = run.laneGroupSize > 1 ? `Slowest of every ${run.laneGroupSize} ${noun}s` : `Time by ${noun}`;
  drawStackedBars("lanes", title, parts, run.lanes.map(lane => ({
    label: lane.name.split(" ")[1],
    values: parts.map(([, key]) => lane[key]),
    description: `${lane.name}: ` + parts.map(([name, key]) => `${name} ${formatDuration(lane[key])}`).join(", "),
  })));
}

function drawSteps() {
  const parts = [["mean work", "work"], ["excess of the slowest", "excess"], ["other waiting", "mpi"]];
  drawStackedBars("steps", run.hasStepRegion ? "Time steps" : "Intervals of time", parts, run.steps.map(step => {
    const name = !run.hasStepRegion ? "" : step.count > 1 ? `mean of steps ${step.first}-${step.first + step.count - 1} `
      : `step ${step.first} `;
    const values = [step.meanWork, step.maxWork - step.meanWork, step.duration - step.maxWork]
      .map(value => Math.max(0, value) / step.count);
    return {
      label: run.hasStepRegion ? step.first : formatDuration(step.begin), values,
      description: `${name}at ${formatDuration(step.begin)}: ${formatDuration(step.duration / step.count)}, ` +
        `mean work ${formatDuration(values[0])}, ${step.slowest} ${formatDuration(step.maxWork / step.count)}`,
    };
  }));
}

// Returns the powers of ten that enclose `values`, and a function that maps them to the range from `start` to `end`.
function createLogAxis(values, start, end) {
  const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b)) / 1.5));
  const high = Math.ceil(Math.log10(values.reduce((a, b) => Math.max(a, b)) * 1.5));
  return {
    min: 10 ** low, max: 10 ** high, ticks: Array.from({length: high - low + 1}, (_, i) => 10 ** (low + i)),
    map: value => start + (end - start) * (Math.log10(value) - low) / (high - low),
  };
}

// Appends a box to `labels`, at the first position from `y` downwards where it overlaps no other. Returns that position.
function allocateLabel(labels, left, right, y) {
  while (labels.some(other => left < other.right && other.left < right && Math.abs(other.y - y) < LABEL_HEIGHT)) y++;
  labels.push({left, right, y});
  return y;
}

// All `points` have the same roof.
function drawRoofline(points) {
  const WIDTH = 900, HEIGHT = 380, LEFT = 56, RIGHT = WIDTH - 16, TOP = 12, BOTTOM = HEIGHT - 34;
  const {roof, isSingle} = points[0], peak = isSingle ? roof.single : roof.double;
  const levels = Object.entries(roof.bandwidths), cores = +roof.cores.toPrecision(3);
  const title = `${cores} core${cores === 1 ? "" : "s"} of each host, ${isSingle ? "single" : "double"} precision`;
  const {svg} = addFigure($("#roofline"), "", title, WIDTH, HEIGHT);
  const x = createLogAxis([...points.map(p => p.intensity), ...levels.map(([, rate]) => peak / rate)], LEFT, RIGHT);
  const y = createLogAxis([...points.map(p => p.rate), peak, x.min * roof.bandwidths.memory * 1.5], BOTTOM, TOP);
  const formatNumber = value => String(+value.toPrecision(3));

  for (const tick of x.ticks) {
    addShape(svg, "line", {x1: x.map(tick), x2: x.map(tick), y1: TOP, y2: BOTTOM, class: "grid"});
    addShape(svg, "text", {x: x.map(tick), y: BOTTOM + 14, "text-anchor": "middle"}, formatNumber(tick));
  }
  for (const tick of y.ticks) {
    addShape(svg, "line", {x1: LEFT, x2: RIGHT, y1: y.map(tick), y2: y.map(tick), class: "grid"});
    addShape(svg, "text", {x: LEFT - 6, y: y.map(tick) + 4, "text-anchor": "end"}, formatNumber(tick / 1e9));
  }
  addShape(svg, "text", {x: (LEFT + RIGHT) / 2, y: HEIGHT - 4, "text-anchor": "middle"}, "FLOP/byte");
  addShape(svg, "text", {transform: `translate(12 ${BOTTOM / 2}) rotate(-90)`, "text-anchor": "middle"}, "GFLOP/s");
  addShape(svg, "text", {x: RIGHT - 4, y: y.map(peak) - 6, "text-anchor": "end"}, `${formatNumber(peak / 1e9)} GFLOP/s`);
  for (const [level, rate] of levels) {
    const corners = [[x.min, x.min * rate], [peak / rate, peak], [x.max, peak]].map(([i, r]) => [x.map(i), y.map(r)]);
    const angle = Math.atan2(corners[1][1] - corners[0][1], corners[1][0] - corners[0][0]) * 180 / Math.PI;
    addShape(svg, "polyline", {points: corners.join(" "), class: "roof " + level});
    addShape(svg, "text", {transform: `translate(${corners[0]}) rotate(${angle})`, x: 10, y: -3},
             `${level} ${formatNumber(rate / 1e9)} GB/s`);
  }
  const labels = [];
  [...points].sort((a, b) => b.share - a.share).forEach((point, i) => {
    const cx = x.map(point.intensity), cy = y.map(point.rate), r = 4 + Math.sqrt(Math.min(point.share, 100)) / 2;
    const mark = point.isExact ? "" : "~", side = cx > RIGHT - 200 ? -1 : 1;
    addShape(addShape(svg, "circle", {cx, cy, r, fill: "var(--excess)", opacity: 0.85}), "title", {},
             `${point.name}: ${mark}${formatNumber(point.intensity)} FLOP/byte, ${mark}${formatNumber(point.rate / 1e9)} ` +
             `GFLOP/s, ${point.percent.toFixed(0)}% of the ${point.bound} roof`);
    if (i >= MAX_POINT_LABELS) return;
    const start = cx + side * (r + 3), end = start + side * LABEL_CHARACTER_WIDTH * point.name.length;
    const labelY = allocateLabel(labels, Math.min(start, end), Math.max(start, end), cy + LABEL_HEIGHT);
    if (labelY > cy + 1.5 * LABEL_HEIGHT)
      addShape(svg, "line", {x1: cx, y1: cy, x2: start, y2: labelY - LABEL_HEIGHT / 3, stroke: "var(--excess)"});
    addShape(svg, "text", {x: start, y: labelY, class: "label", "text-anchor": side > 0 ? "start" : "end"}, point.name);
  });
}

if (run.lanes.length > 1) drawLanes();
if (run.steps.length) drawSteps();
if (run.roofline) {
  const groups = new Map();
  for (const point of run.roofline.points) {
    const key = `${point.roof.cores} ${point.isSingle}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(point);
  }
  addElement($("#roofline"), "h2", "Roofline");
  addElement($("#roofline"), "p", `Roofs of ${run.roofline.machine}. ${run.roofline.sources}.`);
  groups.forEach(points => drawRoofline(points));
}
