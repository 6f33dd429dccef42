// The controls of serve's page. It makes no request of its own: it loads itself again.

import { byId } from "./dom.js";

const PERIODS = [10, 30, 60, 300, 900, 3600];
const REFRESH_INTERVAL = 10000;
const SCROLLED = ["flame", "table", "summary", "method"];

function refresh() {
  history.replaceState(
    SCROLLED.map((id) => byId(id, HTMLElement).scrollTop),
    "",
  );
  location.reload();
}

/**
 * Call it once the view is drawn.
 * @param {number} kept The seconds of serve's history.
 * @param {() => boolean} isDue Whether to refresh now.
 */
export function startServing(kept, isDue) {
  const query = new URLSearchParams(location.search);
  const last = Number(query.get("last")) || kept;
  const select = byId("period", HTMLSelectElement);
  for (const seconds of [...new Set([...PERIODS.filter((each) => each < kept), kept, last])].sort(
    (a, b) => a - b,
  )) {
    select.add(new Option(seconds % 60 ? `${seconds} s` : `${seconds / 60} min`, String(seconds)));
  }
  select.value = String(last);
  addEventListener("pageshow", () => setTimeout(() => (select.value = String(last))));
  select.addEventListener("change", () => {
    for (const key of ["last", "seconds", "client", "from", "to"]) query.delete(key);
    if (Number(select.value) !== kept) query.set("last", select.value);
    location.assign(`?${query}${location.hash}`);
  });
  byId("serving", HTMLElement).hidden = false;
  byId("refresh", HTMLElement).addEventListener("click", refresh);
  setInterval(() => isDue() && refresh(), REFRESH_INTERVAL);
  SCROLLED.forEach(
    (id, index) =>
      (byId(id, HTMLElement).scrollTop = history.state?.[index] ?? byId(id, HTMLElement).scrollTop),
  );
}
