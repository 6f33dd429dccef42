// Joins the controls to the flame graph and the table.

import { Palette } from "./colours.js";
import { byId, make, setPressed, swatch } from "./dom.js";
import { Flame } from "./flame.js";
import { KINDS, Profile } from "./profile.js";
import { growth, percent, quantity } from "./quantity.js";
import { Table } from "./table.js";
import { Tree } from "./tree.js";

/** @import { Data, Measure } from "./profile.js" */
/** @import { TreeNode } from "./tree.js" */

const VIEWS = ["flame", "table", "summary"];
/** @type {Measure} */
const NO_MEASURE = {
  name: "",
  unit: "",
  isRate: false,
  isEstimated: false,
  sides: [{ scale: 1, values: [] }],
};

class Page {
  /** @param {Data} data */
  constructor(data) {
    this.profile = new Profile(data);
    this.measures = byId("measure", HTMLSelectElement);
    this.processes = byId("process", HTMLSelectElement);
    this.widths = byId("widths", HTMLSelectElement);
    this.query = byId("search", HTMLInputElement);
    this.view = VIEWS[0];
    this.isInverted = false;
    this.palette = new Palette(false);
    /** @type {Uint8Array | null} By frame: whether the search matches it. */
    this.marks = null;
    /** @type {Generator<TreeNode, void> | null} Those that `n` has yet to visit. */
    this.matches = null;

    document.title = data.title === "dotprof" ? data.title : `${data.title} \u2013 dotprof`;
    byId("title", HTMLElement).textContent = data.title;
    byId("summary", HTMLElement).textContent = data.summary;
    for (const { name, isEstimated } of data.measures) {
      this.measures.add(new Option(isEstimated ? `${name} (estimated)` : name));
    }
    this.measures.selectedIndex = data.shown;
    this.listProcesses();

    this.tree = this.growTree();
    this.flame = new Flame(this.tree, {
      name: (node) => this.nameOf(node),
      colour: (node) => this.colourOf(node),
      describe: (node) => [this.nameOf(node), this.figuresOf(node)],
      textColour: () => this.palette.text,
    });
    this.table = new Table(
      this.profile,
      (frame) => this.palette.ofKind(this.profile.kindOf(frame)),
      (frame) => this.findInFlame(frame),
    );
    this.listen();
    this.flame.show(this.tree);
    this.showView(this.view);
  }

  get measure() {
    return this.profile.measures[this.measures.selectedIndex] ?? NO_MEASURE;
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    if (node.parent) return this.profile.names[node.frame];
    return node.width ? "all" : "No samples of this type";
  }

  /** @param {TreeNode} node */
  colourOf(node) {
    if (this.marks?.[node.frame]) return this.palette.match;
    if (this.profile.isDifference && node.width) return this.palette.ofChange(node.old, node.now);
    return this.palette.ofKind(this.profile.kindOf(node.frame), node.frame + 1);
  }

  /** @param {TreeNode} node */
  figuresOf({ old, now, frame }) {
    const { measure } = this;
    const figures = this.profile.isDifference
      ? `${quantity(old, measure)} to ${quantity(now, measure)}, ${growth(old, now)}`
      : `${quantity(now, measure)}, ${percent(now, this.tree.root.now)}`;
    return frame < 0 ? figures : `${figures}, ${this.profile.kindOf(frame)}`;
  }

  listProcesses() {
    const chosen = this.processes.value || "-1";
    const all = this.profile.processes(this.profile.select(this.measure, -1));
    this.processes.replaceChildren(new Option("All", "-1"));
    for (const { frame, weight } of all) {
      const text = `${this.profile.names[frame]}: ${quantity(weight, this.measure)}`;
      this.processes.add(new Option(text, String(frame)));
    }
    this.processes.value = chosen;
    byId("process-label", HTMLElement).hidden = !all.length;
  }

  growTree() {
    const selection = this.profile.select(this.measure, Number(this.processes.value));
    const shape = { isInverted: this.isInverted, hasOldWidths: this.widths.value === "0" };
    setPressed(byId("invert", HTMLElement), this.isInverted);
    return new Tree(this.profile, selection, shape);
  }

  update() {
    this.tree = this.growTree();
    this.flame.show(this.tree);
    this.mark(this.marks);
  }

  /** @param {Uint8Array | null} marks */
  mark(marks) {
    this.marks = marks;
    this.matches = null;
    const weight = marks ? this.tree.markedStacks(marks).weight : 0;
    const found = `${quantity(weight, this.measure)}, ${percent(weight, this.tree.root.width)}`;
    byId("matches", HTMLElement).textContent = !marks ? "" : weight ? found : "No match";
    this.redraw();
  }

