// Joins the controls to the views. Each control changes the address, and all is drawn from that.

import { readAddress, writeAddress } from "./address.js";
import { Palette } from "./colours.js";
import { byId, make, setPressed, swatch } from "./dom.js";
import { showFindings, showSummary } from "./findings.js";
import { Flame } from "./flame.js";
import { listenToKeys } from "./keys.js";
import { showMethod } from "./method.js";
import { FACETS, KINDS } from "./profile.js";
import { clockTime, growth, isNoise, percent, quantity } from "./quantity.js";
import { Scene } from "./scene.js";
import { startServing } from "./serving.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";

/** @import { View } from "./address.js" */
/** @import { Data, Finding } from "./profile.js" */
/** @import { TreeNode } from "./tree.js" */

const VIEWS = ["flame", "table", "summary", "method"];
const READABLE_WIDTH = 120;
class Page extends Scene {
  /** @param {Data} data */
  constructor(data) {
    super(data, readAddress());
    this.query = byId("search", HTMLInputElement);
    this.palette = new Palette(false);
    this.showHeader();
    this.flame = new Flame(this.tree, {
      name: (node) => this.nameOf(node),
      colour: (node) => this.colourOf(node),
      describe: (node) => [this.nameOf(node), this.figuresOf(node)],
      textColour: () => this.palette.text,
      zoom: (node) => this.change({ [this.zoomKey]: this.tree.pathTo(node) }),
    });
    this.actions = {
      colourOf: (/** @type {number} */ frame) => this.palette.ofKind(this.profile.kindOf(frame)),
      find: (/** @type {number} */ frame) => this.findInFlame(this.profile.names[frame], {}),
      open: (/** @type {number} */ frame) =>
        this.change({ view: "method", method: this.profile.names[frame] }),
      sort: (/** @type {string} */ sort) => this.change({ sort }),
    };
    this.table = new Table(this.profile, this.actions);
    this.timeline =
      data.timeline && new Timeline(this.profile, data.timeline, (changes) => this.change(changes));
    this.listen();
    if (data.history)
      startServing(
        data.history,
        () =>
          Boolean(this.view.live) && !this.timeline?.drag && document.activeElement !== this.query,
      );
  }

  get shownView() {
    return VIEWS.includes(this.view.view) ? this.view.view : VIEWS[0];
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    if (node.parent) return this.profile.names[node.frame];
    if (!node.width) return "No samples of this type";
    return this.focus.frame < 0 ? "all" : `all through ${this.profile.names[this.focus.frame]}`;
  }

  /** @param {TreeNode} node */
  colourOf({ frame, old, now, width }) {
    if (this.marks?.[frame]) return this.palette.match;
    if (!this.profile.isDifference || !width)
      return this.palette.ofKind(this.profile.kindOf(frame), frame + 1);
    return isNoise(old, now, this.measure)
      ? this.palette.ofChange(1, 1)
      : this.palette.ofChange(old, now);
  }

  /** @param {TreeNode} node */
  figuresOf({ old, now, frame }) {
    const { measure } = this;
    const figures = this.profile.isDifference
      ? `${quantity(old, measure)} to ${quantity(now, measure)}, ${growth(old, now)}${isNoise(old, now, measure) ? " (within noise)" : ""}`
      : `${quantity(now, measure)}, ${percent(now, this.tree.root.now)}`;
    return frame < 0 ? figures : `${figures}, ${this.profile.kindOf(frame)}`;
  }

  showHeader() {
    const { title, filter, start, end, measures } = this.data;
    document.title = title === "dotprof" ? title : `${title} \u2013 dotprof`;
    byId("title", HTMLElement).textContent = title;
    byId("filter", HTMLElement).textContent = filter ? `Only ${filter}` : "";
    if (start && end) {
      const [first, last] = [start, end].map((time) => new Date(time).toISOString().slice(0, 10));
      const length = quantity((end - start) * 1e6, { unit: "nanoseconds", isRate: false });
      byId("covered", HTMLElement).textContent =
        `${first} ${clockTime(start)} to ${last === first ? "" : `${last} `}${clockTime(end)} UTC, ${length}`;
    }
    for (const { name, isEstimated } of measures) {
      byId("measure", HTMLSelectElement).add(
        new Option(isEstimated ? `${name} (estimated)` : name, name),
      );
    }
  }

