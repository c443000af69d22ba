// Text only ever enters the page as text nodes, so a file's name cannot become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function fillList(id, texts) {
  byId(id).replaceChildren(...texts.map((text) => element("li", {}, text)));
}

/** Point `node[attribute]` at a blob, and free the one before. */
export function showBlob(node, attribute, blob) {
  URL.revokeObjectURL(node[attribute]);
  node[attribute] = URL.createObjectURL(blob);
}

export function clock(seconds) {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}
