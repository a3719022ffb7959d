// Lays out one region's tracks as lanes of bars, and draws the part of them that is in view.

const UNITS = {
  matrix: "matrix", vector: "VALU", trans: "trans", scalar: "SALU",
  lds: "LDS", vmem: "VMEM", smem: "SMEM", other: "other",
};
const STALLS = {
  "global-memory": "global memory", "lds-memory": "LDS", "scalar-memory": "scalar memory",
  dependence: "results", contention: "busy units", barrier: "barriers", branch: "branches",
  padding: "no-ops and waits",
};
const GUTTER = 64, MARGIN = 12, AXIS = 20, HEADING = 48, LANE = 18, PRESSURE = 64;

// MIR puts the results, and flags such as `nnan`, before the opcode. Assembly starts with it.
function splitInstruction(text) {
  const mir = text.match(/^(?:((?:[a-z-]+ )*[%$][^=]*) = )?(?:[a-z-]+ )*([A-Z]\w*)(?: (.*))?$/);
  if (mir) return [mir[2], [mir[1], mir[3]].filter(Boolean).join(", ")];
  return text.match(/^\s*(\S*)\s*([^]*)/).slice(1);
}

const opcodeOf = (text) => splitInstruction(text)[0].toLowerCase();

function* barsOf(issue, cycles) {
  const own = { issue, start: issue.cycle, length: issue.busy };
  // In finished code, no-ops and waits are instructions. They count as lost time all the same.
  if (issue.unit in UNITS) yield { ...own, lane: issue.unit, colour: issue.unit, label: opcodeOf(issue.text) };
  else yield { ...own, lane: "stalls", colour: "padding", label: "" };
  if (issue.group) yield { ...own, length: 1, lane: "groups", colour: "group", label: `${parseInt(issue.group)}` };
  let start = issue.cycle - issue.stalls.reduce((sum, [length]) => sum + length, 0);
  for (const [length, cause, , colour] of issue.stalls) {
    const stall = { issue, length, lane: "stalls", colour, label: `${length} ${cause}` };
    yield { ...stall, start };
    if (start < 0) yield { ...stall, start: start + cycles, length: Math.min(length, -start) }; // a loop wraps
    start += length;
  }
}

function niceStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, least)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// The cycles that a track loses, by kind of stall, the largest first.
function lostIn(track) {
  const lost = {};
  for (const bar of track.bars.filter((one) => one.lane === "stalls")) {
    lost[bar.colour] = (lost[bar.colour] ?? 0) + Math.max(0, bar.length + Math.min(0, bar.start));
  }
  return Object.keys(STALLS).filter((kind) => lost[kind]).map((kind) => [kind, lost[kind]])
    .sort(([, a], [, b]) => b - a);
}

class Chart {
  constructor(canvas, panel) {
    Object.assign(this, { canvas, panel, pen: canvas.getContext("2d") });
    this.tracks = panel.tracks.map((track) => ({
      ...track,
      bars: track.issues.flatMap((issue) => [...barsOf(issue, track.cycles)]).filter((bar) => bar.length),
      byId: new Map(track.issues.map((issue) => [issue.id, issue])),
      peak: track.issues.reduce((peak, issue) => Math.max(peak, issue.pressure), 0),
    }));
    const used = new Set(this.tracks.flatMap((track) => track.bars.map((bar) => bar.lane)));
    this.lanes = [...Object.keys(UNITS), "groups", "stalls"].filter((lane) => used.has(lane));
    this.scalePressure();
    this.trackHeight = HEADING + LANE * this.lanes.length + (this.peak ? PRESSURE + 8 : 0);
    this.total = Math.max(1, ...this.tracks.map((track) => track.cycles));
    this.show(0, this.total);
  }

  // All tracks share one scale, which reaches the next step down in occupancy.
  scalePressure() {
    this.peak = Math.max(...this.tracks.map((track) => track.peak));
    const [step] = this.panel.steps.find(([registers]) => registers >= this.peak) ?? [this.peak];
    const least = this.tracks.flatMap((track) => track.issues)
      .reduce((low, issue) => Math.min(low, issue.pressure), this.peak);
    this.pressureRange = [Math.max(0, least - 8), step];
  }

