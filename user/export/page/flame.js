// Draws a tree on a canvas, root at the top, and lets the mouse and the keyboard move about it.
// The canvas is only as high as the view, however deep the stacks.

import { byId, freshContext, showTooltip } from "./dom.js";

/** @import { Tree, TreeNode } from "./tree.js" */

/**
 * @typedef {object} Look
 * @property {(node: TreeNode) => string} name
 * @property {(node: TreeNode) => string} colour
 * @property {(node: TreeNode) => string[]} describe Its name, then its figures.
 * @property {() => string} textColour
 * @property {(node: TreeNode) => void} zoom Asks for that zoom, which comes back through `show`.
 *
 * @typedef {{node: TreeNode, x: number, width: number}} Box
 */

const ROW_HEIGHT = 19;
const NARROWEST_BOX = 0.75;
const NARROWEST_LABEL = 26;

/**
 * Without its arguments; without its namespace too; and without its type.
 * @param {string} name
 */
function shorterNames(name) {
  if (name.startsWith("[")) return [];
  let bare = "";
  let depth = 0;
  for (const letter of name.slice(0, 2000)) {
    // After a dot, a bracket starts a generated name, or Go's receiver.
    if ("<(".includes(letter) && (depth || (bare && !bare.endsWith(".")))) depth++;
    else if (depth) depth -= Number(">)".includes(letter));
    else bare += letter;
  }
  const parts = bare.replace(/ \[async\]$/, "").split(/(?<=[^.][./]|::)/);
  return [bare, parts.slice(-2).join(""), parts.slice(-1).join("")];
}

export class Flame {
  /**
   * @param {Tree} tree
   * @param {Look} look
   */
  constructor(tree, look) {
    this.tree = tree;
    this.look = look;
    this.zoomed = tree.root;
    this.chosen = tree.root;
    /** @type {Box[][]} What was last drawn, by depth. */
    this.rows = [];
    this.view = byId("flame", HTMLElement);
    this.canvas = byId("canvas", HTMLCanvasElement);
    this.tooltip = byId("tooltip", HTMLElement);
    this.canvas.addEventListener("mousemove", (event) => this.hover(event));
    this.canvas.addEventListener("mouseleave", () => (this.tooltip.hidden = true));
    this.canvas.addEventListener("click", (event) => look.zoom(this.nodeAt(event) ?? this.zoomed));
    this.view.addEventListener("keydown", (event) => this.press(event));
    for (const name of ["scroll", "focus", "blur"]) {
      this.view.addEventListener(name, () => this.paint());
    }
    new ResizeObserver(() => this.layOut()).observe(this.view);
  }

  /**
   * @param {Tree} tree
   * @param {TreeNode} zoomed
   */
  show(tree, zoomed) {
    if (zoomed === this.zoomed && this.rows.length) return this.paint();
    this.tree = tree;
    this.zoomed = zoomed;
    this.tooltip.hidden = true;
    this.layOut();
    this.choose(zoomed);
  }

  /** @param {TreeNode} node */
  choose(node) {
    this.chosen = node;
    const [name, figures] = this.look.describe(node);
    byId("details", HTMLElement).textContent = `${figures} \u2014 ${name}`;
    const top = node.depth * ROW_HEIGHT;
    const lowest = top + 4 * ROW_HEIGHT - this.view.clientHeight;
    this.view.scrollTop = Math.min(top, Math.max(this.view.scrollTop, lowest));
    this.paint();
  }

  layOut() {
    const { zoomed } = this;
    const width = this.view.clientWidth;
    const scale = width / zoomed.width;
    this.rows = [];
    for (let /** @type {TreeNode | null} */ node = zoomed; node; node = node.parent) {
      this.rows[node.depth] = [{ node, x: 0, width }];
    }
    for (let depth = zoomed.depth; this.rows[depth]; depth++) {
      const row = [];
      for (const box of this.rows[depth]) {
        for (const node of this.tree.childrenOf(box.node)) {
          if (!(node.width * scale >= NARROWEST_BOX)) break;
          row.push({ node, x: (node.offset - zoomed.offset) * scale, width: node.width * scale });
        }
      }
      if (row.length) this.rows.push(row);
    }
    const height = Math.max(this.rows.length * ROW_HEIGHT, this.view.clientHeight);
    byId("flame-extent", HTMLElement).style.height = `${height}px`;
    this.paint();
  }