  redraw() {
    if (this.view === "table") this.table.show(this.tree.selection, this.marks);
    this.flame.paint();
  }

  search() {
    this.mark(this.query.value ? this.profile.search(this.query.value) : null);
  }

  nextMatch() {
    if (!this.marks || this.view !== "flame") return;
    let node = this.matches?.next().value;
    if (!node) node = (this.matches = this.tree.markedNodes(this.marks)).next().value;
    if (!node) return;
    this.flame.view.focus();
    this.flame.zoom(node);
  }

  /** @param {number} frame */
  findInFlame(frame) {
    this.query.value = this.profile.names[frame];
    this.showView("flame");
    this.mark(Uint8Array.from(this.profile.names, (_, each) => Number(each === frame)));
    this.flame.zoom(this.tree.root);
    this.flame.view.focus();
  }

  /** @param {string} view */
  showView(view) {
    this.view = view;
    for (const each of VIEWS) {
      byId(each, HTMLElement).hidden = each !== view;
      setPressed(byId(`show-${each}`, HTMLElement), each === view);
    }
    byId("controls", HTMLElement).hidden = view === "summary";
    for (const id of ["invert", "reset", "footer"]) byId(id, HTMLElement).hidden = view !== "flame";
    byId("widths-label", HTMLElement).hidden = view !== "flame" || !this.profile.isDifference;
    this.flame.tooltip.hidden = true;
    this.redraw();
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    const palette = (this.palette = new Palette(isDark));
    document.documentElement.classList.toggle("dark", isDark);
    setPressed(byId("theme", HTMLElement), isDark);
    const present = new Set(this.profile.kinds);
    const entries = this.profile.isDifference
      ? [
          ["grew", palette.ofChange(1, 3)],
          ["same", palette.ofChange(1, 1)],
          ["shrank", palette.ofChange(3, 1)],
        ]
      : KINDS.filter((_, kind) => present.has(kind)).map((kind) => [kind, palette.ofKind(kind)]);
    byId("legend", HTMLElement).replaceChildren(
      ...entries.map(([text, colour]) => make("li", swatch(colour), text)),
    );
    this.redraw();
  }

  invert() {
    this.isInverted = !this.isInverted;
    this.update();
  }

  /** The search first, if that is where the user is; else the zoom first. */
  escape() {
    if (document.activeElement === this.query || !this.flame.zoomed.parent) {
      this.query.value = "";
      this.search();
      this.flame.view.focus();
    } else {
      this.flame.zoom(this.tree.root);
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    /** @type {Record<string, () => void>} */
    const shortcuts = {
      "/": () => (this.query.focus(), this.query.select()),
      n: () => this.nextMatch(),
      i: () => this.invert(),
      d: () => this.setTheme(!this.palette.isDark),
      1: () => (this.showView("flame"), this.flame.view.focus()),
      2: () => this.showView("table"),
      3: () => this.showView("summary"),
    };
    const isTyping = event.target === this.query || event.target instanceof HTMLSelectElement;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.target === document.body && this.view === "flame" && event.key.startsWith("Arrow")) {
      this.flame.view.focus();
      this.flame.press(event);
    } else if (event.key === "Escape") this.escape();
    else if (event.key === "Enter" && event.target === this.query) this.nextMatch();
    else if (!isTyping && event.key in shortcuts) shortcuts[event.key]();
    else return;
    event.preventDefault();
  }

  listen() {
    /** @type {(id: string, event: string, action: () => void) => void} */
    const on = (id, event, action) => byId(id, HTMLElement).addEventListener(event, action);
    for (const view of VIEWS) on(`show-${view}`, "click", () => this.showView(view));
    on("measure", "change", () => (this.listProcesses(), this.update()));
    on("process", "change", () => this.update());
    on("widths", "change", () => this.update());
    on("invert", "click", () => this.invert());
    on("reset", "click", () => (this.flame.view.focus(), this.flame.zoom(this.tree.root)));
    on("search", "input", () => this.search());
    on("theme", "click", () => this.setTheme(!this.palette.isDark));
    document.addEventListener("keydown", (event) => this.press(event));
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.setTheme(scheme.matches));
    this.setTheme(scheme.matches);
  }
}

new Page(JSON.parse(byId("data", HTMLElement).textContent ?? ""));
