// Ties the chart to the controls, the tooltip and the listings. Users' text is only ever set as text.

const byId = (id) => document.getElementById(id);
const panels = JSON.parse(byId("panels").textContent);
const canvas = byId("timeline"), tip = byId("tip");
let chart, rows, hovered = null, chosen = null, drag = null;

function element(tag, className, ...content) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...content);
  return made;
}

const withoutClasses = (mir) => mir.replace(/(%\d+[.\w]*):\w+/g, "$1");

function redraw() {
  chart.draw(hovered ?? chosen, byId("search").value.trim().toLowerCase());
  const [first, last] = [chart.start, chart.start + chart.span].map(Math.round);
  byId("shown").textContent = `cycles ${first} to ${last} of ${chart.total}`;
}

function openPanel(panel) {
  chart = new Chart(canvas, panel);
  rows = new Map();
  hovered = chosen = null;
  byId("listings").replaceChildren(...chart.tracks.map(listing));
  redraw();
}

function listing(track) {
  const list = element("ol", "");
  for (const issue of track.issues) {
    const stalls = issue.stalls.map(([cycles, cause]) => `${cycles} ${cause}`).join(", ");
    const row = element("li", "", element("span", "cycle", issue.cycle),
      element("span", "text", withoutClasses(issue.text)), element("span", "stall", stalls));
    row.title = `${issue.id}: ${issue.text}`;
    row.style.borderColor = `var(--${issue.unit in UNITS ? issue.unit : "padding"})`;
    row.onclick = () => {
      chart.show(issue.cycle - chart.span / 2, chart.span);
      choose({ track, issue }, row);
    };
    rows.set(issue, row);
    list.append(row);
  }
  return element("div", "", element("h2", "", track.label), list);
}

function choose(target, clickedRow) {
  chosen = target;
  document.querySelectorAll(".chosen").forEach((row) => row.classList.remove("chosen"));
  for (const { issue } of target ? chart.twins(target) : []) {
    const row = rows.get(issue), list = row.parentElement;
    row.classList.add("chosen");
    if (row !== clickedRow) list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
  redraw();
}

function* tipLines({ track, issue }) {
  yield issue.text;
  const twins = chart.twins({ track, issue }).map((twin) => `${twin.issue.cycle} in ${twin.track.label}`);
  yield `${issue.id} issues at cycle ${twins.join(", ")}; latency ${issue.latency}`;
  for (const [cycles, cause, on] of issue.stalls) {
    const source = track.byId.get(on);
    yield `held up ${cycles} by ${cause}` + (source ? ` of ${on} (${opcodeOf(source.text)})` : "");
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
canvas.onkeydown = (event) => { if (event.key in MOVES) move(MOVES[event.key]); };
canvas.addEventListener("wheel", (event) => {
  const zooms = event.ctrlKey || event.metaKey;
  if (!zooms && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return; // the page scrolls
  event.preventDefault();
  move(() => zooms ? chart.zoom(Math.exp(-event.deltaY / 200), chart.cycleAt(event.offsetX)) : pan(event.deltaX));
}, { passive: false });

for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["fit", "0"]]) byId(id).onclick = () => move(MOVES[key]);
for (const [kind, meaning] of Object.entries(STALLS)) {
  const swatch = element("i", "");
  swatch.style.background = `var(--${kind})`;
  byId("legend").append(element("span", "", swatch, meaning));
}
for (const { name, loop, tracks } of panels) {
  byId("region").add(new Option(`${name}${loop ? " (loop)" : ""} · ${tracks.map((track) => track.cycles).join(" → ")} cycles`));
}
byId("region").onchange = (event) => openPanel(panels[event.target.selectedIndex]);
byId("search").oninput = window.onresize = matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
openPanel(panels[0]);
