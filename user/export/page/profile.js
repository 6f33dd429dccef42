// The data that html.c writes, unpacked. Frames and stacks are known by their indexes.

import { Stacks } from "./stacks.js";

/** @import { View } from "./address.js" */

/**
 * @typedef {object} Side One profile's values of a sample type.
 * @property {number} scale Turns them into rates, in a difference; else 1.
 * @property {number} grain See struct measure.
 * @property {number[]} values Pairs: the step from the previous stack's index, and the value.
 *
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} unit
 * @property {number} drift
 * @property {boolean} isRate
 * @property {boolean} isEstimated
 * @property {Side[]} sides One, or the old and the new.
 *
 * @typedef {object} Times All times are milliseconds since 1970.
 * @property {number} first At which the first column starts.
 * @property {number} step
 * @property {number} count Of columns.
 * @property {number[][]} cells By measure, triples: the step from the previous stack's index, the
 *   column and the value.
 *
 * @typedef {object} Finding As --json gives it.
 * @property {string} text
 * @property {string} advice
 * @property {string} type
 * @property {string} [function]
 * @property {string} [process]
 * @property {number} [pid]
 * @property {number} [from_ns]
 * @property {number} [to_ns]
 *
 * @typedef {{process?: string, summary: string, findings: Finding[]}} Report
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} [filter] The options that chose its samples.
 * @property {number} [history] The seconds that serve keeps, if the page is serve's.
 * @property {Report[]} reports Of the whole, and then of some processes.
 * @property {string[]} names By frame.
 * @property {number[]} kinds By frame: an index of KINDS.
 * @property {string[]} texts Lines and labels. The first is empty.
 * @property {number[]} sites Pairs: a frame, and the text of its line.
 * @property {number[]} stacks For each: how many sites from the root it shares with the one
 *   before, how many more it has, and those.
 * @property {number[]} labels For each stack: the texts of LABELS.
 * @property {number} shown The measure to start with.
 * @property {Measure[]} measures
 * @property {number} [start]
 * @property {number} [end]
 * @property {Times} [timeline]
 *
 * @typedef {object} Selection The stacks that are in view, and what they weigh.
 * @property {Measure} measure
 * @property {Stacks} paths With or without the libraries' frames.
 * @property {Int32Array} stacks
 * @property {Float64Array} old By stack. The same as `now`, unless this is a difference.
 * @property {Float64Array} now
 *
 * @typedef {"process" | "endpoint" | "thread"} Facet
 */

