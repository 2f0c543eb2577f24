// Users' text enters the page only as text nodes.

export const $ = id => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(child => child || child === 0));
  return made;
}

export const number = value => value.toLocaleString("en");

// Rounded down, so that a doubt never shows as 100%.
export const percent = share => `${Math.floor(share * 1000 + 1e-6) / 10}%`;

// The server puts names between backticks, as in a terminal.
export const withCode = text => text.split("`").map((part, at) => at % 2 ? element("code", {}, part) : part);

export const sentence = text => text[0].toUpperCase() + text.slice(1);

export function placeName({ url, source }) {
  return url ? url.replace(/^\w+:\/\/(www\.)?/, "") : (source ?? "").split("/").at(-1);
}

export function confidenceChip(confidence) {
  const level = confidence < 0.5 ? "low" : confidence < 0.9 ? "middling" : "high";
  return element("span", { className: `chip ${level}`, title: "Confidence" }, `${Math.floor(confidence * 100)}%`);
}

// Only the pane scrolls, never the window.
export function reveal(target, pane, centred) {
  const outer = pane.getBoundingClientRect(), inner = target.getBoundingClientRect();
  if (!centred && inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  pane.scrollTop += inner.top - outer.top - Math.max(outer.height - inner.height, 0) * 0.4;
  pane.scrollLeft += inner.left - outer.left - Math.max(outer.width - inner.width, 0) / 2;
}