  /**
   * @param {Partial<View>} changes
   * @param {boolean} [isSmallStep] Back passes over it.
   */
  change(changes, isSmallStep = false) {
    this.apply(changes, this.flame.zoomed.frame);
    writeAddress(this.view, isSmallStep);
    this.draw();
  }

  drawFilters() {
    const { view, filtered, measure } = this;
    for (const key of FACETS) {
      const select = byId(key, HTMLSelectElement);
      this.memo(key, [filtered], () => {
        const options = this.profile
          .choices(key, filtered, view)
          .map(([value, weight]) => new Option(`${value}: ${quantity(weight, measure)}`, value));
        select.replaceChildren(new Option("All", ""), ...options);
      });
      select.value = view[key];
      byId(`${key}-label`, HTMLElement).hidden =
        select.length < 2 || (key !== "process" && this.shownView === "summary");
    }
  }

  drawControls() {
    const { view, shownView } = this;
    const [isFlame, isSummary] = [shownView === "flame", shownView === "summary"];
    const hasMatches = isFlame && (this.matches.weight > 0 || this.matches.isOnOtherSide);
    const shown = {
      "measure-label": !isSummary,
      "widths-label": isFlame && this.profile.isDifference,
      findings: !isSummary && !this.profile.isDifference && Boolean(this.data.start),
      timeline: !isSummary && Boolean(this.timeline),
      mine: !isSummary && this.hasOwnCode,
      searching: !isSummary,
      previous: hasMatches,
      next: hasMatches,
      invert: isFlame,
      reset: isFlame,
      footer: isFlame,
    };
    for (const [id, isShown] of Object.entries(shown)) byId(id, HTMLElement).hidden = !isShown;
    for (const each of VIEWS) {
      byId(each, HTMLElement).hidden = each !== shownView;
      setPressed(byId(`show-${each}`, HTMLElement), each === shownView);
    }
    setPressed(byId("mine", HTMLElement), view.mine !== "0");
    setPressed(byId("invert", HTMLElement), Boolean(view.invert));
    setPressed(byId("live", HTMLElement), Boolean(view.live));
    byId("measure", HTMLSelectElement).value = this.measure.name;
    byId("widths", HTMLSelectElement).value = view.widths;
    byId("reset", HTMLButtonElement).disabled = !view.zoom && !view.back;
    byId("findings", HTMLDetailsElement).open = view.findings !== "0";
    if (this.query.value !== view.search) this.query.value = view.search;
  }

  draw() {
    const { view, selection, matches, measure, palette, timeline, shownView } = this;
    const { marks, tree } = matches;
    this.drawFilters();
    this.drawControls();
    this.memo("findings", [view.process], () =>
      showFindings(this.data, view, (finding) => this.showFinding(finding)),
    );
    this.memo("lanes", [measure, marks, ...FACETS.map((key) => view[key])], () =>
      timeline?.fill(view, measure, marks),
    );
    timeline?.show(view, measure, palette);
    this.flame.tooltip.hidden = true;
    if (shownView === "flame") this.flame.show(tree, tree.follow(view[this.zoomKey]) ?? tree.root);
    else if (shownView === "summary") showSummary(this.data, view);
    else if (shownView === "method") showMethod(this.profile, selection, view.method, this.actions);
    else
      this.memo("table", [selection, marks, view.sort, palette], () =>
        this.table.show(selection, marks, view.sort),
      );
  }

  /** In a difference, what has gone is drawn only with the old widths. */
  showMatchingSide() {
    if (this.matches.isOnOtherSide) this.change({ widths: this.view.widths ? "" : "old" }, true);
  }

  /** @param {number} step */
  nextMatch(step) {
    if (this.shownView !== "flame") return;
    this.showMatchingSide();
    const node = this.matches.move(step);
    if (node) this.change({ [this.zoomKey]: this.tree.pathTo(node) });
  }

  /**
   * @param {string} name
   * @param {Partial<View>} changes
   */
  findInFlame(name, changes) {
    this.change({ ...changes, view: "", search: name, exact: name && "1", zoom: "", back: "" });
    if (name && !this.matches.weight && !this.matches.isOnOtherSide)
      this.change({ mine: "0" }, true);
    this.showMatchingSide();
    this.flame.view.focus();
    this.matches.index = -1;
    const node = this.matches.move(1);
    if (node) this.flame.reveal(node, READABLE_WIDTH);
  }

