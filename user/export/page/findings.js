// The findings and the summary, of the whole profile or of the chosen process.

import { byId, link, make } from "./dom.js";

/** @import { View } from "./address.js" */
/** @import { Data, Finding } from "./profile.js" */

/**
 * Only the busiest processes have a report of their own.
 * @param {Data} data
 * @param {string} process
 */
function reportOf({ reports }, process) {
  return reports.find((each) => each.process === process) ?? reports[0];
}

/**
 * @param {Data} data
 * @param {View} view
 */
export function showSummary(data, view) {
  const report = reportOf(data, view.process);
  const pid = /\(pid (\d+)\)$/.exec(view.process)?.[1];
  const lacksProcess = view.process && report.process !== view.process && data.reports.length > 1;
  const warnings = [
    lacksProcess && `This is about all processes. For this one, run dotprof report --pid ${pid}.`,
    (view.endpoint || view.thread || view.from) &&
      "This is about all endpoints, threads and times.",
  ];
  byId("summary", HTMLElement).textContent = [...warnings.filter(Boolean), report.summary].join(
    "\n\n",
  );
}

/**
 * @param {Data} data
 * @param {View} view
 * @param {(finding: Finding) => void} onPick
 */
export function showFindings(data, view, onPick) {
  const findings = reportOf(data, view.process).findings.filter(
    ({ process, pid }) => !view.process || view.process === `${process} (pid ${pid})`,
  );
  byId("findings-title", HTMLElement).textContent = `Findings: ${findings.length || "none"}`;
  const items = findings.map((finding) => {
    const colon = finding.text.indexOf(":") + 1;
    const title = make("strong", finding.text.slice(0, colon));
    return make(
      "li",
      link(() => onPick(finding), title, finding.text.slice(colon)),
      make("small", finding.advice),
    );
  });
  byId("finding-list", HTMLElement).replaceChildren(...items);
}