  paint() {
    const { clientWidth, clientHeight, scrollTop } = this.view;
    const context = freshContext(this.canvas, clientWidth, clientHeight);
    if (!context) return;
    const first = Math.max(0, Math.floor(scrollTop / ROW_HEIGHT));
    for (const row of this.rows.slice(first, first + clientHeight / ROW_HEIGHT + 2)) {
      for (const box of row) this.paintBox(context, box, box.node.depth * ROW_HEIGHT - scrollTop);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Box} box
   * @param {number} y
   */
  paintBox(context, { node, x, width }, y) {
    context.globalAlpha = node.depth < this.zoomed.depth ? 0.55 : 1;
    context.fillStyle = this.look.colour(node);
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = this.look.textColour();
    if (width >= NARROWEST_LABEL) {
      context.fillText(this.label(context, node, width - 8), x + 4, y + ROW_HEIGHT / 2);
    }
    if (node === this.chosen && (node !== this.zoomed || this.view.matches(":focus-visible"))) {
      context.lineWidth = 2;
      context.strokeRect(x + 1, y + 1, Math.max(width - 3, 1), ROW_HEIGHT - 3);
    }
  }

  /**
   * The fullest form of its name that fits.
   * @param {CanvasRenderingContext2D} context
   * @param {TreeNode} node
   * @param {number} room
   */
  label(context, node, room) {
    const fits = (/** @type {string} */ text) =>
      text.length * 3 < room && context.measureText(text).width <= room;
    let name = this.look.name(node);
    if (fits(name)) return name;
    for (name of [name, ...shorterNames(name)]) if (fits(name)) return name;
    let length = Math.min(name.length, Math.floor(room / 5.5));
    while (length > 0 && !fits(`${name.slice(0, length)}\u2026`)) length--;
    return length ? `${name.slice(0, length)}\u2026` : "";
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.view.scrollTop) / ROW_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.node;
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const node = this.nodeAt(event);
    this.canvas.style.cursor = node ? "pointer" : "";
    showTooltip(event, node ? this.look.describe(node) : []);
  }

  /** @param {number} step To the left, or the right. */
  neighbour(step) {
    const { chosen } = this;
    const drawn = this.rows[chosen.depth]?.map((box) => box.node) ?? [];
    const siblings = chosen.parent ? this.tree.childrenOf(chosen.parent) : [];
    const sibling = siblings[siblings.indexOf(chosen) + step];
    return sibling ?? (drawn.includes(chosen) ? drawn[drawn.indexOf(chosen) + step] : undefined);
  }

  /**
   * Chooses it, and zooms to its nearest caller in which it is wide enough.
   * @param {TreeNode} node
   */
  reveal(node, narrowest = NARROWEST_BOX) {
    if (!this.rows[node.depth]?.some((box) => box.node === node && box.width >= narrowest)) {
      const { parent } = node;
      const isWideThere =
        parent && (node.width / parent.width) * this.view.clientWidth >= narrowest;
      this.look.zoom(isWideThere ? parent : node);
    }
    this.choose(node);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { chosen } = this;
    /** @type {Record<string, () => TreeNode | null | undefined>} */
    const moves = {
      ArrowUp: () => chosen.parent,
      ArrowDown: () => this.tree.childrenOf(chosen)[0],
      ArrowLeft: () => this.neighbour(-1),
      ArrowRight: () => this.neighbour(1),
    };
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") this.look.zoom(chosen);
    else if (event.key === "Backspace") this.look.zoom(this.zoomed.parent ?? this.zoomed);
    else if (event.key in moves) this.reveal(moves[event.key]() ?? chosen);
    else return;
    event.preventDefault();
  }
}
