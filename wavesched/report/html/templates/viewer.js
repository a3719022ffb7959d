// Ties the chart to the controls, the tooltip and the listings. Users' text is only ever set as text.

const byId = (id) => document.getElementById(id);
const panels = JSON.parse(byId("panels").textContent);
const canvas = byId("timeline"), tip = byId("tip");
let chart, rows, found = null, hovered = null, chosen = null, drag = null;

function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...content);
  return made;
}

const number = (value) => value.toLocaleString("en");

function redraw() {
  chart.draw(hovered ?? chosen, found);
  const [first, last] = [chart.start, chart.start + chart.span].map(Math.round);
  byId("shown").textContent = `cycles ${first} to ${last} of ${chart.total}`;
}

// The address names the region, so Back, a reload and a link all show the one that the menu names.
function openPanel() {
  const asked = Number(location.hash.slice(1)), index = asked in panels ? asked : 0;
  byId("region").selectedIndex = index;
  chart = new Chart(canvas, panels[index]);
  rows = new Map();
  hovered = chosen = null;
  byId("headings").replaceChildren(...chart.tracks.map(heading));
  byId("listings").replaceChildren(...chart.tracks.map(listing));
  byId("pipelines").replaceChildren(...panels[index].pipelines.map(pipelineView));
  search();
}

function heading(track) {
  const time = track.clocks === null ? `${number(track.cycles)} cycles` : `${number(track.clocks)} clocks`;
  const totals = lostIn(track).map(([kind, cycles]) => {
    const swatch = element("i", "");
    swatch.style.background = `var(--${kind})`;
    return element("span", "total", swatch, `${STALLS[kind]} ${number(cycles)}`);
  });
  const made = element("div", "heading",
    element("div", "", element("b", "", `${track.label}: ${time}`), element("span", "quiet", track.note)),
    element("div", "quiet", totals.length ? "Cycles lost to" : "No cycles are lost.", ...totals));
  Object.assign(made.style, { top: `${chart.top(track) + 8}px`, left: `${GUTTER}px` });
  return made;
}

function pipelineView({ headline, reasons, unfilled }) {
  const row = (tag, cells) => element("tr", "", ...cells.map((cell) => element(tag, "left", cell)));
  const table = element("table", "", row("th", ["Unfilled group", "Class", "LLVM fills", "At best", "Why"]),
    ...unfilled.map((cells) => row("td", cells)));
  return element("div", "", element("h2", "", headline), ...reasons.map((line) => element("p", "", line)),
    unfilled.length ? element("div", "scrolls", table) : "");
}

function listing(track) {
  const list = element("ol", "");
  for (const issue of track.issues) {
    const stalls = issue.stalls.map(([cycles, cause]) => `${cycles} ${cause}`).join(", ");
    const [opcode, operands] = splitInstruction(issue.text);
    const text = element("span", "text", element("span", "opcode", opcode), operands && ` ${operands}`);
    text.style.minWidth = `min(${opcode.length + 2}ch, 85%)`;
    const row = element("li", "", element("span", "cycle", issue.cycle), text,
      element("span", "stall", stalls), element("span", "place", issue.places.join(", ")));
    row.title = [...issue.places, issue.text].join(": ");
    row.style.borderColor = `var(--${issue.unit in UNITS ? issue.unit : "padding"})`;
    row.onclick = () => goTo({ track, issue }, row);
    rows.set(issue, row);
    list.append(row);
  }
  return element("div", "", element("h2", "", track.label), list);
}

function matches() {
  return chart.tracks.flatMap((track) => track.issues.filter((issue) => found?.has(issue)).map((issue) => ({ track, issue })));
}

function search() {
  const matcher = matcherOf(byId("search").value);
  found = matcher && new Set([...rows.keys()].filter(matcher));
  rows.forEach((row, issue) => row.classList.toggle("found", Boolean(found?.has(issue))));
  const counts = chart.tracks.map((track) => {
    const own = track.issues.filter((issue) => found?.has(issue));
    if (own.length) scrollToRow(rows.get(own[0]));
    return `${own.length} in ${track.label}`;
  });
  byId("count").textContent = !found ? "" : found.size ? `Found ${counts.join(", ")}. Enter goes to the next.` : "Found none.";
  redraw();
}