  /** @param {Finding} finding */
  showFinding(finding) {
    const { start = 0, reports, measures } = this.data;
    const [from, to] = [finding.from_ns, finding.to_ns].map((time) =>
      time === undefined ? "" : (start + time / 1e6).toFixed(),
    );
    this.findInFlame(finding.function ?? "", {
      type: measures.some(({ name }) => name === finding.type) ? finding.type : this.view.type,
      process: reports.length > 1 ? `${finding.process} (pid ${finding.pid})` : "",
      endpoint: "",
      thread: "",
      from,
      to,
    });
  }

  /** @param {string} view */
  showView(view) {
    const { frame } = this.flame.chosen;
    const opens = view === "method" && this.shownView === "flame" && frame >= 0;
    this.change({
      view: view === VIEWS[0] ? "" : view,
      method: opens ? this.profile.names[frame] : this.view.method,
    });
  }

  /** @param {boolean} isDark */
  setTheme(isDark) {
    const palette = (this.palette = new Palette(isDark));
    document.documentElement.classList.toggle("dark", isDark);
    setPressed(byId("theme", HTMLElement), isDark);
    const present = new Set(this.data.kinds);
    const entries = this.profile.isDifference
      ? [
          ["grew", palette.ofChange(1, 3)],
          ["same, or within noise", palette.ofChange(1, 1)],
          ["shrank", palette.ofChange(3, 1)],
        ]
      : KINDS.filter((_, kind) => present.has(kind)).map((kind) => [kind, palette.ofKind(kind)]);
    byId("legend", HTMLElement).replaceChildren(
      ...entries.map(([text, colour]) => make("li", swatch(colour), text)),
    );
    this.draw();
  }

  /** The search first, if that is where the user is; else the zoom first. */
  escape() {
    const endsSearch =
      document.activeElement === this.query || (!this.view.zoom && !this.view.back);
    this.change(endsSearch ? { search: "", exact: "" } : { zoom: "", back: "" });
    this.flame.view.focus();
  }

  listen() {
    /** @type {(id: string, event: string, action: () => void) => void} */
    const on = (id, event, action) => byId(id, HTMLElement).addEventListener(event, action);
    const buttons = {
      mine: () => this.change({ mine: this.view.mine === "0" ? "" : "0" }),
      invert: () => this.change({ invert: this.view.invert ? "" : "1" }),
      live: () => this.change({ live: this.view.live ? "" : "1" }, true),
      reset: () => (this.flame.view.focus(), this.change({ zoom: "", back: "" })),
      theme: () => this.setTheme(!this.palette.isDark),
      next: () => this.nextMatch(1),
      previous: () => this.nextMatch(-1),
    };
    for (const [id, action] of Object.entries(buttons)) on(id, "click", action);
    for (const view of VIEWS) on(`show-${view}`, "click", () => this.showView(view));
    for (const id of ["measure", "widths", ...FACETS]) {
      on(id, "change", () =>
        this.change({ [id === "measure" ? "type" : id]: byId(id, HTMLSelectElement).value }),
      );
    }
    on("search", "input", () =>
      this.change({ search: this.query.value, exact: "" }, Boolean(this.view.search)),
    );
    on("findings", "toggle", () =>
      this.change({ findings: byId("findings", HTMLDetailsElement).open ? "" : "0" }, true),
    );
    const numbered = VIEWS.map((view, index) => [
      index + 1,
      () => (this.showView(view), this.flame.view.focus()),
    ]);
    listenToKeys({
      shortcuts: {
        n: buttons.next,
        N: buttons.previous,
        i: buttons.invert,
        m: buttons.mine,
        d: buttons.theme,
        ...Object.fromEntries(numbered),
      },
      query: this.query,
      view: () => byId(this.shownView, HTMLElement),
      findNext: (step) => this.nextMatch(step),
      escape: () => this.escape(),
      moveInGraph: (event) => (this.flame.view.focus(), this.flame.press(event)),
    });
    // After these, the browser puts its own memory of the fields back.
    for (const event of ["popstate", "pageshow"]) {
      addEventListener(event, () => {
        this.view = readAddress();
        this.draw();
        setTimeout(() => this.draw());
      });
    }
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", () => this.setTheme(scheme.matches));
    this.setTheme(scheme.matches);
  }
}

new Page(JSON.parse(byId("data", HTMLElement).textContent ?? ""));
