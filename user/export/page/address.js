// The whole view, as it stands after the # of the address. It has names and times, and no indexes,
// so that it means the same in a later page of the same service.

/** An empty value is the default, and is left out of the address. */
const NO_VIEW = {
  view: "",
  type: "",
  process: "",
  endpoint: "",
  thread: "",
  /** Milliseconds since 1970. */
  from: "",
  to: "",
  /** "0" shows the libraries' frames. */
  mine: "",
  invert: "",
  widths: "",
  /** The paths to the zoomed frame from the root, and from the leaves. */
  zoom: "",
  back: "",
  search: "",
  /** The search is a whole name. */
  exact: "",
  method: "",
  sort: "",
  /** "0" folds them. */
  findings: "",
  live: "",
};

/** @typedef {typeof NO_VIEW} View */

/** @returns {View} */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.keys(NO_VIEW).map((key) => [key, given.get(key) ?? ""]);
  return /** @type {View} */ (Object.fromEntries(entries));
}

/**
 * @param {View} view
 * @param {boolean} isSmallStep Back passes over it.
 */
export function writeAddress(view, isSmallStep) {
  const hash = String(new URLSearchParams(Object.entries(view).filter(([, value]) => value)));
  if (hash === location.hash.slice(1)) return;
  if (isSmallStep) history.replaceState(null, "", `#${hash}`);
  else history.pushState(null, "", `#${hash}`);
}
