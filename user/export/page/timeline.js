// A lane of bars for each kind of trouble. Dragging over them chooses a range of time.

import { byId, freshContext, showTooltip } from "./dom.js";
import { clockTime, quantity } from "./quantity.js";

/** @import { View } from "./address.js" */
/** @import { Palette } from "./colours.js" */
/** @import { Measure, Profile, Times } from "./profile.js" */

/**
 * @typedef {object} Lane
 * @property {string} title
 * @property {number} hue
 * @property {Measure} measure
 * @property {(stack: number) => boolean} counts
 * @property {Float64Array} sums By column.
 * @property {Float64Array} marked The part that the search matches.
 * @property {number} peak
 */

const LANE_HEIGHT = 21;
const AXIS_HEIGHT = 16;
const TITLE_WIDTH = 86;
/** @type {Map<string, [string, number]>} By sample type: the title and the hue. */
const LANES = new Map([
  ["cpu", ["CPU", 125]],
  ["gc_pause", ["GC pauses", 35]],
  ["off_cpu", ["Blocked", 212]],
  ["delay", ["Lock waits", 250]],
  ["await_time", ["Awaits", 185]],
  ["exceptions", ["Exceptions", 4]],
]);

export class Timeline {
  /**
   * @param {Profile} profile
   * @param {Times} times
   * @param {(changes: Partial<View>) => void} change
   */
  constructor(profile, times, change) {
    this.profile = profile;
    this.times = times;
    this.start = profile.data.start ?? times.first;
    this.end = profile.data.end ?? times.first;
    this.change = change;
    this.canvas = byId("lanes", HTMLCanvasElement);
    this.inputs = [byId("from", HTMLInputElement), byId("to", HTMLInputElement)];
    /** @type {Lane[]} */
    this.lanes = [];
    /** @type {{palette: Palette, measure: Measure, columns: number[] | null} | null} */
    this.shown = null;
    /** @type {number[] | null} The column at which a drag began, and that at which it is. */
    this.drag = null;
    this.canvas.addEventListener("pointerdown", (event) => this.press(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("pointerup", () => this.release());
    this.canvas.addEventListener("pointercancel", () => ((this.drag = null), this.paint()));
    this.canvas.addEventListener("pointerleave", (event) => showTooltip(event, []));
    for (const input of this.inputs) input.addEventListener("change", () => this.readInputs());
    byId("all-time", HTMLElement).addEventListener("click", () => change({ from: "", to: "" }));
    new ResizeObserver(() => this.paint()).observe(byId("range", HTMLElement));
  }

  /**
   * @param {View} view
   * @param {Measure} shown It gets a lane, whatever it is.
   * @param {Uint8Array | null} marks
   */
  fill(view, shown, marks) {
    const { profile } = this;
    const passing = Uint8Array.from({ length: profile.count }, (_, stack) =>
      Number(profile.passes(stack, view)),
    );
    const measures = profile.measures.filter(
      (measure) =>
        (LANES.has(measure.name) || measure === shown) && profile.cellsOf(measure).length,
    );
    this.lanes = measures.map((measure) => {
      const [title, hue] = LANES.get(measure.name) ?? [measure.name, 275];
      const counts = (/** @type {number} */ stack) =>
        passing[stack] > 0 && profile.labelOf(stack, "wait") !== "idle";
      const [sums, marked] = [0, 1].map(() => new Float64Array(this.times.count));
      profile.eachCell(measure, (stack, column, value) => {
        if (!counts(stack)) return;
        sums[column] += value;
        if (marks && profile.all.hasMarked(stack, marks)) marked[column] += value;
      });
      // A few microseconds are no peak.
      const least = measure.unit === "nanoseconds" ? this.times.step * 1e5 : 1;
      return { title, hue, measure, counts, sums, marked, peak: Math.max(least, ...sums) };
    });
  }

  /**
   * @param {View} view
   * @param {Measure} measure
   * @param {Palette} palette
   */
  show(view, measure, palette) {
    const columns = this.profile.columnsIn(view);
    this.shown = { palette, measure, columns };
    const [from, to] = columns
      ? columns.map((column) => this.timeOf(column))
      : [this.start, this.end];
    [from, to].forEach(
      (time, i) => (this.inputs[i].value = String(+((time - this.start) / 1000).toFixed(2))),
    );
    byId("all-time", HTMLButtonElement).disabled = !columns;
    const hasTimes = this.profile.cellsOf(measure).length || !measure.sides[0].values.length;
    byId("range-text", HTMLElement).textContent = !columns
      ? "Drag over the lanes to choose a time. A lane's title shows its type."
      : !hasTimes
        ? `${measure.name} has no timeline, so all of it is shown.`
        : from < to
          ? `Only ${clockTime(from)} to ${clockTime(to)} UTC`
          : "The chosen time is not in this profile.";
    this.paint();
  }

  /** @param {number} column */
  timeOf(column) {
    return Math.max(this.start, Math.min(this.end, this.times.first + column * this.times.step));
  }

  /** @param {number} column */
  xOf(column) {
    const width = byId("range", HTMLElement).clientWidth - TITLE_WIDTH;
    return TITLE_WIDTH + (width * (this.timeOf(column) - this.start)) / (this.end - this.start);
  }

  /** @param {MouseEvent} event */
  columnAt({ offsetX }) {
    const share = (offsetX - TITLE_WIDTH) / (this.canvas.clientWidth - TITLE_WIDTH);
    const time = this.start + share * (this.end - this.start) - this.times.first;
    return Math.max(0, Math.min(this.times.count - 1, Math.floor(time / this.times.step)));
  }

  paint() {
    const height = this.lanes.length * LANE_HEIGHT;
    const width = byId("range", HTMLElement).clientWidth;
    const context = this.shown && freshContext(this.canvas, width, height + AXIS_HEIGHT);
    if (!context || !this.shown) return;
    const { palette } = this.shown;
    const edges = Array.from({ length: this.times.count + 1 }, (_, column) => this.xOf(column));
    this.lanes.forEach((lane, index) => this.paintLane(context, lane, index * LANE_HEIGHT, edges));
    const rough = ((this.end - this.start) * 90) / width / 1000;
    const power = 10 ** Math.floor(Math.log10(rough));
    const seconds = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
    const pixels = ((width - TITLE_WIDTH) * seconds * 1000) / (this.end - this.start);
    context.fillStyle = palette.faint;
    for (let i = 0; pixels > 1 && TITLE_WIDTH + i * pixels < width - 36; i++) {
      context.fillRect(TITLE_WIDTH + i * pixels, height, 1, 6);
      context.fillText(`${+(i * seconds).toFixed(3)} s`, TITLE_WIDTH + i * pixels + 4, height + 9);
    }
    const columns = this.drag
      ? [Math.min(...this.drag), Math.max(...this.drag) + 1]
      : this.shown.columns;
    if (!columns) return;
    const [left, right] = columns.map((column) => this.xOf(column));
    context.fillStyle = context.strokeStyle = palette.accent;
    context.strokeRect(left + 0.5, 0.5, right - left - 1, height - 1);
    context.globalAlpha = 0.16;
    context.fillRect(left, 0, right - left, height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {number} top
   * @param {number[]} edges Of the columns.
   */
  paintLane(context, lane, top, edges) {
    if (!this.shown) return;
    const { palette, measure } = this.shown;
    const room = LANE_HEIGHT - 2;
    context.fillStyle = lane.measure === measure ? palette.accent : palette.faint;
    context.fillText(lane.title, 0, top + LANE_HEIGHT / 2, TITLE_WIDTH - 6);
    context.fillStyle = palette.lane;
    context.fillRect(TITLE_WIDTH, top, edges[edges.length - 1] - TITLE_WIDTH, room);
    lane.sums.forEach((sum, column) => {
      const width = edges[column + 1] - edges[column];
      for (const value of [sum, lane.marked[column]]) {
        if (!value) continue;
        const height = Math.max(1, (room * value) / lane.peak);
        const isMarked = value === lane.marked[column];
        context.fillStyle = isMarked ? palette.match : palette.ofHeat(lane.hue, value / lane.peak);
        context.fillRect(
          edges[column],
          top + room - height,
          width > 4 ? width - 1 : Math.max(1, width),
          height,
        );
      }
    });
  }

  /**
   * The application's method that has most of a lane's column; or else the leaf.
   * @param {Lane} lane
   * @param {number} column
   */
  busiestIn(lane, column) {
    const { all, ownFrames, names } = this.profile;
    /** @type {Map<number, number>} */
    const weights = new Map();
    this.profile.eachCell(lane.measure, (stack, each, value) => {
      if (each !== column || !lane.counts(stack)) return;
      const frames = all.frames.slice(all.starts[stack], all.starts[stack + 1]).reverse();
      const frame = frames.find((candidate) => ownFrames[candidate] > 0) ?? frames[0];
      weights.set(frame, (weights.get(frame) ?? 0) + value);
    });
    const [first] = [...weights].sort((a, b) => b[1] - a[1]);
    // Whoever happens to start a GC is innocent.
    return first && lane.measure.name !== "gc_pause"
      ? [`${quantity(first[1], lane.measure)} in ${names[first[0]]}`]
      : [];
  }

  /** @param {PointerEvent} event */
  press(event) {
    const lane = this.lanes[Math.floor(event.offsetY / LANE_HEIGHT)];
    if (event.button) return;
    if (event.offsetX < TITLE_WIDTH) return lane && this.change({ type: lane.measure.name });
    this.canvas.setPointerCapture(event.pointerId);
    this.drag = [this.columnAt(event), this.columnAt(event)];
    this.paint();
  }

  /** @param {PointerEvent} event */
  move(event) {
    const lane = this.lanes[Math.floor(event.offsetY / LANE_HEIGHT)];
    const column = this.columnAt(event);
    if (this.drag) this.drag[1] = column;
    if (this.drag) this.paint();
    if (this.drag || !lane || event.offsetX < TITLE_WIDTH) return showTooltip(event, []);
    const time = this.timeOf(column);
    showTooltip(event, [
      `${((time - this.start) / 1000).toFixed(1)} s, ${clockTime(time)} UTC`,
      `${lane.title}: ${quantity(lane.sums[column], lane.measure)}`,
      ...this.busiestIn(lane, column),
    ]);
  }

  release() {
    if (!this.drag) return;
    const columns = [Math.min(...this.drag), Math.max(...this.drag) + 1];
    const [from, to] = columns.map((column) =>
      (this.times.first + column * this.times.step).toFixed(),
    );
    this.drag = null;
    this.change({ from, to });
  }

  readInputs() {
    const [from, to] = this.inputs.map((input) => this.start + 1000 * input.valueAsNumber);
    this.change(from < to ? { from: from.toFixed(), to: to.toFixed() } : { from: "", to: "" });
  }
}
