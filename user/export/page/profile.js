// The data that html.c writes, unpacked. Frames and stacks are known by their indexes.

/**
 * @typedef {object} Side One profile's values of a sample type.
 * @property {number} scale Turns them into rates, in a difference; else 1.
 * @property {number[]} values Pairs: the step from the previous stack's index, and the value.
 *
 * @typedef {object} Measure
 * @property {string} name
 * @property {string} unit
 * @property {boolean} isRate
 * @property {boolean} isEstimated
 * @property {Side[]} sides One, or the old and the new.
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} summary
 * @property {string[]} names By frame.
 * @property {number[]} kinds By frame: an index of KINDS.
 * @property {number[]} stacks For each: how many frames from the root it shares with the one
 *   before, how many more it has, and those.
 * @property {number} shown The measure to start with.
 * @property {Measure[]} measures
 *
 * @typedef {object} Selection The stacks that are in view, and what they weigh.
 * @property {Measure} measure
 * @property {Int32Array} stacks
 * @property {Float64Array} old By stack. The same as `now`, unless this is a difference.
 * @property {Float64Array} now
 */

/** In the order of enum frame_kind. */
export const KINDS = ["application", "framework", "runtime", "native", "kernel", "type", "process"];

export class Profile {
  /** @param {Data} data */
  constructor(data) {
    this.names = data.names;
    this.kinds = data.kinds;
    this.measures = data.measures;
    this.isDifference = data.measures[0]?.sides.length === 2;
    const packed = data.stacks;
    const starts = [0];
    for (let at = 0; at < packed.length; at += 2 + packed[at + 1]) {
      starts.push(starts[starts.length - 1] + packed[at] + packed[at + 1]);
    }
    this.count = starts.length - 1;
    /** Stack i is frames[starts[i]] up to frames[starts[i + 1]], root first. */
    this.starts = Int32Array.from(starts);
    this.frames = new Int32Array(starts[this.count]);
    for (let stack = 0, at = 0; stack < this.count; stack++) {
      const shared = packed[at++];
      const before = stack ? starts[stack - 1] : 0;
      this.frames.copyWithin(starts[stack], before, before + shared);
      at++;
      for (let i = starts[stack] + shared; i < starts[stack + 1]; i++)
        this.frames[i] = packed[at++];
    }
  }

  /** @param {number} frame */
  kindOf(frame) {
    return KINDS[this.kinds[frame]];
  }

  /** @param {Side} side */
  weigh(side) {
    const weights = new Float64Array(this.count);
    for (let at = 0, stack = 0; at < side.values.length; at += 2) {
      stack += side.values[at];
      weights[stack] = side.values[at + 1] * side.scale;
    }
    return weights;
  }

  /**
   * @param {Measure} measure
   * @param {number} process Its frame, or -1 for all.
   * @returns {Selection}
   */
  select(measure, process) {
    const old = this.weigh(measure.sides[0]);
    const now = this.isDifference ? this.weigh(measure.sides[1]) : old;
    const stacks = [];
    for (let stack = 0; stack < this.count; stack++) {
      const isInProcess = process < 0 || this.frames[this.starts[stack]] === process;
      if (isInProcess && (old[stack] || now[stack])) stacks.push(stack);
    }
    return { measure, stacks: Int32Array.from(stacks), old, now };
  }

  /**
   * Every process with its weight in a selection, heaviest first.
   * @param {Selection} selection
   */
  processes(selection) {
    const weights = new Float64Array(this.names.length);
    for (const stack of selection.stacks) {
      weights[this.frames[this.starts[stack]]] += selection.now[stack];
    }
    return [...this.names.keys()]
      .filter((frame) => this.kindOf(frame) === "process")
      .map((frame) => ({ frame, weight: weights[frame] }))
      .sort((a, b) => b.weight - a.weight);
  }

  /**
   * Marks the frames whose names hold the query, or match it as a regular expression.
   * @param {string} query
   */
  search(query) {
    const text = query.toLowerCase();
    let pattern = null;
    try {
      // [libc.so] is a frame's name; as a set of letters it would match nearly anything.
      if (!/^\[.*\]$/.test(query)) pattern = new RegExp(query, "i");
    } catch {
      // Such as "Total(int": then it is only text.
    }
    return Uint8Array.from(this.names, (name) =>
      Number(name.toLowerCase().includes(text) || pattern?.test(name) === true),
    );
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