  get width() { return this.canvas.clientWidth - GUTTER - MARGIN; }
  x(cycle) { return GUTTER + (cycle - this.start) * this.width / this.span; }
  cycleAt(x) { return this.start + (x - GUTTER) * this.span / this.width; }
  top(track) { return AXIS + this.trackHeight * this.tracks.indexOf(track); }
  y(track, lane) { return this.top(track) + HEADING + LANE * this.lanes.indexOf(lane); }

  show(start, span) {
    this.span = Math.min(this.total, Math.max(8, span));
    this.start = Math.max(0, Math.min(this.total - this.span, start));
  }

  zoom(factor, about = this.start + this.span / 2) {
    const span = Math.min(this.total, Math.max(8, this.span / factor));
    this.show(about - (about - this.start) * span / this.span, span);
  }

  // The instruction under a point, or within a few pixels of it.
  find(x, y) {
    const track = this.tracks[Math.floor((y - AXIS) / this.trackHeight)];
    if (!track || x < GUTTER) return null;
    const row = Math.floor((y - this.top(track) - HEADING) / LANE), cycle = this.cycleAt(x);
    let issue = null, nearest = 4 * this.span / this.width;
    if (row >= this.lanes.length && cycle < track.cycles) issue = track.issues.findLast((one) => one.cycle <= cycle);
    for (const bar of track.bars) {
      const distance = Math.max(0, bar.start - cycle, cycle - bar.start - bar.length);
      if (bar.lane === this.lanes[row] && distance <= nearest) [issue, nearest] = [bar.issue, distance];
    }
    return issue ? { track, issue } : null;
  }

  // The same instruction in each track that has it.
  twins({ track, issue }) {
    if (!this.panel.shares_ids) return [{ track, issue }];
    return this.tracks.map((one) => ({ track: one, issue: one.byId.get(issue.id) })).filter((one) => one.issue);
  }

  draw(focus, found) {
    const { canvas, pen } = this, style = getComputedStyle(canvas), colours = {};
    this.colour = (name) => colours[name] ??= style.getPropertyValue(`--${name}`);
    const height = AXIS + this.trackHeight * this.tracks.length + 2;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.textBaseline = "middle";
    this.tracks.forEach((track) => this.drawFrame(track));
    this.drawAxis();
    pen.rect(GUTTER, 0, this.width + 1, height);
    pen.clip();
    for (const track of this.tracks) {
      this.drawFlights(track);
      this.drawBars(track, found);
      if (this.peak) this.drawPressure(track);
    }
    if (focus) this.twins(focus).forEach((twin) => this.drawFocus(twin));
  }

  box(colour, x, y, width, height) {
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
  }

  write(colour, text, x, y, align = "left", font = "11px") {
    Object.assign(this.pen, { fillStyle: this.colour(colour), textAlign: align, font: `${font} system-ui, sans-serif` });
    this.pen.fillText(text, x, y);
  }

  drawAxis() {
    const step = niceStep(this.span * 80 / this.width);
    this.write("quiet", "cycle", GUTTER - 14, 8, "right");
    for (let cycle = Math.ceil(this.start / step) * step; cycle <= this.start + this.span; cycle += step) {
      const x = Math.round(this.x(cycle));
      this.write("quiet", cycle.toLocaleString("en"), x, 8, "center");
      this.box("quiet", x, 15, 1, 4);
      for (const track of this.tracks) this.box("line", x, this.top(track) + HEADING, 1, LANE * this.lanes.length);
    }
  }

  drawFrame(track) {
    this.lanes.forEach((lane, row) => {
      if (row % 2 === 0) this.box("band", GUTTER, this.y(track, lane), this.width, LANE);
      this.write("quiet", UNITS[lane] ?? lane, GUTTER - 8, this.y(track, lane) + LANE / 2, "right");
    });
    if (this.peak) {
      const middle = this.top(track) + this.trackHeight - PRESSURE / 2;
      this.write("quiet", "VGPRs", GUTTER - 8, middle - 7, "right");
      this.write("quiet", `peak ${track.peak}`, GUTTER - 8, middle + 7, "right");
    }
  }

  // A bar's left edge and width, with a gap to the next where there is room for one.
  extent(bar) {
    const left = Math.max(GUTTER - 2, this.x(bar.start)), width = this.x(bar.start + bar.length) - left;
    return [left, width > 3 ? width - 1 : Math.max(1, width)];
  }