function goToNextMatch() {
  const all = matches(), at = all.findIndex(({ issue }) => issue === chosen?.issue);
  if (all.length) goTo(all[(at + 1) % all.length]);
}

function goTo(target, clickedRow) {
  chart.show(target.issue.cycle - chart.span / 2, chart.span);
  choose(target, clickedRow);
}

function scrollToRow(row) {
  row.parentElement.scrollTop = row.offsetTop - row.parentElement.clientHeight / 2;
}

function choose(target, clickedRow) {
  chosen = target;
  document.querySelectorAll(".chosen").forEach((row) => row.classList.remove("chosen"));
  for (const { issue } of target ? chart.twins(target) : []) {
    const row = rows.get(issue);
    row.classList.add("chosen");
    if (row !== clickedRow) scrollToRow(row);
  }
  redraw();
}

function cited({ places, text, cycle }) {
  return places.length ? `${places.join(", ")} (${opcodeOf(text)})` : `${text} (cycle ${cycle})`;
}

function* tipLines({ track, issue }) {
  yield issue.text;
  const twins = chart.twins({ track, issue }).map((twin) => `${twin.issue.cycle} in ${twin.track.label}`);
  yield `${issue.places.join(", ") || "It"} issues at cycle ${twins.join(", ")}; latency ${issue.latency}`;
  for (const [cycles, cause, on] of issue.stalls) {
    const source = track.byId.get(on);
    yield `held up ${cycles} by ${cause}` + (source ? ` of ${cited(source)}` : "");
  }
  if (issue.group) yield `fills group ${issue.group}`;
  const live = Object.entries(issue.live).map(([file, count]) => `${count} ${file.toUpperCase()}s`);
  if (live.length) yield `live after it: ${live.join(", ")}`;
}

function hover(target, event) {
  if (target?.issue !== hovered?.issue) {
    hovered = target;
    tip.replaceChildren(...[...target ? tipLines(target) : []].map((line) => element("div", "", line)));
    redraw();
  }
  tip.hidden = !target;
  if (!target) return;
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  const fitsBelow = event.clientY + tip.offsetHeight + 20 < innerHeight;
  tip.style.top = `${event.clientY + (fitsBelow ? 18 : -tip.offsetHeight - 12)}px`;
}

function move(change) {
  change();
  hover(null);
  redraw();
}

const pan = (pixels) => chart.show(chart.start + pixels * chart.span / chart.width, chart.span);
const MOVES = {
  "+": () => chart.zoom(2),
  "=": () => chart.zoom(2),
  "-": () => chart.zoom(0.5),
  "0": () => chart.show(0, chart.total),
  ArrowLeft: () => pan(-chart.width / 4),
  ArrowRight: () => pan(chart.width / 4),
};

canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = { from: event.clientX, last: event.clientX };
};
canvas.onpointermove = (event) => {
  if (!drag) return hover(chart.find(event.offsetX, event.offsetY), event);
  move(() => pan(drag.last - event.clientX));
  drag.last = event.clientX;
};
canvas.onpointerup = (event) => {
  if (drag && Math.abs(event.clientX - drag.from) < 4) choose(chart.find(event.offsetX, event.offsetY));
  drag = null;
};
canvas.onpointercancel = () => { drag = null; };
canvas.onpointerleave = () => hover(null);
canvas.ondblclick = (event) => move(() => chart.zoom(3, chart.cycleAt(event.offsetX)));
document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return; // the browser's own zoom, and Back
  if (event.target === byId("search")) {
    if (event.key === "Enter") goToNextMatch();
  } else if (Object.hasOwn(MOVES, event.key)) {
    event.preventDefault();
    move(MOVES[event.key]);
  }
};
canvas.addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey;
  if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return; // the page scrolls
  event.preventDefault();
  move(() => zooms ? chart.zoom(Math.exp(-event.deltaY / 200), chart.cycleAt(event.offsetX)) : pan(event.deltaX));
}, { passive: false });

for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["fit", "0"]]) byId(id).onclick = () => move(MOVES[key]);
for (const { label } of panels) byId("region").add(new Option(label));
byId("region").onchange = (event) => {
  history.replaceState(null, "", `#${event.target.selectedIndex}`);
  openPanel();
};
byId("search").oninput = search;
window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
window.onhashchange = openPanel;
openPanel();
