// Renders the findings, the region tree and the heat map from the JSON that html.c writes.
"use strict";
const PAGE_SIZE = 1000, MAX_TABLE_RANKS = 64, MAX_TABLE_THREADS = 32;
const run = JSON.parse(document.getElementById("data").textContent), regions = run.regions;
const $ = selector => document.querySelector(selector);

// Names are inserted only through textContent, so they cannot inject markup.
function addElement(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function formatScaled(value, steps) {
  const [size, unit] = steps.find(([size]) => value >= size) || steps[steps.length - 1];
  return +(value / size).toPrecision(3) + " " + unit;
}
const formatDuration = ns => formatScaled(ns, [[1e9, "s"], [1e6, "ms"], [1e3, "\u00b5s"], [1, "ns"]]);
const formatCount = n => n.toLocaleString("en-US");
const unitFormats = {
  ns: formatDuration,
  nJ: n => (n / 1e9).toFixed(3) + " J",
  mW: n => (n / 1e3).toFixed(1) + " W",
  Hz: n => (n / 1e9).toFixed(2) + " GHz",
  mdegC: n => (n / 1e3).toFixed(1) + " \u00b0C",
  bytes: n => formatScaled(n, [[1e12, "TB"], [1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]),
};

// In the order of each region's `values` array.
const quantities = [
  {name: "calls", format: formatCount}, {name: "time", format: formatDuration}, {name: "self", format: formatDuration},
  {name: "work", format: formatDuration},
  {name: "sent", format: unitFormats.bytes}, {name: "received", format: unitFormats.bytes},
  ...run.events.map(e => ({name: e.title, format: Object.hasOwn(unitFormats, e.unit) ? unitFormats[e.unit] : formatCount})),
  ...run.metrics.map(name => ({name, format: x => x.toFixed(2)})),
];
const CALLS = 0, TIME = 1, SELF = 2, WORK = 3, SENT = 4, RECEIVED = 5, FIRST_EVENT = 6;
const getNumber = value => Array.isArray(value) ? value[0] : value;
function formatValue(value, q) {
  if (value === null) return "\u2013";
  const text = quantities[q].format(getNumber(value));
  return Array.isArray(value) ? `${value[1]}${text} (${Math.floor(100 * value[2])}%)` : text;
}

const root = {children: []}, ancestors = [root];
regions.forEach((region, order) => {
  Object.assign(region, {order, children: [], parent: ancestors[region.depth - 1], expanded: true});
  region.parent.children.push(region);
  ancestors[region.depth] = region;
});

const createValueColumn = q => ({
  title: quantities[q].name, group: q >= SENT ? "counts" : "times", key: r => getNumber(r.values[q]) ?? -1,
  text: r => (q === CALLS && r.open ? "*" : "") + formatValue(r.values[q], q),
});
const createBytesColumn = q => ({...createValueColumn(q), text: r => r.values[q] ? formatValue(r.values[q], q) : ""});
const hasThreads = regions.some(r => r.threads > 1);
const columns = [
  {title: "region", group: "both", isText: true, key: r => r.name, text: r => r.name},
  createValueColumn(CALLS), createValueColumn(TIME),
  {title: "share", group: "both", hasBar: true, key: r => r.share, text: r => r.share.toFixed(1) + "%"},
  createValueColumn(SELF),
  {title: "wait", key: r => r.wait, text: r => r.wait ? r.wait.toFixed(0) + "%" : ""},
  {title: "imbalance", canWarn: true, key: r => r.imbalanceShare ?? -1,
   text: r => r.slowest ? r.imbalance.toFixed(0) + "%" : ""},
  {title: "slowest", isText: true, key: r => r.slowest ?? "", text: r => r.slowest ?? ""},
  {title: "threads", key: r => r.threads, text: r => hasThreads ? formatCount(r.threads) : ""},
  createBytesColumn(SENT), createBytesColumn(RECEIVED),
  ...quantities.slice(FIRST_EVENT).map((_, i) => createValueColumn(FIRST_EVENT + i)),
].filter((column, i) => i === 0 || regions.some(column.text));
const isColumnShown = column => !state.group || [state.group, "both"].includes(column.group ?? "times");

const state = {
  column: null, sign: 1, limit: PAGE_SIZE, query: "", group: "",
  // Initially select the region that loses the most time to imbalance.
  selected: regions.reduce((worst, r) => (r.imbalanceShare ?? 0) > (worst.imbalanceShare ?? 0) ? r : worst, regions[0]),
};

// A search shows the regions whose full names contain the query, with the regions around them.
function applySearch(query) {
  state.query = query.trim().toLowerCase();
  for (const region of regions) region.isShown = region.isMatch = region.fullName.toLowerCase().includes(state.query);
  for (const region of [...regions].reverse()) region.parent.isShown ||= region.isShown;
  drawTree();
}

function compareRegions(a, b) {
  if (!state.column) return a.order - b.order;
  const x = state.column.key(a), y = state.column.key(b);
  return state.sign * (state.column.isText ? x.localeCompare(y, "en", {numeric: true}) : x - y);
}

function drawRow(region) {
  const row = addElement($("#tree tbody"), "tr", "", region === state.selected ? "selected" : "");
  const name = addElement(addElement(row, "td", "", "text"), "div", "", region.isMatch ? "name" : "name context");
  name.style.paddingLeft = 14 * Math.min(region.depth - 1, 12) + "px";
  name.title = region.fullName;
  const toggle = addElement(name, region.children.length ? "button" : "span", "", "toggle");
  addElement(name, "button", region.name);
  row.onclick = () => {
    state.selected = region;
    if (+$("#quantity").value === WORK && !region.values[WORK]) $("#quantity").value = TIME;
    drawTree();
    drawMap();
  };
  if (region.children.length) {
    toggle.textContent = region.expanded ? "\u25be" : "\u25b8";
    toggle.setAttribute("aria-expanded", region.expanded);
    toggle.onclick = event => { event.stopPropagation(); region.expanded = !region.expanded; drawTree(); };
  }
  for (const column of columns.slice(1).filter(isColumnShown)) {
    const cell = addElement(row, "td", column.text(region), column.isText ? "text" : "");
    if (column.canWarn && region.isCostly) cell.className = "imbalanced";
    if (column.hasBar)
      cell.style.background = `linear-gradient(to left, var(--bar) ${region.share}%, transparent ${region.share}%)`;
  }
}

function drawTree() {
  const getReversedChildren = parent => parent.children.filter(r => r.isShown).sort(compareRegions).reverse();
  const pending = getReversedChildren(root);
  $("#tree tbody").replaceChildren();
  for (let drawn = 0; pending.length && drawn < state.limit; drawn++) {
    const region = pending.pop();
    drawRow(region);
    if (region.expanded || state.query) for (const child of getReversedChildren(region)) pending.push(child);
  }
  $("#more").hidden = !pending.length;
}

function drawHeader() {
  $("#tree thead tr").replaceChildren();
  for (const column of columns.filter(isColumnShown)) {
    const title = addElement($("#tree thead tr"), "th", "", column.isText ? "text" : "");
    if (column === state.column) title.setAttribute("aria-sort", state.sign > 0 ? "ascending" : "descending");
    addElement(title, "button", column.title).onclick = () => {
      state.sign = state.column === column ? -state.sign : column.isText ? 1 : -1;
      state.column = column;
      drawHeader();
      drawTree();
    };
  }
}

// If the columns do not fit side by side, the times and the counts are shown in turn.
function showGroup(group) {
  $("#tree").className = state.group = group;
  $("#groups").hidden = false;
  for (const button of $("#groups").children) {
    button.setAttribute("aria-pressed", button.value === group);
    button.onclick = () => showGroup(button.value);
  }
  drawHeader();
  drawTree();
}

// The colour scale starts at zero, so that a small difference looks small.
const getHeatColor = fraction => `hsl(${48 - 44 * fraction} ${95 - 20 * fraction}% ${93 - 55 * fraction}%)`;
const formatThread = thread => thread < 0 ? "other threads" : "thread " + thread;

// Returns the highest value.
function drawScale(region, q) {
  const max = region.cells.reduce((max, cell) => Math.max(max, getNumber(cell[2 + q])), 0);
  $("#low").textContent = "0";
  $("#high").textContent = quantities[q].format(max);
  $("#map").replaceChildren();
  return max;
}

function addMapCell(parent, isDense, process, thread, value, q, max) {
  const text = value === undefined ? "" : formatValue(value, q);
  const cell = addElement(parent, isDense ? "i" : "td", isDense ? "" : text, value == null ? "empty" : "");
  cell.title = `${process.name} on ${process.host}, ${formatThread(thread)}: ${text || "not entered"}`;
  if (value == null) return;
  const fraction = max ? Math.max(0, getNumber(value) / max) : 0;
  cell.style.background = getHeatColor(fraction);
  cell.style.color = fraction > 0.7 ? "#fff" : "#1d232b";
}

function drawGroupedMap(region, q) {
  const max = drawScale(region, q), grid = addElement($("#map"), "div", "", "dense");
  $("#layout").textContent = `A square for the slowest thread of every ${run.cellGroupSize} ranks. Hover over one for its name.`;
  for (const cell of region.cells) addMapCell(grid, true, run.processes[cell[0]], cell[1], cell[2 + q], q, max);
}

function drawMap() {
  const region = state.selected, q = +$("#quantity").value, path = [];
  for (let r = region; r !== root; r = r.parent) path.unshift(r === region ? r.fullName : r.name);
  $("#map-title").textContent = "By rank and thread: " + path.join(" \u203a ");

  if (run.cellGroupSize) return drawGroupedMap(region, q);
  const values = new Map(region.cells.map(cell => [cell[0] + "/" + cell[1], cell[2 + q]]));
  const threads = [...new Set(region.cells.map(cell => cell[1]))].sort((a, b) => (a >>> 0) - (b >>> 0));
  const max = drawScale(region, q);

  const dense = run.processes.length > MAX_TABLE_RANKS || threads.length > MAX_TABLE_THREADS;
  $("#layout").textContent = !dense ? "" : (threads.length > MAX_TABLE_THREADS
    ? "A block for each rank, a square for each thread." : "A column for each rank, a square for each thread.")
    + " Hover over one for its name and value.";
  const grid = dense ? addElement($("#map"), "div", "", "dense") : addElement($("#map"), "table");
  if (!dense) {
    const titles = addElement(grid, "tr");
    for (const title of ["", ...threads.map(formatThread)]) addElement(titles, "th", title);
  }
  run.processes.forEach((process, p) => {
    const line = addElement(grid, dense ? "div" : "tr", "", dense && threads.length > MAX_TABLE_THREADS ? "dense" : "");
    if (!dense) addElement(line, "th", process.name);
    if (line.className) line.style.width = "100%";
    for (const thread of threads) addMapCell(line, dense, process, thread, values.get(p + "/" + thread), q, max);
  });
}

document.title = "Regions: " + run.heading[0];
$("#command").textContent = run.heading[0];
$("#machine").textContent = run.heading[1];
$("#inclusion").textContent = run.exclusive ? "exclude" : "include";
$("#scale").style.background = `linear-gradient(to right, ${[0, 0.25, 0.5, 0.75, 1].map(getHeatColor)})`;
for (const [title, text] of run.findings) {
  addElement($("#findings"), "dt", title);
  addElement($("#findings"), "dd", text);
}
for (const note of run.notes) addElement($("#notes"), "p", note);
quantities.forEach((quantity, q) => { addElement($("#quantity"), "option", quantity.name).value = q; });
$("#quantity").value = regions.some(r => r.wait) ? WORK : TIME;
$("#more").onclick = () => { state.limit += PAGE_SIZE; drawTree(); };
drawHeader();
if (regions.length) {
  $("#quantity").onchange = drawMap;
  $("#search").oninput = event => applySearch(event.target.value);
  applySearch("");
  if ($("#tree").offsetWidth > $("#tree").parentNode.clientWidth && columns.some(c => c.group === "counts")) showGroup("times");
  drawMap();
}
