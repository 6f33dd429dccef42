// The call tree of a selection. A node finds its children only when they are first wanted, so
// the work follows what is on the screen, and inverting costs no more than drawing.

/** @import { Profile, Selection } from "./profile.js" */

const MOST_MATCHES = 999;
const MOST_MATCHED_STACKS = 20000;

export class TreeNode {
  /**
   * @param {TreeNode | null} parent
   * @param {number} frame -1 for the root.
   */
  constructor(parent, frame) {
    this.parent = parent;
    this.frame = frame;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.old = 0;
    this.now = 0;
    /** Its width is `old` or `now`, and it starts this far from the root's left edge. */
    this.width = 0;
    this.offset = 0;
    /** Its stacks are these of the tree's `order`. */
    this.first = 0;
    this.count = 0;
    /** @type {TreeNode[] | null} */
    this.children = null;
  }
}

export class Tree {
  /**
   * @param {Profile} profile
   * @param {Selection} selection
   * @param {{isInverted: boolean, hasOldWidths: boolean}} shape
   */
  constructor(profile, selection, { isInverted, hasOldWidths }) {
    this.profile = profile;
    this.selection = selection;
    this.isInverted = isInverted;
    this.hasOldWidths = hasOldWidths;
    this.order = selection.stacks.slice();
    this.spare = new Int32Array(this.order.length);
    /** @type {(TreeNode | null)[]} The children that are being gathered, by frame. */
    this.gathered = new Array(profile.names.length).fill(null);
    this.root = new TreeNode(null, -1);
    for (const stack of this.order) this.add(this.root, stack);
  }

  /**
   * @param {TreeNode} node
   * @param {number} stack
   */
  add(node, stack) {
    node.count++;
    node.old += this.selection.old[stack];
    node.now += this.selection.now[stack];
    node.width = this.hasOldWidths ? node.old : node.now;
  }

  /**
   * The frame that a stack has below a depth, or -1.
   * @param {number} stack
   * @param {number} depth
   */
  frameBelow(stack, depth) {
    return this.selection.paths.frameAt(stack, depth, this.isInverted);
  }

  /**
   * Widest first. Those without width are left out.
   * @param {TreeNode} node
   */
  childrenOf(node) {
    if (node.children) return node.children;
    const { order, spare, gathered } = this;
    const end = node.first + node.count;
    const children = [];
    for (let at = node.first; at < end; at++) {
      const frame = this.frameBelow((spare[at] = order[at]), node.depth);
      if (frame < 0) continue;
      let child = gathered[frame];
      if (!child) children.push((child = gathered[frame] = new TreeNode(node, frame)));
      this.add(child, order[at]);
    }
    children.sort((a, b) => b.width - a.width);
    let { first, offset } = node;
    for (const child of children) {
      child.first = first;
      child.offset = offset;
      first += child.count;
      offset += child.width;
      child.count = 0;
    }
    // The stacks that end here go last.
    for (let at = node.first; at < end; at++) {
      const frame = this.frameBelow(spare[at], node.depth);
      const child = frame < 0 ? null : gathered[frame];
      order[child ? child.first + child.count++ : first++] = spare[at];
    }
    for (const child of children) gathered[child.frame] = null;
    return (node.children = children.filter((child) => child.width > 0));
  }

  /**
   * What stands for a node in the address.
   * @param {TreeNode} node
   */
  pathTo(node) {
    const path = [];
    for (let step = node; step.parent; step = step.parent)
      path.push(this.profile.codeOf(step.frame));
    return path.reverse().join(".");
  }

  /**
   * Undefined unless this tree has all of the path.
   * @param {string} path
   */
  follow(path) {
    /** @type {TreeNode | undefined} */
    let node = this.root;
    for (const code of path ? path.split(".") : []) {
      node &&= this.childrenOf(node).find((child) => this.profile.codeOf(child.frame) === code);
    }
    return node;
  }

  /**
   * The stacks that have a marked frame, and their weight.
   * @param {Uint8Array} marks
   */
  markedStacks(marks) {
    const weights = this.hasOldWidths ? this.selection.old : this.selection.now;
    const stacks = this.selection.stacks.filter(
      (stack) => weights[stack] && this.selection.paths.hasMarked(stack, marks),
    );
    return { stacks, weights, weight: stacks.reduce((sum, stack) => sum + weights[stack], 0) };
  }

  /**
   * The nodes that have a marked frame, widest first; and whether those are all.
   * @param {Uint8Array} marks
   */
  markedNodes(marks) {
    const { stacks, weights } = this.markedStacks(marks);
    /** @type {Set<TreeNode>} */
    const found = new Set();
    let visited = 0;
    for (const stack of stacks.sort((a, b) => weights[b] - weights[a])) {
      if (found.size >= MOST_MATCHES || visited === MOST_MATCHED_STACKS) break;
      visited++;
      /** @type {TreeNode | undefined} */
      let node = this.root;
      while (node) {
        if (marks[node.frame]) found.add(node);
        const frame = this.frameBelow(stack, node.depth);
        node = frame < 0 ? undefined : this.childrenOf(node).find((child) => child.frame === frame);
      }
    }
    const nodes = [...found].sort((a, b) => b.width - a.width || a.depth - b.depth);
    return { nodes, isWhole: visited === stacks.length };
  }
}