  // Shades each memory unit's lane for as long as any access is in flight.
  drawFlights(track) {
    this.pen.globalAlpha = 0.18;
    for (const unit of ["lds", "vmem", "smem"]) {
      const y = this.y(track, unit) + 5;
      this.pen.beginPath();
      for (const { cycle, latency } of track.issues.filter((issue) => issue.unit === unit)) {
        const shade = (from, to) => this.pen.rect(this.x(from), y, this.x(Math.min(track.cycles, to)) - this.x(from), LANE - 10);
        shade(cycle, cycle + latency);
        if (this.panel.loop && cycle + latency > track.cycles) shade(0, cycle + latency - track.cycles);
      }
      this.pen.fillStyle = this.colour(unit);
      this.pen.fill();
    }
    this.pen.globalAlpha = 1;
  }

  drawBars(track, found) {
    for (const bar of track.bars) {
      if (bar.start + bar.length <= this.start || bar.start > this.start + this.span) continue;
      const [x, width] = this.extent(bar), y = this.y(track, bar.lane);
      this.pen.globalAlpha = !found || found.has(bar.issue) ? 1 : 0.15;
      this.box(bar.colour, x, y + 2, width, LANE - 4);
      const room = Math.floor((width - 5) / 6.5);
      const least = bar.lane in UNITS ? Math.min(6, bar.label.length) : bar.label.length;
      if (room >= least) this.write("on-bar", bar.label.slice(0, room), x + 3, y + LANE / 2 + 0.5);
    }
    this.pen.globalAlpha = 1;
    this.box("ink", this.x(track.cycles) - 0.5, this.top(track) + HEADING, 1.5, this.trackHeight - HEADING);
  }

  drawPressure(track) {
    const { pen } = this, [low, high] = this.pressureRange, bottom = this.top(track) + this.trackHeight;
    const y = (registers) => bottom - (PRESSURE - 2) * (registers - low) / (high - low);
    pen.beginPath();
    pen.moveTo(this.x(0), bottom);
    track.issues.forEach((issue, k) => {
      pen.lineTo(this.x(k ? issue.cycle : 0), y(issue.pressure));
      pen.lineTo(this.x(track.issues[k + 1]?.cycle ?? track.cycles), y(issue.pressure));
    });
    pen.lineTo(this.x(track.cycles), bottom);
    pen.strokeStyle = pen.fillStyle = this.colour("pressure");
    pen.stroke();
    pen.globalAlpha = 0.12;
    pen.fill();
    pen.globalAlpha = 1;
    let lastY = -Infinity;
    for (const [registers, waves] of this.panel.steps.toReversed()) {
      if (registers > high || y(registers) > bottom - 12 || y(registers) < lastY + 14) continue;
      lastY = Math.round(y(registers));
      for (let x = GUTTER; x < GUTTER + this.width; x += 7) this.box("quiet", x, lastY, 3, 1);
      const label = `${registers}: room for ${waves} wave${waves > 1 ? "s" : ""}`;
      this.write("ink", label, GUTTER + this.width - 5, lastY + 8, "right", "10px");
    }
  }

  // Outlines an instruction, and shows its latency and what it waited for.
  drawFocus({ track, issue }) {
    const { pen } = this, own = track.bars.filter((bar) => bar.issue === issue);
    Object.assign(pen, { strokeStyle: this.colour("ink"), lineWidth: 1.5 });
    for (const bar of own.filter((one) => one.start + one.length > this.start)) {
      const [x, width] = this.extent(bar);
      pen.strokeRect(x - 1, this.y(track, bar.lane) + 1, width + 2, LANE - 2);
    }
    const middle = (one) => this.y(track, one.unit in UNITS ? one.unit : "stalls") + LANE / 2;
    if (issue.latency > issue.busy) {
      const from = this.x(issue.cycle + issue.busy), to = this.x(issue.cycle + issue.latency);
      this.box("ink", from, middle(issue) - 0.5, to - from, 1);
      this.box("ink", to, middle(issue) - 4, 1, 8);
    }
    for (const source of issue.stalls.map(([, , on]) => track.byId.get(on)).filter(Boolean)) {
      pen.beginPath();
      pen.arc(this.x(source.cycle + 0.5), middle(source), 3, 0, 2 * Math.PI);
      pen.lineTo(this.x(issue.cycle), middle(issue));
      pen.stroke();
    }
  }
}
