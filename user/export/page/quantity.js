// Values for people, spelled as the text report spells them.

const TIMES = { step: 1000, symbols: ["ns", "us", "ms", "s"] };
const SIZES = { step: 1024, symbols: ["B", "KiB", "MiB", "GiB", "TiB", "PiB"] };
const COUNTS = { step: 1000, symbols: ["", "k", "M", "G", "T", "P"] };
const UNITS = new Map([
  ["nanoseconds", { scale: TIMES, factor: 1 }],
  ["microseconds", { scale: TIMES, factor: 1e3 }],
  ["milliseconds", { scale: TIMES, factor: 1e6 }],
  ["seconds", { scale: TIMES, factor: 1e9 }],
  ["bytes", { scale: SIZES, factor: 1 }],
  ["kilobytes", { scale: SIZES, factor: 1024 }],
]);

/**
 * @param {number} value
 * @param {string} unit
 */
function spell(value, unit) {
  const known = UNITS.get(unit) ?? (Math.abs(value) >= 1e6 ? { scale: COUNTS, factor: 1 } : null);
  if (!known) return Math.abs(value) >= 100 ? value.toFixed(0) : String(+value.toPrecision(3));
  const { step, symbols } = known.scale;
  let level = 0;
  let scaled = value * known.factor;
  for (; Math.abs(scaled) >= step - 0.5 && level + 1 < symbols.length; level++) scaled /= step;
  const forThreeDigits = Number(Math.abs(scaled) < 99.95) + Number(Math.abs(scaled) < 9.995);
  const decimals = level === 0 ? 0 : known.scale === SIZES ? 1 : forThreeDigits;
  return `${scaled.toFixed(decimals)} ${symbols[level]}`;
}

/**
 * @param {number} value
 * @param {{unit: string, isRate: boolean}} measure
 */
export function quantity(value, measure) {
  return value ? spell(value, measure.unit) + (measure.isRate ? "/s" : "") : "0";
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * Zero where the two differ only by rounding.
 * @param {number} old
 * @param {number} now
 */
export function difference(old, now) {
  return Math.abs(now - old) > 1e-9 * now ? now - old : 0;
}

/**
 * @param {number} old
 * @param {number} now
 */
export function growth(old, now) {
  if (!difference(old, now)) return "same";
  if (!old || !now) return now ? "new" : "gone";
  return (now > old ? "+" : "") + percent(now - old, old);
}

/**
 * Whether two runs of the same work could well differ so much, as report/measures.c judges it.
 * @param {number} old
 * @param {number} now
 * @param {{drift: number, sides: {scale: number, grain: number}[]}} measure
 */
export function isNoise(old, now, { drift, sides }) {
  const [before, after] = sides.map(({ scale, grain }) => scale * grain);
  const variance = old * before + now * after + ((drift * (old + now)) / 2) ** 2;
  return difference(old, now) !== 0 && (now - old) ** 2 < 4 ** 2 * variance;
}

/**
 * Such as "12:03:05.2", in UTC.
 * @param {number} milliseconds Since 1970.
 */
export function clockTime(milliseconds) {
  return new Date(milliseconds).toISOString().slice(11, 21);
}
