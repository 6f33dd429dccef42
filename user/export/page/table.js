// Every function's own and total weight, sortable by any column.

import { byId, link, make, swatch } from "./dom.js";
import { difference, growth, isNoise, percent, quantity } from "./quantity.js";

/** @import { Profile, Selection } from "./profile.js" */

/**
 * @typedef {{self: Float64Array, total: Float64Array, whole: number}} Sums Arrays are by frame.
 *
 * @typedef {object} Column
 * @property {string} title
 * @property {(frame: number) => number} value
 * @property {(frame: number) => string} text
 */

const ROWS_AT_ONCE = 200;

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {Float64Array} weights
 * @returns {Sums}
 */
function addUp({ names }, { stacks, paths }, weights) {
  const { frames, starts } = paths;
  const self = new Float64Array(names.length);
  const total = new Float64Array(names.length);
  const lastStack = new Int32Array(names.length).fill(-1); // so that recursion counts once
  let whole = 0;
  for (const stack of stacks) {
    whole += weights[stack];
    self[frames[starts[stack + 1] - 1]] += weights[stack];
    for (let at = starts[stack]; at < starts[stack + 1]; at++) {
      if (lastStack[frames[at]] !== stack) total[frames[at]] += weights[stack];
      lastStack[frames[at]] = stack;
    }
  }
  return { self, total, whole };
}

/**
 * @param {Selection["measure"]} measure
 * @param {Sums | null} old
 * @param {Sums} now
 * @returns {Column[]}
 */
function columnsOf(measure, old, now) {
  /** @type {(title: string, value: Column["value"], text?: Column["text"]) => Column} */
  const column = (title, value, text = (frame) => quantity(value(frame), measure)) => ({
    title,
    value,
    text,
  });
  return /** @type {const} */ (["self", "total"]).flatMap((part) => {
    const title = part === "self" ? "Self" : "Total";
    const value = (/** @type {number} */ frame) => now[part][frame];
    if (!old) {
      const share = (/** @type {number} */ frame) => percent(value(frame), now.whole);
      return [column(title, value), column(`${title} %`, value, share)];
    }
    const before = (/** @type {number} */ frame) => old[part][frame];
    const change = (/** @type {number} */ frame) => difference(before(frame), value(frame));
    const spell = (/** @type {number} */ frame) =>
      change(frame)
        ? `${change(frame) > 0 ? "+" : ""}${quantity(change(frame), measure)} ` +
          `(${isNoise(before(frame), value(frame), measure) ? "noise" : growth(before(frame), value(frame))})`
        : "0";
    return [
      column(`${title} change`, change, spell),
      column(`Old ${part}`, before),
      column(`New ${part}`, value),
    ];
  });
}

export class Table {
  /**
   * @param {Profile} profile
   * @param {object} actions
   * @param {(frame: number) => string} actions.colourOf
   * @param {(frame: number) => void} actions.find In the graph.
   * @param {(frame: number) => void} actions.open As a method.
   * @param {(order: string) => void} actions.sort Asks for an order, which comes back through `show`.
   */
  constructor(profile, actions) {
    this.profile = profile;
    this.actions = actions;
    /** @type {Column[]} The names come after these. */
    this.columns = [];
    /** @type {number[]} */
    this.frames = [];
    this.sortedBy = 0;
    this.isAscending = false;
    this.more = byId("more", HTMLButtonElement);
    this.rows = byId("rows", HTMLElement);
    this.headings = byId("headings", HTMLElement);
    this.more.addEventListener("click", () => this.addRows());
  }

  /**
   * @param {Selection} selection
   * @param {Uint8Array | null} marks Only these frames.
   * @param {string} order A column's number, with a plus sign if it ascends.
   */
  show(selection, marks, order) {
    const { profile } = this;
    this.sortedBy = Math.abs(parseInt(order)) || 0;
    this.isAscending = order.startsWith("+");
    const now = addUp(profile, selection, selection.now);
    const old = profile.isDifference ? addUp(profile, selection, selection.old) : null;
    this.columns = columnsOf(selection.measure, old, now);
    this.frames = [...profile.names.keys()].filter(
      (frame) =>
        (now.total[frame] || old?.total[frame]) &&
        (!marks || marks[frame]) &&
        profile.kindOf(frame) !== "process",
    );
    const titles = [...this.columns.map((column) => column.title), "Function"];
    if (this.headings.childElementCount !== titles.length) {
      this.headings.replaceChildren(...titles.map((title, index) => this.heading(title, index)));
    }
    this.sort();
  }

  /**
   * @param {string} title
   * @param {number} index
   */
  heading(title, index) {
    const button = make("button", title);
    button.addEventListener("click", () => {
      const isName = index === this.columns.length;
      const ascends = index === this.sortedBy ? !this.isAscending : isName;
      this.actions.sort(`${ascends ? "+" : ""}${index}`);
    });
    return make("th", button);
  }

  sort() {
    const { names } = this.profile;
    const value = this.columns[this.sortedBy]?.value;
    const sign = this.isAscending ? 1 : -1;
    /** @type {(a: number, b: number) => number} */
    const byName = (a, b) => Number(names[a] > names[b]) - Number(names[a] < names[b]);
    this.frames.sort((a, b) =>
      value ? sign * (value(a) - value(b)) || byName(a, b) : sign * byName(a, b),
    );
    [...this.headings.children].forEach((heading, index) => {
      const order = this.isAscending ? "ascending" : "descending";
      heading.setAttribute("aria-sort", index === this.sortedBy ? order : "none");
    });
    this.rows.replaceChildren();
    this.addRows();
  }

  addRows() {
    const shown = this.rows.childElementCount;
    for (const frame of this.frames.slice(shown, shown + ROWS_AT_ONCE)) {
      const { colourOf, find, open } = this.actions;
      const name = link(() => find(frame), swatch(colourOf(frame)), this.profile.names[frame]);
      const details = link(() => open(frame));
      details.classList.add("open");
      details.setAttribute("aria-label", "Lines, callers and callees");
      const cells = this.columns.map((column) => make("td", column.text(frame)));
      this.rows.append(make("tr", ...cells, make("td", name, details)));
    }
    const left = this.frames.length - this.rows.childElementCount;
    this.more.hidden = !left;
    this.more.textContent = `Show more of the other ${left}`;
  }
}
