// Names come from untrusted processes, so they enter the page only as text, never as markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no ${id}`);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {(string | HTMLElement)[]} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span");
  element.className = "swatch";
  element.style.background = colour;
  return element;
}

/**
 * @param {HTMLElement} button
 * @param {boolean} isPressed
 */
export function setPressed(button, isPressed) {
  button.setAttribute("aria-pressed", String(isPressed));
}

/**
 * A button that looks like a link.
 * @param {() => void} action
 * @param {(string | HTMLElement)[]} children
 */
export function link(action, ...children) {
  const button = make("button", ...children);
  button.className = "link";
  button.addEventListener("click", action);
  return button;
}

/**
 * @param {MouseEvent} event
 * @param {string[]} lines None hides it.
 */
export function showTooltip({ clientX, clientY }, lines) {
  const tooltip = byId("tooltip", HTMLElement);
  tooltip.hidden = !lines.length;
  tooltip.textContent = lines.join("\n");
  const x = Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 8));
  const fitsBelow = clientY + 18 + tooltip.offsetHeight < innerHeight;
  const y = clientY + (fitsBelow ? 18 : -8 - tooltip.offsetHeight);
  tooltip.style.transform = `translate(${x}px, ${y}px)`;
}

/**
 * Clears a canvas, and makes it sharp at this size.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshContext(canvas, width, height) {
  const context = canvas.getContext("2d");
  if (!context || !width) return null;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}
