// The colours of frames, in the light and the dark theme.

import { difference } from "./quantity.js";

/** Hue and saturation. The two managed kinds are both green. */
const HUES = new Map([
  ["application", [125, 50]],
  ["framework", [170, 32]],
  ["runtime", [48, 80]],
  ["native", [212, 62]],
  ["kernel", [18, 82]],
  ["type", [275, 55]],
]);
const GREY = [220, 8];

export class Palette {
  /** @param {boolean} isDark */
  constructor(isDark) {
    this.isDark = isDark;
    this.text = isDark ? "#f4f5f7" : "#14171b";
    this.faint = isDark ? "#a0a8b5" : "#59616d";
    this.lane = isDark ? "#20242b" : "#f3f4f6";
    this.accent = isDark ? "#7fb0ff" : "#1f5fd1";
    this.match = isDark ? "#b5179e" : "#ff8ae6";
  }

  /**
   * @param {string} kind
   * @param {number} [frame] Varies the shade, to tell neighbours apart.
   */
  ofKind(kind, frame = 0) {
    const [hue, saturation] = HUES.get(kind) ?? GREY;
    const shade = (frame * 5) % 7;
    return this.isDark
      ? `hsl(${hue} ${saturation * 0.8}% ${25 + shade}%)`
      : `hsl(${hue} ${saturation}% ${77 - shade}%)`;
  }

  /**
   * Deeper as a step of the timeline nears its lane's peak.
   * @param {number} hue
   * @param {number} heat From 0 to 1.
   */
  ofHeat(hue, heat) {
    return `hsl(${hue} 70% ${this.isDark ? 35 + 27 * heat : 72 - 30 * heat}%)`;
  }

  /**
   * Red for growth and blue for shrinkage, deeper as the change is a greater part of the frame.
   * @param {number} old
   * @param {number} now
   */
  ofChange(old, now) {
    const change = difference(old, now) / Math.max(old, now);
    const depth = Math.min(1, Math.abs(change) * 1.5);
    const lightness = this.isDark ? 27 + 13 * depth : 87 - 19 * depth;
    return `hsl(${change > 0 ? 4 : 215} ${(this.isDark ? 65 : 90) * Math.sqrt(depth)}% ${lightness}%)`;
  }
}
