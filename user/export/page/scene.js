// What a view shows of a profile: its stacks, their tree, and what the search matches.

import { FACETS, Profile } from "./profile.js";
import { Matches } from "./search.js";
import { Tree } from "./tree.js";

/** @import { View } from "./address.js" */
/** @import { Data, Measure, Selection } from "./profile.js" */

/** @type {Measure} */
const NO_MEASURE = {
  name: "",
  unit: "",
  drift: 0,
  isRate: false,
  isEstimated: false,
  sides: [{ scale: 1, grain: 0, values: [] }],
};

export class Scene {
  /**
   * @param {Data} data
   * @param {View} view
   */
  constructor(data, view) {
    this.data = data;
    this.profile = new Profile(data);
    this.view = view;
    /** @type {Map<string, {inputs: unknown[], value: unknown}>} */
    this.memos = new Map();
  }

  /**
   * Works a value out again only when its inputs have changed.
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} compute
   */
  memo(name, inputs, compute) {
    let known = this.memos.get(name);
    if (!known || known.inputs.some((input, index) => input !== inputs[index])) {
      this.memos.set(name, (known = { inputs, value: compute() }));
    }
    return /** @type {T} */ (known.value);
  }

  get measure() {
    const { measures, shown } = this.data;
    return measures.find(({ name }) => name === this.view.type) ?? measures[shown] ?? NO_MEASURE;
  }

  get zoomKey() {
    return this.view.invert ? "back" : "zoom";
  }

  /** With all frames. */
  get filtered() {
    const { view, measure } = this;
    const inputs = [measure, view.from, view.to, ...FACETS.map((key) => view[key])];
    return this.memo("filtered", inputs, () => this.profile.select(measure, view));
  }

  get hasOwnCode() {
    const { filtered, profile } = this;
    return this.memo("own", [filtered], () =>
      filtered.stacks.some((stack) => profile.all.hasMarked(stack, profile.ownFrames)),
    );
  }

  /** @returns {Selection} */
  get selection() {
    const { filtered } = this;
    const isMine = this.view.mine !== "0" && this.hasOwnCode;
    return this.memo("selection", [filtered, isMine], () =>
      isMine ? { ...filtered, paths: this.profile.mine } : filtered,
    );
  }

  /** The stacks under the frame that is zoomed to in the other direction, with that frame. */
  get focus() {
    const { selection, view } = this;
    const path = view.invert ? view.zoom : view.back;
    return this.memo("focus", [selection, path, view.invert], () => {
      const other = new Tree(this.profile, selection, {
        isInverted: !view.invert,
        hasOldWidths: view.widths === "old",
      });
      const node = other.follow(path);
      if (!node?.parent) return { selection, frame: -1 };
      const stacks = other.order.slice(node.first, node.first + node.count);
      return { selection: { ...selection, stacks }, frame: node.frame };
    });
  }

  get tree() {
    const { focus, view } = this;
    const shape = { isInverted: Boolean(view.invert), hasOldWidths: view.widths === "old" };
    return this.memo(
      "tree",
      [focus, view.widths],
      () => new Tree(this.profile, focus.selection, shape),
    );
  }

  /** By frame: whether the search matches it. */
  get marks() {
    const { search, exact } = this.view;
    return this.memo("marks", [search, exact], () =>
      search ? this.profile.search(search, Boolean(exact)) : null,
    );
  }

  get matches() {
    const { tree, marks } = this;
    return this.memo("matches", [tree, marks], () => new Matches(tree, marks));
  }

  /**
   * A zoom stays whole or goes: a part of its path would show something that nobody chose.
   * @param {Partial<View>} changes
   * @param {number} zoomed The frame. With more or less code shown, the zoom follows it.
   */
  apply(changes, zoomed) {
    const changesCode = "mine" in changes;
    const changesType = "type" in changes && changes.type !== this.measure.name;
    this.view = { ...this.view, ...changes };
    if (!changesCode && !changesType) return;
    if (changesCode || this.focus.frame < 0) this.view[this.view.invert ? "zoom" : "back"] = "";
    if (this.tree.follow(this.view[this.zoomKey])) return;
    const marks = Uint8Array.from(this.profile.names, (_, frame) =>
      Number(changesCode && frame === zoomed),
    );
    const [node = this.tree.root] = this.tree.markedNodes(marks).nodes;
    this.view[this.zoomKey] = this.tree.pathTo(node);
  }
}
