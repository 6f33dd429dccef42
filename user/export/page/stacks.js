// Stacks as flat arrays. Stack i is frames[starts[i]] up to frames[starts[i + 1]], root first.

export class Stacks {
  /**
   * @param {Int32Array} starts
   * @param {Int32Array} frames
   * @param {Int32Array} lines For each frame: the index of a text, or 0.
   */
  constructor(starts, frames, lines) {
    this.starts = starts;
    this.frames = frames;
    this.lines = lines;
    this.count = starts.length - 1;
  }

  /**
   * @param {number[]} packed See Data.
   * @param {number[]} sites
   */
  static unpack(packed, sites) {
    const starts = [0];
    for (let at = 0; at < packed.length; at += 2 + packed[at + 1]) {
      starts.push(starts[starts.length - 1] + packed[at] + packed[at + 1]);
    }
    const all = new Int32Array(starts[starts.length - 1]);
    for (let stack = 0, at = 0; at < packed.length; stack++) {
      const shared = packed[at];
      const before = stack ? starts[stack - 1] : 0;
      all.copyWithin(starts[stack], before, before + shared);
      at += 2;
      for (let i = starts[stack] + shared; i < starts[stack + 1]; i++) all[i] = packed[at++];
    }
    const frames = all.map((site) => sites[2 * site]);
    return new Stacks(
      Int32Array.from(starts),
      frames,
      all.map((site) => sites[2 * site + 1]),
    );
  }

  /**
   * The same stacks with only the application's frames, and the one call that the innermost makes.
   * @param {(frame: number) => string} kindOf
   * @param {(frame: number) => boolean} isStub
   * @param {number} other Stands for a stack that has none of them.
   */
  ofApplication(kindOf, isStub, other) {
    const starts = new Int32Array(this.count + 1);
    const frames = new Int32Array(this.frames.length + this.count);
    const lines = new Int32Array(frames.length);
    let size = 0;
    const keep = (/** @type {number} */ at) => {
      lines[size] = at < 0 ? 0 : this.lines[at];
      frames[size++] = at < 0 ? other : this.frames[at];
    };
    for (let stack = 0; stack < this.count; stack++) {
      const hasType = kindOf(this.frames[this.starts[stack + 1] - 1]) === "type";
      const end = this.starts[stack + 1] - Number(hasType);
      let callee = -1;
      for (let at = this.starts[stack]; at < end; at++) {
        const kind = kindOf(this.frames[at]);
        if (kind === "process" || kind === "application") keep(at);
        if (kind === "application") callee = at + 1;
      }
      while (callee >= 0 && callee + 1 < end && isStub(this.frames[callee])) callee++;
      if (callee < end) keep(callee);
      if (hasType) keep(end);
      starts[stack + 1] = size;
    }
    return new Stacks(starts, frames, lines);
  }

  /**
   * -1 beyond the stack's end.
   * @param {number} stack
   * @param {number} depth
   * @param {boolean} isFromLeaf
   */
  frameAt(stack, depth, isFromLeaf) {
    const start = this.starts[stack];
    const end = this.starts[stack + 1];
    return start + depth >= end ? -1 : this.frames[isFromLeaf ? end - 1 - depth : start + depth];
  }

  /**
   * @param {number} stack
   * @param {Uint8Array} marks
   */
  hasMarked(stack, marks) {
    for (let at = this.starts[stack]; at < this.starts[stack + 1]; at++) {
      if (marks[this.frames[at]]) return true;
    }
    return false;
  }
}
