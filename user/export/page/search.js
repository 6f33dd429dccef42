// What a search matches in a tree, and which match the user is at.

import { byId } from "./dom.js";
import { percent, quantity } from "./quantity.js";

/** @import { Tree, TreeNode } from "./tree.js" */

export class Matches {
  /**
   * @param {Tree} tree
   * @param {Uint8Array | null} marks By frame.
   */
  constructor(tree, marks) {
    this.tree = tree;
    this.marks = marks;
    this.weight = marks ? tree.markedStacks(marks).weight : 0;
    /** @type {{nodes: TreeNode[], isWhole: boolean} | undefined} */
    this.found = undefined;
    this.index = -1;
    byId("matches", HTMLElement).textContent = marks ? this.describe(marks) : "";
    byId("place", HTMLElement).textContent = "";
  }

  /** @param {Uint8Array} marks */
  describe(marks) {
    const { selection, root, profile } = this.tree;
    if (this.weight)
      return `${quantity(this.weight, selection.measure)}, ${percent(this.weight, root.width)}`;
    if (this.isOnOtherSide) return `Only in the ${this.tree.hasOldWidths ? "new" : "old"} profile`;
    const isHidden = selection.stacks.some((stack) => profile.all.hasMarked(stack, marks));
    return isHidden ? "Only in code that is left out" : "No match";
  }

  /** Of a difference. */
  get isOnOtherSide() {
    const { marks, tree } = this;
    const { stacks, paths } = tree.selection;
    return !this.weight && marks !== null && stacks.some((stack) => paths.hasMarked(stack, marks));
  }

  /** @param {number} step 1 for the next, and -1 for the one before. */
  move(step) {
    if (!this.marks || !this.weight) return undefined;
    const { nodes, isWhole } = (this.found ??= this.tree.markedNodes(this.marks));
    this.index =
      ((this.index < 0 && step < 0 ? 0 : this.index) + step + nodes.length) % nodes.length;
    byId("place", HTMLElement).textContent =
      `${this.index + 1} of ${nodes.length}${isWhole ? "" : "+"}`;
    return nodes[this.index];
  }
}
