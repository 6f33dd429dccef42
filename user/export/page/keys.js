// The keys that work wherever the focus is.

/**
 * @param {object} page
 * @param {Record<string, () => void>} page.shortcuts Letters and digits, which a field takes itself.
 * @param {HTMLInputElement} page.query
 * @param {() => HTMLElement} page.view The one that is shown.
 * @param {(step: number) => void} page.findNext
 * @param {() => void} page.escape
 * @param {(event: KeyboardEvent) => void} page.moveInGraph
 */
export function listenToKeys({ shortcuts, query, view, findNext, escape, moveInGraph }) {
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    if (event.altKey || event.ctrlKey || event.metaKey || event.defaultPrevented) return;
    if (key === "PageDown" || key === "PageUp") {
      view().scrollBy(0, (key === "PageUp" ? -0.9 : 0.9) * view().clientHeight);
    } else if (key === "/" && target !== query) {
      query.focus();
      query.select();
    } else if (key === "Escape") escape();
    else if (key === "Enter" && target === query) findNext(event.shiftKey ? -1 : 1);
    else if (!isTyping && key.startsWith("Arrow") && view().id === "flame") moveInGraph(event);
    else if (!isTyping && Object.hasOwn(shortcuts, key)) shortcuts[key]();
    else return;
    event.preventDefault();
  });
}