/** In the order of enum frame_kind. */
export const KINDS = ["application", "framework", "runtime", "native", "kernel", "type", "process"];
/** @type {Facet[]} */
export const FACETS = ["process", "endpoint", "thread"];
/** In the order of enum stack_label. */
const LABELS = ["endpoint", "thread", "wait"];

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.names = [...data.names, "[other code]"];
    this.kinds = [...data.kinds, KINDS.indexOf("framework")];
    this.measures = data.measures;
    this.isDifference = data.measures[0]?.sides.length === 2;
    this.all = Stacks.unpack(data.stacks, data.sites);
    this.count = this.all.count;
    this.ownFrames = Uint8Array.from(this.kinds, (kind) => Number(KINDS[kind] === "application"));
    /** @type {Stacks | undefined} */
    this.own = undefined;
    /** @type {string[]} */
    this.codes = [];
  }

  /** The stacks with only the application's frames. */
  get mine() {
    return (this.own ??= this.all.ofApplication(
      (frame) => this.kindOf(frame),
      (frame) => this.names[frame].startsWith("stub: "),
      this.names.length - 1,
    ));
  }

  /** @param {number} frame */
  kindOf(frame) {
    return KINDS[this.kinds[frame]];
  }

  /**
   * A hash of its name, for the address.
   * @param {number} frame
   */
  codeOf(frame) {
    if (this.codes[frame]) return this.codes[frame];
    let hash = 0x811c9dc5;
    for (const letter of this.names[frame])
      hash = Math.imul(hash ^ letter.charCodeAt(0), 0x1000193);
    return (this.codes[frame] = (hash >>> 1).toString(36));
  }

  /**
   * Empty if it has none.
   * @param {number} stack
   * @param {Facet | "wait"} key
   */
  labelOf(stack, key) {
    const { texts, labels } = this.data;
    if (key !== "process") return texts[labels[stack * LABELS.length + LABELS.indexOf(key)]];
    const root = this.all.frameAt(stack, 0, false);
    return this.kindOf(root) === "process" ? this.names[root] : "";
  }

  /**
   * @param {number} stack
   * @param {View} view
   * @param {Facet} [ignored]
   */
  passes(stack, view, ignored) {
    return FACETS.every(
      (key) => !view[key] || key === ignored || this.labelOf(stack, key) === view[key],
    );
  }

  /**
   * The columns from the first up to the second; null for all of the time.
   * @param {View} view
   */
  columnsIn({ from, to }) {
    const times = this.data.timeline;
    if (!times || !(Number(from) < Number(to))) return null;
    const [first, last] = [from, to].map((time) =>
      Math.round((Number(time) - times.first) / times.step),
    );
    return [first, Math.max(last, first + 1)];
  }

  /**
   * None for a level, which has no time.
   * @param {Measure} measure
   */
  cellsOf(measure) {
    return this.data.timeline?.cells[this.measures.indexOf(measure)] ?? [];
  }

  /**
   * @param {Measure} measure
   * @param {(stack: number, column: number, value: number) => void} visit
   */
  eachCell(measure, visit) {
    const cells = this.cellsOf(measure);
    for (let at = 0, stack = 0; at < cells.length; at += 3) {
      visit((stack += cells[at]), cells[at + 1], cells[at + 2]);
    }
  }

  /**
   * By stack.
   * @param {Measure} measure
   * @param {Side} side
   * @param {number[] | null} columns
   */
  weigh(measure, side, columns) {
    const weights = new Float64Array(this.count);
    if (columns && this.cellsOf(measure).length) {
      this.eachCell(measure, (stack, column, value) => {
        if (column >= columns[0] && column < columns[1]) weights[stack] += value;
      });
      return weights;
    }
    for (let at = 0, stack = 0; at < side.values.length; at += 2) {
      stack += side.values[at];
      weights[stack] = side.values[at + 1] * side.scale;
    }
    return weights;
  }

  /**
   * @param {Measure} measure
   * @param {View} view
   * @returns {Selection}
   */
  select(measure, view) {
    const [old, now = old] = measure.sides.map((side) =>
      this.weigh(measure, side, this.columnsIn(view)),
    );
    const stacks = [];
    for (let stack = 0; stack < this.count; stack++) {
      if ((old[stack] || now[stack]) && this.passes(stack, view)) stacks.push(stack);
    }
    return { measure, paths: this.all, stacks: Int32Array.from(stacks), old, now };
  }

  /**
   * Each value of a label with its weight under the other filters, heaviest first.
   * @param {Facet} key
   * @param {Selection} selection
   * @param {View} view
   */
  choices(key, { now }, view) {
    /** @type {Map<string, number>} */
    const weights = new Map();
    for (let stack = 0; stack < this.count; stack++) {
      const value = this.labelOf(stack, key);
      if (!value || !this.passes(stack, view, key) || (!now[stack] && key !== "process")) continue;
      weights.set(value, (weights.get(value) ?? 0) + now[stack]);
    }
    if (view[key] && !weights.has(view[key])) weights.set(view[key], 0);
    return [...weights].sort((a, b) => b[1] - a[1]);
  }

  /**
   * Marks the frames whose names hold the query, or match it as a regular expression.
   * @param {string} query
   * @param {boolean} isExact
   */
  search(query, isExact) {
    const text = query.toLowerCase();
    /** @type {RegExp | null} */
    let pattern = null;
    try {
      // [libc.so] is a frame's name; as a set of letters it would match nearly anything.
      if (!/^\[.*\]$/.test(query)) pattern = new RegExp(query, "i");
    } catch {
      // Such as "Total(int": then it is only text.
    }
    const matches = (/** @type {string} */ name) =>
      isExact ? name === query : name.toLowerCase().includes(text) || pattern?.test(name) === true;
    return Uint8Array.from(this.names, (name, frame) =>
      Number(this.kindOf(frame) !== "process" && matches(name)),
    );
  }
}
