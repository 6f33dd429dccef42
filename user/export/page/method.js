// One method's lines, and its callers and callees, each merged over all of its stacks.

import { byId, link, make } from "./dom.js";
import { percent, quantity } from "./quantity.js";

/** @import { Profile, Selection } from "./profile.js" */

/** @typedef {Map<number, {old: number, now: number, self: number}>} Shares */

const MOST_SHARES = 100;

/**
 * Where it calls itself, its outermost frame has the caller, and its innermost the rest.
 * @param {Selection} selection
 * @param {number} frame
 */
function gatherShares({ paths, stacks, old, now }, frame) {
  /** @type {Record<"whole" | "lines" | "callers" | "callees", Shares>} */
  const all = { whole: new Map(), lines: new Map(), callers: new Map(), callees: new Map() };
  for (const stack of stacks) {
    const frames = paths.frames.subarray(paths.starts[stack], paths.starts[stack + 1]);
    const outer = frames.indexOf(frame);
    const inner = frames.lastIndexOf(frame);
    if (outer < 0) continue;
    const isLeaf = inner === frames.length - 1;
    /** @type {(shares: Shares, key: number) => void} */
    const add = (shares, key) => {
      const sums = shares.get(key) ?? { old: 0, now: 0, self: 0 };
      sums.old += old[stack];
      sums.now += now[stack];
      sums.self += isLeaf ? now[stack] : 0;
      shares.set(key, sums);
    };
    add(all.whole, 0);
    add(all.lines, paths.lines[paths.starts[stack] + inner]);
    if (outer) add(all.callers, frames[outer - 1]);
    if (!isLeaf) add(all.callees, frames[inner + 1]);
  }
  return all;
}

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {string} name
 * @param {{open: (frame: number) => void, find: (frame: number) => void}} actions
 */
export function showMethod(profile, selection, name, { open, find }) {
  const { measure } = selection;
  const frame = profile.names.indexOf(name);
  const isHidden = !profile.ownFrames[frame] && frame !== profile.names.length - 1;
  const all = gatherShares(isHidden ? { ...selection, paths: profile.all } : selection, frame);
  const whole = all.whole.get(0);
  const view = byId("method", HTMLElement);
  if (!whole) {
    const text = name
      ? `${name} has no samples in this view.`
      : "Choose a frame in the graph, or a row in the table.";
    return view.replaceChildren(make("h2", text));
  }
  /** @type {(title: string, shares: Shares, label: (key: number) => string | HTMLElement) => HTMLElement} */
  const tableOf = (title, shares, label) => {
    const hasSelf = shares === all.lines;
    const titles = [
      profile.isDifference ? "Old" : "Share",
      profile.isDifference ? "New" : "Total",
      hasSelf ? "Self" : "",
      title,
    ];
    const rows = [...shares].sort((a, b) => b[1].now - a[1].now || b[1].old - a[1].old);
    const body = rows.slice(0, MOST_SHARES).map(([key, { old, now, self }]) => {
      const first = profile.isDifference ? quantity(old, measure) : percent(now, whole.now);
      const cells = [
        first,
        quantity(now, measure),
        hasSelf ? quantity(self, measure) : "",
        label(key),
      ];
      return make("tr", ...cells.map((cell) => make("td", cell)));
    });
    if (rows.length > MOST_SHARES) titles[3] += `: the first ${MOST_SHARES} of ${rows.length}`;
    const head = make("thead", make("tr", ...titles.map((text) => make("th", text))));
    const table = make("table", head, make("tbody", ...body));
    table.id = title.toLowerCase();
    table.hidden = !rows.length;
    return table;
  };
  const named = (/** @type {number} */ key) =>
    profile.kindOf(key) === "process"
      ? profile.names[key]
      : link(() => open(key), profile.names[key]);
  const back = make("button", "Show in the graph");
  back.addEventListener("click", () => find(frame));
  view.replaceChildren(
    make("h2", name),
    make(
      "p",
      `${quantity(whole.now, measure)} of ${measure.name}, and ${quantity(whole.self, measure)} of that in itself. `,
      back,
    ),
    tableOf("Lines", all.lines, (key) => profile.data.texts[key] || "No line is known"),
    tableOf("Callers", all.callers, named),
    tableOf("Callees", all.callees, named),
  );
}
